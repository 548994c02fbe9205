# The tables under "Relative Error as ULPs". They give no bound for lgamma. "Correctly rounded" and
# "0 ulp" are both written as 0 steps. Subnormal support is optional for an OpenCL device in float32;
# this profile demands it, so pass --allow-flush for a device without it.
source: OpenCL C specification (revision 735c352), full profile
link: https://github.com/KhronosGroup/OpenCL-Docs/blob/735c352a6e3d159803124da2e1e0bad3caa9de54/OpenCL_C.txt
# "Arithmetic Operators" allows any value in both cases, but no exception.
division_by_zero: [zero, all_ones, low_32_ones, dividend, other]
division_overflow: [zero, all_ones, low_32_ones, dividend, other]
# "Common Functions": sign keeps a zero's sign and gives 0 for a NaN, and min and max are undefined
# if an argument is infinite or NaN.
special:
  sign: {nan: 0, +0: +0, -0: -0}
finite_only: [maximum, minimum]
bounds:
  - {ops: [abs, ceil, floor, rint, round, sign, trunc], dtype: [float16, float32, float64], steps: 0}
  - {ops: [add, cast, multiply, subtract], dtype: [float16, float32, float64], steps: 0}
  - {ops: [copysign, fmod, ieee_remainder, nextafter], dtype: [float16, float32, float64], steps: 0}
  # The min and max rows.
  - {ops: [maximum, minimum], dtype: [float16, float32, float64], steps: 0}

  - {ops: [divide, reciprocal], ulp: 2.5}
  - {ops: [sqrt], ulp: 3}
  - {ops: [divide, reciprocal, sqrt], dtype: [float16, float64], steps: 0}

  - {ops: [cbrt, log1p, rsqrt], dtype: [float32, float64], ulp: 2}
  - {ops: [exp, exp10, exp2, expm1, log, log10, log2], dtype: [float32, float64], ulp: 3}
  - {ops: [acos, acosh, asin, asinh, cos, cosh, cospi, sin, sinh, sinpi], dtype: [float32, float64], ulp: 4}
  - {ops: [hypot], dtype: [float32, float64], ulp: 4}
  - {ops: [atan, atanh, tan, tanh], dtype: [float32, float64], ulp: 5}
  - {ops: [atan2, tanpi], dtype: [float32, float64], ulp: 6}
  - {ops: [erf, erfc, gamma, pow], dtype: [float32, float64], ulp: 16}

  - {ops: [rsqrt], dtype: float16, ulp: 1}
  - {ops: [cbrt, exp, exp10, exp2, expm1, log, log10, log1p, log2], dtype: float16, ulp: 2}
  - {ops: [acos, asin, atan, cos, cospi, sin, sinpi, tan, tanpi], dtype: float16, ulp: 2}
  - {ops: [acosh, asinh, atan2, atanh, cosh, hypot, sinh, tanh], dtype: float16, ulp: 2}
  - {ops: [erf, erfc, gamma, pow], dtype: float16, ulp: 4}
