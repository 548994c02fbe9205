"""A profile's flushing goes by the format of the number that is flushed."""

import numpy as np
import pytest

from fpcheck.formats.names import FORMATS
from support import check, faults

# An op, its formats, and inputs that are subnormal or else have subnormal results.
SUBNORMAL_FLOAT32_INPUTS = "log", "float32", "float16", "1e-44:1e-42"
SUBNORMAL_FLOAT16_INPUTS = "log", "float16", "float32", "1e-7:1e-5"
SUBNORMAL_BFLOAT16_INPUTS = "log", "bfloat16", "bfloat16", "1e-40:1e-38"
SUBNORMAL_FLOAT32_RESULTS = "exp", "float16", "float32", "-100:-90"
SUBNORMAL_FLOAT16_RESULTS = "exp", "float32", "float16", "-11.001:-11"
SUBNORMAL_BFLOAT16_RESULTS = "exp", "bfloat16", "bfloat16", "-90:-88"


def flushing_everything(op, source, result):
    def flush(values, dtype):
        return np.where(np.abs(values) < FORMATS[dtype].smallest_normal, 0.0, values)

    def target(x):
        exact = getattr(np, op)(flush(x.astype(float), source))
        return flush(exact, result).astype(FORMATS[result].dtype)

    return target


@pytest.mark.parametrize("profile", ["cupy", "jax"])
@pytest.mark.parametrize(
    ("case", "allowed"),
    [
        (SUBNORMAL_FLOAT32_INPUTS, True),
        (SUBNORMAL_FLOAT16_INPUTS, False),
        (SUBNORMAL_BFLOAT16_INPUTS, True),
        (SUBNORMAL_FLOAT32_RESULTS, True),
        (SUBNORMAL_FLOAT16_RESULTS, False),
        (SUBNORMAL_BFLOAT16_RESULTS, True),
    ],
)
def test_only_the_listed_formats_may_be_flushed(profile, case, allowed):
    op, source, result, inputs = case
    target = flushing_everything(op, source, result)
    found = check(op, target, dtype=source, to=result, range=inputs, profile=profile, ulp=1.0)
    checked = found.counts.checked
    assert checked > 0
    assert found.counts.flushed == (checked if allowed else 0)
    assert faults(found) == ({} if allowed else {"flush": checked})


@pytest.mark.parametrize("case", [SUBNORMAL_FLOAT16_INPUTS, SUBNORMAL_FLOAT16_RESULTS])
def test_the_option_allows_flushing_in_any_format(case):
    op, source, result, inputs = case
    target = flushing_everything(op, source, result)
    options = {"range": inputs, "profile": "cupy", "ulp": 1.0, "allow_flush": True}
    found = check(op, target, dtype=source, to=result, **options)
    assert found.counts.flushed == found.counts.checked > 0
