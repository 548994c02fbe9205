# Policies only, no bounds.
source: PyTorch 2.13, float8 conversions
link: https://github.com/pytorch/pytorch/blob/v2.13.0/torch/headeronly/util/Float8_e4m3fn.h
# For infinite inputs too. float8_e5m2 overflows to infinity, the fnuz formats to NaN.
saturate: [float8_e4m3fn]
versions: {saturate: ">=2.13"}
