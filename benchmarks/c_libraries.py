"""What C's exception flags cost over all inputs, and how quickly a million inputs are read."""

import time

import numpy as np

from fpcheck.formats.format import FLOAT32
from fpcheck.formats.signature import Signature
from fpcheck.runs.input_list import read_inputs
from timing import SCRATCH, header, row, run_seconds

values = (np.random.default_rng(1).standard_normal(10**6) * 10).astype(np.float32).tolist()
FILES = {
    "decimals.txt": [f"{x:.9g}" for x in values],
    "literals.txt": [f"{x:.8e}f," for x in values],
    "hex.wc": [x.hex() for x in values],
    "quoted.csv": ['"x"', *(f'"{x:.9g}"' for x in values)],
}
header("a million inputs", "s")
for name, lines in FILES.items():
    (SCRATCH / name).write_text("\n".join(lines))
    started = time.perf_counter()
    read_inputs(SCRATCH / name, Signature.of(FLOAT32, FLOAT32))
    row(name, time.perf_counter() - started)

header("op on libm", "plain, s", "with flags, errno and quiet, s", "ratio")
for op in "exp", "log", "sin":
    plain = run_seconds(op, "--target", "libm")
    strict = run_seconds(op, "--target", "libm", "--require", "flags,errno,quiet")
    row(op, plain, strict, strict / plain)
