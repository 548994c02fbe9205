# Real faults of the libraries, each confirmed with mpmath or MPFR. They were found with
# NumPy 2.4.6 and SciPy 1.17.1 on x86-64 with AVX2. `fpcheck issues check` says when one expires.

- op: erfinv
  target: numpy
  bits: [0x80000000, 0x80000000]  # -0.0
  action: expect
  faults: [zero_sign]
  reason: scipy.special.erfinv gives +0 for -0.

- op: i0
  target: numpy
  bits: [0x42b17218, 0x42b7cd30]  # 88.72284 to 91.90076
  action: expect
  faults: [overflow]
  reason: np.i0 computes exp(x) first, which overflows before the result does.
- op: i0
  target: numpy
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: np.i0 gives NaN at infinity, not the limit.
- op: i0
  target: numpy
  bits: [0xc2b17218, 0xc2b7cd30]  # -88.72284 to -91.90076
  action: expect
  faults: [overflow]
  reason: np.i0 computes exp(x) first, which overflows before the result does.
- op: i0
  target: numpy
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [nan]
  reason: np.i0 gives NaN at infinity, not the limit.

- op: i1
  target: numpy
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: scipy.special.i1 gives NaN at infinity, not the limit.
- op: i1
  target: numpy
  bits: [0x80000000, 0x80000000]  # -0.0
  action: expect
  faults: [zero_sign]
  reason: scipy.special.i1 gives +0 for -0.
- op: i1
  target: numpy
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [nan]
  reason: scipy.special.i1 gives NaN at infinity, not the limit.

- op: lgamma
  target: numpy
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [overflow]
  reason: scipy.special.gammaln gives -inf for -inf, where C requires +inf.

- op: sinc
  target: numpy
  bits: [0x3f70dbfd, 0x7e7fffff]  # 0.94085675 to 8.5070587e+37
  action: expect
  max_ulp: 6.22e+37
  reason: np.sinc rounds pi * x before it takes the sine.
- op: sinc
  target: numpy
  bits: [0x7e800000, 0x7ebfffff]  # 8.507059e+37 to 1.2760588e+38
  action: expect
  max_ulp: 2.68e+06
  faults: [nan]
  reason: np.sinc rounds pi * x before it takes the sine, and that product overflows.
- op: sinc
  target: numpy
  bits: [0x7ec00000, 0x7f800000]  # 1.2760589e+38 to inf
  action: expect
  faults: [nan]
  reason: np.sinc rounds pi * x before it takes the sine, and that product overflows.
- op: sinc
  target: numpy
  bits: [0xbf70dbfd, 0xfe7fffff]  # -0.94085675 to -8.5070587e+37
  action: expect
  max_ulp: 6.22e+37
  reason: np.sinc rounds pi * x before it takes the sine.
- op: sinc
  target: numpy
  bits: [0xfe800000, 0xfebfffff]  # -8.507059e+37 to -1.2760588e+38
  action: expect
  max_ulp: 2.68e+06
  faults: [nan]
  reason: np.sinc rounds pi * x before it takes the sine, and that product overflows.
- op: sinc
  target: numpy
  bits: [0xfec00000, 0xff800000]  # -1.2760589e+38 to -inf
  action: expect
  faults: [nan]
  reason: np.sinc rounds pi * x before it takes the sine, and that product overflows.

- op: j0
  target: numpy
  bits: [0x44f4f231, 0x4527d46c]  # 1959.5685 to 2685.2764
  action: expect
  max_ulp: 54
  reason: scipy.special.j0 loses its phase as x grows, first near the zeros and then everywhere.
- op: j0
  target: numpy
  bits: [0x45af1e87, 0x7f7fffff]  # 5603.816 to 3.4028235e+38
  action: expect
  max_ulp: 1.96e+15
  reason: scipy.special.j0 loses its phase as x grows, first near the zeros and then everywhere.
- op: j0
  target: numpy
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: scipy.special.j0 gives NaN at infinity, not the limit.
- op: j0
  target: numpy
  bits: [0xc4f4f231, 0xc527d46c]  # -1959.5685 to -2685.2764
  action: expect
  max_ulp: 54
  reason: scipy.special.j0 loses its phase as x grows, first near the zeros and then everywhere.
- op: j0
  target: numpy
  bits: [0xc5af1e87, 0xff7fffff]  # -5603.816 to -3.4028235e+38
  action: expect
  max_ulp: 1.96e+15
  reason: scipy.special.j0 loses its phase as x grows, first near the zeros and then everywhere.
- op: j0
  target: numpy
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [nan]
  reason: scipy.special.j0 gives NaN at infinity, not the limit.

- op: j1
  target: numpy
  bits: [0x45ff1525, 0x45ff1525]  # 8162.643
  action: expect
  max_ulp: 16.2
  reason: scipy.special.j1 loses its phase as x grows, first near the zeros and then everywhere.
- op: j1
  target: numpy
  bits: [0x46b2317f, 0x7f7fffff]  # 22808.748 to 3.4028235e+38
  action: expect
  max_ulp: 1.46e+16
  reason: scipy.special.j1 loses its phase as x grows, first near the zeros and then everywhere.
- op: j1
  target: numpy
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: scipy.special.j1 gives NaN at infinity, not the limit.
- op: j1
  target: numpy
  bits: [0xc5ff1525, 0xc5ff1525]  # -8162.643
  action: expect
  max_ulp: 16.2
  reason: scipy.special.j1 loses its phase as x grows, first near the zeros and then everywhere.
- op: j1
  target: numpy
  bits: [0xc6b2317f, 0xff7fffff]  # -22808.748 to -3.4028235e+38
  action: expect
  max_ulp: 1.46e+16
  reason: scipy.special.j1 loses its phase as x grows, first near the zeros and then everywhere.
- op: j1
  target: numpy
  bits: [0xff800000, 0xff800000]  # -inf
  action: expect
  faults: [nan]
  reason: scipy.special.j1 gives NaN at infinity, not the limit.

- op: sigmoid
  target: numpy
  bits: [0xc2b17218, 0xc2c9033f]  # -88.72284 to -100.50634
  action: expect
  faults: [flush]
  reason: scipy.special.expit gives 0 once exp(-x) overflows, where the result is subnormal.

- op: y0
  target: numpy
  bits: [0x453287e4, 0x453287e4]  # 2856.4932
  action: expect
  max_ulp: 44.2
  reason: scipy.special.y0 loses its phase as x grows, first near the zeros and then everywhere.
- op: y0
  target: numpy
  bits: [0x45b9de90, 0x7f7fffff]  # 5947.8203 to 3.4028235e+38
  action: expect
  max_ulp: 1.46e+16
  reason: scipy.special.y0 loses its phase as x grows, first near the zeros and then everywhere.
- op: y0
  target: numpy
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: scipy.special.y0 gives NaN at infinity, not the limit.

- op: y1
  target: numpy
  bits: [0x4582d7a9, 0x45ce8901]  # 4186.9575 to 6609.1255
  action: expect
  max_ulp: 158
  reason: scipy.special.y1 loses its phase as x grows, first near the zeros and then everywhere.
- op: y1
  target: numpy
  bits: [0x46d3d49a, 0x7f7fffff]  # 27114.3 to 3.4028235e+38
  action: expect
  max_ulp: 1.96e+15
  reason: scipy.special.y1 loses its phase as x grows, first near the zeros and then everywhere.
- op: y1
  target: numpy
  bits: [0x7f800000, 0x7f800000]  # inf
  action: expect
  faults: [nan]
  reason: scipy.special.y1 gives NaN at infinity, not the limit.

- op: i1e
  target: numpy
  bits: [0x80000000, 0x80000000]  # -0.0
  action: expect
  faults: [zero_sign]
  reason: scipy.special.i1e gives +0 for -0.

- op: logaddexp
  target: numpy
  range: [[-104, -1e-45], [-104, -1e-45]]
  action: expect
  max_ulp: 1.83e+06  # The largest in the default sample.
  reason: np.logaddexp cancels where exp(x) + exp(y) is near 1.
