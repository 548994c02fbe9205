"""gamma, lgamma and digamma of a float64 up to HIGHEST, by reflection and Stirling's series.

Throughout, z is -x, which is exact where 1 - x is not. From 2^52 on, every z is a pole.
"""

from math import copysign, inf, nan

import numpy as np

from fpcheck import double_double as dd
from fpcheck_ops.common import Estimate64, signed
from fpcheck_ops.constants64 import HALF_LOG_HALF_PI, INVERSE_LN2, PI, DoubleDouble, ratio
from fpcheck_ops.elementary import half_turns
from fpcheck_ops.elementary64 import LOG_ERROR, SINPI_ERROR, exp2, log, series, sinpi, tanpi, times

HIGHEST = -16.0

# The numerator and denominator of B(2k), by k. For z >= 16, each series leaves out under 2^-95.
BERNOULLI = {
    14: (-23749461029, 870),
    13: (8553103, 6),
    12: (-236364091, 2730),
    11: (854513, 138),
    10: (-174611, 330),
    9: (43867, 798),
    8: (-3617, 510),
    7: (7, 6),
    6: (-691, 2730),
    5: (5, 66),
    4: (-1, 30),
    3: (1, 42),
    2: (-1, 30),
    1: (1, 6),
}
_LGAMMA_SERIES = np.array([ratio(a, b * 2 * k * (2 * k - 1)) for k, (a, b) in BERNOULLI.items()])
_DIGAMMA_SERIES = np.array([ratio(-a, b * 2 * k) for k, (a, b) in BERNOULLI.items()])
_LONG_TERMS = 3
# The absolute error of either series. Its terms in float64 are under 2^-38.7, and off by 4 units.
_SERIES_ERROR = 2.0**-89
# Beyond this z, z! is over 2^1600 and |sin pi z| over 2^-52, so gamma is far out of range.
_VANISHING = 250.0


def _with_poles(x: float, r: float, at_pole: float, estimate: Estimate64) -> Estimate64:
    """An estimate, unless x is out of range or a pole. At -inf, r is NaN, which counts as one."""
    if not x <= HIGHEST:
        return 0.0, 0.0, inf, 0.0
    return estimate if abs(r) > 0 else (at_pole, 0.0, 0.0, 0.0)


def _log_amplitude(z: float) -> tuple[DoubleDouble, float]:
    """log(pi / z!), which is log |gamma(-z) sin(pi z)|, and a bound on its error."""
    inverse = dd.divide((1.0, 0.0), (z, 0.0))
    tail = dd.multiply(inverse, series(_LGAMMA_SERIES, _LONG_TERMS, dd.multiply(inverse, inverse)))
    leading = dd.multiply(dd.two_sum(-z, -0.5), log((z, 0.0)))
    rest = dd.add(dd.add((z, 0.0), HALF_LOG_HALF_PI), times(-1.0, tail))
    # As log z < 37, the sums and products, with one more by the caller, add under z LOG_ERROR / 4.
    return dd.add(leading, rest), 1.5 * LOG_ERROR * z + _SERIES_ERROR


def gamma_formula(x: float) -> Estimate64:
    r, sign = half_turns(x)
    logarithm, error = _log_amplitude(-x)
    amplitude, bound, exponent = exp2(dd.multiply(logarithm, INVERSE_LN2))
    high, low = dd.divide(amplitude, sinpi(abs(r))[:2])
    estimate = high, low, high * (1.02 * bound + error + SINPI_ERROR), float(exponent)
    if -x > _VANISHING:
        estimate = 1.0, 0.0, 0.0, -1200.0
    return _with_poles(x, r, nan, signed(sign * copysign(1.0, r), estimate))


def lgamma_formula(x: float) -> Estimate64:
    r = half_turns(x)[0]
    logarithm, error = _log_amplitude(-x)
    high, low = dd.add(logarithm, times(-1.0, log(sinpi(abs(r))[:2])))
    return _with_poles(x, r, inf, (high, low, error + SINPI_ERROR + LOG_ERROR, 0.0))


def digamma_formula(x: float) -> Estimate64:
    """digamma(1 + z) - pi cot(pi x). The terms cancel once between each two poles."""
    r, inverse = half_turns(x)[0], dd.divide((1.0, 0.0), (-x, 0.0))
    square = dd.multiply(inverse, inverse)
    tail = dd.multiply(square, series(_DIGAMMA_SERIES, _LONG_TERMS, square))
    reflected = dd.add(log((-x, 0.0)), dd.add(times(0.5, inverse), tail))
    cotangent = dd.multiply(PI, tanpi(abs(r), True))
    high, low = dd.add(reflected, times(-copysign(1.0, r), cotangent))
    bound = LOG_ERROR + _SERIES_ERROR + 2 * SINPI_ERROR * cotangent[0]
    return _with_poles(x, r, nan, (high, low, bound, 0.0))
