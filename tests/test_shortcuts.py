"""Over whole tiles, each shortcut finds what the plain classifier does, and really runs."""

import numpy as np
import pytest

from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.kernels.records import SHORTCUTS, TILE
from parity import assert_signed_errors_alike
from support import around, bits_of, check, faults, lookup, patterns, rounded
from test_judge import PLACES, SPOILERS, TOLERANCES, spoil

FUNCTIONS = {
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "tanh": np.tanh,
    "square": np.square,
    "floor": np.floor,
}
PAIRS = {"add": np.add, "multiply": np.multiply, "hypot": np.hypot}


@pytest.fixture
def both_ways(monkeypatch):
    """Runs a check with the shortcuts and without, and returns the names of those that it took."""
    judges, create = [], Judge.__init__
    monkeypatch.setattr(
        Judge, "__init__", lambda self, *a: (create(self, *a), judges.append(self))[1]
    )

    def run(takes_shortcuts, *arguments, **options):
        monkeypatch.setattr(Judge, "takes_shortcuts", takes_shortcuts)
        judges.clear()
        result = check(*arguments, **options)
        counts = sum(judge.shortcut_counts for judge in judges)
        return result, {name for name, count in zip(SHORTCUTS, counts, strict=True) if count}

    def compare(*arguments, **options):
        (quick, taken), (plain, none) = (run(way, *arguments, **options) for way in (True, False))
        assert not none
        assert (quick.counts, faults(quick)) == (plain.counts, faults(plain))
        assert (quick.failures, quick.regions.digest) == (plain.failures, plain.regions.digest)
        assert quick.regions.failed == plain.regions.failed
        assert quick.regions.max_ulp == pytest.approx(plain.regions.max_ulp, abs=1e-5, rel=1e-9)
        assert sum(quick.histogram.counts) == sum(plain.histogram.counts)
        assert_signed_errors_alike(quick, plain)
        return taken

    return compare


@pytest.mark.parametrize("rounding", ["nearest", "up"])
@pytest.mark.parametrize("op", FUNCTIONS)
def test_runs(op, rounding, both_ways, any_target_rounds):
    within = around(map(bits_of, PLACES[op]), 2 * TILE)
    inputs, taken = patterns(within), set()
    random = np.random.default_rng([list(FUNCTIONS).index(op), len(rounding)])
    for how in SPOILERS:
        with np.errstate(all="ignore"):
            got = spoil(rounded(FUNCTIONS[op])(inputs.view("f4")), how, random)
        tolerance = TOLERANCES[random.integers(len(TOLERANCES))]
        taken |= both_ways(op, lookup(inputs, got), within=within, rounding=rounding, **tolerance)
    assert taken >= {"constant_run", "surely_passing", "many_failures"}


@pytest.mark.parametrize("op", PAIRS)
def test_pairs(op, both_ways):
    random, taken = np.random.default_rng(list(PAIRS).index(op)), set()
    for spoilt in 0, 1, 300:
        wrong = random.integers(0, 1 << 16, spoilt)

        def target(x, y, wrong=wrong):
            right = PAIRS[op](x.astype(float), y.astype(float)).astype("f2")
            return (right.view("u2") + np.isin(y.view("u2"), wrong)).astype("u2").view("f2")

        taken |= both_ways(op, target, dtype="float16", bits="0x03fe:0x0401,*", steps=0)
    assert taken == {"surely_right"}
