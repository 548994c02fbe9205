"""Ways to choose an input's next number from its earlier ones, so that it lands where faults are.

A recipe takes a `Dice` and the earlier columns' values, with a row for each run of inputs. It uses
only arithmetic that IEEE 754 defines, so a sample is the same on every machine.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from fpcheck.formats.format import Doubles, Format
from fpcheck.formats.signature import Signature
from fpcheck.kernels.records import BATCH_SIZE


@cache
def _fractions() -> Doubles:
    """Random numbers from 1 to 2. Taking a stretch of these is far quicker than drawing anew."""
    bits = np.random.PCG64(0).random_raw(3 * BATCH_SIZE)
    return np.asarray(bits >> np.uint64(12) | np.uint64(1023 << 52)).view(np.float64)


class Dice:
    """Random numbers for some runs. All of a run share a sign and a scale, so they make a tile."""

    def __init__(self, fmt: Format, noise: np.random.PCG64, shape: tuple[int, ...]) -> None:
        self.fmt, self._noise, self._shape = fmt, noise, shape
        self.top = math.frexp(fmt.largest)[1]

    def fractions(self) -> Doubles:
        """A number from 1 to 2 for each input."""
        start = self._noise.random_raw() % BATCH_SIZE
        return _fractions()[start:][: math.prod(self._shape)].reshape(self._shape)

    def whole(self, low: int, high: int) -> Doubles:
        """A whole number for each run, from `low` to `high`."""
        words = self._noise.random_raw((self._shape[0], 1))
        return np.asarray(low + (words % np.uint64(high - low + 1)).astype(np.float64))

    def one_of(self, values: Sequence[float]) -> Doubles:
        return np.asarray(np.array(values)[self.whole(0, len(values) - 1).astype(np.intp)])

    def signs(self) -> Doubles:
        return self.one_of((1, -1))

    def powers(self, low: int, high: int) -> Doubles:
        """A signed power of two for each run."""
        return np.asarray(np.ldexp(self.signs(), self.whole(low, high).astype(np.intc)))

    def scaled(self, low: int, high: int) -> Doubles:
        """A number for each input, in a binade from 2^low to 2^high."""
        return self.powers(low, high) * self.fractions()

    def near(self, values: Doubles, most: int = 3) -> Doubles:
        """Numbers within 2^most ULP of some others, and many within one."""
        reach = abs(self.powers(-1, most)) * 2.0 ** (1 - self.fmt.precision)
        return np.asarray(values + values * ((2 * self.fractions() - 3) * reach))


Recipe: TypeAlias = Callable[..., Doubles]


def binade(values: Doubles) -> Doubles:
    return (values.view(np.uint64) & np.uint64(0x7FF << 52)).view(np.float64)


def ordinary(dice: Dice, *_: Doubles) -> Doubles:
    return dice.scaled(-10, 9)


def anywhere(dice: Dice, *_: Doubles) -> Doubles:
    return dice.scaled(dice.fmt.emin - dice.fmt.precision, dice.top - 1)


def comparable(dice: Dice, *earlier: Doubles) -> Doubles:
    return binade(earlier[0]) * dice.scaled(-2, 1)


def zero(dice: Dice, *_: Doubles) -> Doubles:
    return 0 * dice.signs()


def edge(dice: Dice, *_: Doubles) -> Doubles:
    fmt = dice.fmt
    return dice.signs() * dice.one_of(
        (0, 0.5, 1, 2, fmt.value(1), fmt.smallest_normal, fmt.largest)
    )


def complex_landmarks(fmt: Format) -> list[float]:
    """The sizes of a part at which complex functions turn, or implementations change method."""
    overflow = math.frexp(fmt.largest)[1] * 0.6931471805599453  # Where exp does.
    roots = math.sqrt(fmt.largest), math.sqrt(fmt.smallest_normal)
    return [1, math.pi / 2, math.pi, overflow, overflow / 2, *roots, fmt.largest / 2]


def _near_landmark(dice: Dice, *_: Doubles) -> Doubles:
    landmarks = dice.signs() * dice.one_of([1, 1, *complex_landmarks(dice.fmt)])
    return dice.near(landmarks, dice.fmt.precision - 4)


def _on_circle(centre: float, radius: Callable[[Format], float] = lambda fmt: 1) -> Recipe:
    def recipe(dice: Dice, x: Doubles) -> Doubles:
        size = radius(dice.fmt)
        squared = -x * (2 + x) if centre else (1 - x / size) * (1 + x / size)
        return dice.near(dice.signs() * size * np.sqrt(squared))

    return recipe


def _beside(low: int, high: int) -> Recipe:
    """A number that is so many precisions' worth of binades from the first."""

    def recipe(dice: Dice, x: Doubles, *_: Doubles) -> Doubles:
        return binade(x) * dice.scaled(low * dice.fmt.precision, high * dice.fmt.precision)

    return recipe


# Beside the axes are the branch cuts. log cancels on the unit circle, and log1p on one about -1.
_IMAGINARY_PARTS: list[Recipe] = [
    *(ordinary, ordinary, anywhere, comparable, comparable, zero, edge, _near_landmark),
    *(_beside(-2, 0), _beside(0, 2)),
    *(_on_circle(0), _on_circle(-1), _on_circle(0, lambda fmt: fmt.largest)),
]
_ANY_PARTS: list[Recipe] = [ordinary, ordinary, anywhere, comparable, zero, edge]
# Of (a + bi) and (c + di): one part of the product cancels, or one of the quotient.
_LAST_PARTS: list[Recipe] = [
    *_ANY_PARTS,
    lambda dice, a, b, c: binade(c) * dice.scaled(-2, 1),
    lambda dice, a, b, c: dice.near(dice.signs() * c * (a / b)),
    lambda dice, a, b, c: dice.near(dice.signs() * c * (b / a)),
]


def _last_part(recipe: Recipe) -> Recipe:
    """A recipe that leaves no divisor at zero, flushed or not. The edge values have enough such."""

    def nonzero(dice: Dice, a: Doubles, b: Doubles, c: Doubles) -> Doubles:
        is_tiny = np.abs(c).min(axis=1, keepdims=True) < dice.fmt.smallest_normal
        return np.where(is_tiny, ordinary(dice), recipe(dice, a, b, c))

    return nonzero


def _short(dice: Dice, *_: Doubles) -> Doubles:
    """A number of a few bits, whose product with another is often a tie."""
    return np.floor(8 * dice.fractions()) * dice.powers(-8, 4)


def _to_a_limit(dice: Dice, x: Doubles) -> Doubles:
    limits = dice.one_of((dice.fmt.largest / 2, dice.fmt.smallest_normal))
    return limits / binade(x) * dice.scaled(-2, 1)


def _a_tie_away(dice: Dice, x: Doubles, y: Doubles) -> Doubles:
    """An addend whose half ULP is the product's leading bit. Rounding twice shows there."""
    return binade(x * y * 1.25) * dice.scaled(dice.fmt.precision, dice.fmt.precision)


def _up_to_a_tie(dice: Dice, x: Doubles, y: Doubles) -> Doubles:
    half_ulp = binade(x * y) * 2.0**-dice.fmt.precision
    return dice.near((2 * np.floor(x * y / half_ulp / 2) + 1) * half_ulp - x * y, 0)


_SECOND_OF_THREE: list[Recipe] = [
    *(ordinary, anywhere, comparable, edge, _short, _to_a_limit),
    *2 * [lambda dice, x: dice.powers(-10, 10) / x],  # The product is all but a power of two.
]
_THIRD_OF_THREE: list[Recipe] = [
    *(ordinary, anywhere, edge, _a_tie_away, _a_tie_away, _up_to_a_tie),
    lambda dice, x, y: dice.near(-x * y),
    lambda dice, x, y: _beside(-3, 1)(dice, x * y),
    # These are for an interpolation: a weight from 0 to 1, and the one at which it crosses zero.
    lambda dice, x, y: dice.fractions() - 1,
    lambda dice, x, y: dice.near(x / (x - y)),
    lambda dice, x, y: dice.near(np.where(dice.signs() > 0, x, y), 0),  # For a clamp.
]


def _exponent_to_a_limit(dice: Dice, x: Doubles) -> Doubles:
    fmt = dice.fmt
    below = np.floor((dice.fractions() - 1) * (fmt.precision + 4))
    return np.asarray(dice.one_of((dice.top + 2, fmt.emin + 2)) - below - np.frexp(x)[1])


_EXPONENTS = [
    lambda dice, *_: np.trunc(dice.scaled(-1, 5)),
    lambda dice, *_: np.trunc(dice.scaled(5, 30)),
    *2 * [lambda dice, x, *_: _exponent_to_a_limit(dice, x)],
]


def recipes_for(signature: Signature, place: int) -> Sequence[Recipe]:
    """The recipes for one column after the first. Each is as likely as any other."""
    if signature.arguments[place].is_integer:
        return _EXPONENTS
    if signature.source.is_complex:
        return (_IMAGINARY_PARTS, _ANY_PARTS, [*map(_last_part, _LAST_PARTS)])[place - 1]
    return (_SECOND_OF_THREE, _THIRD_OF_THREE)[place - 1]
