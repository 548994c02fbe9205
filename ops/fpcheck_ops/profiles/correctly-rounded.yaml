source: IEEE 754, correct rounding
bounds:
  - {ops: "*", dtype: "*", rounding: all, steps: 0}
