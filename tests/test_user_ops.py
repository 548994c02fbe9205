"""Ops that users declare, and the cache and audit that guard every table."""

import os
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
import scipy.special

from fpcheck import Formula, Op, Wave
from fpcheck.exceptions import AuditError, HarnessError, UsageError
from fpcheck.native.library import load_kernels
from fpcheck.reference.fingerprint import fingerprint
from fpcheck.reference.load import load_reference
from fpcheck.spec.catalogue import find_op
from support import around, bits_of, check, faults, fpcheck, rounded, run_json, stepped, write

MANY = {"sample": 50_000, "ulp": 0.501}


def test_an_op_is_one_line_and_leaves_zero_signs_open():
    op = Op("softsign", lambda x: x / (1 + abs(x)))
    target = rounded(lambda x: np.where(np.isinf(x), np.sign(x), x / (1 + np.abs(x)) + 0.0))
    result = check(op, target, **MANY)
    assert (result.verdict, result.counts.checked) == ("pass", 50_000)


def test_declared_special_cases_are_checked():
    op = Op("softsign", lambda x: x / (1 + abs(x)), special={"-0": -0.0, np.inf: 1, "-inf": -1})
    result = check(op, rounded(lambda x: x / (1 + np.abs(x)) + 0.0), **MANY)
    assert faults(result) == {"nan": 2, "zero_sign": 1}


@pytest.mark.parametrize(("declared", "verdict"), [(-0.0, "fail"), (0.0, "pass"), (0, "pass")])
def test_a_declared_zero_has_its_sign_unless_it_is_an_int(declared, verdict):
    op = Op("inverse", lambda x: 1 / x, special={"-inf": declared}, domain=(1, 2))
    assert check(op, np.zeros_like, listed=("-inf",)).verdict == verdict


def test_zeros_that_a_dict_would_confuse_are_refused():
    with pytest.raises(UsageError, match=r'"\+0" and "-0"'):
        Op("odd", mp.sin, special={0.0: 0.0})


def test_complex_values_and_domain_errors_mean_nan():
    assert check(Op("root", lambda x: max(mp.sqrt(x), 0)), np.sqrt, **MANY).verdict == "pass"
    result = check(Op("inverse", lambda x: 1 / x), np.reciprocal, **MANY)
    assert [(f.input, f.fault) for f in result.failures] == [
        (["0x00000000"], "nan"),
        (["0x80000000"], "nan"),
    ]


def test_any_other_exception_is_an_error():
    with pytest.raises(UsageError, match=r"op typo.*AttributeError"):
        check(Op("typo", lambda x: mp.expp(x)), np.exp)


def test_a_reference_that_cancels_is_not_believed():
    """At 2^-110 this is 0 at both 96 and 192 bits, and the naive target agrees."""
    op = Op("versine", lambda x: (1 - mp.cos(x)) / x**2, domain=(1e-45, 4))
    within = around([bits_of(2.0**-110), bits_of(2.0**-140), bits_of(2.0**-48)], 500)
    naive = check(op, rounded(lambda x: (1 - np.cos(x)) / x**2), within=within, ulp=1.0)
    assert (naive.counts.failed, naive.failures[0].expected) == (3003, "0x3f000000")
    assert check(op, rounded(lambda x: 2 * (np.sin(x / 2) / x) ** 2), **MANY).verdict == "pass"
    half = check(op, lambda x: x * 0 + 0.5, dtype="float64", listed=("1e-45", "1e-30"), steps=0)
    assert half.verdict == "pass"


def test_a_reference_that_cancels_at_any_precision_is_refused():
    """From -2,000 on it is -inf at every precision that is tried, and so is the naive target."""
    op = Op("hopeless", lambda x: mp.log(1 + mp.tanh(x)), domain=(-1e4, -1))
    target = rounded(lambda x: np.log(2) + 2 * x - np.log1p(np.exp(2 * x)))
    for options in {}, {"listed": ("-9000",)}, {"listed": ("-9000.1",), "dtype": "float64"}:
        with pytest.raises(UsageError, match=r"no table fits from -10000 to .* still cancels"):
            check(op, lambda x: x * np.inf, **options)
    assert check(op, target, range="-100:-1", **MANY).verdict == "pass"


def test_a_reference_that_cancels_only_below_every_format_is_fine():
    naive = Op("gelu", lambda x: x * (1 + mp.erf(x / mp.sqrt(2))) / 2, domain=(-1e4, -1))
    target = rounded(lambda x: x * scipy.special.ndtr(x))
    assert check(naive, target, range="-1e4:-1", **MANY).verdict == "pass"


def test_the_side_of_a_limit_comes_from_the_neighbours():
    below = check(
        Op("mine", mp.tanh), lambda x: stepped(np.tanh(x), -1), range="1e38:1.1e38", ulp=1.0
    )
    assert (below.verdict, below.max_ulp) == ("pass", 1.0)
    # A limit that is really reached has the ULP of 1.
    clipped = Op("clip", lambda x: min(x, 1))
    assert check(clipped, lambda x: stepped(x * 0 + 1, -1), range="1e38:1.1e38").max_ulp == 0.5


@pytest.mark.parametrize(
    ("expression", "target"),
    [
        (lambda x: x + 1, lambda x: x + np.float32(1)),
        (lambda x: 1.5 * x, lambda x: x * np.float32(1.5)),
        (lambda x: x * x / 2, rounded(lambda x: x * x / 2)),
    ],
)
def test_exact_ties_in_bulk_need_no_declaration(expression, target):
    result = check(Op("ties", expression), target, range="0.25:16", steps=0)
    assert (result.verdict, result.max_ulp) == ("pass", 0.5)


def test_ties_that_no_anchor_explains_stop_the_run():
    with pytest.raises(HarnessError, match=r"too many results lie on a rounding tie.*Formula"):
        check(
            Op("hard", lambda x: x / 3 + 2, domain=(1, 8)),
            rounded(lambda x: x / 3 + 2),
            range="1:8",
            shards=1,
        )


def test_an_op_that_no_table_fits_says_where_and_what_to_declare():
    with pytest.raises(
        UsageError, match=r"no table fits from [\d.]+ to 100000,.*breakpoints.*domain"
    ):
        check(Op("wiggle", lambda x: mp.sin(x) * x, domain=(1, 1e5)), np.sin)


def test_a_wave_and_a_formula_cover_what_tables_cannot():
    waves = [Wave(-np.inf, -4, sine=lambda x: x), Wave(4, np.inf, sine=lambda x: x)]
    op = Op("wiggle", lambda x: mp.sin(x) * x, estimates=waves)
    assert check(op, rounded(lambda x: np.sin(x) * x), **MANY).verdict == "pass"
    saw = Op("saw", mp.frac, domain=(0, 2**23), estimates=[Formula(1, 2**23, lambda x: (x % 1, 0))])
    assert check(saw, lambda x: x % 1, range="0.5:8", steps=0).verdict == "pass"


def test_a_wrong_declaration_fails_the_audit():
    with pytest.raises(AuditError):
        load_reference(
            Op("shifted", mp.sin, estimates=[Wave(4, 1e9, shift=1e-12)], domain=(1, 1e9))
        )


def test_a_narrow_peak_between_the_nodes_is_found():
    op = Op("peak", lambda x: mp.exp(-((x - 700.3) ** 2) * 50), domain=(512, 1023))
    assert check(op, np.zeros_like, range="700.25:700.35").counts.misrounded == 1639


def test_a_feature_that_the_table_missed_stops_the_run_until_it_is_declared():
    """A comparison of Python's floats cannot be recorded."""
    source = """
        import fpcheck, numpy as np
        hidden = fpcheck.Op("spike", lambda x: 7 if float(x) == 1.375 else 0, domain=(1, 2))
        declared = fpcheck.Op("spike", hidden.exact, domain=(1, 2), breakpoints=[1.375])
        def f(x): return np.float32(7) * (x == 1.375)
    """
    write("spike.py", source)
    options = "--target", "spike.py:f", "--range", "1:2"
    assert "audit failed" in fpcheck("run", "--op", "spike.py:hidden", *options, status=3).stderr
    assert not list(Path().glob("reports/latest/[!.]*.json"))  # A slow run leaves a checkpoint.
    assert run_json("--op", "spike.py:declared", *options)[0]["verdict"] == "pass"


def test_the_cache_key_follows_everything_that_an_op_uses():
    def make(scale, cut=3000, table=(1, 2)):
        def helper(x):
            return scale * table[1] if x > cut else 0

        return Op("same", lambda x: helper(x) if x > 2e4 else x)

    assert fingerprint(make(1)) == fingerprint(make(1))
    others = (
        make(1),
        make(2),
        make(1, cut=3e4),
        make(1, table=np.array([1, 3])),
        make(mp.mpf(1) / 3),
    )
    assert len({tuple(fingerprint(op)) for op in others}) == len(others)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-1], lambda b: b[:999] + b"!" + b[1000:], lambda b: b""]
)
def test_a_damaged_table_is_rebuilt(damage, monkeypatch):
    load_kernels()["estimate_inputs"]  # Before the cache is swapped for an empty one.
    monkeypatch.setenv("FPCHECK_CACHE", "cache")
    load_reference(find_op("abs"))
    (file,) = Path("cache").iterdir()
    good = file.read_bytes()
    progress = []
    load_reference(find_op("abs"), on_progress=progress.append)
    assert not progress
    file.write_bytes(damage(good))
    assert len(load_reference(find_op("abs"), on_progress=progress.append).pieces) > 500
    assert progress
    assert file.read_bytes() == good


@pytest.mark.slow
def test_a_run_needs_no_writable_cache():
    environment = os.environ | {"FPCHECK_CACHE": str(write("file", "") / "cache")}
    assert run_json("--op", "sqrt", "--range", "1:2", env=environment)[0]["verdict"] == "pass"
