"""An op: its exact definition, its special cases, and hints for estimating it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from fpcheck.errors import UsageError
from fpcheck.formats.text import parse_float

Expression: TypeAlias = Callable[[Any], Any]  # mpmath numbers in and out.
SpecialResult: TypeAlias = float | Callable[[], Any]


@dataclass(frozen=True)
class Formula:
    """A float64 estimate for inputs from `low` to `high`, where no table fits.

    `evaluate` takes an array of finite inputs, and returns the estimates and a bound on their
    absolute error (an array or a number). A bound of 0 says that they are exact.
    For a GPU target it gets a CuPy array, unless `on_gpu` is there to take that.
    """

    low: float
    high: float
    evaluate: Callable[[Any], tuple[Any, Any]]
    on_gpu: Callable[[Any], tuple[Any, Any]] | None = None


@dataclass(frozen=True)
class Wave:
    """From `low` to `high` the op is `sine(x) * sin(x + shift) + cosine(x) * cos(x + shift)`.

    The amplitudes are smooth mpmath expressions, by default 1 and 0, and `shift` is in turns.
    With `tangent`, the op is `tan(x + shift)` instead. The range must lie outside (-1, 1).
    """

    low: float
    high: float
    _: KW_ONLY
    shift: float = 0.0
    sine: Expression | None = None
    cosine: Expression | None = None
    tangent: bool = False


@dataclass(frozen=True)
class Op:
    """An elementwise function, defined by an mpmath expression.

    A complex value or a domain error means NaN.

    Attributes:
        domain: Inputs outside this range, ends included, are unspecified.
        breakpoints: Where the op jumps, bends, has a pole or has a narrow feature.
        special: Results that the expression cannot give, such as `{"-0": -0.0, "inf": 1}`.
            A result may be a function that returns an mpmath number. Infinite inputs that are
            not listed are unspecified, and NaN gives NaN.
        signed_zeros: Whether the sign of every zero result is checked, not only of special ones.
        estimates: What to use where no table fits.
        aliases: Other names, for the command line and for finding the op in a library.
        correctly_rounded: Whether the default tolerance is correct rounding.
        predicate: Whether the result is true or false.
    """

    name: str
    exact: Expression
    _: KW_ONLY
    domain: tuple[float, float] | None = None
    breakpoints: Sequence[float] = ()
    special: Mapping[Any, SpecialResult] = field(default_factory=dict)
    signed_zeros: bool = False
    estimates: Sequence[Formula | Wave] = ()
    aliases: Sequence[str] = ()
    correctly_rounded: bool = False
    predicate: bool = False

    def __post_init__(self) -> None:
        if not callable(self.exact):
            raise UsageError(f"op {self.name}: its second argument must be a function of x")
        if self.domain and not self.domain[0] <= self.domain[1]:
            raise UsageError(f"op {self.name}: the domain {self.domain} is reversed")
        if any(key == 0 for key in self.special):
            raise UsageError(
                f'op {self.name}: write the zeros in `special` as "+0" and "-0", '
                "because a dict takes 0.0 and -0.0 for the same key"
            )
        for wave in self.estimates:
            if isinstance(wave, Wave) and wave.low < 1 and wave.high > -1:
                raise UsageError(f"op {self.name}: a Wave's range must lie outside (-1, 1)")

    @cached_property
    def special_cases(self) -> list[tuple[float, SpecialResult]]:
        return [
            (parse_float(key) if isinstance(key, str) else float(key), result)
            for key, result in self.special.items()
        ]


def same_input(a: float, b: float) -> bool:
    """Equality that tells the zeros apart, and under which NaNs of one sign are equal."""
    return (a == b or (a != a and b != b)) and math.copysign(1, a) == math.copysign(1, b)
