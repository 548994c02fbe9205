"""Samples go where faults are, have the size that was asked for, and have no input twice."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fpcheck.formats import columns, spans
from fpcheck.formats.names import FORMATS
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Span
from fpcheck.inputs.pair_sample import pair_sample
from fpcheck.inputs.sample import Guide, guided_sample
from support import check, faults, slow

PYTEST_DEFAULT = 1 << 20


@st.composite
def axes(draw, fmt):
    """One or two spans, of lengths from 1 up to the whole format's."""
    top, found = (1 << fmt.width) - 1, []
    for _ in range(draw(st.integers(1, 2))):
        first = draw(st.integers(0, top) | st.just(fmt.round(1.0) - 1))
        length = draw(st.integers(0, (1 << draw(st.integers(0, fmt.width))) - 1))
        found.append(Span(first, min(first + length, top)))
    return spans.union(found)


def assert_well_formed(source, size, fewest):
    batches = [source.batch(index).columns() for index in range(source.batch_count)]
    for index, x in enumerate(batches):
        assert 0 < len(x[0]) == source.count([index]) <= source.batch_size
        assert columns.precedes(columns.select(x, slice(-1)), [bits[1:] for bits in x]).all()
    x = columns.concatenate(batches)
    assert len(columns.sorted_distinct(x)[0]) == len(x[0]) == source.size
    assert source.size == size or size < source.size <= fewest
    assert all(spans.among(bits, axis).all() for bits, axis in zip(x, source.axes, strict=True))


@given(
    st.sampled_from(["float8_e5m2", "float16", "float32", "float64", "int32", "int64", "uint64"]),
    st.integers(1, 20_000),
    st.sampled_from([512, 1 << 17]),
    st.data(),
)
@settings(max_examples=120)
def test_samples_are_well_formed(dtype, size, batch_size, data):
    fmt, seed = FORMATS[dtype], data.draw(st.integers(0, 9))
    down, across = data.draw(axes(fmt)), data.draw(axes(fmt))
    fitted = spans.everything(fmt) if dtype == "float64" and seed % 2 else ()
    if size < spans.size(down):
        guide = Guide([] if fmt.is_integer else [down[0].first, fmt.round(3.0)], fitted)
        assert_well_formed(guided_sample(fmt, down, size, seed, (), guide, batch_size), size, 8)
    if 4 * size < spans.size(down) * spans.size(across):
        pairs = pair_sample(Signature.of(fmt, fmt, 2), (down, across), size, seed, batch_size)
        assert_well_formed(pairs, size, 70 * 70)


def tried(op, dtype, **options):
    """The inputs that a target is given."""
    calls = []
    check(op, lambda *x: (calls.append(np.array(x)), x[0])[1], dtype=dtype, **options)
    return np.concatenate(calls, axis=1)


@pytest.mark.parametrize(("op", "dtype"), [("negative", "float32"), ("negative", "float64")])
def test_half_is_ordinary_and_every_binade_has_some(op, dtype):
    (x,) = tried(op, dtype, sample=200_000, steps=0)
    assert 0.48 < np.mean((abs(x) >= 2.0**-10) & (abs(x) < 2.0**10)) < 0.75
    fraction = np.finfo(dtype).nmant
    assert len(np.unique(x.view(f"u{x.itemsize}") >> fraction)) == 2 ** (8 * x.itemsize - fraction)


def with_a_band(x):
    return np.where((x > 0.55) & (x < 0.551), 0, np.tanh(x))


def through_exp(x):  # It overflows on a band that is ln 2 wide, where sinh does not yet.
    return np.where(np.exp(abs(x)) < np.inf, np.sinh(x), np.exp(abs(x)) * np.sign(x))


def with_a_short_pi(x):  # It is wrong only within some hundred floats of a zero.
    pi = x.dtype.type(np.pi)
    return np.where(abs(x - pi) < 200 * np.spacing(pi), pi - x, np.sin(x))


NARROW_FAULTS = {
    "tanh": (with_a_band, "accuracy"),
    "sinh": (through_exp, "overflow"),
    "sin": (with_a_short_pi, "accuracy"),
}


@pytest.mark.parametrize("seed", [0, *map(slow, range(1, 6))])
@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        *((op, "float32") for op in NARROW_FAULTS),
        # In float64, such a sample has pieces fitted all over the op.
        *((op, "float64") if op == "sin" else slow(op, "float64") for op in NARROW_FAULTS),
    ],
)
def test_pytests_sample_finds_a_band_an_early_overflow_and_a_bad_zero(op, dtype, seed):
    target, fault = NARROW_FAULTS[op]
    options = {"dtype": dtype, "sample": PYTEST_DEFAULT, "seed": seed, "ulp": 50.0}
    assert not check(op, getattr(np, op), **options).counts.failed
    assert faults(check(op, target, **options)).keys() == {fault}


@pytest.mark.parametrize("seed", [0, *map(slow, range(1, 6))])
def test_pairs_are_drawn_by_their_result_too(seed):
    def sloppy_near_one(x, y):
        is_hard = (abs(x - 1) < 1e-6) & (abs(y * np.log(x)) > 100)
        return np.power(x, y) * np.where(is_hard, 1 + 2e-14, 1)

    options = {"dtype": "float64", "sample": PYTEST_DEFAULT, "seed": seed, "ulp": 4.0}
    assert check("pow", sloppy_near_one, **options).faults["accuracy"] > 100


def test_quotients_are_of_every_length():
    x, y = tried("floor_divide", "int64", sample=100_000).astype(float)
    lengths = np.frexp(x[y != 0] // y[y != 0])[1]
    assert np.bincount(lengths)[:60].min() > 10
