"""The complex forms of the elementary functions.

Each expression keeps every part accurate in itself, however small it is beside the other. Some of
mpmath's own complex functions are accurate only beside the modulus.
"""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import mpmath as mp

from fpcheck import Format, Op
from fpcheck_ops import complex_formulas as formulas
from fpcheck_ops import complex_special as special
from fpcheck_ops import powers
from fpcheck_ops.common import op_named


def _exact_sum(*terms: Any) -> Any:
    total = mp.mpf(0)
    for term in terms:
        total = mp.fadd(total, term, exact=True)
    return total


def _square(x: Any) -> Any:
    return mp.fmul(x, x, exact=True)


def _expm1(z: Any) -> Any:
    x, y = z.real, z.imag
    return mp.mpc(mp.expm1(x) * mp.cos(y) - 2 * mp.sin(y / 2) ** 2, mp.exp(x) * mp.sin(y))


def _log_beside(z: Any, one: int) -> Any:
    """log(one + z), where `one` is 0 or 1."""
    x = _exact_sum(z.real, one)
    total = _exact_sum(_square(x), _square(z.imag))
    # Each argument is rounded first. mpmath 1.3 takes a longer one just above 1/4 to be near 1.
    doubled = mp.log1p(total - 1) if 0.5 < total < 2 else mp.log(+total)
    return mp.mpc(doubled / 2, mp.atan2(z.imag, x))


def _tanh(z: Any) -> Any:
    odd, sine, cosine = mp.sinh(z.real), mp.sin(z.imag), mp.cos(z.imag)
    scale = 1 / (odd * odd + cosine * cosine)
    return mp.mpc(odd * mp.cosh(z.real) * scale, sine * cosine * scale)


def _asin(z: Any) -> Any:
    left, right = mp.sqrt(1 - z), mp.sqrt(1 + z)
    return mp.mpc(mp.atan2(z.real, (left * right).real), mp.asinh((mp.conj(left) * right).imag))


def _acos(z: Any) -> Any:
    left, right = mp.sqrt(1 - z), mp.sqrt(1 + z)
    return mp.mpc(2 * mp.atan2(left.real, right.real), mp.asinh((mp.conj(right) * left).imag))


def _acosh(z: Any) -> Any:
    return _acos(z) * mp.mpc(0, mp.sign(z.imag))


def _atanh(z: Any) -> Any:
    x, y = abs(z.real), z.imag
    real = mp.sign(z.real) * mp.log1p(4 * x / ((1 - x) ** 2 + y * y)) / 4
    return mp.mpc(real, mp.atan2(2 * y, _exact_sum(1, -_square(x), -_square(y))) / 2)


def _rotated(odd: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda z: odd(z * 1j) * -1j


def _function(name: str, exact: Any, listed: Any, formula: Any, **more: Any) -> Op:
    more.setdefault("signed_zeros", True)
    return Op(
        name,
        exact,
        special=listed,
        formula=formula,
        kind="complex",
        **more,
    )


def _arithmetic(name: str, exact: Any, listed: Any, formula: Any, arguments: int = 1) -> Op:
    """An op whose zeros have no sign in any standard."""
    more = {"signed_zeros": False, "rational": True, "arguments": arguments}
    return _function(name, exact, listed, formula, **more)


def _of_parts(name: str, pair: Op, order: int) -> Op:
    """A real op of two arguments, as one of a complex number's parts in this order or reversed."""

    def ordered(function: Any) -> Any:
        return function if order > 0 else lambda x, y: function(y, x)

    functions = {
        key: ordered(getattr(pair, key)) for key in ("exact", "special", "formula", "formula64")
    }
    return replace(
        pair, name=name, arguments=1, kind="complex to real", symmetry=None, aliases=(), **functions
    )


_FORMS = [
    _function("exp", mp.exp, special.exp, formulas.exp),
    _function("log", lambda z: _log_beside(z, 0), special.log, formulas.log),
    # Annex G lacks these two. They follow exp and log, but the signs of their zeros are left open.
    _function("expm1", _expm1, special.expm1, formulas.expm1, signed_zeros=False),
    _function(
        "log1p", lambda z: _log_beside(z, 1), special.log1p, formulas.log1p, signed_zeros=False
    ),
    _function("sqrt", mp.sqrt, special.sqrt, formulas.sqrt),
    _function("sinh", mp.sinh, special.sinh, formulas.sinh),
    _function("cosh", mp.cosh, special.cosh, formulas.cosh),
    _function("tanh", _tanh, special.tanh, formulas.tanh),
    _function("sin", mp.sin, special.rotated(special.sinh), formulas.rotated(formulas.sinh)),
    _function("cos", mp.cos, special.cos, formulas.cos),
    _function(
        "tan", _rotated(_tanh), special.rotated(special.tanh), formulas.rotated(formulas.tanh)
    ),
    _function("asin", _asin, special.rotated(special.asinh), formulas.asin),
    _function("acos", _acos, special.acos, formulas.acos),
    _function(
        "atan", _rotated(_atanh), special.rotated(special.atanh), formulas.rotated(formulas.atanh)
    ),
    _function("asinh", _rotated(_asin), special.asinh, formulas.rotated(formulas.asin)),
    _function("acosh", _acosh, special.acosh, formulas.acosh),
    _function("atanh", _atanh, special.atanh, formulas.atanh),
    _arithmetic("multiply", operator.mul, special.multiply, formulas.multiply, 2),
    _arithmetic("divide", operator.truediv, special.divide, formulas.divide, 2),
    _arithmetic(
        "square",
        lambda z: z * z,
        lambda x, y: special.multiply(x, y, x, y),
        formulas.square,
    ),
    _arithmetic(
        "reciprocal",
        lambda z: 1 / z,
        lambda x, y: special.divide(1.0, 0.0, x, y),
        formulas.reciprocal,
    ),
    _of_parts("abs", op_named("hypot", powers.OPS), 1),
]

OPS = [_of_parts("angle", op_named("atan2", powers.OPS), -1)]


def with_complex_form(op: Op) -> Op:
    """A real op that becomes its complex namesake, if it has one, for complex inputs."""
    form, real = next((each for each in _FORMS if each.name == op.name), None), op.variant

    def variant(source: Format, result: Format) -> Op | None:
        return form if source.is_complex else real and real(source, result)

    return replace(op, variant=variant) if form else op
