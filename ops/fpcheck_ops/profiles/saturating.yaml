# A cast to float8 gives the largest finite value for whatever is beyond it, infinity included.
source: ONNX opset 24, Cast with `saturate`
link: https://onnx.ai/onnx/operators/onnx__Cast.html
saturate: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz]
bounds:
  - {ops: [cast], dtype: "*", steps: 0}
