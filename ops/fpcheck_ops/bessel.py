"""Bessel functions of orders 0 and 1."""

from collections.abc import Callable
from functools import partial
from math import inf, nan
from typing import Any

import mpmath as mp

from fpcheck import Op, Wave
from fpcheck_ops.common import (
    EVEN_VALLEY,
    KEEPS_INFINITIES,
    KEEPS_ZEROS,
    NEGATIVE,
    ODD_RISING,
    POSITIVE,
    Signed,
    rise_between,
)

# Hankel's series falls to about exp(-2x) before it diverges, which from here on is below 2^-92.
_ASYMPTOTIC = 32


def hankel(order: int, parity: int, x: Any) -> Any:
    """sqrt(2 / pi |x|) times Hankel's P (parity 0) or Q (parity 1) at |x|: DLMF 10.17.3."""
    size, total, term, k = abs(x), mp.mpf(0), mp.mpf(1), 0
    # Plain numbers end the loop, which spares the search for branches a comparison at each term.
    most_terms, negligible = 2 * float(size), -mp.mp.prec - mp.mag(size)
    while k < 2 or (k < most_terms and mp.mag(term) > negligible):
        if k % 2 == parity:
            total += -term if k & 2 else term
        k += 1
        term = term * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k * size)
    return total * mp.sqrt(2 / (mp.pi * size))


def wave(
    order: int,
    x_sign: int,
    second_kind: bool = False,
    amplitude: Callable[[int, int, Any], Any] = hankel,
) -> Wave:
    """The Wave of J or Y at large |x|. Y is P sin w + Q cos w, and J is a quarter turn ahead.

    Another `amplitude` gives another function with the same phase and parity.
    """
    shift = -(2 * order + 1) / 8 + (0 if second_kind else 0.25)  # w = |x| + shift, in turns.
    # For negative x, sin(|x| + s) is -sin(x - s), and J has the parity of its order.
    parity = x_sign**order
    low, high = sorted((x_sign * _ASYMPTOTIC, x_sign * inf))
    return Wave(
        low,
        high,
        shift=x_sign * shift,
        sine=lambda x: parity * x_sign * amplitude(order, 0, x),
        cosine=lambda x: parity * amplitude(order, 1, x),
    )


def bessel_y(order: int, x: Any) -> Any:
    """Y0 or Y1 by series. mpmath's takes a limit for whole orders, a hundred times slower."""
    if x < 0:
        return nan
    if 2.8 * x > mp.mp.prec + 20:  # Hankel's series is good to exp(-2x), about 2.88 x bits.
        sine, cosine = mp.sin(x), mp.cos(x)
        # sin w and cos w, by the angle-sum rule, since x - pi / 4 would round.
        s, c = (sine - cosine, cosine + sine) if order == 0 else (-sine - cosine, sine - cosine)
        return (hankel(order, 0, x) * s + hankel(order, 1, x) * c) / mp.sqrt(2)
    # DLMF 10.8.1. Its terms grow to exp(x) before they cancel.
    with mp.extraprec(int(1.5 * x) + 20):
        term, ratio = (x / 2) ** order, -x * x / 4
        weight = 2 * (mp.log(x / 2) + mp.euler) - order
        total, k = -2 / x if order else mp.mpf(0), 0
        while k <= float(x) or mp.mag(term) > -mp.mp.prec:
            total += term * weight
            k += 1
            term = term * ratio / (k * (k + order))
            weight -= mp.mpf(2 * k + order) / (k * (k + order))
        return total / mp.pi


def _scaled_i(order: int, x: Any) -> Any:
    return mp.besseli(order, x) * mp.exp(-abs(x))


_Y_SPECIAL = {"+0": -inf, "-0": -inf, "inf": 0, "-inf": nan}

OPS = [
    Signed(
        "i0",
        partial(mp.besseli, 0),
        special={"inf": inf, "-inf": inf},
        bounds=(1, inf),
        **EVEN_VALLEY,
    ),
    Signed("i1", partial(mp.besseli, 1), special=KEEPS_ZEROS | KEEPS_INFINITIES, **ODD_RISING),
    Signed(
        "i0e",
        partial(_scaled_i, 0),
        special={"inf": 0.0, "-inf": 0.0},
        rising=NEGATIVE,
        falling=POSITIVE,
        symmetry="even",
        bounds=(0, 1),
    ),
    Signed(
        "i1e",
        partial(_scaled_i, 1),
        special=KEEPS_ZEROS | {"inf": 0.0, "-inf": -0.0},
        symmetry="odd",
        **rise_between(1.5451272),
    ),
    # These four oscillate as they fade, so their zero at infinity has no sign. Each declares its
    # direction as far as its first turning point.
    Op(
        "j0",
        partial(mp.besselj, 0),
        special={"inf": 0, "-inf": 0},
        estimates=[wave(0, -1), wave(0, 1)],
        rising=[(-3.8317, 0)],
        falling=[(0, 3.8317)],
        symmetry="even",
        bounds=(-0.4028, 1),
    ),
    Op(
        "j1",
        partial(mp.besselj, 1),
        special=KEEPS_ZEROS | {"inf": 0, "-inf": 0},
        estimates=[wave(1, -1), wave(1, 1)],
        rising=[(-1.8411, 1.8411)],
        symmetry="odd",
    ),
    Op(
        "y0",
        partial(bessel_y, 0),
        special=_Y_SPECIAL,
        estimates=[wave(0, 1, second_kind=True)],
        rising=[(0, 2.1971)],
    ),
    Op(
        "y1",
        partial(bessel_y, 1),
        special=_Y_SPECIAL,
        estimates=[wave(1, 1, second_kind=True)],
        rising=[(0, 3.683)],
    ),
]
