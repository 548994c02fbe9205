"""An op with some of its arguments fixed, such as `pow(y=2.5)`, as an op of the others."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import mpmath

from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats.format import FLOAT32, Format
from fpcheck.formats.text import parse_input
from fpcheck.kernels import double_double as dd
from fpcheck.spec.call import Call
from fpcheck.spec.op import ARGUMENT_NAMES, SIGNALLING_NAN, Formula, Op, same_input
from fpcheck.spec.parameters import spelt_with

_KEPT = "domain", "signed_zeros", "aliases", "correctly_rounded", "kind", "rational", "parameters"
_EDGES = {"+0": 0.0, "-0": -0.0, "inf": math.inf, "-inf": -math.inf}
_EDGES |= {"nan": math.nan, "-nan": -math.nan}


def with_fixed(op: Op, values: Mapping[int, float]) -> Op:
    """The op of the other arguments. In each format, the values are rounded as inputs are."""
    if len(values) >= op.arguments or op.takes_complex or op.kind == "integer division":
        raise UsageError(f"{op.name}: only real arguments can be fixed, and one must stay free")
    values = dict(sorted(values.items()))
    name = spelt_with(
        op.family, {**{ARGUMENT_NAMES[k]: values[k] for k in values}, **op.parameters}
    )

    low, high = op.domain or (-math.inf, math.inf)
    for value in values.values():
        if op.leaves_open(value) or value < low or value > high:
            raise UsageError(f"{name} would check nothing: {op.family} is unspecified at {value!r}")

    def in_format(place: int, source: Format) -> float:
        if ARGUMENT_NAMES[place] not in op.integers:
            return _rounded(source, values[place], name)
        if not (isinstance(values[place], int) and abs(values[place]) < 2**31):
            raise UsageError(f"{name}: {ARGUMENT_NAMES[place]} must be a whole number of 32 bits")
        return values[place]

    def variant(source: Format, result: Format) -> Op | None:
        if source.is_integer or source.is_complex:
            return None
        rounded = {place: in_format(place, source) for place in values}
        return _specialised(op.between(source, result), name, rounded)

    return replace(_specialised(op, name, values), variant=variant)


def _rounded(fmt: Format, value: float, name: str) -> float:
    try:
        rounded = fmt.value(parse_input(fmt, repr(value) if value % 1 == 0 else float(value).hex()))
    except UsageError as error:
        raise UnavailableError(f"{name}: {error}") from None
    return value if rounded == value else rounded  # An int stays one.


def _specialised(op: Op, name: str, values: Mapping[int, float]) -> Op:
    complete = Call(fixed=tuple((k, float(v)) for k, v in values.items())).with_fixed
    free = [ARGUMENT_NAMES[place] for place in range(op.arguments) if place not in values]
    if any(name in op.integers for name in free[:1]):
        raise UsageError(f"{name}: the first argument that stays free must not be an integer")

    def special(*x: float) -> Any:
        return op.special(*complete(x)) if callable(op.special) else None

    def exact(*x: Any) -> Any:
        if not op.rational:
            return op.exact(*map(mpmath.mpf, complete(x)))
        found = op.exact(*map(Fraction, complete([*map(float, x)])))
        if isinstance(x[0], Fraction) or not isinstance(found, Fraction):
            return found
        return mpmath.mpf(found.numerator) / found.denominator

    def special_or_exact(x: Any) -> Any:
        found = special(float(x))
        return exact(x) if found is None else found() if callable(found) else found

    shared: dict[str, Any] = {
        "formula64": op.formula64 and _bound(op.formula64, values, op.arguments),
        "call": Call(
            fixed=(*values.items(),),
            integers=tuple(k for k in values if ARGUMENT_NAMES[k] in op.integers),
        ),
        "unspecified": op.unspecified,
        "integers": [ARGUMENT_NAMES[free.index(n)] for n in op.integers if n in free],
    }
    shared |= {field: getattr(op, field) for field in _KEPT}
    formula = op.formula and _bound(op.formula, values, op.arguments)
    if len(free) == 2:
        listed: Any = special if callable(op.special) else {}
        return Op(name, exact, arguments=2, special=listed, formula=formula, **shared)

    if any(same_input(v, a) for k, v in values.items() if op.absorbing for a in op.absorbing[k]):
        shared["unspecified"] = [*op.unspecified, SIGNALLING_NAN]
    sizes = {1.0, *(abs(float(v)) for v in values.values() if 0 < abs(v) < math.inf)}
    points = _EDGES | {repr(sign * size): sign * size for size in sizes for sign in (1, -1)}
    listed = {key: found for key, x in points.items() if (found := special(x)) is not None}
    # A table is several times as quick as a formula, but it cannot hold jumps or exact ties.
    is_smooth = not (op.rational or op.correctly_rounded or op.kind == "predicate") and all(
        special(x) is None for x in (0.7, -0.7)
    )
    if is_smooth and not _is_real_only_at_integers(exact):
        return Op(name, exact, special=listed, **shared)
    # A formula holds only for float32 arguments, and only a run in float64 has a longer value.
    floats = (float(v) for k, v in values.items() if ARGUMENT_NAMES[k] not in op.integers)
    is_short = all(v != v or FLOAT32.value(FLOAT32.round(v)) == v for v in floats)
    evaluate = _rounded_to_odd(formula) if formula and is_short else _no_estimate
    estimates = [Formula(-math.inf, math.inf, evaluate)] if formula else []
    return Op(name, special_or_exact, special=listed, estimates=estimates, **shared)


def _is_real_only_at_integers(exact: Callable[[Any], Any]) -> bool:
    """Whether a function is like a power of a negative number."""
    try:
        between, whole = (mpmath.mpmathify(exact(mpmath.mpf(x))) for x in (2.5, 3))
    except (ValueError, ZeroDivisionError):
        return False
    return bool(mpmath.isnan(between) and not mpmath.isnan(whole))


def _bound(formula: Callable[..., Any], values: Mapping[int, float], count: int) -> Any:
    """A formula of the free arguments. Numba compiles it, so each case is written out."""
    a, b = (*map(float, values.values()), 0.0)[:2]
    if count == 2:
        return (lambda y: formula(a, y)) if 0 in values else (lambda x: formula(x, a))
    return {
        (0,): lambda y, z: formula(a, y, z),
        (1,): lambda x, z: formula(x, a, z),
        (2,): lambda x, y: formula(x, y, a),
        (0, 1): lambda z: formula(a, b, z),
        (0, 2): lambda y: formula(a, y, b),
        (1, 2): lambda x: formula(x, a, b),
    }[(*values,)]


def _no_estimate(x: float) -> tuple[float, float]:
    return 0.0, math.inf


def _rounded_to_odd(formula: Callable[[float], Any]) -> Callable[[float], tuple[float, float]]:
    """A `Formula`'s function, from one that gives an anchor, a remainder and a bound."""

    def evaluate(x: float) -> tuple[float, float]:
        anchor, remainder, bound = formula(x)
        return dd.rounded_to_odd(anchor, remainder, bound)

    return evaluate
