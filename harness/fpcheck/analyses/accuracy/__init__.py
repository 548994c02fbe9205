"""Judges each result against the exact value."""
