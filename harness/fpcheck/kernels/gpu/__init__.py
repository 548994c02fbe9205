"""The GPU's kernels, which call the same inlined functions as the CPU's loops.

A batch goes through `inputs`, `plan`, `surely_passing` and `classify`, in that order.
`fpcheck.native.build` turns them into PTX itself, so CuPy's forced flush-to-zero never applies.
"""
