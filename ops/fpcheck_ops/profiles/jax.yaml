# The x86-64 CPU column at default accuracy. Where AMD and Intel differ (float32 atan and rsqrt),
# this takes the larger figure.
# The float64 figures, and those of float32 atan2 and hypot, come from samples, the others from every
# input.
# sigmoid is lax.logistic.
source: JAX numerical accuracy tables (revision 031068b), CPU
link: https://github.com/jax-ml/jax/blob/031068b03451af03f8797eee4c0e0a228fbbd6de/docs/accuracy.md
# The page describes JAX's development branch, and no release up to 0.12.2 was found to match it.
# On x86-64 with glibc 2.36, float32 tan is not correctly rounded in 0.10.2, 0.11.2, 0.12.0 or
# 0.12.2, and sin and cos are so only in the last.
versions: {bounds: ">0.12.2"}
# The page says that most ops flush subnormals. On the CPU, float16 ones do not.
flush: [float32, float64, bfloat16]
# lax.div, lax.rem and XLA's operation semantics leave both values to the implementation.
division_by_zero: [zero, all_ones, low_32_ones, dividend, other]
division_overflow: [zero, all_ones, low_32_ones, dividend, other]
bounds:
  - {ops: [atan2, cbrt, cos, reciprocal, sin, sqrt, square, tan], ulp: 0.5}
  - {ops: [acos, exp, hypot, log], ulp: 1.5}
  - {ops: [asin, rsqrt], ulp: 2}
  - {ops: [log2, ndtri, sigmoid, sinc], ulp: 2.5}
  - {ops: [atanh, erfcinv, log10, log1p], ulp: 3}
  - {ops: [asinh, erfcx], ulp: 3.5}
  - {ops: [acosh], ulp: 4.5}
  - {ops: [tanh], ulp: 5}
  - {ops: [atan], ulp: 5.5}
  - {ops: [expm1], ulp: 6.5}
  - {ops: [erf, i0e], ulp: 7}
  - {ops: [i1e], ulp: 11}
  - {ops: [cosh, sinh], ulp: 25}
  - {ops: [erfinv], ulp: 65}
  - {ops: [erfc], ulp: 66}
  - {ops: [exp2], ulp: 68.5}

  - {ops: [atan2, cbrt, cos, log, reciprocal, sin, sqrt, square, tan], dtype: float64, ulp: 0.5}
  - {ops: [acos, asin, hypot, log2, rsqrt], dtype: float64, ulp: 1.5}
  - {ops: [exp, log10, log1p, ndtri, sinc], dtype: float64, ulp: 2}
  - {ops: [asinh, atanh, erf], dtype: float64, ulp: 2.5}
  - {ops: [erfcinv, erfcx], dtype: float64, ulp: 3}
  - {ops: [acosh, atan, sigmoid], dtype: float64, ulp: 3.5}
  - {ops: [expm1], dtype: float64, ulp: 4.5}
  - {ops: [tanh], dtype: float64, ulp: 7}
  - {ops: [i0e], dtype: float64, ulp: 7.5}
  - {ops: [i1e], dtype: float64, ulp: 10.5}
  - {ops: [erfc], dtype: float64, ulp: 350}
  - {ops: [cosh, sinh], dtype: float64, ulp: 496}
  - {ops: [exp2], dtype: float64, ulp: 719}
  - {ops: [erfinv], dtype: float64, ulp: 500000}

  - {ops: [reciprocal, rsqrt, sinc, sqrt, square, tanh], dtype: float16, ulp: 0.5}
  - {ops: [atan, cbrt, cos, cosh, erf, erfc, erfcinv, erfcx, erfinv], dtype: float16, ulp: 1}
  - {ops: [atan2, exp, i0e, i1e, log, log1p, sin, sinh, tan], dtype: float16, ulp: 1}
  - {ops: [acos, asin, asinh, atanh, hypot, log10], dtype: float16, ulp: 1.5}
  - {ops: [acosh, log2, sigmoid], dtype: float16, ulp: 2}
  - {ops: [expm1], dtype: float16, ulp: 2.5}
  - {ops: [exp2], dtype: float16, ulp: 14}

  - {ops: [atan, cbrt, cos, cosh, erf, erfc, erfcx, erfinv], dtype: bfloat16, ulp: 0.5}
  - {ops: [exp, expm1, i0e, i1e, log, log1p, reciprocal, rsqrt], dtype: bfloat16, ulp: 0.5}
  - {ops: [sin, sinc, sinh, sqrt, square, tan, tanh], dtype: bfloat16, ulp: 0.5}
  - {ops: [atan2, erfcinv], dtype: bfloat16, ulp: 1}
  - {ops: [acos, asin, asinh, atanh, hypot], dtype: bfloat16, ulp: 1.5}
  - {ops: [acosh, log10, log2], dtype: bfloat16, ulp: 2}
  - {ops: [sigmoid], dtype: bfloat16, ulp: 2.5}
  - {ops: [exp2], dtype: bfloat16, ulp: 101}
