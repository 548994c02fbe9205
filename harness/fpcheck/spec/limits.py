"""Finds the limit of an expression at an infinity, from its values far beyond float64's range.

No finite number of values proves a limit, so each test here asks for a plain trend. Where there is
any doubt, or too much work, there is no limit, and the infinity stays unspecified.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, TypeAlias

import mpmath

from fpcheck.spec.budget import TooMuchWork, limited_work
from fpcheck.spec.comparisons import Recorder, Trace

_Expression: TypeAlias = Callable[[Any], Any]
_Limit: TypeAlias = float | Callable[[], Any] | None  # As in `Op.special`; None if there is none.

# The expression is sampled in groups of three close points, at these binary exponents. The second
# set is for functions that raise OverflowError on the first, as mpmath's erfc does.
_EXPONENT_SETS = (256, 512, 1030, 2060), (62, 125, 250, 500)
_GROUP = 3
# Enough for x^2 + 1 at the furthest point. An expression that cancels more than that is right at
# the nearer points and wrong at the further ones, and so shows no trend.
_PRECISION = 5120
# From one group to the next, a distance from the limit must shrink by at least this many bits.
_TREND_BITS = 30
# Two values are the same if they share this many bits, which is far more than any format has.
_SAME_BITS = 100
_SHORT_BITS = 80
# The work allowed for one set of exponents. A few elementary functions take a fraction of this.
_MOST_STEPS = 50_000


def limit_at_infinity(expression: _Expression, sign: int, signed_zero: bool) -> _Limit:
    """The limit at `sign` times infinity, or None. A zero has a sign only with `signed_zero`."""
    for exponents in _EXPONENT_SETS:
        try:
            with Recorder() as recorder, limited_work(_MOST_STEPS):
                return _sampled_limit(recorder, expression, sign, signed_zero, exponents)
        except OverflowError:
            continue
        except (TooMuchWork, Exception):  # Building the table reports errors at finite inputs.
            break
    return None


def _sampled_limit(
    recorder: Recorder,
    expression: _Expression,
    sign: int,
    signed_zero: bool,
    exponents: Sequence[int],
) -> _Limit:
    with mpmath.workprec(_PRECISION):
        # The points are transcendental, so that no periodic op has the same value at them all, and
        # x^2 is no integer, whose exponential mpmath is slow to find. A group is so narrow that any
        # oscillation outweighs the trend within it.
        points = [
            sign * mpmath.ldexp(mpmath.log(4 + step * 2.0**-20 + 2.0**-40), exponent)
            for exponent in exponents
            for step in range(_GROUP)
        ]
        traces: list[Trace] = [{} for _ in points]
        results = [recorder.tracing(expression, t)(x) for x, t in zip(points, traces, strict=True)]
        values = [*map(_real, results)]
        if not all(map(mpmath.isfinite, values)) or not _branches_have_settled(traces):
            return None
        sizes = [*map(abs, values)]
        groups = [sizes[start : start + _GROUP] for start in range(0, len(sizes), _GROUP)]
        limit: _Limit
        if all(max(far) <= mpmath.ldexp(min(near), -_TREND_BITS) for near, far in pairwise(groups)):
            limit = _signed_zero(results) if signed_zero else 0
        elif (limit := _finite_limit(values)) is None:
            limit = _infinite_limit(expression, sign, values)
    if limit is None or _has_poles(expression, sign) or _cancels(expression, sign):
        return None
    return limit


def _has_poles(expression: _Expression, sign: int) -> bool:
    """Whether there is a pole at a large integer or half-integer, as gamma has below zero."""
    with mpmath.workprec(1024):
        points = [sign * (mpmath.ldexp(1, 40) + step) for step in (0, 0.5, 1)]
        try:
            return not all(mpmath.isfinite(expression(x)) for x in points)
        except (ValueError, ZeroDivisionError):
            return True


def _real(result: Any) -> Any:
    value = +mpmath.mpmathify(result)
    return mpmath.nan if value.imag else value.real


def _branches_have_settled(traces: Sequence[Trace]) -> bool:
    """Whether no comparison oscillates, or is on its way to another outcome further out."""
    for site in traces[-1]:
        comparisons = [trace[site] for trace in traces if site in trace]
        if comparisons[-1].may_be_noise:  # Such as a series' test of convergence.
            continue
        gaps = [comparison.left - comparison.right for comparison in comparisons]
        if not (gaps == sorted(gaps) or gaps == sorted(gaps, reverse=True)):
            return False
        near, far = gaps[max(len(gaps) - 1 - _GROUP, 0)], gaps[-1]
        vanishing = abs(far) <= mpmath.ldexp(abs(near), -_TREND_BITS)
        if abs(far) < abs(near) and not (vanishing or _same(near, far)):
            return False
    return True


def _same(a: Any, b: Any) -> bool:
    return bool(abs(a - b) <= mpmath.ldexp(abs(b), -_SAME_BITS))


def _signed_zero(results: Sequence[Any]) -> float | None:
    """The zero on the side from which the results approach it, if they keep to one side."""
    signs = {math.copysign(1, y) if isinstance(y, float) else mpmath.sign(y) or 1 for y in results}
    return math.copysign(0, signs.pop()) if len(signs) == 1 else None


def _finite_limit(values: Sequence[Any]) -> _Limit:
    """The nonzero value on which the last two groups agree, if they do."""
    last = values[-1]
    error = max(abs(value - last) for value in values[-2 * _GROUP :])
    if not (last and _same(last + error, last)):
        return None
    noise = mpmath.ldexp(abs(last), -_PRECISION // 8)
    if error > abs(values[_GROUP] - values[0]) + noise:
        return None  # It has only begun to move, as erfc(x / 1e300) has at the smaller exponents.
    short = mpmath.fadd(last, 0, prec=_SHORT_BITS)
    if abs(short - last) <= error + noise:
        last = short
    return float(last) if float(last) == last else partial(mpmath.mpmathify, last)


def _infinite_limit(expression: _Expression, sign: int, values: Sequence[Any]) -> float | None:
    """The infinity towards which the values grow steadily, if they do."""
    direction = int(mpmath.sign(values[-1]))
    if not all(0 < direction * near < direction * far for near, far in pairwise(values)):
        return None
    fast = all(abs(b) > mpmath.ldexp(abs(a), _TREND_BITS) for a, b in pairwise(values[::_GROUP]))
    # Growth as slow as a logarithm's may yet level off, so mpmath's own arithmetic on an infinity
    # has to agree.
    if not fast and _real(expression(sign * mpmath.inf)) != direction * mpmath.inf:
        return None
    return direction * math.inf


def _cancels(expression: _Expression, sign: int) -> bool:
    """Whether the expression loses ever more bits, as exp(2x) (1 - tanh x) does.

    Far out, such an expression is equally wrong at every precision. It shows only on the way there.
    """
    rough, fine = list[Any](), list[Any]()
    for precision, values in (192, rough), (1024, fine):
        with mpmath.workprec(precision):
            for exponent in range(2, 26):
                try:
                    values.append(_real(expression(sign * mpmath.ldexp(mpmath.euler, exponent))))
                except (ValueError, ZeroDivisionError):
                    values.append(mpmath.nan)
    sizes = [abs(value) for value in fine if mpmath.isfinite(value)]
    tolerance = mpmath.ldexp(max(sizes, default=0), -20)
    return any(
        mpmath.isfinite(b) and not abs(a - b) <= tolerance for a, b in zip(rough, fine, strict=True)
    )
