import csv
from pathlib import Path

import numpy as np
import pytest

from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats.names import FORMATS
from fpcheck.spec.catalogue import find_op, profile_files
from fpcheck.spec.profiles import ToleranceChoice, load_profile
from support import bits_of, check, rounded, stepped, write


@pytest.mark.parametrize(
    ("op", "dtype", "own", "text", "source"),
    [
        ("exp", "float32", "numpy", "3 steps", "numpy: NumPy"),
        ("exp", "float64", "numpy", "1 step", "numpy: NumPy"),
        ("exp", "float32", "glibc", "1 step", "glibc: glibc"),
        ("sqrt", "float32", "numpy", "correctly rounded", "IEEE 754"),
        ("exp", "float32", None, "3 ULP", "opencl: OpenCL"),
        ("exp", "float16", "numpy", "2 ULP", "opencl: OpenCL"),
        ("gelu", "float32", None, "16 ULP", "fpcheck's default"),
        ("exp", "bfloat16", "numpy", "1 ULP", "fpcheck's default"),
    ],
)
def test_the_default_tolerance(op, dtype, own, text, source):
    tolerance = ToleranceChoice().resolve(find_op(op), FORMATS[dtype], own)
    assert str(tolerance) == text
    assert tolerance.source.startswith(source)


@pytest.mark.parametrize("name", profile_files())
def test_every_profile_loads_and_names_its_source(name):
    profile = load_profile(name)
    assert profile.entries or profile.saturated_dtypes
    assert all(len(each.source) > 10 for each in (profile, *profile.entries))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_numpy_profile_is_what_numpy_ships(dtype):
    files = sorted(
        (Path(np.__file__).parent / "_core/tests/data").glob("umath-validation-set-*.csv")
    )
    assert len(files) >= 20
    for file in files:
        rows = [
            row for row in csv.reader(file.read_text().splitlines()) if row[:1] == [f"np.{dtype}"]
        ]
        tolerance = load_profile("numpy").tolerance(
            find_op(file.stem.split("-")[-1]), FORMATS[dtype]
        )
        assert tolerance.bounds[0].steps == max(int(row[3]) for row in rows), file.name


def test_a_named_profile_never_lends_another_formats_bound():
    with pytest.raises(UnavailableError, match="numpy has no bound for exp in float16"):
        check("exp", "numpy", dtype="float16", profile="numpy")


def test_a_bound_that_grows():
    """CUDA's __expf may be off by 2 + floor(1.173 |x|) floats: by 7 from |x| = 4.2626 on."""
    result = check(
        "exp", lambda x: stepped(rounded(np.exp)(x), 7), range="4:5", profile="cuda-fast"
    )
    assert result.counts.failed == bits_of(5 / 1.173) - bits_of(4) + (
        np.float64(np.float32(5 / 1.173)) < 5 / 1.173
    )


def test_bounds_by_range_and_no_bound_beyond():
    result = check(
        "sin", lambda x: rounded(np.sin)(x) + np.float32(3e-7), range="3:4", profile="cuda-fast"
    )
    assert result.verdict == "pass"
    assert result.counts.unspecified == bits_of(4) - bits_of(np.pi) + 1
    result = check(
        "log", lambda x: stepped(rounded(np.log)(x), 4), range="1.5:3", profile="cuda-fast"
    )
    assert result.counts.failed == bits_of(3) - bits_of(2)


def test_a_profile_as_people_type_it():
    text = "Source: mine\r\nflush: Yes\r\nbounds:\r\n  - ops: EXP, ArcSin\r\n    dtype: FP32\r\n    rtol: 1e-3\r\n    range: [-.inf, 0x1p3]\r\n"
    Path("typed.yaml").write_bytes(text.encode("utf-8-sig"))
    choice = ToleranceChoice(profile=load_profile("typed.yaml"))
    (bound,) = choice.resolve(find_op("asin"), FORMATS["float32"], None).bounds
    assert (bound.rtol, bound.allow_flush, bound.range) == (1e-3, True, ("-.inf", "0x1p3"))


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{ops: exp, ulps: 1}", "entry 2: unknown key 'ulps'; did you mean ulp"),
        ("{ops: epx, ulp: 1}", "entry 2: unknown op 'epx'"),
        ("{ops: exp}", "entry 2: a bound needs one of"),
        ("{ops: exp, ulp: nan}", "entry 2: ulp must be finite"),
        ("{ops: exp, ulp: 0.4}", "entry 2: ulp 0.4 is below 0.5"),
        ("{ops: exp, steps: 1.5}", "entry 2: Expected `int"),
        ("{ops: exp, ulp: 1, range: [2, 1]}", "entry 2: the range is reversed"),
    ],
)
def test_a_bad_profile_names_the_entry(entry, message):
    path = write("bad.yaml", f"source: s\nbounds:\n- {{ops: log, ulp: 1}}\n- {entry}").resolve()
    with pytest.raises(UsageError, match=f"bad.yaml, line 4, {message}"):
        load_profile(str(path))
