# CuPy adds -ftz=true to everything that it compiles, which flushes float32 subnormals.
source: CUDA's bounds, with CuPy's flushing
link: https://github.com/cupy/cupy/blob/v14.2.0/cupy/cuda/compiler.py
extends: cuda
flush: [float32]
