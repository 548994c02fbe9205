# CuPy adds -ftz=true to everything that it compiles, which flushes float32 subnormals.
# It computes bfloat16 through float (bfloat16.cuh), where a subnormal bfloat16 is subnormal too.
source: CUDA's bounds, with CuPy's flushing
link: https://github.com/cupy/cupy/blob/v14.2.0/cupy/cuda/compiler.py
extends: cuda
flush: [float32, bfloat16]
# From the source (_floor_divide in carray.cuh, remainder, fmod), which has no case for MIN / -1.
division_by_zero: [zero]
