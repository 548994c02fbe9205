import math
from dataclasses import replace
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oracle
from fpcheck.exceptions import UsageError
from fpcheck.formats import spans, text
from fpcheck.formats.format import FLOAT32, FLOAT64
from fpcheck.formats.names import FORMATS
from fpcheck.formats.spans import Span
from support import check, faults, lookup, write

SMALL = [fmt for fmt in FORMATS.values() if fmt.width <= 16 and fmt.has_nan]
BFLOAT = oracle.Ieee(np.dtype(ml_dtypes.bfloat16), 8, 127)
IEEE = {
    "float64": oracle.DOUBLE,
    "float32": oracle.SINGLE,
    "float16": oracle.HALF,
    "bfloat16": BFLOAT,
}


@st.composite
def near_ties(draw):
    """A format, and a value on or beside a float or a midpoint, anywhere in or beyond its range."""
    name = draw(st.sampled_from(sorted(IEEE)))
    ieee = IEEE[name]
    halves = draw(
        st.integers(1, 2 ** (ieee.precision + 1)) | st.just(2 ** (ieee.precision + 1) - 1)
    )
    nudge = draw(st.sampled_from([0, 1, -1])) * Fraction(1, 3 ** draw(st.integers(1, 90)))
    exponent = draw(
        st.integers(-ieee.emax - 3, ieee.emax + 1) | st.sampled_from([1 - ieee.emax, ieee.emax])
    )
    sign = draw(st.sampled_from([1, -1]))
    return name, sign * (halves + nudge) * Fraction(2) ** (exponent - ieee.precision)


@given(near_ties())
def test_rounding_is_mpfrs(case):
    name, value = case
    assert oracle.same(FORMATS[name].value(FORMATS[name].round(value)), IEEE[name].round(value))


@given(near_ties())
def test_a_position_is_exact_and_uses_the_defined_ulp(case):
    name, value = case
    units, offset, exponent = FORMATS[name].locate(abs(value))
    assert (units + offset) * Fraction(2) ** exponent == abs(value)
    assert abs(offset) <= Fraction(1, 2)
    if FORMATS[name].holds(value):
        assert Fraction(2) ** exponent == IEEE[name].ulp(value)


@pytest.mark.parametrize("fmt", SMALL, ids=lambda fmt: fmt.name)
def test_small_formats_match_their_dtypes(fmt):
    bits = np.arange(1 << fmt.width).astype(fmt.unsigned)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(fmt.decode(bits), bits.view(fmt.dtype).astype(np.float64))
        # From float32 a library's cast rounds once. These hold every midpoint of the 8-bit formats.
        singles = (np.arange(0, 1 << 16, 4, dtype=np.uint32) << 16).view(np.float32)
        theirs = singles.astype(fmt.dtype).astype(np.float64)
        ours = fmt.decode(np.array([fmt.round(x) for x in singles.tolist()]))
    np.testing.assert_array_equal(ours, theirs)


def test_overflow_saturates_or_gives_nan():
    fmt = FORMATS["float8_e4m3fn"]
    assert fmt.value(fmt.round(464.0)) == 448
    assert math.isnan(fmt.value(fmt.round(465.0)))
    assert fmt.value(replace(fmt, saturates=True).round(-math.inf)) == -448


@pytest.mark.parametrize("op", ["exp", "tan", "reciprocal"])
@pytest.mark.parametrize("fmt", [fmt for fmt in SMALL if fmt.width == 8], ids=lambda fmt: fmt.name)
def test_every_input_of_the_8_bit_formats(fmt, op):
    inputs = np.arange(256, dtype=np.uint8)
    right = np.array(
        [fmt.round(oracle.exact(op, x)) for x in fmt.decode(inputs).tolist()], np.uint8
    )
    result = check(op, lookup(inputs, right.view(fmt.dtype)), dtype=fmt.name, steps=0)
    assert (result.verdict, result.exhaustive, result.counts.checked) == ("pass", True, 256)
    wrong = ~np.isnan(fmt.decode(right)) | ~np.isnan(fmt.decode(right ^ 1))
    result = check(op, lookup(inputs, (right ^ 1).view(fmt.dtype)), dtype=fmt.name, steps=0)
    assert result.counts.failed == wrong.sum()


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_every_input_of_the_16_bit_formats(name):
    fmt, inputs = FORMATS[name], np.arange(1 << 16).astype(np.uint16)
    with np.errstate(all="ignore"):
        got = fmt.decode(np.tanh(inputs.view(fmt.dtype)).view(np.uint16)).tolist()
    rounded = (IEEE[name].round(oracle.exact("tanh", x)) for x in fmt.decode(inputs).tolist())
    result = check("tanh", "numpy", dtype=name)
    assert result.exhaustive
    assert result.counts.misrounded == sum(
        not oracle.same(*pair) for pair in zip(got, rounded, strict=True)
    )


@pytest.mark.parametrize(
    "inputs", [{"dtype": "float8_e4m3fn"}, {"range": "5:7", "to": "float8_e4m3fn"}]
)
def test_the_profile_chooses_the_overflow_policy(inputs):
    def saturating(x):
        return np.exp(x.astype(np.float64)).clip(max=448).astype(ml_dtypes.float8_e4m3fn)

    profile = write(
        "sat.yaml", "{source: s, saturate: true, bounds: [{ops: exp, dtype: '*', ulp: 1}]}"
    )
    assert check("exp", saturating, profile=str(profile.resolve()), **inputs).verdict == "pass"
    assert set(faults(check("exp", saturating, ulp=1.0, **inputs))) == {"overflow"}


@pytest.mark.parametrize(
    ("typed", "bits"),
    [
        ("-5.5", 0xC0B00000),
        ("0x1p-3", 0x3E000000),
        ("-0X1.8P+1", 0xC0400000),
        ("0x3F800000", 0x3F800000),
        ("1e-3", 0x3A83126F),
        ("-0", 0x80000000),
        ("-0x0p0", 0x80000000),
        (" +INF ", 0x7F800000),
        ("-.inf", 0xFF800000),
        ("\N{MINUS SIGN}2", 0xC0000000),
        ("3.4028235e38", 0x7F7FFFFF),
        ("1e-45", 0x00000001),
        # Just above a midpoint: by way of float64 it would round twice, and down.
        ("1.00000005960464477539062500000001", 0x3F800001),
    ],
)
def test_inputs_as_people_type_them(typed, bits):
    assert text.parse_input(FLOAT32, typed) == bits


@pytest.mark.parametrize("typed", ["", "one", "1,5", "0x", "0x1ffffffff", "-0x3f800000", "xnan"])
def test_what_is_not_an_input_is_refused(typed):
    with pytest.raises(UsageError):
        text.parse_input(FLOAT32, typed)


@given(st.sampled_from([FLOAT32, FLOAT64, FORMATS["bfloat16"]]), st.integers(0, 2**64 - 1))
def test_printed_values_read_back(fmt, number):
    bits = number % 2**fmt.width
    for show in text.decimal, text.hex_float:
        assert oracle.same(fmt.value(text.parse_input(fmt, show(fmt, bits))), fmt.value(bits))


@given(
    st.sampled_from([fmt for fmt in SMALL if fmt.width == 8]),
    st.floats(-600, 600),
    st.floats(0, 600),
)
def test_spans_inside_a_range_hold_just_its_values(fmt, low, width):
    found = spans.inside(fmt, low, low + width)
    wanted = [bits for bits in range(256) if low <= fmt.value(bits) <= low + width]
    assert [bits for bits in range(256) if spans.contains(found, bits)] == wanted


some_spans = st.lists(st.tuples(st.integers(0, 40), st.integers(0, 6))).map(
    lambda pairs: spans.union(Span(first, first + more) for first, more in pairs)
)


@given(some_spans, some_spans)
def test_spans_behave_as_sets(a, b):
    def members(found):
        return [bits for first, last in found for bits in range(first, last + 1)]

    assert members(spans.intersection(a, b)) == sorted({*members(a)} & {*members(b)})
    assert members(spans.without(a, b)) == sorted({*members(a)} - {*members(b)})
    assert members(spans.union(a + b)) == sorted({*members(a), *members(b)})
