# The NVIDIA GPU column (H100 and B200) at default accuracy.
# The float64 figures, and those of float32 atan2 and hypot, come from samples, the others from every
# input.
# sigmoid is lax.logistic.
source: JAX numerical accuracy tables (revision 031068b), NVIDIA GPU
link: https://github.com/jax-ml/jax/blob/031068b03451af03f8797eee4c0e0a228fbbd6de/docs/accuracy.md
# The page describes JAX's development branch. See jax.yaml for the releases that it does not.
versions: {bounds: ">0.12.2"}
# The page says that most ops flush subnormals, and does not list those that keep them.
flush: true
# lax.div, lax.rem and XLA's operation semantics leave both values to the implementation.
division_by_zero: [zero, all_ones, low_32_ones, dividend, other]
division_overflow: [zero, all_ones, low_32_ones, dividend, other]
bounds:
  - {ops: [square], ulp: 0.5}
  - {ops: [log, log1p, reciprocal, sqrt], ulp: 1}
  - {ops: [acos, asin, atan, cbrt, expm1, sin], ulp: 1.5}
  - {ops: [asinh, cos, exp, hypot, log2, rsqrt], ulp: 2}
  - {ops: [acosh, cosh, log10], ulp: 2.5}
  - {ops: [atan2, ndtri, sinh], ulp: 3}
  - {ops: [atanh, erfcinv, sinc, tan], ulp: 3.5}
  - {ops: [erfcx, sigmoid], ulp: 4}
  - {ops: [tanh], ulp: 5.5}
  - {ops: [erf], ulp: 6.5}
  - {ops: [i0e], ulp: 8}
  - {ops: [i1e], ulp: 15.5}
  - {ops: [erfinv], ulp: 65}
  - {ops: [erfc], ulp: 66.5}
  - {ops: [exp2], ulp: 69}

  - {ops: [reciprocal, sqrt, square], dtype: float64, ulp: 0.5}
  - {ops: [acos, cbrt, cos, exp, expm1, log, log1p, log2, rsqrt], dtype: float64, ulp: 1.5}
  - {ops: [atan2, hypot], dtype: float64, ulp: 1.5}
  - {ops: [ndtri, sinc], dtype: float64, ulp: 2}
  - {ops: [acosh, asin, asinh, atan, cosh, erf, log10, sin, sinh, tan], dtype: float64, ulp: 2.5}
  - {ops: [erfcinv, erfcx], dtype: float64, ulp: 3}
  - {ops: [atanh, tanh], dtype: float64, ulp: 3.5}
  - {ops: [sigmoid], dtype: float64, ulp: 4.5}
  - {ops: [i0e, i1e], dtype: float64, ulp: 7.5}
  - {ops: [erfc], dtype: float64, ulp: 350}
  - {ops: [exp2], dtype: float64, ulp: 719}
  - {ops: [erfinv], dtype: float64, ulp: 500000}

  - {ops: [atanh, i0e, reciprocal, rsqrt, sinc, sinh, sqrt, square, tanh], dtype: float16, ulp: 0.5}
  - {ops: [acos, acosh, asin, asinh, atan, atan2, cbrt, cos, cosh, erf, erfc], dtype: float16, ulp: 1}
  - {ops: [erfcinv, erfcx, erfinv, exp, expm1, i1e, log, log1p, sin, tan], dtype: float16, ulp: 1}
  - {ops: [hypot, log10], dtype: float16, ulp: 1.5}
  - {ops: [log2, sigmoid], dtype: float16, ulp: 2}
  - {ops: [exp2], dtype: float16, ulp: 14}

  - {ops: [acos, acosh, asin, asinh, atan, atanh, cbrt, cos, cosh], dtype: bfloat16, ulp: 0.5}
  - {ops: [erf, erfc, erfcx, erfinv, expm1, i0e, i1e, log, log1p], dtype: bfloat16, ulp: 0.5}
  - {ops: [reciprocal, rsqrt, sin, sinc, sinh, sqrt, square, tan, tanh], dtype: bfloat16, ulp: 0.5}
  - {ops: [atan2, erfcinv, exp], dtype: bfloat16, ulp: 1}
  - {ops: [hypot], dtype: bfloat16, ulp: 1.5}
  - {ops: [log10, log2], dtype: bfloat16, ulp: 2}
  - {ops: [sigmoid], dtype: bfloat16, ulp: 2.5}
  - {ops: [exp2], dtype: bfloat16, ulp: 101}
