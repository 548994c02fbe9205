"""The reference for float64: pieces in double-double, fitted where inputs fall."""
