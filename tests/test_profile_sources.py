"""The packaged profiles demand what their sources do, of the releases that those describe."""

import dataclasses

import numpy as np
import pytest

from fpcheck.formats.names import FORMATS
from fpcheck.runs import plan, planner
from fpcheck.runs.progress import Progress
from fpcheck.runs.settings import Settings
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.profiles import ToleranceChoice, load_profile
from fpcheck.workers.executors import InlineExecutor
from support import check, faults, planted, write

FLOAT32 = FORMATS["float32"]


def default(op, own, version, result="float32", named=None):
    choice = ToleranceChoice(profile=named and load_profile(named))
    return choice.resolve(find_op(op), FORMATS[result], own, FLOAT32, version)


@pytest.mark.parametrize(
    ("own", "published"), [("jax", "correctly rounded"), ("jax-cuda", "1.5 ULP")]
)
def test_jaxs_bounds_hold_only_for_the_releases_that_they_describe(own, published):
    old, new = default("sin", own, "0.10.2"), default("sin", own, "0.13.0.dev20270101")
    assert (str(old), str(new)) == ("4 ULP", published)
    assert "not 0.10.2, so opencl" in old.source
    assert old.flush_inputs
    assert old.flush_results
    assert str(default("sin", own, "0.10.2", named=own)) == published
    assert "0.10.2" not in default("gelu", own, "0.10.2").source  # No release has a bound for it.


@pytest.mark.parametrize(("version", "bound"), [("0.10.2", "3 ULP"), ("0.13.0", "1.5 ULP")])
def test_a_run_takes_the_version_from_its_target(monkeypatch, version, bound):
    def as_jax(*arguments, describe=planner.describe):
        return dataclasses.replace(describe(*arguments), profile="jax", versions={"jax": version})

    monkeypatch.setattr(planner, "describe", as_jax)
    settings = Settings(ops=["exp"], targets=[planted(np.exp)])
    planning = plan.RunPlanner(settings, InlineExecutor(), Progress(), makes_first_calls=False)
    (planned,) = planning.plan().checks
    assert str(planned.job.rules.tolerance) == bound


@pytest.mark.parametrize(
    ("version", "saturates"),
    [
        ("2.13.0+cpu", True),
        ("2.13.0a0+git1234abc", True),
        ("2.13.0.dev20260501+cu130", True),
        ("2.100.0", True),
        ("2.12.1", False),
        ("2.9.0", False),
    ],
)
def test_torch_saturates_from_the_first_pre_release_of_2_13(version, saturates):
    assert default("cast", "torch", version, "float8_e4m3fn").saturate == saturates


def test_torch_testing_ignores_the_sign_of_zero():
    options = {"dtype": "float16", "listed": ("0", "1")}
    assert faults(check("negative", lambda x: 0 - x, **options)) == {"zero_sign": 1}
    assert check("negative", lambda x: 0 - x, profile="torch-testing", **options).verdict == "pass"


@pytest.mark.parametrize("dtype", ["float8_e4m3fnuz", "float8_e5m2fnuz"])
def test_torch_testing_wants_the_fnuz_formats_equal(dtype):
    assert str(default("exp", None, None, dtype, "torch-testing")) == "correctly rounded"


def opencl_sign(x):
    return np.where(np.isnan(x), 0, np.where(x == 0, x, np.sign(x))).astype(x.dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_sign_follows_opencl_only_if_that_profile_is_named(dtype):
    options = {"dtype": dtype, "listed": ("nan", "-nan", "-0", "0", "-3", "inf")}
    assert check("sign", opencl_sign, profile="opencl", **options).verdict == "pass"
    assert faults(check("sign", "numpy", profile="opencl", **options)) == {"nan": 2, "zero_sign": 1}
    assert check("sign", "numpy", **options).verdict == "pass"
    assert faults(check("sign", opencl_sign, **options)) == {"nan": 2}


def test_a_sweep_of_nans_has_the_profiles_results_too():
    options = {"bits": "0x7f7ff000:0x7f810000", "profile": "opencl"}
    assert check("sign", opencl_sign, **options).verdict == "pass"
    assert faults(check("sign", np.sign, **options)) == {"nan": 0x10000}


def test_the_fallback_borrows_no_policy():
    assert not default("exp", None, None).special
    assert not default("maximum", None, None).finite_only


@pytest.mark.parametrize(("op", "target"), [("maximum", np.fmax), ("minimum", np.fmin)])
def test_opencl_leaves_min_and_max_open_unless_both_arguments_are_finite(op, target):
    pairs = "nan,1", "1,-nan", "inf,1", "1,2", "3e38,-1"
    result = check(op, target, listed=pairs, profile="opencl")
    assert (result.verdict, result.counts.unspecified, result.counts.checked) == ("pass", 3, 2)
    assert faults(check(op, target, listed=pairs)) == {"nan": 2}
    assert faults(check(op, np.add, listed=pairs[:4], profile="opencl")) == {"accuracy": 1}


def test_a_profile_takes_the_bounds_of_the_one_that_it_extends_and_none_of_its_leniency():
    text = "source: s\nextends: cupy\nbounds: [{ops: exp, ulp: 9}, {ops: exp, ulp: 1}]"
    mine = load_profile(str(write("mine.yaml", text)))
    bounds = [str(mine.tolerance(find_op(op), FLOAT32)) for op in ("exp", "log")]
    assert (bounds, mine.flushes(FLOAT32)) == (["9 ULP", "1 step"], False)
