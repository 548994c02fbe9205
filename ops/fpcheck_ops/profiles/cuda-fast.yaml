# __expf and the other intrinsics that --use_fast_math puts in place of the standard functions.
# That option also sets -ftz=true, hence flush. The guide gives no figure for __tanf or __powf.
# __fdividef is left out: its 2 steps hold only for a divisor of magnitude 2^-126 to 2^126.
source: CUDA C++ Programming Guide 13.0, intrinsic functions
link: https://docs.nvidia.com/cuda/cuda-c-programming-guide/
bounds:
  # The guide rounds the growing term down, which changes nothing for a whole number of steps.
  - {ops: [exp], steps: 2, growth: 1.173, flush: true}
  - {ops: [exp10], steps: 2, growth: 2.97, flush: true}

  - {ops: [log], range: [0.5, 2], atol: 3.5887879e-7, flush: true}  # 2^-21.41
  - {ops: [log2], range: [0.5, 2], atol: 2.3841858e-7, flush: true}  # 2^-22
  - {ops: [log10], range: [0.5, 2], atol: 5.9604645e-8, flush: true}  # 2^-24
  - {ops: [log, log10], steps: 3, flush: true}
  - {ops: [log2], steps: 2, flush: true}

  # Bounded on [-pi, pi] only. The ends are the last floats inside it: pi itself rounds outwards.
  - {ops: [sin], range: [-0x1.921fb4p+1, 0x1.921fb4p+1], atol: 3.5887879e-7, flush: true}  # 2^-21.41
  - {ops: [cos], range: [-0x1.921fb4p+1, 0x1.921fb4p+1], atol: 4.1799818e-7, flush: true}  # 2^-21.19

  # __tanhf keeps subnormal results even with -ftz=true.
  - {ops: [tanh], rtol: 4.8828125e-4}  # 2^-11
