"""Complex ops, held against MPC, which shares nothing with fpcheck or with mpmath."""

import itertools
import json
import math
from fractions import Fraction
from pathlib import Path

import gmpy2 as g
import mpmath
import numpy as np
import pytest

import fpcheck
from fpcheck.exceptions import UsageError
from fpcheck.formats.names import find_format
from fpcheck.reference.load import load_reference
from fpcheck.runs.selection import Selection
from fpcheck.spec.catalogue import find_op
from oracle import DOUBLE, SINGLE, same
from support import check, faults, run_in_two_shards, run_json, slow, timeless, write
from support import fpcheck as command

NATIVE = [
    "exp",
    "log",
    "sqrt",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
]
MPC = {name: getattr(g, name) for name in NATIVE}
# These have 4,400 bits, which hold 1 + z and the squares of its parts exactly.
COMPOSED = {
    "expm1": lambda z: g.exp(z) - 1,
    "log1p": lambda z: g.log(g.mpc(1 + z.real, z.imag)),
    "square": lambda z: z * z,
    "reciprocal": lambda z: 1 / z,
    "multiply": lambda z, w: z * w,
    "divide": lambda z, w: z / w,
}
PARTS = {"complex64": SINGLE, "complex128": DOUBLE}
QUICK = [("log1p", "complex64"), ("acos", "complex64"), ("divide", "complex64")]
EVERY = [
    case if case in [*QUICK, ("sqrt", "complex128")] else slow(*case)
    for case in itertools.product(MPC | COMPOSED, PARTS)
]


def mpc(op, *parts):
    """Each exact part, as a Fraction or as a float that is NaN, infinite or a zero."""
    if op in ("tan", "tanh"):  # MPC takes minutes to show how flat these are far out.
        far = op == "tan"
        parts = [
            max(min(p, 900.0), -900.0) if k == far and math.isfinite(p) else p
            for k, p in enumerate(parts)
        ]
    with g.context(precision=4400 if op in COMPOSED else 160):
        value = (MPC | COMPOSED)[op](*map(g.mpc, parts[0::2], parts[1::2]))

    def exact(part, side):
        if not g.is_regular(part):
            if not side or op in COMPOSED:
                return float(part)
            return int(math.copysign(1, part)) * Fraction(2) ** (3000 if part else -3000)
        if abs(g.get_exp(part)) > 3000:
            return g.sign(part) * Fraction(2) ** (3000 if abs(part) > 1 else -3000)
        ratio = Fraction(*map(int, part.as_integer_ratio()))
        return ratio - side * abs(ratio) / 2**9000

    return [*map(exact, (value.real, value.imag), value.rc)]


def sample(op, dtype, size):
    """The finite inputs of a sample, as rows of values and as a list for fpcheck."""
    fmt = find_format(dtype)
    found = find_op(op).between(fmt, fmt)
    x = Selection(sample=8000).inputs(found, found.signature(fmt, fmt)).all_columns()
    values = np.transpose([*map(fmt.decode, x)])
    values = values[np.isfinite(values).all(axis=1)]
    rows = values[np.random.default_rng(0).permutation(len(values))[:size]].tolist()
    return [row for row in rows if found.special(*row) is None]


def table_target(rows, results, dtype):
    part = PARTS[dtype].dtype
    table = {np.array(row, part).tobytes(): parts for row, parts in zip(rows, results, strict=True)}

    def target(*z):
        keys = np.stack(z, axis=1).view(part)
        return np.array([table[key.tobytes()] for key in keys], part).view(dtype).ravel()

    return target


def listed(rows):
    return tuple(",".join(map(float.hex, row)) for row in rows)


def unit(fmt, value, nearly):
    """An ULP, in which what is nearly a power of two counts as that."""
    return fmt.ulp(abs(Fraction(value)) * (1 + Fraction(nearly)))


@pytest.mark.parametrize(("op", "dtype"), EVERY)
def test_errors_are_those_that_mpc_finds(op, dtype):
    fmt = PARTS[dtype]
    rows = sample(op, dtype, 1200 if dtype == "complex64" else 250)
    exact = [mpc(op, *row) for row in rows]
    right = [[fmt.round(part) for part in parts] for parts in exact]
    options = {"dtype": dtype, "listed": listed(rows)}
    result = check(op, table_target(rows, right, dtype), steps=0, **options)
    assert (result.verdict, result.counts.misrounded, result.counts.checked) == (
        "pass",
        0,
        len(rows),
    )

    # Each ordinary part is now moved by some floats.
    draw, wrong, norms, parts_errors = np.random.default_rng(1), [], [], []
    for values, rounded in zip(exact, right, strict=True):
        if not all(2.0 ** (9 - fmt.emax) < abs(part) < 2.0 ** (fmt.emax - 2) for part in rounded):
            wrong.append(rounded)
            continue
        moved = np.array(rounded, fmt.dtype).view(f"i{fmt.dtype.itemsize}")
        moved += draw.integers(-4, 5, 2, moved.dtype)
        wrong.append(moved.view(fmt.dtype).tolist())
        gaps = [abs(Fraction(got) - value) for got, value in zip(wrong[-1], values, strict=True)]
        nearly = 2.0 ** -(fmt.precision + 12)
        parts_errors.append(
            max(float(d / unit(fmt, v, nearly)) for d, v in zip(gaps, values, strict=True))
        )
        with g.context(precision=200):
            modulus = Fraction(
                *map(int, g.hypot(*map(g.mpfr, map(g.mpq, values))).as_integer_ratio())
            )
        ulp = unit(fmt, modulus, max(nearly, 2.0**-48))
        norms.append(math.hypot(*(float(gap / ulp) for gap in gaps)))
    for measure, errors in ("norm", norms), ("parts", parts_errors):
        target = table_target(rows, wrong, dtype)
        result = check(op, target, ulp=2.7, complex_error=measure, **options)
        assert faults(result) == {"accuracy": sum(error > 2.7 for error in errors)}
        assert result.max_ulp == pytest.approx(max(errors), abs=1e-5)
        both = {"norm": max(norms), "parts": max(parts_errors)}
        assert result.max_complex_ulp == pytest.approx(both, abs=1e-3)


@pytest.mark.parametrize("op", NATIVE)
def test_special_values_and_the_sides_of_cuts_are_annex_gs(op):
    fmt = find_format("complex128")
    reference = load_reference(find_op(op).between(fmt, fmt), fmt)
    sizes = [0.0, 0.5, 1.0, 2.0, 4.0, 5.0, math.inf, math.nan]
    for z in itertools.product([s * size for size in sizes for s in (1, -1)], repeat=2):
        theirs = [DOUBLE.round(part) for part in mpc(op, *z)]
        ours = [DOUBLE.round(part) for part in reference.parts(z, tuple(theirs))]
        assert all(map(same, ours, theirs)), z
        # Only where the annex leaves a sign open may the other one do.
        other = [DOUBLE.round(part) for part in reference.parts(z, tuple(-p for p in theirs))]
        assert all(map(same, other, theirs)) or not all(map(math.isfinite, z)), z


def in_double(function):
    return lambda *z: function(*(a.astype(np.complex128) for a in z)).astype(np.complex64)


def flushed(z):
    parts = z.view(np.float32)
    return np.where(abs(parts) < 2.0**-126, np.copysign(np.float32(0), parts), parts).view(z.dtype)


SMALL = {"dtype": "complex64", "sample": 20_000}


def test_a_branch_cut_on_the_wrong_side_fails():
    assert check("sqrt", in_double(np.sqrt), **SMALL).verdict == "pass"
    result = check("sqrt", in_double(lambda z: np.sqrt(z + 0)), **SMALL)
    assert faults(result).keys() >= {"accuracy", "zero_sign"}
    assert {failure.input[1] for failure in result.failures} == {"0x80000000"}


def test_a_modulus_that_overflows_on_the_way_fails():
    assert check("abs", lambda z: abs(z.astype(complex)).astype("f4"), **SMALL).verdict == "pass"
    result = check("abs", lambda z: np.sqrt(z.real**2 + z.imag**2), **SMALL)
    assert faults(result)["overflow"]
    assert (result.to, result.title) == ("float32", "abs complex64 on planted")
    assert check("angle", lambda z: np.arctan2(z.real, z.imag), **SMALL).verdict == "fail"
    assert check("angle", lambda z: np.angle(z.astype(complex)).astype("f4"), **SMALL).conforms


@pytest.mark.parametrize("dtype", ["complex64", slow("complex128")])
def test_log1p_that_cancels_fails(dtype):
    result = check("log1p", lambda z: np.log(1 + z), dtype=dtype, sample=3000)
    assert result.max_ulp > 1e6
    assert len(result.worst[0].input) == len(result.worst[0].got) == 2


def test_a_small_part_that_is_wrong_fails_only_by_parts():
    def target(z):
        w = in_double(np.sqrt)(z)
        w.imag[abs(w.imag) < 1e-9 * abs(w.real)] *= 2
        return w

    inputs = SMALL | {"range": "1:2,-1:1"}
    by_norm = check("sqrt", target, **inputs)
    assert by_norm.verdict == "pass"
    assert by_norm.max_complex_ulp["parts"] > 1e6 > 1 > by_norm.max_complex_ulp["norm"]
    assert check("sqrt", target, complex_error="parts", **inputs).verdict == "fail"


@pytest.mark.parametrize(
    "target",
    [lambda z: in_double(np.sqrt)(flushed(z)), lambda z: flushed(in_double(np.sqrt)(z))],
    ids=["inputs", "results"],
)
def test_flushing_passes_only_where_it_is_allowed(target):
    options = SMALL | {"complex_error": "parts", "ulp": 1}
    assert faults(check("sqrt", target, **options)).keys() == {"flush"}
    allowed = check("sqrt", target, allow_flush=True, **options)
    assert allowed.verdict == "pass"
    assert allowed.counts.flushed


def test_an_infinite_product_must_be_an_infinity():
    inputs = {"dtype": "complex64", "listed": ("inf+nanj,1.5+1j", "inf+infj,0+2j")}
    assert faults(check("multiply", np.multiply, **inputs)) == {"nan": 2}
    assert check(
        "multiply", lambda z, w: np.full_like(z, complex(math.nan, -math.inf)), **inputs
    ).conforms


def test_a_known_issue_covers_its_part_of_the_plane():
    def target(z):
        return in_double(np.sqrt)(z) * np.where(
            (abs(z.real - 2) < 1) & (abs(z.imag - 2) < 1), 1.001, 1
        ).astype("f4")

    inputs = SMALL | {"range": "0.5:9"}
    entry = "- {op: sqrt, target: '*', dtype: complex64, action: expect, max_ulp: 1e5, reason: r, range: [[1, 3], %s]}"
    assert check("sqrt", target, issues=entry % "[1, 3]", **inputs).verdict == "known"
    assert check("sqrt", target, issues=entry % "[1, 2.9]", **inputs).verdict == "fail"


@pytest.mark.parametrize(
    "layout", ["reversed", "strided", "unaligned", "shuffled", "ragged", "broadcast"]
)
def test_layouts_carry_both_parts(layout):
    inputs = {"dtype": "complex64", "sample": 3000, "layout": layout}
    assert check("sqrt", in_double(np.sqrt), **inputs).verdict == "pass"
    assert check("sqrt", lambda z: np.sqrt(z).conj(), **inputs).verdict == "fail"


def test_a_users_complex_op_takes_one_line_and_knows_the_side_of_its_cut():
    op = fpcheck.Op("cube_root", mpmath.cbrt, kind="complex")
    inputs = {"dtype": "complex64", "inputs": [complex(-8, 0.0), complex(-8, -0.0), 1e-9 + 2j, 3]}
    assert fpcheck.check(op, in_double(lambda z: np.exp(np.log(z) / 3)), **inputs)
    wrong = fpcheck.check(op, in_double(lambda z: np.exp(np.log(z + 0) / 3)), **inputs)
    assert [failure.input for failure in wrong.failures] == [["0xc1000000", "0x80000000"]]


def test_what_has_no_complex_form_is_refused():
    for op, options, message in [
        ("erf", {"dtype": "complex64"}, "erf has no complex form"),
        ("angle", {}, "give --dtype complex64"),
        ("exp", {"dtype": "complex64", "to": "float32"}, "--to cannot change"),
        ("exp", {"dtype": "complex64", "complex_error": "both"}, "choose from norm, parts"),
        (
            "exp",
            {"dtype": "complex64", "range": "0:1,0:1,0:1"},
            "three ranges to an op of two parts",
        ),
    ]:
        with pytest.raises(UsageError, match=message):
            fpcheck.check(op, **options)


@pytest.mark.parametrize("dtype", ["complex64", slow("complex128")])
def test_libm_takes_and_returns_complex_numbers(dtype):
    for op in "sqrt", "abs":
        result = check(op, "libm", dtype=dtype, sample=2000, ulp=3)
        assert result.verdict == "pass"
        assert result.environment.function.startswith(f"c{op}")


def test_the_command_line_explains_compares_merges_and_reports():
    write("k.py", "import numpy as np\ndef f(z): return np.log(1 + z)")
    shown = command(
        "explain", "--op", "log1p", "--dtype", "complex64", "--target", "k.py:f", "1e-9+1e-9j"
    )
    assert all(
        text in " ".join(shown.stdout.split())
        for text in ("log1p(1e-09+1e-09j", "in one part", "fault")
    )
    options = "--op", "log1p", "--dtype", "complex64", "--sample", "3000"
    (whole,) = run_json(*options, "--target", "k.py:f", status=1)
    assert "complex plane" in Path("reports/latest/op-log1p.html").read_text()
    merged = run_in_two_shards(*options, "--target", "k.py:f", status=1)
    assert merged == timeless(whole) | {"identity": 0}
    write(
        "good.py",
        "from scipy.special import log1p\ndef f(z): return log1p(z.astype(complex)).astype(z.dtype)",
    )
    diff = command("diff", *options, "--target", "k.py:f,good.py:f", "--json", status=1)
    (found,) = json.loads(diff.stdout)["results"]
    assert found["nearer"]["other"] > 10 * found["nearer"]["first"]
    assert len(found["examples"][0]["first"]) == 2
