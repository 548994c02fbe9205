# The scalar rows of sysdeps/x86_64/fpu/libm-test-ulps: the worst that glibc's own
# test inputs show, so other inputs may do worse. glibc divides the distance from the rounded result
# by that result's ULP, which equals steps unless a power of two lies between them.
# gamma is the file's tgamma row (its gamma row is an old name for lgamma).
# These have no row: float32 hypot, float64 atan2 and tan to nearest, float64 log down and to zero.
source: glibc 2.36, x86-64 libm-test-ulps
link: https://sourceware.org/git/?p=glibc.git;a=blob;f=sysdeps/x86_64/fpu/libm-test-ulps;hb=glibc-2.36
bounds:
  - {ops: [acos, asin, atan, cbrt, cos, erf, exp, exp10], steps: 1}
  - {ops: [exp2, expm1, log, log1p, log2, pow, sin, tan], steps: 1}
  - {ops: [acosh, asinh, atan2, atanh, cosh, log10, sinh, tanh], steps: 2}
  - {ops: [erfc], steps: 3}
  - {ops: [lgamma], steps: 7}
  - {ops: [gamma], steps: 8}
  - {ops: [j0, j1, y0, y1], steps: 9}

  - {ops: [acos, asin, atan, cos, erf, exp, exp2, expm1, log, log1p, sin], dtype: float64, steps: 1}
  - {ops: [hypot, pow], dtype: float64, steps: 1}
  - {ops: [acosh, asinh, atanh, cosh, exp10, log10, log2, sinh, tanh], dtype: float64, steps: 2}
  - {ops: [j0, y0], dtype: float64, steps: 3}
  - {ops: [cbrt, j1, lgamma], dtype: float64, steps: 4}
  - {ops: [erfc], dtype: float64, steps: 5}
  - {ops: [y1], dtype: float64, steps: 6}
  - {ops: [gamma], dtype: float64, steps: 9}

  # The _upward, _downward and _towardzero rows.
  - {ops: [acos, asin, cbrt, cos, erf, exp, exp10, exp2, pow], rounding: [up, down, zero], steps: 1}
  - {ops: [sin], rounding: [up, down, zero], steps: 1}
  - {ops: [cosh], rounding: [down, zero], steps: 1}
  - {ops: [expm1], rounding: [up, down], steps: 1}
  - {ops: [tan], rounding: [up, zero], steps: 1}
  - {ops: [atan], rounding: zero, steps: 1}
  - {ops: [acosh, atan2, log, log1p], rounding: [up, down, zero], steps: 2}
  - {ops: [atan], rounding: [up, down], steps: 2}
  - {ops: [log10], rounding: [up, zero], steps: 2}
  - {ops: [tan], rounding: down, steps: 2}
  - {ops: [cosh], rounding: up, steps: 2}
  - {ops: [asinh, atanh, expm1, log2, sinh, tanh], rounding: zero, steps: 2}
  - {ops: [asinh, atanh, log2, sinh, tanh], rounding: [up, down], steps: 3}
  - {ops: [log10], rounding: down, steps: 3}
  - {ops: [erfc], rounding: zero, steps: 4}
  - {ops: [erfc], rounding: [up, down], steps: 6}
  - {ops: [lgamma], rounding: [up, zero], steps: 6}
  - {ops: [gamma], rounding: [down, zero], steps: 7}
  - {ops: [lgamma], rounding: down, steps: 7}
  - {ops: [j1], rounding: down, steps: 8}
  - {ops: [gamma], rounding: up, steps: 8}
  - {ops: [j0, y0, y1], rounding: [up, down, zero], steps: 9}
  - {ops: [j1], rounding: [up, zero], steps: 9}

  - {ops: [acos, atan, atan2, cos, erf, exp, exp2], dtype: float64, rounding: [up, down, zero], steps: 1}
  - {ops: [expm1, hypot, pow, sin, tan], dtype: float64, rounding: [up, down, zero], steps: 1}
  - {ops: [asin], dtype: float64, rounding: [down, zero], steps: 1}
  - {ops: [log], dtype: float64, rounding: up, steps: 1}
  - {ops: [acosh, log10, log1p], dtype: float64, rounding: [up, down, zero], steps: 2}
  - {ops: [asin, cosh, exp10], dtype: float64, rounding: up, steps: 2}
  - {ops: [asinh, atanh, log2, tanh], dtype: float64, rounding: zero, steps: 2}
  - {ops: [sinh], dtype: float64, rounding: [up, down, zero], steps: 3}
  - {ops: [cosh, exp10], dtype: float64, rounding: [down, zero], steps: 3}
  - {ops: [asinh, atanh, log2, tanh], dtype: float64, rounding: [up, down], steps: 3}
  - {ops: [y0], dtype: float64, rounding: up, steps: 3}
  - {ops: [cbrt, erfc], dtype: float64, rounding: zero, steps: 3}
  - {ops: [y0], dtype: float64, rounding: [down, zero], steps: 4}
  - {ops: [cbrt], dtype: float64, rounding: down, steps: 4}
  - {ops: [j1, y1], dtype: float64, rounding: zero, steps: 4}
  - {ops: [lgamma], dtype: float64, rounding: [up, down, zero], steps: 5}
  - {ops: [erfc], dtype: float64, rounding: [up, down], steps: 5}
  - {ops: [cbrt], dtype: float64, rounding: up, steps: 5}
  - {ops: [j0, j1, y1], dtype: float64, rounding: down, steps: 6}
  - {ops: [y1], dtype: float64, rounding: up, steps: 7}
  - {ops: [j0], dtype: float64, rounding: zero, steps: 7}
  - {ops: [gamma], dtype: float64, rounding: [up, down, zero], steps: 9}
  - {ops: [j0, j1], dtype: float64, rounding: up, steps: 9}
