"""A second opinion that shares nothing with fpcheck: MPFR for values, and the definitions in plain Python."""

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
    "softplus": _softplus,
    "silu": lambda x: x * _sigmoid(x),
    "mish": lambda x: x * g.tanh(_softplus(x)),
    "elu": lambda x: x if x > 0 else g.expm1(x),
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
}
_ROUNDS_TO_INTEGERS = {"rint"}  # Its flag compares the result with x, not with a true value.


def exact(op, x):
    """A Fraction, or a float that is NaN, infinite or a signed zero."""
    if op in COMPOSED and x != x:
        return math.nan
    with g.context(precision=PRECISION):
        value = (NATIVE | COMPOSED)[op](g.mpfr(x))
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
