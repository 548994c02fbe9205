# glibc's x86-64 vector functions. The source says that they were tested to this bound, by random
# samples, when rounding to nearest.
source: glibc's wiki page on libmvec
link: https://sourceware.org/glibc/wiki/libmvec
bounds:
  - {ops: [acos, acosh, asin, asinh, atan, atan2, atanh, cbrt, cos], dtype: [float32, float64], ulp: 4}
  - {ops: [cosh, erf, erfc, exp, exp10, exp2, expm1, hypot, log], dtype: [float32, float64], ulp: 4}
  - {ops: [log10, log1p, log2, pow, sin, sinh, tan, tanh], dtype: [float32, float64], ulp: 4}
