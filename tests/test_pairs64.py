"""The compiled judge of 64-bit pairs, held to mpmath and to Python's integers."""

import numpy as np
import pytest

from fpcheck import Op
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.exceptions import AuditError
from fpcheck.formats.format import ROUNDINGS
from fpcheck.spec.catalogue import all_ops
from support import check, faults, slow


def spoilt(function):
    """A target with faults of every class, each at a share of the inputs."""

    def target(*x):
        right = function(*x)
        dice = sum(a.view(f"u{a.itemsize}").astype("u8") * np.uint64(0x9E3779B97F4A7C15) for a in x)
        dice = (dice >> np.uint64(40)).astype("i8") % 61
        if right.dtype.kind != "f":
            return np.where(dice == 0, ~right, right)
        moved = (right.view(f"i{right.itemsize}") + (dice - 3).astype(f"i{right.itemsize}")).view(
            right.dtype
        )
        tiny = np.finfo(x[0].dtype).smallest_normal
        flushed = function(*(np.where(abs(a) < tiny, a * 0, a) for a in x))
        choices = [moved, -right, right * 0, right * np.inf, flushed]
        return np.select([dice < 7, dice == 7, dice == 8, dice == 9, dice > 40], choices, right)

    return target


def assert_judged_as_by_mpmath(op, target, monkeypatch, **options):
    counts, judge_exactly = [], Judge._judge_exactly
    monkeypatch.setattr(
        Judge, "_judge_exactly", lambda j, x, y: (counts.append(len(y)), judge_exactly(j, x, y))
    )
    quick = check(op, target, **options)
    assert sum(counts) < quick.counts.checked / 10
    with monkeypatch.context() as patch:
        patch.setattr("fpcheck.analyses.job.Job.uses_estimates64", False)
        plain = check(op, target, **options)
    assert sum(counts) >= plain.counts.checked * 0.9
    assert plain.counts.failed
    for name in "counts", "faults", "failures", "histogram":
        assert getattr(quick, name) == getattr(plain, name)
    assert quick.regions.digest == plain.regions.digest
    assert quick.regions.max_ulp == pytest.approx(plain.regions.max_ulp, rel=1e-9, abs=2e-5)


NAMES = {"pow": "power", "atan2": "arctan2", "ieee_remainder": "fmod", "round": "rint"}
FLOAT_OPS = [
    op.name
    for op in all_ops()
    if op.formula64
    and op.arguments < 3
    and not (op.integers or op.name == "angle")
    and op.kind in ("function", "predicate")
    and hasattr(np, NAMES.get(op.name, op.name))
]
QUICK = {("pow", "nearest"), ("divide", "up"), ("floor", "nearest")}


@pytest.mark.parametrize(
    ("op", "rounding"),
    [(op, r) if (op, r) in QUICK else slow(op, r) for op in FLOAT_OPS for r in ROUNDINGS],
)
def test_floats(op, rounding, monkeypatch, any_target_rounds):
    target = spoilt(getattr(np, NAMES.get(op, op)))
    tolerance = {"ulp": 1.5} if rounding == "nearest" else {"steps": 1, "allow_flush": True}
    options = {"dtype": "float64", "sample": 5000, "rounding": rounding, **tolerance}
    assert_judged_as_by_mpmath(op, target, monkeypatch, **options)


@pytest.mark.parametrize("to", ["float32", slow("float16")])
def test_casts(to, monkeypatch):
    target = spoilt(lambda x: x.astype(to))
    assert_judged_as_by_mpmath(
        "cast", target, monkeypatch, dtype="float64", to=to, range="1e-6:1e-5", sample=4000
    )


@pytest.mark.parametrize("dtype", ["int64", slow("uint64"), "int32", slow("uint32")])
def test_integers(dtype, monkeypatch):
    assert_judged_as_by_mpmath(
        "floor_divide", spoilt(np.floor_divide), monkeypatch, dtype=dtype, sample=20_000
    )


@pytest.mark.parametrize("rounding", ["nearest", "down"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_shortcut_finds_what_the_classifier_does(
    dtype, rounding, monkeypatch, any_target_rounds
):
    judges, create = [], Judge.__init__
    monkeypatch.setattr(Judge, "__init__", lambda j, *a: (create(j, *a), judges.append(j))[1])

    def target(x, y):
        bits = x.view(f"i{x.itemsize}")
        return ((x / y).view(bits.dtype) + (bits % 97 == 0) * (bits % 5 - 2)).view(dtype)

    def run(takes_shortcuts):
        monkeypatch.setattr(Judge, "takes_shortcuts", takes_shortcuts)
        judges.clear()
        result = check("divide", target, dtype=dtype, rounding=rounding, sample=400_000, ulp=3.0)
        assert any(judge.shortcut_counts[-2] for judge in judges) == takes_shortcuts
        return result.counts, result.faults, result.regions.digest, result.histogram

    assert run(True) == run(False)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_float_under_a_power_of_two_is_misrounded_downwards(dtype, any_target_rounds):
    """It is only half an ULP from the power, so as near the value as a right result could be."""
    one, epsilon = np.dtype(dtype).type(1), float(np.finfo(dtype).eps)
    options = {"range": f"1:1,{epsilon / 8}:{epsilon / 4}", "rounding": "down", "sample": 5000}
    result = check("add", lambda x, y: x * np.nextafter(one, -one), dtype=dtype, ulp=2.0, **options)
    assert result.counts.misrounded == result.counts.checked == 5000


def test_a_users_formula64_is_used_and_audited():
    def mean(formula64):
        return Op("mean", lambda x, y: (x + y) / 2, arguments=2, domain=(1, 2), formula64=formula64)

    def target(x, y):
        return np.where(x > 1.999, x, (x + y) / 2)

    options = {"dtype": "float64", "range": "1:2", "sample": 100_000, "steps": 0}
    assert faults(check(mean(lambda x, y: (x, y, 0.0, -1.0)), target, **options)).keys() == {
        "accuracy"
    }
    with pytest.raises(AuditError, match="formula64 of mean"):
        check(mean(lambda x, y: (x + y, 0.0, 0.0, -1.0)), target, **options)


def test_a_formula64_must_agree_with_the_ops_special_cases():
    op = Op("same", lambda x: x, special={3.0: 7.0}, formula64=lambda x: (x, 0.0, 0.0, 0.0))
    with pytest.raises(AuditError, match=r"at 3\.0, the formula64 of same"):
        check(op, lambda x: x, dtype="float64", sample=1000, steps=0)


def test_close_calls_among_float32_pairs_go_to_the_formula64(monkeypatch):
    counts, judge_exactly = [], Judge._judge_exactly
    monkeypatch.setattr(
        Judge, "_judge_exactly", lambda j, x, y: (counts.append(len(y)), judge_exactly(j, x, y))
    )
    options = {"range": "-0.69316:-0.69314", "sample": 3000, "ulp": 1e4}  # The value is all but 0.
    quick = check("logaddexp", spoilt(np.logaddexp), **options)
    assert sum(counts) < 100
    monkeypatch.setattr("fpcheck.analyses.accuracy.judge._WORTH_COMPILING", 1 << 30)
    plain = check("logaddexp", spoilt(np.logaddexp), **options)
    assert sum(counts) > 2500
    for name in "counts", "faults", "failures", "worst", "histogram":
        assert getattr(quick, name) == getattr(plain, name)
    assert quick.regions.digest == plain.regions.digest
