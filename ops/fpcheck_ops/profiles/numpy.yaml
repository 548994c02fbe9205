# The largest ulperrortol of each format in numpy/_core/tests/data/umath-validation-set-*.csv.
# NumPy checks these on a few hundred inputs per function, on Linux with AVX2 or AVX-512.
source: NumPy 2.4.6, umath validation sets
link: https://github.com/numpy/numpy/tree/v2.4.6/numpy/_core/tests/data
# As TestDivisionIntegerOverflowsAndDivideByZero in test_umath.py demands.
division_by_zero: [zero]
division_overflow: [dividend, zero]
bounds:
  - {ops: [acosh, asinh, atanh, cbrt, cos, exp2, log1p, sin, sinh, tanh], steps: 2}
  - {ops: [acos, atan, cosh, exp, expm1, log2], steps: 3}
  - {ops: [asin, log, log10, tan], steps: 4}

  - {ops: [acos, acosh, asin, asinh, atan, atanh, cos, cosh, sin, sinh, tan], dtype: float64, steps: 1}
  - {ops: [exp, exp2, expm1, log, log10, log1p, log2], dtype: float64, steps: 1}
  - {ops: [cbrt, tanh], dtype: float64, steps: 2}
