"""pow, hypot, atan2 and logaddexp.

Over most pairs each is very close to something simple: 1, its larger argument, or their ratio. So
each formula gives that as its anchor, and the small difference as its remainder.
"""

from functools import partial
from math import copysign, inf, isfinite, nan, pi, sqrt
from typing import Any

import mpmath as mp
import numpy as np

from fpcheck_ops.common import Estimate, Estimate64, Signed, signed
from fpcheck_ops.elementary import (
    LOG_ERROR,
    ROUNDOFF,
    atan_tail,
    binade,
    exp_parts,
    is_short,
    log,
    log_ratio,
)
from fpcheck_ops.powers64 import angle_of_sides, hypot, log_of_sum, power_of_size

_Pair = partial(Signed, arguments=2)
_TAN_EIGHTH = sqrt(2) - 1


def _sticky_sum(anchor: Any, remainder: Any) -> Any:
    """anchor + remainder, with a nonzero remainder raised to at least 2^-160 of the anchor.

    mpmath can then show its sign, and no threshold lies that near an anchor without being it.
    """
    return anchor + mp.sign(remainder) * max(abs(remainder), mp.ldexp(abs(anchor), -160))


def _power_of_special(x: float, y: float) -> float:
    """|pow(x, y)| where an argument is 0 or not finite, or |x| is 1: C's Annex F, F.10.4.4."""
    if y == 0 or x == 1 or (x == -1 and y == y):
        return 1.0
    if x != x or y != y:
        return nan
    return inf if (abs(x) > 1) == (y > 0) else 0.0


def _is_special_power(x: float, y: float) -> bool:
    return abs(x) == 1 or not (0 < abs(x) < inf and 0 < abs(y) < inf)


def _power_sign(x: float, y: float) -> float:
    if y != np.floor(y):
        return nan if -inf < x < 0 else 1.0
    return 1.0 if y == 2 * np.floor(y / 2) else copysign(1.0, x)


def _power_formula(x: float, y: float) -> Estimate:
    sign, size = _power_sign(x, y), abs(x)
    t = min(max(y * log(size), -200.0), 200.0)  # exp(200) and exp(-200) are out of range.
    power, rest = exp_parts(t)
    bound = (LOG_ERROR + 4 * ROUNDOFF) * abs(t) * (power + rest) + 4 * ROUNDOFF * abs(rest)
    if _is_special_power(x, y):
        return sign * _power_of_special(x, y), 0.0, 0.0
    if y == 1 or y == 2:  # Many of these results are ties, so they must be exact.
        return sign * (size if y == 1 else size * size), 0.0, 0.0
    return sign * power, sign * rest, bound


def _power_formula64(x: float, y: float) -> Estimate64:
    sign, estimate = _power_sign(x, y), power_of_size(x, y)
    if _is_special_power(x, y) or sign != sign:
        return sign * _power_of_special(x, y), 0.0, 0.0, 0.0
    return signed(sign, estimate)


def _power(x: Any, y: Any) -> Any:
    t = min(max(y * mp.log(abs(x)), -1e5), 1e5)  # exp(1e5) and exp(-1e5) are out of range.
    return _power_sign(float(x), float(y)) * (mp.exp(t) if abs(t) > 2**-100 else _sticky_sum(1, t))


def _hypot_formula(x: float, y: float) -> Estimate:
    large, small = max(abs(x), abs(y)), min(abs(x), abs(y))
    root = np.sqrt(x * x + y * y)
    # Rounded to 25 bits, the root makes a product that is exact.
    shifter = binade(root) * 2.0**28
    short = (root + shifter) - shifter
    if not 0 < root < inf:
        return inf if abs(x) == inf or abs(y) == inf else root, 0.0, 0.0
    if (short - large) * (short + large) == small * small:
        return short, 0.0, 0.0
    rest = small * small / (large + root)
    return large, rest, 4 * ROUNDOFF * rest


def _hypot_formula64(x: float, y: float) -> Estimate64:
    estimate, total = hypot(min(abs(x), abs(y)), max(abs(x), abs(y))), abs(x) + abs(y)
    if abs(x) < inf and abs(y) < inf and total > 0:
        return estimate
    return inf if abs(x) == inf or abs(y) == inf else total, 0.0, 0.0, 0.0


def _hypot_special(x: float, y: float) -> float | None:
    if inf in (abs(x), abs(y)):
        return inf
    return None if x and y else abs(x + y)


def _hypot(x: Any, y: Any) -> Any:
    small, large = sorted((abs(x), abs(y)))
    return _sticky_sum(large, small * small / (large + mp.hypot(x, y)))


def _sides(y: float, x: float) -> tuple[float, float]:
    """The smaller and the larger size; where they have no ratio, two with the ratio atan2 takes."""
    large, small = max(abs(x), abs(y)), min(abs(x), abs(y))
    if large == inf or large == 0:
        return 1.0 if small == inf else 0.0, 1.0
    return small, large


def _unfolded(y: float, x: float, eighths: float) -> tuple[float, float]:
    """e and turn, where |atan2| is e pi / 4 + turn a if the sides make eighths pi / 4 + a."""
    turn = 1.0
    if abs(y) > abs(x):
        eighths, turn = 2 - eighths, -turn
    if copysign(1.0, x) < 0:
        eighths, turn = 4 - eighths, -turn
    return eighths, turn


def _atan2_formula(y: float, x: float) -> Estimate:
    small, large = _sides(y, x)
    # The angle is eighths * pi / 4 + turn * atan(t).
    middle = small > _TAN_EIGHTH * large
    t = (small - large if middle else small) / (small + large if middle else large)
    eighths, turn = _unfolded(y, x, 1.0 if middle else 0.0)
    sign, tail = copysign(1.0, y), atan_tail(t)
    if x != x or y != y:
        return nan, 0.0, 0.0
    if eighths == 0:
        return sign * t, sign * tail, ROUNDOFF * (8 * abs(tail) + (0.0 if is_short(t) else 2 * t))
    angle = eighths * (pi / 4) + turn * (t + tail)
    return sign * angle, 0.0, 8 * ROUNDOFF * angle


def _atan2_formula64(y: float, x: float) -> Estimate64:
    (eighths, turn), (small, large) = _unfolded(y, x, 0.0), _sides(y, x)
    estimate = signed(copysign(1.0, y), angle_of_sides(eighths, turn, small, large))
    return (nan, 0.0, 0.0, 0.0) if x != x or y != y else estimate


def _atan2_special(y: float, x: float) -> Any:
    """atan2 where an argument is 0 or not finite, and otherwise None: C's Annex F, F.10.1.4."""
    if x != x or y != y:
        return nan
    if x and y and isfinite(x) and isfinite(y):
        return None
    eighths = 0  # Of a turn.
    if y != 0 and abs(y) >= abs(x):
        eighths = 1 if abs(y) == abs(x) else 2
    eighths = 4 - eighths if copysign(1, x) < 0 else eighths
    return (lambda: copysign(eighths, y) * mp.pi / 4) if eighths else copysign(0, y)


def _atan2(y: Any, x: Any) -> Any:
    return _sticky_sum(y / x, -((y / x) ** 3) / 3) if x > abs(y) * 2**80 else mp.atan2(y, x)


def _logaddexp_formula(x: float, y: float) -> Estimate:
    large, gap = max(x, y), min(abs(x - y), 400.0)  # Beyond 400, only the excess's sign matters.
    power, rest = exp_parts(-gap)
    u = power + rest
    # log(1 + u), with 1 + u halved first if it is over the square root of 2.
    halved = u > _TAN_EIGHTH
    excess = log_ratio((u - 1 if halved else u) / (u + 3 if halved else u + 2))
    excess += log(2.0) if halved else 0.0
    if not (abs(x) < inf and abs(y) < inf):
        return nan if x != x or y != y else large, 0.0, 0.0
    return large, excess, (4 * gap + 20) * ROUNDOFF * excess


def _logaddexp_formula64(x: float, y: float) -> Estimate64:
    estimate = log_of_sum(min(x, y), max(x, y))
    if abs(x) < inf and abs(y) < inf:
        return estimate
    return nan if x != x or y != y else max(x, y), 0.0, 0.0, 0.0


def _logaddexp_special(x: float, y: float) -> float | None:
    if x != x or y != y:
        return nan
    return None if isfinite(x) and isfinite(y) else max(x, y)


OPS = [
    _Pair(
        "pow",
        _power,
        special=lambda x, y: (
            _power_sign(x, y) * _power_of_special(x, y) if _is_special_power(x, y) else None
        ),
        formula=_power_formula,
        formula64=_power_formula64,
        absorbing=[[1.0], [0.0, -0.0]],
        aliases=["power"],
    ),
    _Pair(
        "hypot",
        _hypot,
        special=_hypot_special,
        formula=_hypot_formula,
        formula64=_hypot_formula64,
        absorbing=2 * [[inf, -inf]],
        symmetry="commutative",
        bounds=(0, inf),
    ),
    _Pair(
        "atan2",
        _atan2,
        special=_atan2_special,
        formula=_atan2_formula,
        formula64=_atan2_formula64,
        bounds=(-pi, pi),
        aliases=["arctan2"],
    ),
    _Pair(
        "logaddexp",
        lambda x, y: _sticky_sum(max(x, y), mp.log1p(mp.exp(-min(abs(x - y), 2000)))),
        special=_logaddexp_special,
        formula=_logaddexp_formula,
        formula64=_logaddexp_formula64,
        signed_zeros=False,
        symmetry="commutative",
    ),
]
