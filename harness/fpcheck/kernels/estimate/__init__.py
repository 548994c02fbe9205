"""Estimates of an op's exact values, with error bounds, and their place among the floats."""
