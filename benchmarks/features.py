"""The costs of pairs, casts, rounding modes, properties, layouts and samples.

Usage: features.py [GROUP...]
"""

import sys
from typing import Any

from checking import become_like_a_worker, cost, job_for
from fpcheck.analyses.registry import PROPERTIES
from fpcheck.formats.format import ROUNDINGS
from fpcheck.runs.settings import resolve_ops
from fpcheck.spec.target_name import LAYOUTS
from timing import header, row

BINARY = [op.name for _, op in resolve_ops(["binary"])]
DIVISIONS = "floor_divide", "remainder", "fmod"
NARROW = "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2fnuz", "float4_e2m1fn"
GROUPS: dict[str, list[tuple[str, str, dict[str, Any]]]] = {
    "pairs": [(op, "numpy", {"dtype": [t]}) for op in BINARY for t in ("float16", "bfloat16")],
    "integers": [(op, "numpy", {"dtype": [t]}) for op in DIVISIONS for t in ("int16", "int64")],
    "casts": [("cast", "numpy", {"to": [t]}) for t in NARROW],
    "rounding": [
        (op, "libm", {"rounding": [mode]})
        for op in ("exp", "log", "sin", "tanh", "erf", "sqrt")
        for mode in ROUNDINGS
    ],
    "properties": [("tanh", "numpy", {"require": [name]}) for name in (*PROPERTIES, "all")],
    "layouts": [("log", "numpy", {"layout": [layout]}) for layout in LAYOUTS],
    "samples": [
        ("log", "numpy", {"sample": 1 << 24}),
        *((op, "numpy", {"dtype": [t]}) for op in ("add", "pow") for t in ("float32", "float64")),
        *((op, "numpy", {"dtype": ["float64"]}) for op in ("atan2", "fmod", "floor")),
        ("floor_divide", "numpy", {"dtype": ["int64"]}),
    ],
}

become_like_a_worker()
for group in sys.argv[1:] or GROUPS:
    header(group, "target", "options", "op alone, ns", "checking, ns")
    for op, target, options in GROUPS[group]:
        if job := job_for(op, target, **options):
            row(op, target, *(str(value).strip("[']") for value in options.values()), *cost(job))
