"""Each of the GPU's shortcuts must reach the host's verdict on whole tiles, and must really run."""

import functools
import re

import numpy as np
import pytest

from fpcheck.analyses.accuracy.gpu import findings as gpu_findings
from fpcheck.analyses.accuracy.gpu.judge import DeviceJudge
from fpcheck.exceptions import HarnessError
from fpcheck.kernels.records import FORMULA, MODULATED, POLYNOMIAL, SINUSOID, TANGENT, TILE
from fpcheck.native.library import device_code
from fpcheck.reference.load import load_reference
from fpcheck.spec.catalogue import find_op
from parity import assert_alike, assert_totals_alike, on_device
from support import around, bits_of, check, lookup, patterns, stepped

pytestmark = pytest.mark.gpu

# More than a tile on each side, and no multiple of a warp.
RADIUS = TILE + 333
STRANGE = np.array([0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1.0], np.float32)


@pytest.fixture
def strips(monkeypatch):
    """A list to which the tallied strips of each batch are added."""
    batches, findings = [], DeviceJudge.findings

    def recorded(self):
        found = findings(self)
        batches.append(found[0].copy())
        return found

    monkeypatch.setattr(DeviceJudge, "findings", recorded)
    return batches


@pytest.fixture
def tallies_only(monkeypatch):
    """The host judges no strip again to name its inputs, which would hide the GPU's mistakes."""
    monkeypatch.setattr(
        gpu_findings, "_strips_to_name", lambda _, strips: np.zeros(len(strips), bool)
    )


@functools.cache
def right_results(op, places):
    """The spans about some places, their inputs, and the estimates there, rounded."""
    within = around(map(bits_of, places), RADIUS)
    inputs = patterns(within)
    estimates = load_reference(find_op(op)).estimate(inputs)
    anchor, remainder = estimates["anchor"], estimates["remainder"]
    with np.errstate(all="ignore"):
        return within, inputs, np.where(remainder, anchor + remainder, anchor).astype(np.float32)


def with_faults(results, share=0.01):
    """Some results are up to 40 steps off, negated, or a strange value."""
    random, count = np.random.default_rng(0), len(results)
    choices = [
        stepped(results, random.integers(-3, 4, count)),
        stepped(results, random.integers(-40, 40, count)),
        -results,
        random.choice(STRANGE, count),
    ]
    spoilt = np.choose(random.integers(len(choices), size=count), choices)
    return np.where(random.random(count) < share, spoilt, results)


def assert_same_tallies(op, target, **options):
    """Returns the host's result."""
    device = check(op, on_device(target), arrays="cupy", shards=1, **options)
    host = check(op, target, shards=1, **options)
    assert_totals_alike(device, host)
    assert device.histogram.counts == pytest.approx(host.histogram.counts, abs=2)
    assert sum(device.histogram.counts) == sum(host.histogram.counts)
    return host


def share_cleared(strips, kind):
    """The share of the inputs of one kind of piece that never reached the classifier."""
    chosen = np.concatenate([batch[batch["kind"] == kind] for batch in strips])
    assert chosen["count"].sum() >= 2 * RADIUS
    return 1 - chosen["classified"].sum() / chosen["count"].sum()


def spare_first_and_last(spoilt, right, inputs):
    """A tile whose first or last result is spoilt is not uniform. Tiles start where spans do."""
    starts = np.flatnonzero(np.diff(inputs.astype(np.int64), prepend=-2) != 1)
    place = np.arange(len(inputs)) - np.repeat(starts, np.diff(starts, append=len(inputs)))
    at_an_end = ((place + 1) % TILE <= 1) | (place == 2 * RADIUS)
    return np.where(at_an_end, right, spoilt)


@pytest.mark.parametrize(
    ("op", "place", "steps"),
    [
        pytest.param("log", -5.3, 0, id="NaN"),
        pytest.param("exp", 1e9, 0, id="infinity"),
        pytest.param("exp", -1e9, 0, id="zero"),
        pytest.param("exp", 1e-30, 1, id="a misrounded constant"),
        pytest.param("sin", -1e-30, 0, id="x"),
        pytest.param("sin", 1e-30, -1, id="a step from x"),
    ],
)
def test_uniform_tiles(op, place, steps, strips, tallies_only):
    within, inputs, right = right_results(op, (place,))
    base = stepped(right, steps)
    got = spare_first_and_last(with_faults(base), base, inputs)
    host = assert_same_tallies(op, lookup(inputs, got), within=within, steps=1)
    assert host.counts.failed > 0
    assert share_cleared(strips, POLYNOMIAL) > 0.98


def test_results_that_follow_a_wrong_first_one_are_not_cleared(tallies_only):
    within, inputs, right = right_results("sin", (1e-30,))
    for got in stepped(right, 2), np.full_like(right, right[1]), np.full_like(right, np.nan):
        host = assert_same_tallies("sin", lookup(inputs, got), within=within, steps=1)
        assert host.counts.failed > 2 * RADIUS - 5


@pytest.mark.parametrize("tolerance", [{"steps": 2}, {"ulp": 1.2}, {"ulp": 30.0}], ids=str)
@pytest.mark.parametrize(
    ("op", "places", "kind"),
    [
        pytest.param("exp", (0.3, -3e-4, 50.1), POLYNOMIAL, id="polynomial"),
        pytest.param("sin", (-1e5, 3e30), SINUSOID, id="sinusoid"),
        pytest.param("tan", (1e5, -3e30), TANGENT, id="tangent"),
        pytest.param("j0", (1e5, -1e12), MODULATED, id="modulated"),
        pytest.param("sinpi", (100.3, -7.1), FORMULA, id="formula"),
    ],
)
def test_measured_tiles(op, places, kind, tolerance, strips, tallies_only):
    within, inputs, right = right_results(op, places)
    misrounded = stepped(right, np.random.default_rng(1).integers(-1, 2, len(right)))
    got = with_faults(misrounded)
    host = assert_same_tallies(op, lookup(inputs, got), within=within, **tolerance)
    assert host.counts.misrounded > len(got) / 2
    assert host.counts.failed > 0
    assert share_cleared(strips, kind) > 0.95 - host.counts.failed / len(got)


@pytest.mark.parametrize(
    ("op", "place", "spoil", "options"),
    [
        pytest.param("exp", -103.99, lambda y: -y, {"steps": 1}, id="a zero of the wrong sign"),
        pytest.param("exp", -103.5, lambda y: 0 * y, {"steps": 1}, id="a flushed result"),
        pytest.param("exp", 3e-8, lambda y: stepped(y, -3), {"steps": 2}, id="below a power of two"),
        pytest.param("exp", 0.3, lambda y: np.copysign(np.nan, -y), {"ulp": 1e6}, id="a NaN"),
    ],
)  # fmt: skip
def test_results_that_an_error_does_not_describe(op, place, spoil, options, strips, tallies_only):
    within, inputs, right = right_results(op, (place,))
    got = np.where(inputs % 100 == 7, spoil(right), right)
    host = assert_same_tallies(op, lookup(inputs, got), within=within, **options)
    assert host.counts.misrounded >= 2 * RADIUS // 100
    assert share_cleared(strips, POLYNOMIAL) > 0.98


def test_a_tie_is_left_to_the_classifier(strips, tallies_only):
    """One float32 in 8,192 is a tie in float16, and the target breaks each away from zero."""
    ties = 1 + np.arange(1, 9, 2) / 2048

    def target(x):
        return stepped(x, x != 0).astype(np.float16)

    within = around(map(bits_of, ties), RADIUS)[1:]
    host = assert_same_tallies("cast", target, within=within, to="float16", steps=0)
    assert host.counts.failed >= 2
    assert share_cleared(strips, POLYNOMIAL) > 0.99


def test_exact_formulas(strips, tallies_only):
    """floor's zeros and powers of two cannot be measured, and are cleared as surely right."""
    within, inputs, right = right_results("floor", (4096.5, -7.3, 3e6))
    got = with_faults(right)
    host = assert_same_tallies("floor", lookup(inputs, got), within=within, steps=0)
    assert host.counts.failed > 0
    assert share_cleared(strips, FORMULA) > 0.98


def test_pairs(strips, tallies_only):
    def target(x, y):
        z = x * y
        z.view(np.uint16)[(x.view(np.uint16) * 31 + y.view(np.uint16)) % 101 == 0] += 2
        return z

    options = {"dtype": "bfloat16", "bits": "0x3f00:0x3f40,0x4000:0x4400", "steps": 1}
    assert assert_same_tallies("multiply", target, **options).counts.failed > 0
    assert share_cleared(strips, FORMULA) > 0.98


def test_a_full_strip_of_misrounded_results_overflows_no_counter(strips, tallies_only):
    within = around([bits_of(0.3)], 1 << 17)

    def target(x):
        return stepped(np.exp(x.astype(np.float64)).astype(np.float32), 6)

    for steps in 9, 1:
        assert_same_tallies("exp", target, within=within, steps=steps)
    assert max(batch["count"].max() for batch in strips) == 1 << 17


def test_flushed_pairs_keep_no_other_strip_from_being_named():
    """The GPU measures a huge error for each flushed pair, and the host measures none."""

    def target(x, y):
        z = np.where(np.abs(x) < 2.0**-126, x * 0, x).astype(x.dtype) * y
        z.view(np.uint16)[(x.view(np.uint16) == 0x90) & (y.view(np.uint16) == 0x5005)] += 1
        return z

    options = {"dtype": "bfloat16", "bits": "0x60:0x9f,0x5000:0x503f", "steps": 1, "shards": 1}
    device = check("multiply", on_device(target), arrays="cupy", **options)
    assert_alike(device, check("multiply", target, **options))


def test_a_kernel_that_passes_over_inputs_gives_no_verdict(monkeypatch):
    launch = DeviceJudge._launch

    def without_the_classifier(self, code, kernel, *formula):
        if kernel != "judge_strips":
            launch(self, code, kernel, *formula)

    monkeypatch.setattr(DeviceJudge, "_launch", without_the_classifier)
    with pytest.raises(HarnessError, match="the GPU accounted for 0 of the"):
        check("exp", lambda x: x, arrays="cupy", range="1:1.001")


def test_the_kernels_load_on_a_v100_and_need_no_loop_for_an_atomic():
    code = device_code().decode()
    assert re.search(r"^\.version 6\.3\n\.target sm_70$", code, re.MULTILINE)
    assert code.count(".maxnreg 80") == code.count(".entry")
    assert "atom.global.max.u64" in code
    assert not re.search(r"\.cas\b|\.func\b", code)
