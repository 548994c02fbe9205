"""pow, hypot, atan2, atan2pi, logaddexp and xlogy.

Over most pairs all but the last are very close to something simple: 1, the larger argument, or the
ratio. So a formula gives that as its anchor, and the small difference as its remainder.
"""

from collections.abc import Callable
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
from fpcheck_ops.powers64 import (
    angle_of_sides,
    half_turns_of_sides,
    hypot,
    log_of_sum,
    power_of_size,
    times_log,
)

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


def _reduced_angle(y: float, x: float) -> tuple[float, float, float]:
    """e, turn and t, where |atan2| is e pi / 4 + turn atan(t), and |t| <= tan(pi / 8)."""
    small, large = _sides(y, x)
    middle = small > _TAN_EIGHTH * large
    t = (small - large if middle else small) / (small + large if middle else large)
    eighths, turn = _unfolded(y, x, 1.0 if middle else 0.0)
    return eighths, turn, t


def _atan2_formula(y: float, x: float) -> Estimate:
    eighths, turn, t = _reduced_angle(y, x)
    sign, tail = copysign(1.0, y), atan_tail(t)
    if x != x or y != y:
        return nan, 0.0, 0.0
    if eighths == 0:
        return sign * t, sign * tail, ROUNDOFF * (8 * abs(tail) + (0.0 if is_short(t) else 2 * t))
    angle = eighths * (pi / 4) + turn * (t + tail)
    return sign * angle, 0.0, 8 * ROUNDOFF * angle


def _atan2pi_formula(y: float, x: float) -> Estimate:
    eighths, turn, t = _reduced_angle(y, x)
    # t has 1 unit, the tail under 1/2, their sum 1, and the product with 1 / pi has 2.
    sign, rest = copysign(1.0, y), turn * (t + atan_tail(t)) * (1 / pi)
    bound = 6 * ROUNDOFF * abs(rest)
    if x != x or y != y:
        return nan, 0.0, 0.0
    return (sign * rest, 0.0, bound) if eighths == 0 else (sign * eighths / 4, sign * rest, bound)


def _in_any_quadrant(angle: Callable[..., Estimate64]) -> Callable[[float, float], Estimate64]:
    """The `formula64` of atan2 or atan2pi, from its angle as a function of the two sides."""

    def formula64(y: float, x: float) -> Estimate64:
        (eighths, turn), (small, large) = _unfolded(y, x, 0.0), _sides(y, x)
        estimate = signed(copysign(1.0, y), angle(eighths, turn, small, large))
        return (nan, 0.0, 0.0, 0.0) if x != x or y != y else estimate

    return formula64


def _atan2pi_special(y: float, x: float) -> float | None:
    """atan2pi where an argument is 0 or not finite, and otherwise None: C23's F.10.1.11."""
    if x != x or y != y:
        return nan
    if x and y and isfinite(x) and isfinite(y):
        return None
    eighths = 0  # Of a turn.
    if y != 0 and abs(y) >= abs(x):
        eighths = 1 if abs(y) == abs(x) else 2
    return copysign((4 - eighths if copysign(1, x) < 0 else eighths) / 4, y)


def _atan2_special(y: float, x: float) -> Any:
    """atan2 where an argument is 0 or not finite, and otherwise None: C's Annex F, F.10.1.4."""
    angle = _atan2pi_special(y, x)
    return (lambda: angle * mp.pi) if angle and isfinite(angle) else angle


def _atan2(y: Any, x: Any) -> Any:
    return _sticky_sum(y / x, -((y / x) ** 3) / 3) if x > abs(y) * 2**80 else mp.atan2(y, x)


def _atan2pi(y: Any, x: Any) -> Any:
    small, large = sorted((abs(x), abs(y)))
    eighths, turn = _unfolded(float(y), float(x), 0.0)
    angle = mp.mpf(0.25) if small == large else mp.atan(small / large) / mp.pi
    return mp.sign(y) * _sticky_sum(mp.mpf(eighths / 4), turn * angle)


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


def _is_special_xlogy(x: float, y: float) -> bool:
    return y == 1 or not (0 < abs(x) < inf and 0 < y < inf)


def _xlogy_of_special(x: float, y: float) -> float:
    """xlogy where it is 0, infinite or NaN. An x of 0 wins over every y but NaN."""
    if x == 0 and y == y:
        return 0.0
    if not y > 0:
        return x * -inf if y == 0 else nan
    return x * (y - 1)  # Here only the sign of log(y) counts, and whether it is 0 or infinite.


def _xlogy_formula(x: float, y: float) -> Estimate:
    value = x * log(y)
    if _is_special_xlogy(x, y):
        return _xlogy_of_special(x, y), 0.0, 0.0
    return value, 0.0, (LOG_ERROR + 2 * ROUNDOFF) * abs(value)


def _xlogy_formula64(x: float, y: float) -> Estimate64:
    estimate = times_log(x, y)
    return (_xlogy_of_special(x, y), 0.0, 0.0, 0.0) if _is_special_xlogy(x, y) else estimate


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
        formula64=_in_any_quadrant(angle_of_sides),
        bounds=(-pi, pi),
        aliases=["arctan2"],
    ),
    _Pair(
        "atan2pi",
        _atan2pi,
        special=_atan2pi_special,
        formula=_atan2pi_formula,
        formula64=_in_any_quadrant(half_turns_of_sides),
        bounds=(-1, 1),
    ),
    _Pair(
        "xlogy",
        lambda x, y: x * mp.log(y),
        special=lambda x, y: _xlogy_of_special(x, y) if _is_special_xlogy(x, y) else None,
        formula=_xlogy_formula,
        formula64=_xlogy_formula64,
        signed_zeros=False,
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
