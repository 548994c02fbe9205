"""The per-input code, in plain Python that Numba compiles.

Only `records` is imported at run time. The rest is read by `fpcheck.native.build`.

The `device_*` modules are the GPU's kernels, and `device_layout` says how they share out work.
They call the same inline functions as the CPU's loops. `fpcheck.native.build` turns them into PTX
itself, so CuPy's forced flush-to-zero never applies to them.
"""
