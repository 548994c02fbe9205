"""Adds judged tiles to the summary on the CPU. Every loop over a whole tile vectorises."""
