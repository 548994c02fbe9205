"""Each layout reaches the target as what its name says, and a fault that needs it is found."""

import json

import numpy as np
import pytest

from fpcheck.exceptions import UsageError
from fpcheck.formats.names import FORMATS
from fpcheck.inputs.edges import edge_values
from fpcheck.spec.target_name import LAYOUTS
from fpcheck.targets import runner
from support import check, fpcheck, run_json, stepped, write

SIGNS = {
    "reversed": lambda x, out: x.strides[0] < 0,
    "strided": lambda x, out: x.strides[0] > x.itemsize,
    "unaligned": lambda x, out: x.ctypes.data % 16 != 0 and x.flags.contiguous and len(x) > 8,
    "inplace": lambda x, out: out is x,
    "shuffled": lambda x, out: x.ndim == 1 and len(x) > 100 and (np.diff(x) < 0).any(),
    "tail": lambda x, out: len(x) < 8,
    "broadcast": lambda x, out: 0 in x.strides,
}


@pytest.mark.parametrize("faulty", SIGNS)
def test_a_fault_of_one_layout_shows_in_that_alone(faulty):
    def target(x, out=None):
        y = stepped(np.sqrt(x), (x == 1.5) & SIGNS[faulty](x, out))
        return y if out is None else np.copyto(out, y)

    for layout in LAYOUTS:
        result = check("sqrt", target, range="1.4999:1.5001", layout=layout)
        assert result.layout == layout
        assert [f.input for f in result.failures] == [["0x3fc00000"]] * (layout == faulty)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("op", "dtype"), [("subtract", "float32"), ("remainder", "int8")])
def test_pairs_come_back_in_order(layout, op, dtype):
    assert check(op, "numpy", dtype=dtype, layout=layout, sample=9000).verdict == "pass"


@pytest.mark.parametrize(
    "is_it",
    [
        lambda x, y: x.ndim == 0,
        lambda x, y: y.ndim == 0,
        lambda x, y: x.ndim == 2 and x.shape[1] == y.shape[0] == 1,
        lambda x, y: (x.shape, y.shape) == ((3, 1, 1, 1), (3, 7, 8, 9)),
    ],
)
def test_each_shape_of_broadcast_meets_a_quarter_of_the_pairs(is_it):
    def target(x, y):
        return np.asarray(x + y + is_it(x, y), np.float16)

    result = check("add", target, dtype="float16", bits="0x3c40:0x3c7f", layout="broadcast")
    assert result.counts.failed == result.counts.inputs / 4 == 1024


SHAPES_OF_EDGES = {
    "a number first": lambda x, y: type(x) is float,
    "a number second": lambda x, y: type(y) is float,
    "no axes first": lambda x, y: getattr(x, "ndim", 1) == 0,
    "no axes second": lambda x, y: getattr(y, "ndim", 1) == 0,
    "a column": lambda x, y: np.ndim(x) == 2,
    "unit axes": lambda x, y: np.ndim(x) == 4,
}


@pytest.mark.parametrize("shape", SHAPES_OF_EDGES)
def test_every_pair_of_edge_values_meets_every_shape(shape):
    edges = np.array([*edge_values(FORMATS["float16"])], "u2").view("f2")
    edges = edges[(edges >= 0.5) & (edges <= 2)]

    def target(x, y):
        wrong = np.isin(x, edges) & np.isin(y, edges) & SHAPES_OF_EDGES[shape](x, y)
        return np.asarray(x + y + wrong, np.float16)

    result = check("add", target, dtype="float16", range="0.5:2", sample=9000, layout="broadcast")
    assert result.counts.failed == len(edges) ** 2 == 49


def test_a_function_need_not_take_python_numbers():
    def target(x, y):
        assert isinstance(x, np.ndarray)
        return (x.astype(float) + y.astype(float)).astype("f4")

    assert check("add", target, sample=5000, layout="broadcast").verdict == "pass"


def test_a_librarys_operator_meets_the_edges_too(monkeypatch):
    monkeypatch.setitem(runner._OPERATORS, "divide", lambda x, y: x * (np.float32(1) / y))
    result = check("divide", "numpy", sample=5000, layout="broadcast")
    assert result.faults["overflow"] > 0


def test_diff_compares_each_shape_of_the_edges():
    write("k.py", "f = lambda x, y: x + y + (type(y) is float and y == 0.5)")
    options = "--op", "add", "--range", "0.5:1", "--sample", 5000, "--target"
    fpcheck("diff", *options, "k.py:f", "--layout", "contiguous,broadcast", status=1)


def test_every_order_of_length_is_used():
    lengths = []

    def target(x):
        lengths.append(len(x))
        return x + (len(x) == 42)

    check("abs", target, range="1:1.1", layout="ragged")
    assert check("abs", target, range="1:1.001", layout="ragged").counts.failed == 42
    assert {length.bit_length() for length in lengths} >= set(range(4, 18))
    assert set(lengths) >= set(range(8, 66))


def test_a_fault_at_the_far_end_of_the_broadcast_axes_is_found():
    def target(x, y):
        z = x + y
        if z.ndim == 4:
            z[2, 6, 7, 8] = 9
        return z

    assert check("add", target, range="1:2", sample=40_000, layout="broadcast").verdict == "fail"


def test_a_shuffled_array_mixes_inputs_from_all_over_but_none_that_is_clamped():
    def target(x):
        assert not ((x >= 1.5) & (x <= 1.9)).any()
        return stepped(np.sqrt(x), (x == 1.25) & (x.max() > 1.9))

    issues = "[{op: sqrt, target: '*', range: [1.5, 1.9], reason: r}]"
    assert (
        check("sqrt", target, range="1.24:1.95", layout="shuffled", issues=issues).counts.failed
        == 1
    )


def test_a_layout_that_a_target_cannot_express_is_reported():
    done = fpcheck(
        "run", "--op", "exp", "--target", "numpy,libm", "--layout", "all", "--sample", 500, "--json"
    )
    document = json.loads(done.stdout)
    assert [(r["target"], r["layout"]) for r in document["results"]] == [
        *(("numpy", name) for name in LAYOUTS),
        ("libm", "contiguous"),
    ]
    assert "libm cannot take the reversed layout" in document["left_out"]
    assert (
        len(
            run_json(
                "--op",
                "exp",
                "--sample",
                500,
                "--layout",
                "tail",
                "--baseline",
                "reports/latest",
                "--out",
                "o",
            )
        )
        == 1
    )
    for op, target in ("sqrt", lambda x: x), ("isnan", "numpy"):
        with pytest.raises(UsageError, match="cannot take the inplace layout"):
            check(op, target, layout="inplace")


def test_a_known_issue_can_be_tied_to_a_layout():
    issues = "[{op: abs, target: '*', layout: tail, action: broken, reason: r}]"
    verdicts = [
        check("abs", np.negative, listed=("1",), layout=name, issues=issues).verdict
        for name in ("tail", "strided")
    ]
    assert verdicts == ["known", "fail"]


def test_diff_shows_where_layouts_differ():
    write(
        "k.py",
        "import numpy as np\ndef f(x):\n    return np.where((x == 1.5) & (x.strides[0] < 0), -x, x)",
    )
    done = fpcheck(
        "diff", "--target", "k.py:f", "--layout", "all", "--range", "1.49:1.51", "--json", status=1
    )
    found = {
        r["layout"]: [e["input"] for e in r["examples"]] for r in json.loads(done.stdout)["results"]
    }
    assert found == {
        name: [["0x3fc00000"]] * (name == "reversed") for name in LAYOUTS[1:] if name != "inplace"
    }


def test_an_entry_that_only_another_layout_needs_is_not_called_stale():
    write("k.py", "def f(x): return x + (x.strides[0] > 4)")
    write(
        "known_issues.yaml",
        """
        - {op: abs, target: "k.py:f", range: [1, 1.0001], reason: r}
        - {op: cast, target: "k.py:f", range: [1, 2], reason: r}
        """,
    )
    layout, cast = fpcheck("issues", "check", status=1).stdout.splitlines()[1:]
    assert "too wide" in layout
    assert "fails only for strided" in layout
    assert "not checked" in cast
