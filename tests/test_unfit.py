"""Where no table fits, mpmath judges a few inputs, and a run with many is refused."""

import mpmath as mp
import numpy as np
import pytest

import oracle
from fpcheck import Op, Wave
from fpcheck.analyses.accuracy import judge
from fpcheck.analyses.closer_result import CloserResult
from fpcheck.exceptions import UsageError
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.signature import Signature
from fpcheck.reference.build import build_pieces
from fpcheck.reference.load import load_reference
from fpcheck.reference.unfit import unfit_spans
from support import bits_of, check, faults, rounded, stepped

CHIRP = Op("chirp", lambda x: mp.sin(x * x), domain=(1, 1e9))
# The square of a float32 is exact in float64.
chirp = rounded(lambda x: np.sin(x * x))
REFUSAL = r"no table fits from [\d.]+ to 1e\+09, where it jumps or oscillates.*breakpoints"


@pytest.mark.parametrize(
    "inputs",
    [{"sample": 500, "range": "1:1e9"}, {"range": "1e6:1.0002e6"}, {"listed": ("3", "1e5", "7e8")}],
    ids=["sample", "range", "list"],
)
def test_a_few_inputs_are_judged_wherever_they_lie(inputs):
    right = check(CHIRP, chirp, ulp=0.501, **inputs)
    assert right.verdict == "pass"
    wrong = check(CHIRP, lambda x: stepped(chirp(x), 2 * (x > 0)), ulp=0.501, **inputs)
    assert faults(wrong) == {"accuracy": right.counts.checked}


def test_all_of_bfloat16_is_judged(monkeypatch):
    monkeypatch.setattr(judge, "MOST_CLOSE_CALLS", 10)

    def target(x):
        values = np.sin(np.square(x.astype(np.float64))).tolist()
        right = [oracle.BRAIN.round(oracle.Fraction(y)) if y == y else y for y in values]
        return np.where(x == 2.0**20, 0.25, right).astype(x.dtype)

    result = check(CHIRP, target, dtype="bfloat16", steps=0)
    assert [failure.input for failure in result.failures] == [["0x4980"]]


def test_float64_needs_no_table():
    result = check(CHIRP, np.zeros_like, dtype="float64", listed=("1048576",))
    assert result.failures[0].expected == hex(np.sin(2.0**40).view(np.uint64))


@pytest.mark.parametrize("inputs", [{}, {"range": "1e6:2e6"}, {"sample": 10**7}])
def test_a_run_with_many_inputs_there_is_refused_before_the_sweep(inputs):
    def target(x):
        assert len(x) < 1000, "the sweep has begun"
        return x

    with pytest.raises(UsageError, match=REFUSAL):
        check(CHIRP, target, **inputs)


def test_a_large_run_is_swept_where_the_table_fits_or_the_rest_is_clamped():
    assert check(CHIRP, chirp, range="1:1.5", ulp=0.501).counts.checked == 2**22 + 1
    issues = "- {op: 'user:chirp', target: '*', range: [1.1, 1e9], action: clamp, reason: r}"
    assert check(CHIRP, chirp, range="1:300", ulp=0.501, issues=issues).counts.failed == 0


def test_the_few_inputs_of_a_large_run_that_are_unfit_are_no_close_calls(monkeypatch):
    monkeypatch.setattr(judge, "MOST_CLOSE_CALLS", 100)
    unfit = unfit_spans(load_reference(CHIRP).pieces)[0].first
    bits = f"{unfit - 200_000:#x}:{unfit + 1000:#x}"
    assert check(CHIRP, chirp, bits=bits, ulp=0.501, shards=1).counts.checked == 201_001


def test_a_small_run_may_have_any_number_of_close_calls(monkeypatch):
    monkeypatch.setattr(judge, "MOST_CLOSE_CALLS", 10)
    op = Op("ties", lambda x: x / 3 + 2, domain=(1, 8))
    result = check(op, rounded(lambda x: x / 3 + 2), range="1.5:1.5005", shards=1, steps=0)
    assert (result.verdict, result.max_ulp) == ("pass", 0.5)


def test_a_table_gives_up_quickly_and_takes_up_again_where_it_can():
    calls = []
    op = Op("chirp", lambda x: calls.append(x) or mp.sin(x * x), domain=(1, np.inf))
    build_pieces(op, lambda fraction: None)
    assert len(calls) < 60_000  # Without giving up it would be over a million.

    op = Op("fast", lambda x: 2 + mp.sin(1e5 * x), domain=(1e-5, 1))
    unfit = unfit_spans(build_pieces(op, lambda fraction: None))[0]
    assert 2**-7 < FLOAT32.value(unfit.first) < 2**-3


def test_a_wave_with_rough_amplitudes_leaves_its_range_to_mpmath():
    wave = Wave(1024, 2048, sine=mp.sin)
    op = Op("squared", lambda x: mp.sin(x) ** 2, domain=(1024, 2048), estimates=[wave])
    target = rounded(lambda x: np.sin(x) ** 2)
    assert check(op, target, range="1500:1500.01", ulp=0.501).verdict == "pass"
    with pytest.raises(UsageError, match="amplitudes of its Wave are not smooth"):
        check(op, target)


def test_a_diff_asks_mpmath_for_a_few_inputs_and_stops_at_many():
    def nearer(count):
        bits = np.arange(count, dtype=np.uint32) + bits_of(1e6)
        right = chirp(bits.view(np.float32))
        a, b = right.view(np.uint32), stepped(right, 2).view(np.uint32)
        return CloserResult(load_reference(CHIRP), Signature.of(FLOAT32, FLOAT32)).side(
            [bits], [a], [b]
        )

    assert (nearer(200) > 0).all()
    with pytest.raises(UsageError, match=REFUSAL):
        nearer(2**17)
