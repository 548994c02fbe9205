# The tables under "Relative Error as ULPs". They give no bound for lgamma. "Correctly rounded" and
# "0 ulp" are both written as 0 steps. Subnormal support is optional for an OpenCL device in float32;
# this profile demands it, so pass --allow-flush for a device without it.
source: OpenCL C specification (revision 735c352), full profile
link: https://github.com/KhronosGroup/OpenCL-Docs/blob/735c352a6e3d159803124da2e1e0bad3caa9de54/OpenCL_C.txt
bounds:
  - {ops: [abs, ceil, floor, rint, round, sign, trunc], dtype: [float16, float32, float64], steps: 0}

  - {ops: [reciprocal], ulp: 2.5}
  - {ops: [sqrt], ulp: 3}
  - {ops: [reciprocal, sqrt], dtype: [float16, float64], steps: 0}

  - {ops: [cbrt, log1p, rsqrt], dtype: [float32, float64], ulp: 2}
  - {ops: [exp, exp10, exp2, expm1, log, log10, log2], dtype: [float32, float64], ulp: 3}
  - {ops: [acos, acosh, asin, asinh, cos, cosh, cospi, sin, sinh, sinpi], dtype: [float32, float64], ulp: 4}
  - {ops: [atan, atanh, tan, tanh], dtype: [float32, float64], ulp: 5}
  - {ops: [tanpi], dtype: [float32, float64], ulp: 6}
  - {ops: [erf, erfc, gamma], dtype: [float32, float64], ulp: 16}

  - {ops: [rsqrt], dtype: float16, ulp: 1}
  - {ops: [cbrt, exp, exp10, exp2, expm1, log, log10, log1p, log2], dtype: float16, ulp: 2}
  - {ops: [acos, asin, atan, cos, cospi, sin, sinpi, tan, tanpi], dtype: float16, ulp: 2}
  - {ops: [acosh, asinh, atanh, cosh, sinh, tanh], dtype: float16, ulp: 2}
  - {ops: [erf, erfc, gamma], dtype: float16, ulp: 4}
