"""Casts between formats, against our own rounding."""

import ml_dtypes
import numpy as np
import pytest

from fpcheck.exceptions import UsageError
from fpcheck.formats.names import FORMATS
from support import around, bits_of, check, faults, run_json

SMALL = [name for name, fmt in FORMATS.items() if fmt.width <= 16 and not fmt.is_integer]


@pytest.mark.parametrize("name", SMALL)
def test_to_and_from_each_small_format(name):
    fmt = FORMATS[name]
    ties = [
        fmt.value(1) / 2,
        fmt.smallest_normal,
        1 + 2.0**-fmt.precision,
        (fmt.largest + float(fmt.limit)) / 2,
    ]
    within = around([bits_of(sign * x) for x in (*ties, 0, 1e30, np.inf) for sign in (1, -1)], 5000)
    down = check("cast", "numpy", to=name, within=within)
    assert (down.verdict, down.counts.misrounded, down.max_ulp) == ("pass", 0, 0.5)
    assert bool(down.counts.unspecified) == (not fmt.has_nan)
    up = check("cast", "numpy", dtype=name, to="float32")
    assert (up.verdict, up.exhaustive, up.counts.checked, up.max_ulp) == (
        "pass",
        True,
        2**fmt.width,
        0,
    )


def test_truncating_and_ties_away_are_counted_exactly():
    def adding(amount):
        return lambda x: (
            ((x.view(np.uint32) + amount) >> 16).astype(np.uint16).view(ml_dtypes.bfloat16)
        )

    options = {"to": "bfloat16", "bits": "0x3f800000:0x3fffffff"}
    assert check("cast", adding(0), **options).counts.failed == 128 * 0x7FFF + 64
    assert check("cast", adding(0x8000), **options).counts.failed == 64


def test_rounding_twice_from_float64_shows_at_every_other_midpoint():
    def twice(x):
        return x.astype(np.float32).astype(np.float16)

    options = {"dtype": "float64", "to": "float16", "range": "1:2", "sample": 10}
    assert check("cast", twice, **options).counts.failed == 1024
    assert check("cast", "numpy", **options).verdict == "pass"


def test_the_overflow_policy_is_the_profiles():
    def saturating(x):
        return np.clip(x, -448, 448).astype(ml_dtypes.float8_e4m3fn)

    options = {"to": "float8_e4m3fn", "listed": ("1000", "-inf", "464", "nan")}
    assert faults(check("cast", saturating, **options)) == {"overflow": 2}
    assert check("cast", saturating, profile="saturating", **options).verdict == "pass"
    assert check("cast", "numpy", **options).verdict == "pass"
    assert faults(check("cast", "numpy", profile="saturating", **options)) == {"nan": 2}


def test_stray_bits_above_a_float4_fail():
    def dirty(x):
        return (x.astype(ml_dtypes.float4_e2m1fn).view(np.uint8) | 0x40).view(
            ml_dtypes.float4_e2m1fn
        )

    assert check("cast", dirty, to="float4_e2m1fn", listed=("1", "0")).counts.failed == 2


def test_bad_usage():
    with pytest.raises(UsageError, match="cast needs --to"):
        check("cast", "numpy")
    with pytest.raises(UsageError, match="only in casts"):
        check("log", "numpy", dtype="float4_e2m1fn")


@pytest.mark.slow
def test_every_float32():
    for result in run_json("--op", "cast", "--to", "bfloat16,float8_e5m2"):
        assert (result["verdict"], result["counts"]["checked"]) == ("pass", 2**32)
