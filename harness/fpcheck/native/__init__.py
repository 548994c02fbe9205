"""Turns the kernels into machine code once, and loads that code without importing Numba.

Importing Numba and its own cache costs each process about a second, which is a quarter of a sweep.
"""
