"""C functions over arrays."""

import pytest

from fpcheck.results.suggest import suggest_entries
from support import check, compile_c, faults

pytestmark = pytest.mark.needs("cc")

SOURCE = """
    #include <math.h>
    #include <stddef.h>
    #include <stdint.h>
    #define EACH(name, count, body) \\
        void name(const float *in, float *out, size_t n) { for (size_t i = 0; i < (count); i++) body; }
    EACH(root, n, out[i] = sqrtf(in[i]))
    EACH(no_tail, n / 8 * 8, out[i] = sqrtf(in[i]))
    EACH(no_nans, n, if (in[i] >= 0) out[i] = sqrtf(in[i]))
    EACH(too_far, n + 1, out[i] = 0)
    EACH(same, n, out[i] = in[i])
    EACH(idle, 0, )
    void narrow(const float *in, uint16_t *out, size_t n) {
        for (size_t i = 0; i < n; i++) out[i] = ((const uint32_t *)in)[i] >> 16;
    }
    void sum(const double *x, const double *y, double *out, size_t n) {
        for (size_t i = 0; i < n; i++) out[i] = x[i] + y[i];
    }
"""


@pytest.fixture
def library():
    return compile_c("k", SOURCE, "-frounding-math")


def test_each_layout_format_and_mode(library):
    for layout in "contiguous", "unaligned", "inplace", "shuffled", "tail":
        assert (
            check("sqrt", f"{library}:root[]", sample=3000, layout=layout, rounding="up").verdict
            == "pass"
        )
    assert (
        check("cast", f"{library}:narrow[]", to="bfloat16", range="1:1.1", rounding="zero").verdict
        == "pass"
    )
    assert (
        check("add", f"{library}:sum[]", dtype="float64", sample=3000, rounding="down").verdict
        == "pass"
    )


def test_unwritten_output_fails_whatever_belongs_there(library):
    result = check(
        "sqrt", f"{library}:no_tail[]", bits="0x3f800000:0x3f800014", rtol=0.9, atol=1e38
    )
    assert (faults(result), result.counts.checked, result.failures[0].got) == (
        {"crash": 5},
        21,
        None,
    )
    assert "unwritten" in result.notes[0]
    assert check("sqrt", f"{library}:no_tail[]", sample=500, layout="tail").counts.failed == 500
    assert faults(check("sqrt", f"{library}:no_nans[]", listed=("-1", "4", "nan"))) == {"crash": 2}
    # These are the patterns that the output is filled with.
    fillers = {"listed": ("0x5a5a5a5a",)}
    assert check("abs", f"{library}:same[]", **fillers).verdict == "pass"
    assert check("abs", f"{library}:idle[]", **fillers).verdict == "fail"


def test_writing_past_the_end_is_a_crash(library):
    (crash,) = check("sqrt", f"{library}:too_far[]", listed=("0",)).crashes
    assert "past the end" in crash.cause


def test_a_write_past_the_end_is_a_crash_in_place_too(library):
    result = check("sqrt", f"{library}:too_far[]", listed=("0",), layout="inplace")
    assert faults(result) == {"crash": 1}


def test_unwritten_output_gets_a_suggestion_that_excuses_it(library):
    options = "sqrt", f"{library}:no_nans[]"
    entries = "\n".join(suggest_entries(check(*options, range="-1e-42:1e-42")))
    assert check(*options, range="-1e-42:1e-42", issues=entries).verdict == "known"
