import json
from fractions import Fraction

import numpy as np
import pytest

import oracle
from fpcheck.analyses.closer_result import CloserResult
from fpcheck.formats.format import FLOAT32, FLOAT64
from fpcheck.formats.signature import Signature
from fpcheck.reference.load import load_reference
from fpcheck.spec.catalogue import find_op
from support import fpcheck, write

TARGETS = """
    import numpy as np

    def right(x):
        return np.sqrt(x)

    def wrong(x):
        y = np.sqrt(x)
        y.view("u4")[(x >= 2) & (x <= 2.5)] += 1
        y.view("u4")[x == 3] -= 300
        y[x == 3.5] = np.nan
        y[x < 0] = -y[x < 0]
        y[x == 0] = 0
        return y
"""


def diff(*arguments, status=1):
    write("t.py", TARGETS)
    return json.loads(fpcheck("diff", *arguments, "--json", status=status).stdout)["results"]


def test_how_many_by_how_much_where_and_which_is_nearer():
    same, found = diff("--op", "sqrt", "--target", "numpy,t.py:right,t.py:wrong", "--range", "1:4")
    assert same["counts"]["different"] == 0
    assert (found["counts"]["inputs"], found["counts"]["different"]) == (2**24 + 1, 2**21 + 3)
    assert found["steps"]["counts"] == [0, 2**21 + 1, 0, 0, 0, 0, 1, 0]
    assert found["nearer"] == {"first": 2**21 + 3, "other": 0, "neither": 0}
    assert [(e["input"], e["steps"], e["nearer"]) for e in found["examples"][:3]] == [
        (["0x40600000"], None, "numpy"),
        (["0x40400000"], 300, "numpy"),
        (["0x40000000"], 1, "numpy"),
    ]
    assert found["ranges"][0] == {
        "second": None,
        "first": "0x40000000",
        "last": "0x40200000",
        "different": 2**21 + 1,
    }


def test_no_op_is_needed_and_nans_match_but_zeros_do_not():
    (found,) = diff("--target", "t.py:right,t.py:wrong", "--range", "-1e-44:0")
    assert (found["counts"]["different"], found["counts"]["nan_payloads"]) == (1, 7)
    assert (found["nearer"], found["steps"]["counts"][0]) == (None, 1)
    assert diff("--target", "t.py:right,numpy:sqrt", "--dtype", "float16", status=0)[0][
        "exhaustive"
    ]


@pytest.mark.parametrize(
    "source",
    [
        "import helper\ndef f(x): return helper.g(x)",
        "def f(x):\n import helper\n return helper.g(x)",
    ],
)
def test_two_builds_keep_their_own_helpers(source):
    for folder, factor in ("a", 1), ("b", 2):
        (
            write(f"{folder}/k.py", source),
            write(f"{folder}/helper.py", f"def g(x): return x * {factor}"),
        )
    assert diff("--target", "a/k.py:f,b/k.py:f", "--bits", "0x1:0x9")[0]["counts"]["different"] == 9


def test_clamped_inputs_are_not_compared():
    write("known_issues.yaml", "- {op: sqrt, target: t.py:wrong, range: [2, 4], reason: r}")
    (found,) = diff("--op", "sqrt", "--target", "libm,t.py:wrong", "--range", "1:4", status=0)
    assert found["counts"]["clamped"] == 2**23 + 1


def test_the_summary_and_bad_usage():
    write("t.py", TARGETS)
    output = fpcheck(
        "diff", "--op", "sqrt", "--target", "t.py:wrong,libm", "--range", "3:4", status=1
    ).stdout
    assert "different   2 of 4,194,305" in output
    assert "libm is nearer" in output
    assert (
        "two or more" in fpcheck("diff", "--op", "exp", "--target", "numpy,numpy", status=2).stderr
    )
    assert "name an --op" in fpcheck("diff", "--target", "numpy,libm", status=2).stderr


@pytest.mark.parametrize("fmt", [FLOAT32, FLOAT64], ids=["estimated", "exact"])
@pytest.mark.parametrize("op", ["exp", "tanh", "log"])
def test_the_nearer_side_is_mpfrs(op, fmt):
    random, ieee = np.random.default_rng(0), oracle.SINGLE if fmt == FLOAT32 else oracle.DOUBLE
    x = np.concatenate([2.0 ** random.uniform(-100, 6, 300), [1e30]]).astype(fmt.dtype)
    values = [oracle.exact(op, value) for value in x.tolist()]
    right = np.array([ieee.round(value) for value in values], fmt.dtype).view(fmt.unsigned)
    a, b = (right - random.integers(0, 3, len(x)).astype(fmt.unsigned) - k for k in (1, 0))
    usable = (a != b) & np.isfinite(fmt.decode(b))
    with np.errstate(all="ignore"):
        side = CloserResult(load_reference(find_op(op)), Signature.of(fmt, fmt)).side(
            [x.view(fmt.unsigned)], [a], [b]
        )
    for i in np.flatnonzero(usable):
        first, other = (
            abs(Fraction(fmt.value(int(bits[i]))) - min(values[i], fmt.limit)) for bits in (a, b)
        )
        assert np.sign(side[i]) == (first < other) - (first > other)
