"""A second opinion that shares nothing with fpcheck: MPFR for values, and the definitions in plain Python."""

import ast
import math
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

import gmpy2 as g
import ml_dtypes
import mpmath
import numpy as np
import scipy.special

MODES = {"nearest": g.RoundToNearest, "up": g.RoundUp, "down": g.RoundDown, "zero": g.RoundToZero}
PRECISION = 700  # Enough to see x^3 beside x for the smallest float32.
_SELU_SCALE, _SELU_ALPHA = "1.0507009873554804934193349852946", "1.6732632423543772848170429916717"


def _inverse_erfc(x):
    if not 0 < x < 2:
        return g.inf() if x == 0 else -g.inf() if x == 2 else g.nan()
    if x <= 0.5:  # By its logarithm, since half of the least float64 is no float64.
        y = g.mpfr(-scipy.special.ndtri_exp(float(g.log(x / 2))) / math.sqrt(2))
    else:
        y = g.mpfr(
            scipy.special.erfinv(float(1 - x)) if x < 1.5 else scipy.special.erfcinv(float(x))
        )
    for _ in range(4):
        y += (g.erfc(y) - x) * g.sqrt(g.const_pi()) / 2 * g.exp(y * y)
    return y


def _mpmath(function):
    def evaluate(x):
        with mpmath.workprec(PRECISION // 2):
            value = function(mpmath.mpf(float(x)))
            if abs(mpmath.mag(value)) > 2000:
                return g.mpfr(2) ** (2000 if abs(value) > 1 else -2000) * int(mpmath.sign(value))
            return g.mpfr(mpmath.nstr(value, PRECISION // 6))

    return evaluate


def _sinpi(x):
    turns = g.fmod(x, 2)
    return g.sin(g.const_pi() * turns) if not g.is_integer(x) else g.copy_sign(g.mpfr(0), x)


def _cospi(x):
    turns = g.fmod(x, 2)
    return g.mpfr(0) if g.is_integer(turns + 0.5) else g.cos(g.const_pi() * turns)


def _ndtr(x):
    return g.erfc(-x / g.sqrt(2)) / 2


def _softplus(x):
    return x + g.log1p(g.exp(-x)) if x > 0 else g.log1p(g.exp(x))


def _sigmoid(x):
    return 1 / (1 + g.exp(-x))


def _erfcx(x):
    return (
        g.exp(x * x) * g.erfc(x)
        if x < 1000
        else _mpmath(lambda v: mpmath.hyperu(0.5, 0.5, v * v) / mpmath.sqrt(mpmath.pi))(x)
    )


def _log_ndtr(x):
    return g.log1p(-_ndtr(-x)) if x > -1 else _mpmath(lambda v: mpmath.log(mpmath.ncdf(v)))(x)


def _less_one(power, log_of_base, x):
    return power(x) - 1 if abs(x) >= 0.5 else g.expm1(x * log_of_base)


def _polygamma(x, n):
    """By mpmath's own, or below zero from the sum over all whole k of (x + k)^-(n + 1)."""
    if n == 0:
        return g.digamma(x)
    if x > 0:
        return _mpmath(lambda v: mpmath.psi(n, v))(x)
    if g.is_integer(x):
        return g.inf() if n % 2 else g.nan()

    def reflected(v):
        near = v - mpmath.floor(v) if v < -0.5 else v
        periodic = mpmath.psi(n, near) - (-1) ** n * mpmath.psi(n, 1 - near)
        return periodic + (-1) ** n * mpmath.psi(n, 1 - v)

    return _mpmath(reflected)(x)


_far_erfcx_slope = _mpmath(lambda x: -x * mpmath.hyperu(1.5, 1.5, x * x) / mpmath.sqrt(mpmath.pi))


def _far_log_ndtr_slope(x):
    """Laplace's continued fraction for the reciprocal of Mills's ratio."""
    fraction = -x
    for k in range(200, 0, -1):
        fraction = k / fraction - x
    return fraction


def _gelu_tanh_slope(x):
    root, cubic = g.sqrt(2 / g.const_pi()), g.mpfr(44715) / 10**6
    u = root * (x + cubic * x**3)
    return (1 + g.tanh(u) + x * root * (1 + 3 * cubic * x * x) / g.cosh(u) ** 2) / 2


# MPFR's own, which also say on which side of their result the true value lies.
NATIVE = {
    name: getattr(g, name)
    for name in (
        *(
            "exp",
            "exp2",
            "exp10",
            "expm1",
            "log",
            "log2",
            "log10",
            "log1p",
            "sqrt",
            "cbrt",
            "square",
        ),
        *(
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
        ),
        *("erf", "erfc", "gamma", "digamma", "j0", "j1", "y0", "y1", "rint"),
    )
} | {
    "rsqrt": lambda x: g.rec_sqrt(x) if x else 1 / x,  # MPFR departs from IEEE 754 at -0.
    "lgamma": lambda x: g.lgamma(x)[0],
    "reciprocal": lambda x: 1 / x,
    "floor": g.rint_floor,
    "ceil": g.rint_ceil,
    "trunc": g.rint_trunc,
    "round": g.rint_round,
}
COMPOSED = {
    "sinpi": _sinpi,
    "cospi": _cospi,
    "tanpi": lambda x: _sinpi(x) / _cospi(x),
    "sinc": lambda x: _sinpi(x) / (g.const_pi() * x) if x else g.mpfr(1),
    "erfcx": _erfcx,
    "erfinv": lambda x: _inverse_erfc(1 - x) if x else x,
    "erfcinv": _inverse_erfc,
    "ndtri": lambda x: -g.sqrt(2) * _inverse_erfc(2 * x),
    "ndtr": _ndtr,
    "log_ndtr": _log_ndtr,
    "i0": _mpmath(lambda x: mpmath.hyp0f1(1, x * x / 4)),
    "i1": lambda x: x / 2 * _mpmath(lambda v: mpmath.hyp0f1(2, v * v / 4))(x),
    "i0e": _mpmath(lambda x: mpmath.hyp1f1(0.5, 1, -2 * abs(x))),
    "i1e": lambda x: x / 2 * _mpmath(lambda v: mpmath.hyp1f1(1.5, 3, -2 * abs(v)))(x),
    "sigmoid": _sigmoid,
    "logit": lambda x: g.log(x / (1 - x)),
    "log_sigmoid": lambda x: -_softplus(-x),
    "softplus": lambda x, beta=1: _softplus(beta * x) / beta,
    "silu": lambda x: x * _sigmoid(x),
    "mish": lambda x: x * g.tanh(_softplus(x)),
    "elu": lambda x, alpha=1: x if x > 0 else alpha * g.expm1(x),
    "gelu": lambda x: x * _ndtr(x),
    "gelu_tanh": lambda x: (
        x * (1 + g.tanh(g.sqrt(2 / g.const_pi()) * (x + x**3 * 44715 / 10**6))) / 2
    ),
    "relu": lambda x: max(x, g.mpfr(0)),
    "gelu_grad": lambda x: _ndtr(x) + x * g.exp(-x * x / 2) / g.sqrt(2 * g.const_pi()),
    "silu_grad": lambda x: _sigmoid(x) + x * _sigmoid(x) * (1 - _sigmoid(x)),
    "abs": abs,
    "negative": lambda x: -x,
    "sign": lambda x: g.mpfr(g.sign(x)),
    "logb": lambda x: g.rint_floor(g.log2(abs(x))),
    "exp2m1": lambda x: _less_one(g.exp2, g.log(2), x),
    "exp10m1": lambda x: _less_one(g.exp10, g.log(10), x),
    "log2p1": lambda x: g.log2(1 + x) if abs(x) >= 0.5 else g.log1p(x) / g.log(2),
    "log10p1": lambda x: g.log10(1 + x) if abs(x) >= 0.5 else g.log1p(x) / g.log(10),
    "asinpi": lambda x: g.asin(x) / g.const_pi(),
    "acospi": lambda x: g.acos(x) / g.const_pi(),
    "atanpi": lambda x: g.atan(x) / g.const_pi(),
    "leaky_relu": lambda x, negative_slope=0.01: x if x > 0 else negative_slope * x,
    "celu": lambda x, alpha=1: max(x, 0) + min(alpha * g.expm1(x / alpha), 0),
    "selu": lambda x: g.mpfr(_SELU_SCALE) * COMPOSED["elu"](x, g.mpfr(_SELU_ALPHA)),
    "hardsigmoid": lambda x: g.mpfr(min(max(x + 3, 0), 6)) / 6,
    "hardswish": lambda x: x * min(max(x + 3, 0), 6) / 6,
    "softsign": lambda x: x / (1 + abs(x)),
    "polygamma": _polygamma,
}
# The textbooks' forms, with precision enough for those that cancel. Each is held to the slope of its
# function's own oracle in test_derivatives.
SLOPES = {
    **dict.fromkeys(("exp", "expm1"), g.exp),
    **dict.fromkeys(("exp2", "exp2m1"), lambda x: g.exp2(x) * g.log(2)),
    **dict.fromkeys(("exp10", "exp10m1"), lambda x: g.exp10(x) * g.log(10)),
    "log": lambda x: 1 / x,
    "log2": lambda x: 1 / x / g.log(2),
    "log10": lambda x: 1 / x / g.log(10),
    "log1p": lambda x: 1 / (1 + x),
    "log2p1": lambda x: 1 / (1 + x) / g.log(2),
    "log10p1": lambda x: 1 / (1 + x) / g.log(10),
    "sin": g.cos,
    "cos": lambda x: -g.sin(x),
    "tan": lambda x: 1 + g.tan(x) ** 2,
    "asin": lambda x: g.rec_sqrt(1 - x * x),
    "acos": lambda x: -g.rec_sqrt(1 - x * x),
    "atan": lambda x: 1 / (1 + x * x),
    "sinpi": lambda x: g.const_pi() * _cospi(x),
    "cospi": lambda x: -g.const_pi() * _sinpi(x),
    "tanpi": lambda x: g.const_pi() * (1 + COMPOSED["tanpi"](x) ** 2),
    "sinc": lambda x: (_cospi(x) - COMPOSED["sinc"](x)) / x if x else x,
    "asinpi": lambda x: SLOPES["asin"](x) / g.const_pi(),
    "acospi": lambda x: SLOPES["acos"](x) / g.const_pi(),
    "atanpi": lambda x: SLOPES["atan"](x) / g.const_pi(),
    "sinh": g.cosh,
    "cosh": g.sinh,
    "tanh": lambda x: 1 / g.cosh(x) ** 2,
    "asinh": lambda x: g.rec_sqrt(x * x + 1),
    "acosh": lambda x: g.rec_sqrt(x * x - 1),
    "atanh": lambda x: 1 / (1 - x * x),
    "erf": lambda x: 2 * g.exp(-x * x) / g.sqrt(g.const_pi()),
    "erfc": lambda x: -SLOPES["erf"](x),
    "erfcx": lambda x: (
        2 * x * _erfcx(x) - 2 / g.sqrt(g.const_pi()) if x < 1000 else _far_erfcx_slope(x)
    ),
    "erfinv": lambda x: 1 / SLOPES["erf"](COMPOSED["erfinv"](x)),
    "erfcinv": lambda x: 1 / SLOPES["erfc"](_inverse_erfc(x)),
    "ndtr": lambda x: g.exp(-x * x / 2) / g.sqrt(2 * g.const_pi()),
    "ndtri": lambda x: 1 / SLOPES["ndtr"](COMPOSED["ndtri"](x)),
    "log_ndtr": lambda x: SLOPES["ndtr"](x) / _ndtr(x) if x > -1000 else _far_log_ndtr_slope(x),
    "gamma": lambda x: g.gamma(x) * g.digamma(x),
    "lgamma": g.digamma,
    "digamma": lambda x: _polygamma(x, 1),
    "polygamma": lambda x, n: _polygamma(x, n + 1),
    "i0": COMPOSED["i1"],
    "i1": _mpmath(lambda x: mpmath.hyp0f1(1, x * x / 4) - mpmath.hyp0f1(2, x * x / 4) / 2),
    "i0e": lambda x: COMPOSED["i1e"](x) - g.sign(x) * COMPOSED["i0e"](x),
    "i1e": lambda x: (
        COMPOSED["i0e"](x) - COMPOSED["i1e"](x) * (1 / x + g.sign(x)) if x else x + 0.5
    ),
    "j0": lambda x: -g.j1(x),
    "j1": lambda x: g.j0(x) - g.j1(x) / x if x else x + 0.5,
    "y0": lambda x: -g.y1(x),
    "y1": lambda x: (g.y0(x) - g.yn(2, x)) / 2,
    "sigmoid": lambda x: 1 / (2 + 2 * g.cosh(x)),
    "logit": lambda x: 1 / x + 1 / (1 - x),
    "log_sigmoid": lambda x: 1 / (1 + g.exp(x)),
    "softplus": lambda x, beta=1: _sigmoid(beta * x),
    "mish": lambda x: g.tanh(_softplus(x)) + x * _sigmoid(x) * SLOPES["tanh"](_softplus(x)),
    "elu": lambda x, alpha=1: g.mpfr(1) if x > 0 else alpha * g.exp(x),
    "celu": lambda x, alpha=1: g.exp(min(x, 0) / g.mpfr(alpha)),
    "selu": lambda x: g.mpfr(_SELU_SCALE) * SLOPES["elu"](x, g.mpfr(_SELU_ALPHA)),
    "gelu_tanh": _gelu_tanh_slope,
    "relu": lambda x: g.mpfr(x > 0),
    "leaky_relu": lambda x, negative_slope=0.01: g.mpfr(1 if x > 0 else negative_slope),
    "hardsigmoid": lambda x: g.mpfr(abs(x) < 3) / 6,
    "hardswish": lambda x: x / 3 + 0.5 if abs(x) < 3 else g.mpfr(x > 0),
    "softsign": lambda x: (1 + abs(x)) ** -2,
    "sqrt": lambda x: g.rec_sqrt(4 * x),
    "rsqrt": lambda x: -g.rec_sqrt(4 * x**3),
    "cbrt": lambda x: g.cbrt(x) / (3 * x),
    "square": lambda x: x + x,
    "reciprocal": lambda x: -(x**-2),
    "abs": lambda x: x / abs(x),
    "negative": lambda x: g.mpfr(-1),
}
COMPOSED |= {f"{name}_grad": slope for name, slope in SLOPES.items()}
_ROUNDS_TO_INTEGERS = {"rint"}  # Its flag compares the result with x, not with a true value.


def split_name(op):
    """The name in `name(key=value)`, and its parameters."""
    name, _, values = op.removesuffix(")").partition("(")
    items = (item.split("=") for item in values.split(",") if item)
    return name, {key: ast.literal_eval(value) for key, value in items}


def exact(op, x):
    """A Fraction, or a float that is NaN, infinite or a signed zero. `op` may have parameters."""
    op, parameters = split_name(op)
    if op in COMPOSED and x != x:
        return math.nan
    with g.context(precision=PRECISION):
        value = (NATIVE | COMPOSED)[op](g.mpfr(x), **parameters)
    side = -value.rc if op in NATIVE and op not in _ROUNDS_TO_INTEGERS else 0
    if not g.is_regular(value):
        if side and value == 0:
            return Fraction(side, 2**2000)
        if side and g.is_infinite(value):
            return -side * Fraction(2**2000)
        return float(value)
    if abs(g.get_exp(value)) > 2000:
        return g.sign(value) * Fraction(2) ** (2000 if abs(value) > 1 else -2000)
    ratio = Fraction(*map(int, value.as_integer_ratio()))
    return ratio + side * abs(ratio) / 2 ** (2 * PRECISION)


@dataclass(frozen=True)
class Ieee:
    dtype: np.dtype
    precision: int
    emax: int

    def context(self, rounding="nearest"):
        options = {
            "emin": 3 - self.emax - self.precision,
            "emax": self.emax + 1,
            "subnormalize": True,
        }
        return g.context(precision=self.precision, round=MODES[rounding], **options)

    def round(self, value, rounding="nearest"):
        if isinstance(value, float):
            return value
        with self.context(rounding):
            return float(g.mpfr(g.mpq(value)))

    def ulp(self, value):
        exponent = 1 - self.emax
        if value:
            with g.context(round=g.RoundToZero):
                exponent = g.get_exp(g.mpfr(g.mpq(abs(value)))) - 1
        return Fraction(2) ** (min(max(exponent, 1 - self.emax), self.emax) - self.precision + 1)

    def ordinal(self, value):
        bits = int(np.array(abs(value), self.dtype).view(f"u{self.dtype.itemsize}"))
        return -bits if value < 0 else bits


SINGLE = Ieee(np.dtype("float32"), 24, 127)
DOUBLE = Ieee(np.dtype("float64"), 53, 1023)
HALF = Ieee(np.dtype("float16"), 11, 15)
BRAIN = Ieee(np.dtype(ml_dtypes.bfloat16), 8, 127)
BY_NAME = {str(fmt.dtype): fmt for fmt in (SINGLE, DOUBLE, HALF, BRAIN)}


def same(a, b):
    return (a != a and b != b) or (a == b and math.copysign(1, a) == math.copysign(1, b))


@dataclass
class Opinion:
    misrounded: int = 0
    flushed: int = 0
    right: int = 0
    faults: Counter = field(default_factory=Counter)
    errors: list = field(default_factory=list)


def judge(
    op,
    cases,
    fmt=SINGLE,
    *,
    rounding="nearest",
    ulp=None,
    steps=None,
    atol=0,
    rtol=0,
    growth=0,
    allow_flush=False,
):
    """The opinion on (x, exact value, result) triples, for float32 or the same inputs as results."""
    opinion = Opinion()
    limit, smallest = Fraction(2) ** (fmt.emax + 1), Fraction(2) ** (1 - fmt.emax)
    smallest_input = min(smallest, 2.0**-126) if fmt is not HALF else 2.0**-126
    for x, value, got in cases:
        expected = fmt.round(value, rounding)
        right = same(got, expected)
        opinion.misrounded += not right
        opinion.right += right
        error = None
        if right:
            fault, error = None, 0
            if math.isfinite(got) and abs(value) < limit:
                error = abs(Fraction(got) - Fraction(value)) / fmt.ulp(Fraction(value))
        elif got != got or value != value:
            fault = "nan"
        elif abs(value) >= limit:
            fault = "overflow"
        elif got == 0 == expected:
            fault, error = "zero_sign", abs(Fraction(value)) / fmt.ulp(Fraction(value))
        else:
            value = Fraction(value)
            distance = abs(
                (Fraction(got) if math.isfinite(got) else limit * int(np.sign(got))) - value
            )
            error = distance / fmt.ulp(value)
            more = growth and Fraction(growth) * Fraction(abs(x) if math.isfinite(x) else 0)
            passes = (
                (ulp not in (None, 0.5) and error <= ulp + more)
                or (
                    steps is not None
                    and abs(fmt.ordinal(got) - fmt.ordinal(expected)) <= steps + more
                )
                or distance <= Fraction(atol) + Fraction(rtol) * abs(value)
            )
            fault = None if passes else "accuracy" if math.isfinite(got) else "overflow"
            error = error if math.isfinite(got) else None

        if not right and fault != "zero_sign":
            flushed = []
            if 0 < abs(x) < smallest_input:
                flushed.append(fmt.round(exact(op, math.copysign(0, x)), rounding))
            if abs(value) < smallest:
                flushed.append(math.copysign(0, expected))
            if any(got == f or same(got, f) for f in flushed):
                error = None
                if fault:
                    kept_sign = any(same(got, f) for f in flushed)
                    fault = "flush" if not allow_flush else None if kept_sign else "zero_sign"
                    opinion.flushed += fault is None
        if fault:
            opinion.faults[fault] += 1
        if error is not None:
            opinion.errors.append(float(min(error, 10**300)))
    return opinion
