"""How far a result may be from the exact value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from fpcheck.exceptions import UsageError

ComplexError: TypeAlias = Literal["norm", "parts"]
MEASURES = "ulp", "steps", "atol", "rtol"


def check_measure(name: str, value: float | None) -> None:
    """Refuse a value that makes no sense for one of a `Bound`'s numbers."""
    if value is None:
        return
    if not 0 <= value < math.inf:
        raise UsageError(f"{name} must be finite and at least 0, not {value}")
    if name == "ulp" and value < 0.5:
        raise UsageError(
            f"ulp {value} is below 0.5, the error of correct rounding; "
            "for correctly rounded results use ulp 0.5 or steps 0"
        )
    if name == "rtol" and value >= 1:
        raise UsageError(f"rtol {value:g} would accept 0 for every value; it must be below 1")


@dataclass(frozen=True, kw_only=True)
class Bound:
    """A result passes if it meets any measure given; `atol` and `rtol` add up."""

    ulp: float | None = None
    steps: int | None = None
    atol: float | None = None
    rtol: float | None = None
    growth: float = 0.0  # Added to `ulp` and `steps` for each unit of |x|.
    range: tuple[str, str] | None = None  # As written, to be rounded once to the input's format.
    allow_flush: bool = False

    def __post_init__(self) -> None:
        measures = {name: getattr(self, name) for name in MEASURES}
        if all(value is None for value in measures.values()):
            raise UsageError("a bound needs one of ulp, steps, atol and rtol")
        for name, value in (measures | {"growth": self.growth}).items():
            check_measure(name, value)
        if self.growth and self.ulp is None and self.steps is None:
            raise UsageError("growth is added to ulp or steps, so it needs one of them")

    def __str__(self) -> str:
        growth = f" + {self.growth:g}|x|" if self.growth else ""
        if self.ulp in (None, 0.5) and not (self.steps or self.atol or self.rtol or growth):
            return self._with_range("correctly rounded")
        unit = "step" if self.steps == 1 and not growth else "steps"
        mixed = (f"{name} {value:g}" for name in ("atol", "rtol") if (value := getattr(self, name)))
        measures = (
            "" if self.ulp is None else f"{self.ulp:g}{growth} ULP",
            "" if self.steps is None else f"{self.steps}{growth} {unit}",
            " + ".join(mixed),
        )
        return self._with_range(" or ".join(filter(None, measures)))

    def _with_range(self, text: str) -> str:
        return f"{text} on [{', '.join(self.range)}]" if self.range else text


@dataclass(frozen=True)
class Tolerance:
    """The first bound whose range holds an input applies. With none, the input is unspecified."""

    bounds: tuple[Bound, ...]
    source: str
    saturate: bool = False
    signed_zeros: bool = True
    # The outcomes that are allowed in each open case of an integer division or a cast.
    open_cases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    complex_error: ComplexError | None = None  # What it holds for, if the results are complex.
    # These hold for every input. A bound's `allow_flush` allows both, within that bound's range.
    flush_inputs: bool = False  # Whether a subnormal argument may be taken for zero.
    flush_results: bool = False  # Whether a subnormal result may be given as zero.
    special: tuple[tuple[str, float], ...] = ()  # Results that replace those of `Op.special`.
    finite_only: bool = False  # Whether an infinite or NaN argument leaves the result open.

    def allowing_flush(self, *, inputs: bool = True, results: bool = True) -> "Tolerance":
        """This tolerance with flushing allowed too, of subnormal inputs, results or both."""
        inputs, results = inputs or self.flush_inputs, results or self.flush_results
        bounds = self.bounds
        if inputs and results:
            bounds = tuple(replace(bound, allow_flush=True) for bound in bounds)
        return replace(self, bounds=bounds, flush_inputs=inputs, flush_results=results)

    def flushing(self, bound: Bound) -> tuple[bool, bool]:
        """Whether subnormal inputs, and whether subnormal results, may be flushed under a bound."""
        return bound.allow_flush or self.flush_inputs, bound.allow_flush or self.flush_results

    def __str__(self) -> str:
        text = "; ".join(map(str, self.bounds))
        if self.complex_error and text.endswith("ULP"):
            text += " of the modulus" if self.complex_error == "norm" else " in each part"
        return "exact" if self.open_cases else text
