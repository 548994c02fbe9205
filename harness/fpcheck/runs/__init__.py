"""Whole operations, from what the user asked for to results."""
