"""The cost of checking each shape of op. Usage: shapes.py [OP...]"""

import sys
from typing import Any

from checking import become_like_a_worker, cost, job_for
from timing import header, row

COMPLEX: dict[str, Any] = {"dtype": ["complex64"]}
CASES: list[tuple[str, str, dict[str, Any]]] = [
    *((op, "numpy", {}) for op in ("pow(y=2.5)", "divide(y=13)", "frexp", "modf")),
    *((op, "libm", {}) for op in ("sincos", "ilogb", "logb", "fma", "ldexp")),
    *((op, "torch", {}) for op in ("leaky_relu", "asinh_grad", "tan_grad", "lerp")),
    *(("cast", "numpy", {"to": [to]}) for to in ("int32", "int64")),
    *((op, "numpy", COMPLEX) for op in ("exp", "log", "sqrt", "asin", "multiply", "divide")),
    ("exp", "numpy", {"dtype": ["complex128"]}),
]

if __name__ == "__main__":
    become_like_a_worker()
    header("op", "target", "op alone, ns", "checking, ns")
    for op, target, options in CASES:
        if op in sys.argv[1:] or not sys.argv[1:]:
            job = job_for(op, target, **options)
            assert job
            row(" ".join([op, *(names[0] for names in options.values())]), target, *cost(job))
