"""The per-input code, in plain Python that Numba compiles. Start reading at `tiles`.

Only `records` is imported at run time. The rest is read by `fpcheck.native.build`.

These are the units of work:

    batch   The inputs of one call of the target.
    tile    Up to 2,048 of a batch's inputs, with one rule, region and bucket, judged together.
    piece   Consecutive float32 inputs that one entry of an op's table estimates.
    region  Inputs whose findings share one row of the summary.
    bucket  Inputs whose signed errors share one row of the summary, and one step of a plot.
    strip   The part of a batch that one group of a GPU's threads judges.
"""
