# What PyTorch's tests accept by default; not a claim about the accuracy of its functions.
source: PyTorch 2.13, defaults of torch.testing.assert_close
link: https://github.com/pytorch/pytorch/blob/v2.13.0/torch/testing/_comparison.py
# It compares with torch.isclose, to which the two zeros are equal.
signed_zeros: false
bounds:
  - {ops: "*", dtype: float16, rtol: 1.0e-3, atol: 1.0e-5}
  - {ops: "*", dtype: bfloat16, rtol: 1.6e-2, atol: 1.0e-5}
  - {ops: "*", dtype: float32, rtol: 1.3e-6, atol: 1.0e-5}
  - {ops: "*", dtype: float64, rtol: 1.0e-7, atol: 1.0e-7}
  # 8-bit floats must be equal.
  - {ops: "*", dtype: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz], steps: 0}
