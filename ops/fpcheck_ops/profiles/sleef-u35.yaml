# The variants named _u35. Where the reference gives a bound only within a range, the other inputs
# are left unspecified.
source: SLEEF's math library reference (revision 68f5497), 3.5 ULP variants
link: https://github.com/shibatch/sleef/blob/68f5497a6fe4456f5a99c6d821f7afc7a2623686/docs/2-references/libm/README.md
bounds:
  - {ops: [sin, cos, tan, asin, acos, atan, atan2], dtype: [float32, float64], ulp: 3.5}
  - {ops: [log, sqrt, cbrt, hypot, tanh], dtype: [float32, float64], ulp: 3.5}
  # The reference has no entry for these, but says that the digits after _u give the bound.
  - {ops: [exp2, exp10, log2], dtype: [float32, float64], ulp: 3.5}
  - {ops: [sinh, cosh], range: [-88, 88], ulp: 3.5}
  - {ops: [sinh, cosh], dtype: float64, range: [-709, 709], ulp: 3.5}
