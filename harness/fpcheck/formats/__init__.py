"""Floating-point formats, sets of their bit patterns, and values as text."""
