# Real faults of the libraries. `fpcheck issues check` says when one expires.
#
# `versions` is about the library that the reason names. It starts at the oldest release that was
# tried, and has an end only where a release is known to have fixed the fault. The newest that
# were tried are NumPy 2.6.0, SciPy 1.18.1 and CuPy 14.3.0.

# NumPy and SciPy. Each fault is confirmed with mpmath or MPFR. The ranges were found with
# NumPy 2.4.6 and SciPy 1.17.1 on x86-64 with AVX2.

- op: erfinv
  target: numpy
  versions: ">=1.15"
  bits: [0x80000000, 0x80000000]  # -0.0
  action: expect
  faults: [zero_sign]
  reason: scipy.special.erfinv gives +0 for -0.

- op: i0
  target: numpy
  versions: ">=2.0,<2.6"
  bits: [0x42b17218, 0x42b7cd30]  # 88.72284 to 91.90076
  action: expect
  faults: [overflow]
  reason: np.i0 computes exp(x) first, which overflows before the result does.
- op: i0
  target: numpy
  versions: ">=2.0,<2.6"
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: np.i0 gives NaN at infinity, not the limit.
- op: i0
  target: numpy
  versions: ">=2.0,<2.6"
  bits: [0xc2b17218, 0xc2b7cd30]  # -88.72284 to -91.90076
  action: expect
  faults: [overflow]
  reason: np.i0 computes exp(x) first, which overflows before the result does.
- op: i0
  target: numpy
  versions: ">=2.0,<2.6"
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [nan]
  reason: np.i0 gives NaN at infinity, not the limit.

- op: i1
  target: numpy
  versions: ">=1.15"
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: scipy.special.i1 gives NaN at infinity, not the limit.
- op: i1
  target: numpy
  versions: ">=1.15"
  bits: [0x80000000, 0x80000000]  # -0.0
  action: expect
  faults: [zero_sign]
  reason: scipy.special.i1 gives +0 for -0.
- op: i1
  target: numpy
  versions: ">=1.15"
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [nan]
  reason: scipy.special.i1 gives NaN at infinity, not the limit.

- op: lgamma
  target: numpy
  versions: ">=1.15"
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [overflow]
  reason: scipy.special.gammaln gives -inf for -inf, where C requires +inf.

- op: sinc
  target: numpy
  versions: ">=2.0"
  bits: [0x3f70dbfd, 0x7e7fffff]  # 0.94085675 to 8.5070587e+37
  action: expect
  max_ulp: 6.22e+37
  reason: np.sinc rounds pi * x before it takes the sine.
- op: sinc
  target: numpy
  versions: ">=2.0"
  bits: [0x7e800000, 0x7ebfffff]  # 8.507059e+37 to 1.2760588e+38
  action: expect
  max_ulp: 2.68e+06
  faults: [nan]
  reason: np.sinc rounds pi * x before it takes the sine, and that product overflows.
- op: sinc
  target: numpy
  versions: ">=2.0"
  bits: [0x7ec00000, 0x7f800000]  # 1.2760589e+38 to inf
  action: expect
  faults: [nan]
  reason: np.sinc rounds pi * x before it takes the sine, and that product overflows.
- op: sinc
  target: numpy
  versions: ">=2.0"
  bits: [0xbf70dbfd, 0xfe7fffff]  # -0.94085675 to -8.5070587e+37
  action: expect
  max_ulp: 6.22e+37
  reason: np.sinc rounds pi * x before it takes the sine.
- op: sinc
  target: numpy
  versions: ">=2.0"
  bits: [0xfe800000, 0xfebfffff]  # -8.507059e+37 to -1.2760588e+38
  action: expect
  max_ulp: 2.68e+06
  faults: [nan]
  reason: np.sinc rounds pi * x before it takes the sine, and that product overflows.
- op: sinc
  target: numpy
  versions: ">=2.0"
  bits: [0xfec00000, 0xff800000]  # -1.2760589e+38 to -inf
  action: expect
  faults: [nan]
  reason: np.sinc rounds pi * x before it takes the sine, and that product overflows.

- op: j0
  target: numpy
  versions: ">=1.15,<1.18"
  bits: [0x44f4f231, 0x4527d46c]  # 1959.5685 to 2685.2764
  action: expect
  max_ulp: 54
  reason: scipy.special.j0 loses its phase as x grows, first near the zeros and then everywhere.
- op: j0
  target: numpy
  versions: ">=1.15,<1.18"
  bits: [0x45af1e87, 0x7f7fffff]  # 5603.816 to 3.4028235e+38
  action: expect
  max_ulp: 1.96e+15
  reason: scipy.special.j0 loses its phase as x grows, first near the zeros and then everywhere.
- op: j0
  target: numpy
  versions: ">=1.15"
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: scipy.special.j0 gives NaN at infinity, not the limit.
- op: j0
  target: numpy
  versions: ">=1.15,<1.18"
  bits: [0xc4f4f231, 0xc527d46c]  # -1959.5685 to -2685.2764
  action: expect
  max_ulp: 54
  reason: scipy.special.j0 loses its phase as x grows, first near the zeros and then everywhere.
- op: j0
  target: numpy
  versions: ">=1.15,<1.18"
  bits: [0xc5af1e87, 0xff7fffff]  # -5603.816 to -3.4028235e+38
  action: expect
  max_ulp: 1.96e+15
  reason: scipy.special.j0 loses its phase as x grows, first near the zeros and then everywhere.
- op: j0
  target: numpy
  versions: ">=1.15"
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [nan]
  reason: scipy.special.j0 gives NaN at infinity, not the limit.
- op: j0
  target: numpy
  versions: ">=1.18"
  bits: [0x4ba332e9, 0x4ba332e9]  # 2.1390802e+07
  action: expect
  max_ulp: 18.3
  reason: scipy.special.j0 loses digits at this input, which is very near a zero.
- op: j0
  target: numpy
  versions: ">=1.18"
  bits: [0xcba332e9, 0xcba332e9]  # -2.1390802e+07
  action: expect
  max_ulp: 18.3
  reason: scipy.special.j0 loses digits at this input, which is very near a zero.

- op: j1
  target: numpy
  versions: ">=1.15,<1.18"
  bits: [0x45ff1525, 0x45ff1525]  # 8162.643
  action: expect
  max_ulp: 16.2
  reason: scipy.special.j1 loses its phase as x grows, first near the zeros and then everywhere.
- op: j1
  target: numpy
  versions: ">=1.15,<1.18"
  bits: [0x46b2317f, 0x7f7fffff]  # 22808.748 to 3.4028235e+38
  action: expect
  max_ulp: 1.46e+16
  reason: scipy.special.j1 loses its phase as x grows, first near the zeros and then everywhere.
- op: j1
  target: numpy
  versions: ">=1.15"
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: scipy.special.j1 gives NaN at infinity, not the limit.
- op: j1
  target: numpy
  versions: ">=1.15,<1.18"
  bits: [0xc5ff1525, 0xc5ff1525]  # -8162.643
  action: expect
  max_ulp: 16.2
  reason: scipy.special.j1 loses its phase as x grows, first near the zeros and then everywhere.
- op: j1
  target: numpy
  versions: ">=1.15,<1.18"
  bits: [0xc6b2317f, 0xff7fffff]  # -22808.748 to -3.4028235e+38
  action: expect
  max_ulp: 1.46e+16
  reason: scipy.special.j1 loses its phase as x grows, first near the zeros and then everywhere.
- op: j1
  target: numpy
  versions: ">=1.15"
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [nan]
  reason: scipy.special.j1 gives NaN at infinity, not the limit.

- op: sigmoid
  target: numpy
  versions: ">=1.15"
  bits: [0xc2b17218, 0xc2c9033f]  # -88.72284 to -100.50634
  action: expect
  faults: [flush]
  reason: scipy.special.expit gives 0 once exp(-x) overflows, where the result is subnormal.

- op: y0
  target: numpy
  versions: ">=1.15,<1.18"
  bits: [0x453287e4, 0x453287e4]  # 2856.4932
  action: expect
  max_ulp: 44.2
  reason: scipy.special.y0 loses its phase as x grows, first near the zeros and then everywhere.
- op: y0
  target: numpy
  versions: ">=1.15,<1.18"
  bits: [0x45b9de90, 0x7f7fffff]  # 5947.8203 to 3.4028235e+38
  action: expect
  max_ulp: 1.46e+16
  reason: scipy.special.y0 loses its phase as x grows, first near the zeros and then everywhere.
- op: y0
  target: numpy
  versions: ">=1.15"
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: scipy.special.y0 gives NaN at infinity, not the limit.

- op: y1
  target: numpy
  versions: ">=1.15"
  bits: [0x4582d7a9, 0x45ce8901]  # 4186.9575 to 6609.1255
  action: expect
  max_ulp: 158
  reason: scipy.special.y1 loses its phase as x grows, first near the zeros and then everywhere.
- op: y1
  target: numpy
  versions: ">=1.15"
  bits: [0x46d3d49a, 0x7f7fffff]  # 27114.3 to 3.4028235e+38
  action: expect
  max_ulp: 1.96e+15
  reason: scipy.special.y1 loses its phase as x grows, first near the zeros and then everywhere.
- op: y1
  target: numpy
  versions: ">=1.15"
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: scipy.special.y1 gives NaN at infinity, not the limit.

- op: i1e
  target: numpy
  versions: ">=1.15"
  bits: [0x80000000, 0x80000000]  # -0.0
  action: expect
  faults: [zero_sign]
  reason: scipy.special.i1e gives +0 for -0.

- op: logaddexp
  target: numpy
  versions: ">=2.0"
  range: [[-104, -1e-45], [-104, -1e-45]]
  action: expect
  max_ulp: 1.0e+10  # The default search finds 1.1e+09.
  reason: np.logaddexp cancels where exp(x) + exp(y) is near 1.

- op: floor_divide
  target: numpy
  versions: ">=2.5"
  range: ["*", "*"]
  action: expect
  max_ulp: 2.5  # The default search finds 2.
  reason: np.floor_divide rounds x - fmod(x, y) and then its quotient by y, so a large result is a step or two off.

# The same libraries in float64, by the default sample and search with NumPy 2.5.5 and SciPy 1.18.1.
# No search finds the very largest error, so each bound has room, and each range is a plain one.

- op: acosh
  target: "numpy[avx2]"
  versions: ">=2.5"
  dtype: float64
  range: [1, 1.13]
  action: expect
  max_ulp: 2.3
  reason: On this path NumPy calls glibc's acosh, which is further off than NumPy's validation sets allow.
- op: asinh
  target: "numpy[avx2]"
  versions: ">=2.5"
  dtype: float64
  range: [-1.18, 1.18]
  action: expect
  max_ulp: 2
  reason: On this path NumPy calls glibc's asinh, which is further off than NumPy's validation sets allow.
- op: atanh
  target: "numpy[avx2]"
  versions: ">=2.5"
  dtype: float64
  range: [-0.47, 0.47]
  action: expect
  max_ulp: 1.9
  reason: On this path NumPy calls glibc's atanh, which is further off than NumPy's validation sets allow.
- op: cbrt
  target: "numpy[avx2]"
  versions: ">=2.5"
  dtype: float64
  range: [-inf, inf]
  action: expect
  max_ulp: 3.7
  reason: On this path NumPy calls glibc's cbrt, which is further off than NumPy's validation sets allow.
- op: cosh
  target: "numpy[avx2]"
  versions: ">=2.5"
  dtype: float64
  range: [709.78, 710.48]
  action: expect
  max_ulp: 2
  reason: On this path NumPy calls glibc's cosh, which is further off than NumPy's validation sets allow.
- op: cosh
  target: "numpy[avx2]"
  versions: ">=2.5"
  dtype: float64
  range: [-710.48, -709.78]
  action: expect
  max_ulp: 2
  reason: On this path NumPy calls glibc's cosh, which is further off than NumPy's validation sets allow.
- op: sinh
  target: "numpy[avx2]"
  versions: ">=2.5"
  dtype: float64
  range: [-0.89, 0.89]
  action: expect
  max_ulp: 2
  reason: On this path NumPy calls glibc's sinh, which is further off than NumPy's validation sets allow.
- op: sinh
  target: "numpy[avx2]"
  versions: ">=2.5"
  dtype: float64
  range: [709.78, 710.48]
  action: expect
  max_ulp: 2
  reason: On this path NumPy calls glibc's sinh, which is further off than NumPy's validation sets allow.
- op: sinh
  target: "numpy[avx2]"
  versions: ">=2.5"
  dtype: float64
  range: [-710.48, -709.78]
  action: expect
  max_ulp: 2
  reason: On this path NumPy calls glibc's sinh, which is further off than NumPy's validation sets allow.
- op: log10
  target: "numpy[avx2]"
  versions: ">=2.5"
  dtype: float64
  range: [0.56, 1.78]
  action: expect
  max_ulp: 1.7
  reason: On this path NumPy calls glibc's log10, which is further off than NumPy's validation sets allow.

- op: exp10
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-323.7, -308.25]
  action: expect
  faults: [flush]
  reason: scipy.special.exp10 gives 0 where the result is subnormal.
- op: sigmoid
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-745.2, -709.78]
  action: expect
  faults: [flush]
  reason: scipy.special.expit gives 0 once exp(-x) overflows, where the result is subnormal.

- op: erfc
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [4, 27.3]
  action: expect
  max_ulp: 550
  faults: [flush]
  reason: scipy.special.erfc has an error that grows as x^2, and gives 0 for some subnormal results.
- op: erfcx
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-26.63, -4]
  action: expect
  max_ulp: 550
  reason: scipy.special.erfcx has an error that grows as x^2 for negative x.
- op: ndtr
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-38.5, -2.8]
  action: expect
  max_ulp: 2300
  faults: [flush]
  reason: scipy.special.ndtr has an error that grows as x^2, and gives 0 for some subnormal results.
- op: log_ndtr
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [2.8, 38.5]
  action: expect
  max_ulp: 2300
  faults: [flush]
  reason: scipy.special.log_ndtr has the errors of ndtr(-x).
- op: erfcinv
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [5e-324, 2.3e-308]
  action: expect
  max_ulp: 1.0e+13
  faults: [flush]
  reason: scipy.special.erfcinv loses the last bit of a subnormal argument.
- op: erfinv
  target: numpy
  versions: ">=1.18"
  dtype: float64
  bits: [0x8000000000000000, 0x8000000000000000]
  action: expect
  faults: [zero_sign]
  reason: scipy.special.erfinv gives +0 for -0.

- op: gamma
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [171.6243, 171.6244]
  action: expect
  faults: [overflow]
  reason: scipy.special.gamma overflows slightly early.
- op: gamma
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-184, -170]
  action: expect
  max_ulp: 1.0e+16
  faults: [flush]
  reason: scipy.special.gamma gives 0 where the result is tiny or subnormal.
- op: gamma
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-4.6e+15, -2147483648]
  action: expect
  faults: [zero_sign]
  reason: scipy.special.gamma gives a zero of the wrong sign below -2^31.
- op: lgamma
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-5.6e-309, 5.6e-309]
  action: expect
  faults: [flush]
  reason: scipy.special.gammaln gives inf once 1 / x overflows.
- op: lgamma
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [0.8, 2.2]
  action: expect
  max_ulp: 1.0e+17
  reason: scipy.special.gammaln loses its relative accuracy beside its zeros.
- op: lgamma
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-17, -2]
  action: expect
  max_ulp: 1.0e+17
  reason: scipy.special.gammaln loses its relative accuracy beside its zeros.
- op: lgamma
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [2.556e+305, 2.56e+305]
  action: expect
  faults: [overflow]
  reason: scipy.special.gammaln overflows slightly early.
- op: lgamma
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-inf, -inf]
  action: expect
  faults: [overflow]
  reason: scipy.special.gammaln gives -inf for -inf, where C requires +inf.
- op: digamma
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-4.6e+15, -0.3]
  action: expect
  max_ulp: 1.0e+19
  reason: scipy.special.digamma loses its relative accuracy beside its negative zeros.

- op: i0
  target: numpy
  versions: ">=2.5,<2.6"
  dtype: float64
  range: [709.78, 713.99]
  action: expect
  faults: [overflow]
  reason: np.i0 computes exp(x) first, which overflows before the result does.
- op: i0
  target: numpy
  versions: ">=2.5,<2.6"
  dtype: float64
  range: [inf, inf]
  action: expect
  faults: [nan]
  reason: np.i0 gives NaN at infinity, not the limit.
- op: i1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [7, 8]
  action: expect
  max_ulp: 22
  reason: scipy.special.i1 is slightly over the default tolerance at the end of its first series.
- op: i1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [709.78, 713.99]
  action: expect
  faults: [overflow]
  reason: scipy.special.i1 overflows where exp(x) does, before the result does.
- op: i1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [inf, inf]
  action: expect
  faults: [nan]
  reason: scipy.special.i1 gives NaN at infinity, not the limit.
- op: i0
  target: numpy
  versions: ">=2.5,<2.6"
  dtype: float64
  range: [-713.99, -709.78]
  action: expect
  faults: [overflow]
  reason: np.i0 computes exp(x) first, which overflows before the result does.
- op: i0
  target: numpy
  versions: ">=2.5,<2.6"
  dtype: float64
  range: [-inf, -inf]
  action: expect
  faults: [nan]
  reason: np.i0 gives NaN at infinity, not the limit.
- op: i1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-8, -7]
  action: expect
  max_ulp: 22
  reason: scipy.special.i1 is slightly over the default tolerance at the end of its first series.
- op: i1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-713.99, -709.78]
  action: expect
  faults: [overflow]
  reason: scipy.special.i1 overflows where exp(x) does, before the result does.
- op: i1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-inf, -inf]
  action: expect
  faults: [nan]
  reason: scipy.special.i1 gives NaN at infinity, not the limit.
- op: i1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  bits: [0x8000000000000000, 0x8000000000000000]
  action: expect
  faults: [zero_sign]
  reason: scipy.special.i1 gives +0 for -0.
- op: i1e
  target: numpy
  versions: ">=1.18"
  dtype: float64
  bits: [0x8000000000000000, 0x8000000000000000]
  action: expect
  faults: [zero_sign]
  reason: scipy.special.i1e gives +0 for -0.

- op: j0
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [2.2, inf]
  action: expect
  max_ulp: 1.0e+18
  faults: [nan]
  reason: scipy.special.j0 loses its relative accuracy beside its zeros, and gives NaN at infinity, not the limit.
- op: j0
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-inf, -2.2]
  action: expect
  max_ulp: 1.0e+18
  faults: [nan]
  reason: scipy.special.j0 loses its relative accuracy beside its zeros, and gives NaN at infinity, not the limit.
- op: j1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [3.7, inf]
  action: expect
  max_ulp: 1.0e+18
  faults: [nan]
  reason: scipy.special.j1 loses its relative accuracy beside its zeros, and gives NaN at infinity, not the limit.
- op: j1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-inf, -3.7]
  action: expect
  max_ulp: 1.0e+18
  faults: [nan]
  reason: scipy.special.j1 loses its relative accuracy beside its zeros, and gives NaN at infinity, not the limit.
- op: j1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [-1.0e-305, 1.0e-305]
  action: expect
  max_ulp: 500
  faults: [flush]
  reason: scipy.special.j1 loses digits, or gives 0, where the result is all but subnormal.
- op: y0
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [0.8, inf]
  action: expect
  max_ulp: 1.0e+18
  faults: [nan]
  reason: scipy.special.y0 loses its relative accuracy beside its zeros, and gives NaN at infinity, not the limit.
- op: y1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [2, inf]
  action: expect
  max_ulp: 1.0e+25
  faults: [nan]
  reason: scipy.special.y1 loses its phase as x grows, first near the zeros and then everywhere, and gives NaN at infinity.
- op: y1
  target: numpy
  versions: ">=1.18"
  dtype: float64
  range: [3.5e-309, 5.6e-309]
  action: expect
  faults: [flush]
  reason: scipy.special.y1 gives -inf once 1 / x overflows.

- op: sinc
  target: numpy
  versions: ">=2.5"
  dtype: float64
  range: [0.94, inf]
  action: expect
  max_ulp: 1.0e+300
  faults: [nan]
  reason: np.sinc rounds pi * x before it takes the sine, and that product overflows.
- op: sinc
  target: numpy
  versions: ">=2.5"
  dtype: float64
  range: [-inf, -0.94]
  action: expect
  max_ulp: 1.0e+300
  faults: [nan]
  reason: np.sinc rounds pi * x before it takes the sine, and that product overflows.

- op: logaddexp
  target: numpy
  versions: ">=2.5"
  dtype: float64
  range: [[-746, 1], [-746, 1]]
  action: expect
  max_ulp: 1.0e+13
  reason: np.logaddexp cancels where exp(x) + exp(y) is near 1.

- op: floor_divide
  target: numpy
  versions: ">=2.5"
  dtype: float64
  range: ["*", "*"]
  action: expect
  max_ulp: 2.5
  reason: np.floor_divide rounds x - fmod(x, y) and then its quotient by y, so a large result is a step or two off.

# CuPy. Each fault is confirmed in its source. The ranges were found on the tests' emulator.
# Where a GPU's approximate instructions could move an end or an error, the entry has room.

- op: lgamma
  target: cupy
  versions: ">=14.2"
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [overflow]
  reason: cupyx.scipy.special.gammaln gives -inf for -inf, where C requires +inf.

- op: sinc
  target: cupy
  versions: ">=14.2"
  bits: [0x7f800000, 0x7fffffff]  # inf, and the NaNs after it
  action: expect
  faults: [nan]
  reason: cupy.sinc gives NaN at infinity, not the limit, and gives 1 for a NaN.
- op: sinc
  target: cupy
  versions: ">=14.2"
  bits: [0xff800000, 0xffffffff]  # -inf, and the NaNs after it
  action: expect
  faults: [nan]
  reason: cupy.sinc gives NaN at infinity, not the limit, and gives 1 for a NaN.

- op: i0e
  target: cupy
  versions: ">=14.2"
  bits: [0x42aeac50, 0x7f800000]  # 87.33655 to inf
  action: expect
  max_ulp: 1.15e+07
  faults: [nan]
  reason: cupyx.scipy.special.i0e is exp(-|x|) * i0(x), whose first factor is flushed to 0 and whose second then overflows.
- op: i0e
  target: cupy
  versions: ">=14.2"
  bits: [0xc2aeac50, 0xff800000]  # -87.33655 to -inf
  action: expect
  max_ulp: 1.15e+07
  faults: [nan]
  reason: cupyx.scipy.special.i0e is exp(-|x|) * i0(x), whose first factor is flushed to 0 and whose second then overflows.

- op: i1e
  target: cupy
  versions: ">=14.2"
  bits: [0x42aeac50, 0x7f800000]  # 87.33655 to inf
  action: expect
  max_ulp: 1.15e+07
  faults: [nan]
  reason: cupyx.scipy.special.i1e is exp(-|x|) * i1(x), whose first factor is flushed to 0 and whose second then overflows.
- op: i1e
  target: cupy
  versions: ">=14.2"
  bits: [0xc2aeac50, 0xff800000]  # -87.33655 to -inf
  action: expect
  max_ulp: 1.15e+07
  faults: [nan]
  reason: cupyx.scipy.special.i1e is exp(-|x|) * i1(x), whose first factor is flushed to 0 and whose second then overflows.

- op: log_ndtr
  target: cupy
  versions: ">=14.2"
  range: [4, 13]
  action: expect
  max_ulp: 160
  reason: cupyx.scipy.special.log_ndtr rounds x / sqrt(2) to float32 before it takes erfc.

- op: logit
  target: cupy
  versions: ">=14.2"
  bits: [0x3ef800ab, 0x3f01fff5]  # 0.4843801 to 0.50781184
  action: expect
  max_ulp: 4.2e+06
  reason: cupyx.scipy.special.logit rounds x / (1 - x), which is near 1 here, before it takes the logarithm.

- op: logaddexp
  target: cupy
  versions: ">=14.2"
  range: [[-104, -1e-45], [-104, -1e-45]]
  action: expect
  max_ulp: 1.68e+07
  reason: cupy.logaddexp cancels where exp(x) + exp(y) is near 1.
- op: logaddexp
  target: cupy
  versions: ">=14.2"
  range: [[-2e-32, 2e-32], [-104, -73]]
  action: expect
  max_ulp: 1.68e+07
  reason: cupy.logaddexp adds two tiny terms here, and flushes one that is subnormal.
- op: logaddexp
  target: cupy
  versions: ">=14.2"
  range: [[-104, -73], [-2e-32, 2e-32]]
  action: expect
  max_ulp: 1.68e+07
  reason: cupy.logaddexp adds two tiny terms here, and flushes one that is subnormal.

- op: nextafter
  target: cupy
  versions: ">=14.2"
  bits: [[0x00000000, 0x007fffff], "*"]  # Zero and the subnormals
  action: expect
  max_ulp: 1.68e+07
  faults: [zero_sign]
  reason: cupy.nextafter steps from zero or a subnormal as if there were no subnormals, as its manual warns.
- op: nextafter
  target: cupy
  versions: ">=14.2"
  bits: [[0x80000000, 0x807fffff], "*"]
  action: expect
  max_ulp: 1.68e+07
  faults: [zero_sign]
  reason: cupy.nextafter steps from zero or a subnormal as if there were no subnormals, as its manual warns.

- op: remainder
  target: cupy
  versions: ">=14.2"
  range: ["*", "*"]
  action: expect
  max_ulp: 1.0e+45  # The default search finds 1.8e+44.
  faults: [nan, overflow, zero_sign]
  reason: cupy.remainder is x - floor(x / y) * y, whose quotient is rounded and may overflow or be flushed.

- op: floor_divide
  target: cupy
  versions: ">=14.2"
  range: ["*", "*"]
  action: expect
  max_ulp: 1.68e+07
  reason: cupy.floor_divide is floor(x / y), whose quotient is rounded and may be flushed.

- op: clamp
  target: cupy
  versions: ">=14.2"
  range: ["*", "*", "*"]
  action: expect
  max_ulp: 1.68e+07
  faults: [nan]
  reason: cupy.clip only compares, so it ignores a bound that is NaN, and takes subnormals for zeros.
