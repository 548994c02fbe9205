source: IEEE 754, round to nearest with ties to even
bounds:
  - {ops: "*", dtype: "*", steps: 0}
