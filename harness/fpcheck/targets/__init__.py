"""The functions under test. Bits go in and bits come out."""
