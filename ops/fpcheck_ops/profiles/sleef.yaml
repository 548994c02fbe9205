# The most accurate variant of each function: those named _u05, _u10 or _u15, and the exact ones.
# Where the reference gives a bound only within a range, the other inputs are left unspecified.
# A bound such as max(1 ULP, FLT_MIN) is written as `ulp` with `atol`.
# It limits fmod and remainder by the quotient, and lets fma overflow early. A profile cannot say
# either, so those three are held to their bounds on every input.
source: SLEEF's math library reference (revision 68f5497)
link: https://github.com/shibatch/sleef/blob/68f5497a6fe4456f5a99c6d821f7afc7a2623686/docs/2-references/libm/README.md
bounds:
  - {ops: [sin, cos, tan, asin, acos, atan, cbrt, erf, gamma, pow], dtype: [float32, float64], ulp: 1}
  - {ops: [exp, exp2, expm1, log, log10, log2, log1p], dtype: [float32, float64], ulp: 1}
  - {ops: [exp10], dtype: [float32, float64], ulp: 1.09}
  - {ops: [sqrt, hypot], dtype: [float32, float64], ulp: 0.5001}
  - {ops: [abs, ceil, floor, rint, round, trunc, modf, ldexp], dtype: [float32, float64], steps: 0}
  - {ops: [copysign, fdim, fmax, fmin, nextafter], dtype: [float32, float64], steps: 0}
  - {ops: [fmod, ieee_remainder], dtype: [float32, float64], steps: 0}

  - {ops: [sinpi, cospi], range: [-1e7, 1e7], ulp: 0.506, atol: 0x1p-126}
  - {ops: [atan2], ulp: 1, atol: 0x1p-126}
  - {ops: [sinh, cosh], range: [-88.5, 88.5], ulp: 1}
  - {ops: [tanh, atanh], ulp: 1.0001}
  - {ops: [asinh], range: [-1.84e19, 1.84e19], ulp: 1.001}
  - {ops: [acosh], range: [-inf, 1.84e19], ulp: 1.001}
  - {ops: [erfc], ulp: 1.5, atol: 0x1p-126}
  - {ops: [lgamma], range: [0, 4e36], ulp: 1}
  - {ops: [lgamma], range: [-inf, 0], ulp: 1, atol: 1e-8}
  - {ops: [fma], ulp: 0.50001, atol: 0x1p-126}

  - {ops: [sinpi, cospi], dtype: float64, range: [-1e9, 1e9], ulp: 0.506, atol: 0x1p-1022}
  - {ops: [atan2], dtype: float64, ulp: 1, atol: 0x1p-1022}
  - {ops: [sinh, cosh], dtype: float64, range: [-709, 709], ulp: 1}
  - {ops: [tanh, atanh], dtype: float64, ulp: 1}
  - {ops: [asinh], dtype: float64, range: [-1.34e154, 1.34e154], ulp: 1}
  - {ops: [acosh], dtype: float64, range: [-inf, 1.34e154], ulp: 1}
  - {ops: [erfc], dtype: float64, range: [26.2, inf], ulp: 2.5, atol: 0x1p-1022}
  - {ops: [erfc], dtype: float64, ulp: 1.5, atol: 0x1p-1022}
  - {ops: [lgamma], dtype: float64, range: [0, 2e305], ulp: 1}
  - {ops: [lgamma], dtype: float64, range: [-inf, 0], ulp: 1, atol: 1e-15}
  - {ops: [fma], dtype: float64, ulp: 0.5}
