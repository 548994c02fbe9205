"""An op's correct values: exact ones from mpmath, and estimates from tables fitted to it."""
