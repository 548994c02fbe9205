"""The per-input code, in plain Python that Numba compiles.

Only `records` is imported at run time. The rest is read by `fpcheck.native.build`.
"""
