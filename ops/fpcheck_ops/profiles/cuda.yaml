# The single- and double-precision tables under "Mathematical Functions". NVIDIA took them from tests
# that were not exhaustive and does not guarantee them. ndtr and ndtri are normcdf and normcdfinv.
source: CUDA C++ Programming Guide 13.0, standard functions
link: https://docs.nvidia.com/cuda/cuda-c-programming-guide/
bounds:
  - {ops: [ceil, floor, rint, round, trunc], dtype: [float32, float64], steps: 0}
  # The tables have no x-y row, so subtract takes that of x+y.
  - {ops: [add, fmod, ieee_remainder, multiply, subtract], dtype: [float32, float64], steps: 0}
  # In float32 this needs -prec-div=true and -prec-sqrt=true, the compiler's defaults.
  - {ops: [divide, reciprocal, sqrt], dtype: [float32, float64], steps: 0}

  - {ops: [cbrt, cospi, expm1, log, log1p, log2, sinpi], steps: 1}
  - {ops: [acos, asin, atan, cos, cosh, erf, erfinv, exp, exp10, exp2, log10, rsqrt, sin, tanh], steps: 2}
  - {ops: [asinh, atan2, atanh, hypot, sinh], steps: 3}
  - {ops: [acosh, erfc, erfcinv, erfcx, pow, tan], steps: 4}
  - {ops: [gamma, ndtr, ndtri], steps: 5}
  - {ops: [i0, i1], steps: 6}
  # The guide gives no bound between these two ranges.
  - {ops: [lgamma], range: [-inf, -10.001], steps: 6}
  - {ops: [lgamma], range: [-2.264, inf], steps: 6}
  # The absolute bound comes first because it holds at |x| = 8 itself.
  - {ops: [j0, j1, y0, y1], range: [-inf, -8], atol: 2.2e-6}
  - {ops: [j0, j1, y0, y1], range: [8, inf], atol: 2.2e-6}
  - {ops: [j0, j1, y0, y1], steps: 9}

  - {ops: [cbrt, cosh, exp, exp10, exp2, expm1, log, log10, log1p, log2, rsqrt, tanh], dtype: float64, steps: 1}
  - {ops: [acos, asin, atan, atanh, cos, cospi, erf, sin, sinh, sinpi, tan], dtype: float64, steps: 2}
  - {ops: [atan2, hypot, pow], dtype: float64, steps: 2}
  - {ops: [acosh, asinh], dtype: float64, steps: 3}
  - {ops: [erfcx], dtype: float64, steps: 4}
  - {ops: [erfc, erfinv, ndtr], dtype: float64, steps: 5}
  - {ops: [erfcinv, i0, i1], dtype: float64, steps: 6}
  - {ops: [ndtri], dtype: float64, steps: 8}
  - {ops: [gamma], dtype: float64, steps: 10}
  - {ops: [lgamma], dtype: float64, range: [-inf, -23.0001], steps: 4}
  - {ops: [lgamma], dtype: float64, range: [-2.2637, inf], steps: 4}
  - {ops: [j0, j1, y0, y1], dtype: float64, range: [-inf, -8], atol: 5.0e-12}
  - {ops: [j0, j1, y0, y1], dtype: float64, range: [8, inf], atol: 5.0e-12}
  - {ops: [j0, j1, y0, y1], dtype: float64, steps: 7}
