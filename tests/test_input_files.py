"""--inputs takes the files that people have, and each gives what a clean list would."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats.names import FORMATS, find_format
from fpcheck.formats.signature import Signature
from fpcheck.formats.text import parse_input
from fpcheck.runs.input_list import read_inputs
from fpcheck.runs.input_values import parse_column
from fpcheck.runs.selection import Selection
from fpcheck.spec.catalogue import find_op
from support import write

ONES = [[1.5], [-0.25]]
PAIRS = [[1.5, 2], [-0.25, 3]]


def read(path, arity=1, dtype="float32"):
    fmt = find_format(dtype)
    return np.array(read_inputs(path, Signature.of(fmt, fmt, arity))).T


def values(path, arity=1, dtype="float32"):
    return find_format(dtype).decode(read(path, arity, dtype)).tolist()


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("x.txt", "1.5f\n-0x1p-2F\n", ONES),
        ("x.txt", "1.5f,\n-.25L,  # From an array.\n", ONES),
        ("x.txt", "x\n1.5\n-0.25", ONES),
        ("x.csv", "\ufeffActivation value\r\n1.5\r\n-0.25\r\n\r\n", ONES),
        ("x.csv", '"input"\n"1.5"\n"-0.25"\n', ONES),
        ("x.csv", ',x,note\n0,1.5,"hard, very"\n1,-0.25,\n', ONES),
        ("x.csv", "X;Expected\n1,5;4,48\n-0,25;0,78\n", ONES),
        ("x.csv", "sep=;\nbase;power\n1,5;2\n-2,5E-01;3\n", PAIRS),
        ("x.txt", "1.5; 2\n-0.25; 3\n", PAIRS),
        ("x.csv", '"x", "y"\n"1.5", "2"\n-0.25 , 3\n', PAIRS),
        ("x.tsv", "first one\tsecond one\n1.5\t2\n-0.25\t3\n", PAIRS),
        ("x.txt", "x y\n1.5 2\n-0.25 3\n", PAIRS),
        ("pow.wc", "# Exact cases\n0x1.8p+0,0x2 # 44 bits\n-0x1p-2,+0x1.8p1\n", PAIRS),
    ],
)
def test_a_file_as_people_have_it(name, text, expected):
    assert values(write(name, text), len(expected[0])) == expected


def test_a_first_row_of_special_values_is_no_header():
    assert values(write("x.csv", "inf 2\n1 3\n"), 2) == [[np.inf, 2], [1, 3]]
    assert values(write("x.csv", "inf+0j\n1+3j\n"), 2, "complex64") == [[np.inf, 0], [1, 3]]


def test_an_op_with_a_fixed_argument_reads_the_column_of_the_other():
    path = write("x.csv", "x,y\n2,5\n2,7\n")
    source = Selection(file=path).inputs(
        find_op("pow(x=2)"), Signature.of(*2 * [FORMATS["float32"]])
    )
    assert source.batch(0).columns()[0].view(np.float32).tolist() == [5, 7]


def test_nans_keep_their_sign_and_their_kind():
    path = write("exp.wc", "+snan\n-snan\n+nan\n-qnan\n-inf\n-0\n")
    expected = [0x7FA00000, 0xFFA00000, 0x7FC00000, 0xFFC00000, 0xFF800000, 0x80000000]
    assert read(path).ravel().tolist() == expected
    assert read(path, dtype="float64")[0, 0] == 0x7FF4000000000000
    with pytest.raises(UsageError, match="line 1: float8_e4m3fn has no signalling NaN"):
        read(path, dtype="float8_e4m3fn")


def test_a_float_literal_is_a_float_in_a_wider_format_too():
    path = write("x.txt", "0.1f\n0.1\n0.1f16\n")
    assert values(path, dtype="float64") == [
        [float(t(0.1))] for t in (np.float32, float, np.float16)
    ]


@pytest.mark.parametrize(
    ("name", "text", "arity", "message"),
    [
        ("x.csv", "1.5.2\n2\n", 1, "line 1: '1.5.2' is not a number"),
        ("x.csv", "FLT_MAX\n2\n", 1, "line 1: 'FLT_MAX' is not a number"),
        ("x.txt", "l.5\n2\n", 1, "line 1: 'l.5' is not a number"),
        ("x.csv", "l.5\n2\n", 1, "line 1: 'l.5' is not a number"),
        ("x.csv", "x,1\n2,3\n", 2, "line 1: 'x' is not a number"),
        ("x.csv", "x\n", 1, "lists no inputs"),
        ("x.csv", "x,y\n1,2\n\n3,\n", 2, "line 4: a value is missing"),
        ("x.txt", "1,2\n,3\n", 2, "line 2: ',3' has an empty value"),
        ("x.csv", 'x\n"1\n2"\n', 1, "line 2: '\"1' is not CSV"),
        ("x.csv", 'x\n"1,5"\n', 1, "line 2: '1,5' is not a number"),
        ("x.csv", 'x\n"#N/A"\n', 1, "line 2: #N/A stands for a number"),
        ("x.csv", "y,x\n1,2\n", 2, "swap the columns or their headings"),
        ("x.csv", "y,x,expected\n1,2,0.46\n", 2, "swap the columns or their headings"),
        ("x.csv", "nan(0x1)\n1\n", 1, "line 1: 'nan.0x1.' is not a number"),
        ("x.csv", "x,note\n1,a\n2\n", 1, "line 3: '2' does not have 2 cells"),
        ("x.csv", "a,b\n1.0,2\n", 1, "to choose columns, head them x"),
    ],
)
def test_a_slip_is_named_and_no_input_is_dropped(name, text, arity, message):
    with pytest.raises(UsageError, match=message):
        read(write(name, text), arity)


def test_arrays_give_values_or_bit_patterns(tmp_path):
    def saved(array):
        np.save(tmp_path / "x.npy", array)
        return tmp_path / "x.npy"

    signalling = np.array([0x7F800001, 0x3F800000], np.uint32)
    for array in signalling, signalling.view(np.float32), signalling.astype(">u4").view(">f4"):
        assert read(saved(array)).ravel().tolist() == signalling.tolist()
    assert values(saved(np.array(PAIRS)), 2) == values(saved(np.asfortranarray(PAIRS)), 2) == PAIRS
    assert values(saved(np.arange(-5, 5).reshape(2, 5))) == [[n] for n in range(-5, 5)]
    assert values(saved(np.array([1.5 + 2j, -0.25 + 3j])), 2, "complex64") == PAIRS
    assert values(saved(np.array(ONES, FORMATS["bfloat16"].dtype)), 1, "bfloat16") == ONES
    for array, error, message in [
        (np.array(PAIRS), UnavailableError, r"has the shape \(2, 2\)"),
        (np.array([1e300]), UsageError, "x.npy: float32 cannot hold"),
        (np.array([1], np.uint64), UsageError, "neither float32's values nor its bit patterns"),
        (np.array([1j]), UsageError, "give --dtype complex64"),
        (np.array([None]), UsageError, "cannot read"),
    ]:
        with pytest.raises(error, match=message):
            read(saved(array))


@given(
    st.sampled_from([fmt for fmt in FORMATS.values() if fmt.name != "bool" and not fmt.is_integer]),
    st.integers(0, 2**64 - 1),
    st.sampled_from(["0", "0000000000000000000000001", "5"]),
    st.sampled_from(["", "f"]),
)
def test_the_quick_path_rounds_once_even_beside_a_tie(fmt, seed, digits, suffix):
    def outcome(parse):
        try:
            return int(parse())
        except UsageError:
            return None

    bits = seed % fmt.largest_bits
    tie = fmt.value(bits) / 2 + fmt.value(bits + 1) / 2
    mantissa, exponent = f"{tie:.200e}".split("e")
    for text in f"-{mantissa}{digits}e{exponent}{suffix}", tie.hex() + suffix, fmt.hex(bits):
        expected = outcome(lambda text=text: parse_input(fmt, text))
        assert outcome(lambda text=text: parse_column(fmt, [text])[0]) == expected
