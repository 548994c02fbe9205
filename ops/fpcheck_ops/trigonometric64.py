"""sinpi, cospi, tanpi and sinc of any float64."""

from math import copysign, inf, nan

from fpcheck import double_double as dd
from fpcheck_ops.common import Estimate64, signed
from fpcheck_ops.constants64 import INVERSE_PI
from fpcheck_ops.elementary import half_turns
from fpcheck_ops.elementary64 import SINPI_ERROR, cospi, sinpi, tanpi, times_cospi_or_sinc

_NAN = nan, 0.0, 0.0, 0.0


def _odd_argument(x: float) -> tuple[float, float]:
    """|x| / 2^e and e, clear of underflow. Up to 2^-100, sinpi and tanpi are linear to 2^-198."""
    return (abs(x) * 2.0**400, -400.0) if 0 < abs(x) < 2.0**-500 else (abs(x), 0.0)


def _even_argument(x: float) -> float:
    """|x|, clear of underflow. Up to 2^-100, cospi and sinc are below 1 by under 2^-197."""
    return 2.0**-100 if 0 < abs(x) < 2.0**-100 else abs(x)


def sinpi_formula(x: float) -> Estimate64:
    size, exponent = _odd_argument(x)
    r, sign = half_turns(size)
    high, low, bound = sinpi(abs(r))
    sign = 1.0 if r == 0 else sign * copysign(1.0, r)
    return signed(sign * copysign(1.0, x), (high, low, bound, exponent)) if r == r else _NAN


def cospi_formula(x: float) -> Estimate64:
    r, sign = half_turns(_even_argument(x))
    high, low, bound = cospi(abs(r))
    return signed(1.0 if abs(r) == 0.5 else sign, (high, low, bound, 0.0)) if r == r else _NAN


def tanpi_formula(x: float) -> Estimate64:
    size, exponent = _odd_argument(x)
    r, sign = half_turns(size)
    high, low = tanpi(abs(r), False)
    estimate = high, low, 2 * SINPI_ERROR * high, exponent
    if r == 0 or abs(r) == 0.25 or abs(r) == 0.5:
        estimate = inf if abs(r) == 0.5 else 4 * abs(r), 0.0, 0.0, 0.0
    # IEEE 754's signs are those of sinpi / cospi. At a pole the nearest integer taken is even.
    sign = sign if r == 0 else copysign(1.0, r)
    return signed(sign * copysign(1.0, x), estimate) if r == r else _NAN


def sinc_formula(x: float) -> Estimate64:
    size = _even_argument(x)
    r, sign = half_turns(size)
    s, is_cosine = min(abs(r), 0.5 - abs(r)), abs(r) > 0.25
    # |sin(pi r)| / (pi x) is cos(pi s) / (pi x), or else sinc(s) s / x.
    factor = dd.divide(INVERSE_PI if is_cosine else (s, 0.0), (size, 0.0))
    high, low, bound = times_cospi_or_sinc((1.0, 0.0) if size <= 0.25 else factor, s, is_cosine)
    if not size < inf:
        return 0.0 if size == inf else nan, 0.0, 0.0, 0.0
    return signed(sign * copysign(1.0, r), (high, low, bound, 0.0))
