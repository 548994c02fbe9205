# The scalar round-to-nearest rows of sysdeps/x86_64/fpu/libm-test-ulps: the worst that glibc's own
# test inputs show, so other inputs may do worse. glibc divides the distance from the rounded result
# by that result's ULP, which equals steps unless a power of two lies between them.
# gamma is the file's tgamma row (its gamma row is an old name for lgamma). float64 tan has no row.
source: glibc 2.36, x86-64 libm-test-ulps
link: https://sourceware.org/git/?p=glibc.git;a=blob;f=sysdeps/x86_64/fpu/libm-test-ulps;hb=glibc-2.36
bounds:
  - {ops: [acos, asin, atan, cbrt, cos, erf, exp, exp10], steps: 1}
  - {ops: [exp2, expm1, log, log1p, log2, sin, tan], steps: 1}
  - {ops: [acosh, asinh, atanh, cosh, log10, sinh, tanh], steps: 2}
  - {ops: [erfc], steps: 3}
  - {ops: [lgamma], steps: 7}
  - {ops: [gamma], steps: 8}
  - {ops: [j0, j1, y0, y1], steps: 9}

  - {ops: [acos, asin, atan, cos, erf, exp, exp2, expm1, log, log1p, sin], dtype: float64, steps: 1}
  - {ops: [acosh, asinh, atanh, cosh, exp10, log10, log2, sinh, tanh], dtype: float64, steps: 2}
  - {ops: [j0, y0], dtype: float64, steps: 3}
  - {ops: [cbrt, j1, lgamma], dtype: float64, steps: 4}
  - {ops: [erfc], dtype: float64, steps: 5}
  - {ops: [y1], dtype: float64, steps: 6}
  - {ops: [gamma], dtype: float64, steps: 9}
