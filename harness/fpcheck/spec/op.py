"""An op: its exact definition, its special cases, and hints for estimating it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache
from typing import Any, Literal, TypeAlias

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import BOOL, Format
from fpcheck.formats.names import C_INT
from fpcheck.formats.signature import Signature
from fpcheck.formats.text import parse_float
from fpcheck.spec.call import Call
from fpcheck.spec.limits import limit_at_infinity

Expression: TypeAlias = Callable[..., Any]  # mpmath numbers in and out.
Interval: TypeAlias = tuple[float, float]

ARGUMENT_NAMES = "xyz"
SIGNALLING_NAN = "snan"  # In `Op.unspecified`.
# The fields that do not suit an op, and the symmetries that do, by its arity.
_FOR_ONE = "breakpoints", "estimates", "refine", "rising", "falling", "formula64_range", "parts"
_MISPLACED = {1: ("formula", "absorbing"), 2: _FOR_ONE}
_SYMMETRIES = {1: ("odd", "even"), 2: ("commutative",)}


@dataclass(frozen=True)
class Formula:
    """A float64 estimate for inputs from `low` to `high`, where no table fits.

    `evaluate` takes one finite float, and returns the estimate and a bound on its absolute error.
    A bound of 0 says that it is exact, or is the exact value rounded to odd. Numba compiles it,
    with the functions that it calls.
    """

    low: float
    high: float
    evaluate: Callable[[float], tuple[float, float]]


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
        arguments: 1, 2 or 3; for a complex op, 1 or 2.
        domain: Arguments outside this range, ends included, are unspecified.
        unspecified: So are these single values. `nan` is every NaN, and "snan" the signalling ones.
        breakpoints: Where the op has a pole or a narrow feature. A branch that the expression
            takes by comparing mpmath numbers is found without one.
        special: Results that the expression cannot give, such as `{"-0": -0.0, "inf": 1}`.
            A result may be a function that returns an mpmath number. An infinite input that is
            not listed gives the expression's limit, or is unspecified if it has no plain one. NaN
            gives NaN. With more arguments, or complex ones, this is a function of floats, which
            gives None to leave an input to the expression.
        signed_zeros: True checks the sign of every zero result. By default only the zeros that
            `special` gives as floats have a sign. With two arguments, False leaves those open too.
        estimates: What to use where no table fits.
        formula: With more arguments, the estimate: like a Formula's, but for any floats, and
            returning (anchor, remainder, bound), or for a complex result one of those for each
            part. Without it, every input goes to mpmath.
        formula64: The estimate for float64 arguments, which are any floats. It returns (anchor,
            remainder, bound, exponent), of which the first three are multiplied by 2^exponent. An
            op of one argument needs it only where it jumps or oscillates too often to be fitted.
            For an integer division, it takes and returns integers of 64 bits.
        formula64_range: With one argument, where `formula64` applies, if not everywhere.
        absorbing: For each of two arguments, the values at which a NaN in the other is ignored.
            With a signalling NaN those pairs are unspecified, as in C.
        refine: A dearer estimate for close calls: from a float64 array to (values, bounds).
        rational: Whether the expression gives its exact value when it is given Fractions.
        variant: From the input's and the result's format to the op that holds for those.
        rising: Ranges on which the op never falls.
        falling: Ranges on which it never rises.
        symmetry: What `--require symmetric` demands.
        bounds: The op's least and greatest value.
        aliases: Other names, for the command line and for finding the op in a library.
        correctly_rounded: Whether the default tolerance is correct rounding.
        kind: A predicate gives true or false. A cast needs a result of another format. An integer
            division's expression takes and returns ints. A complex op's takes and returns complex
            numbers. That of an op from complex to real takes the real and the imaginary part.
        integers: Which of "y", "z" and "result" are integers, as C's int. An integer result may
            have a tuple of the allowed ones in `special`, or None if any is.
        argument_names: Other names for "x", "y" and "z", by which they can be fixed.
        derivative_of: The function of which this is the derivative, for torch's and JAX's autograd.

    `parametric`, `two_results` and fixing an argument fill in the remaining fields.
    """

    name: str
    exact: Expression
    _: KW_ONLY
    arguments: int = 1
    domain: Interval | None = None
    unspecified: Sequence[float | str] = ()
    breakpoints: Sequence[float] = ()
    special: Mapping[Any, Any] | Callable[..., Any] = field(default_factory=dict)
    signed_zeros: bool | None = None
    estimates: Sequence[Formula | Wave] = ()
    formula: Callable[..., Any] | None = None
    formula64: Callable[..., Any] | None = None
    formula64_range: Interval | None = None
    absorbing: Sequence[Sequence[float]] = ()
    refine: Callable[[Any], tuple[Any, Any]] | None = None
    rational: bool = False
    variant: Callable[[Format, Format], "Op | None"] | None = None
    rising: Sequence[Interval] = ()
    falling: Sequence[Interval] = ()
    symmetry: Literal["odd", "even", "commutative"] | None = None
    bounds: Interval | None = None
    aliases: Sequence[str] = ()
    correctly_rounded: bool = False
    kind: Literal[
        "function", "predicate", "cast", "integer division", "complex", "complex to real"
    ] = "function"
    integers: Sequence[str] = ()
    argument_names: Mapping[str, str] = field(default_factory=dict)
    derivative_of: str | None = None
    parameters: Mapping[str, float] = field(default_factory=dict)  # Those without their default.
    factory: Callable[..., "Op"] | None = None  # From parameters to the op.
    call: Call = field(default_factory=Call)  # As far as its fixed arguments go.
    parts: Sequence["Op"] = ()  # An op for each of two results.

    def __post_init__(self) -> None:
        if not callable(self.exact):
            raise UsageError(f"op {self.name}: its second argument must be a function of x")
        if self.domain and not self.domain[0] <= self.domain[1]:
            raise UsageError(f"op {self.name}: the domain {self.domain} is reversed")
        if self.arguments not in (1, 2, 3) or self.arity > 4:
            counts = "1 or 2" if self.takes_complex else "1, 2 or 3"
            raise UsageError(
                f"op {self.name}: it can have {counts} arguments, not {self.arguments}"
            )
        unsuited = _MISPLACED.get(self.arity, (*_FOR_ONE, "absorbing"))
        misplaced = [name for name in unsuited if getattr(self, name)]
        if self.special and callable(self.special) != (self.arity > 1):
            misplaced.append("special")
        if self.symmetry and (
            self.takes_complex or self.symmetry not in _SYMMETRIES.get(self.arity, ())
        ):
            misplaced.append("symmetry")
        may_be_integers = ("x", "result") if self.arity == 1 else ARGUMENT_NAMES[1 : self.arguments]
        if not {*self.integers} <= {*may_be_integers} or (self.integers and self.takes_complex):
            misplaced.append("integers")
        if self.derivative_of and self.arity > 1:
            misplaced.append("derivative_of")
        if misplaced:
            raise UsageError(
                f"op {self.name}: its `{misplaced[0]}` does not suit arguments={self.arguments}"
            )
        if not callable(self.special) and any(key == 0 for key in self.special):
            raise UsageError(
                f'op {self.name}: write the zeros in `special` as "+0" and "-0", '
                "because a dict takes 0.0 and -0.0 for the same key"
            )
        for wave in self.estimates:
            if isinstance(wave, Wave) and wave.low < 1 and wave.high > -1:
                raise UsageError(f"op {self.name}: a Wave's range must lie outside (-1, 1)")

    @property
    def family(self) -> str:
        """Its name without the values of any parameters or fixed arguments."""
        return self.name.partition("(")[0]

    @property
    def takes_complex(self) -> bool:
        return self.kind in ("complex", "complex to real")

    @property
    def arity(self) -> int:
        """How many real numbers an input has."""
        return self.arguments * (2 if self.takes_complex else 1)

    @property
    def has_table(self) -> bool:
        return self.arity == 1 and not (self.integers or self.parts)

    def leaves_open(self, x: float) -> bool:
        """Whether an argument is among the `unspecified` values. A NaN counts as a quiet one."""
        values = (value for value in self.unspecified if not isinstance(value, str))
        return any(x == value or (x != x and value != value) for value in values)

    @property
    def special_cases(self) -> list[tuple[float, Any]]:
        return [
            (_special_input(key), result)
            for key, result in ({} if callable(self.special) else self.special).items()
        ]

    @property
    def lists_zero_signs(self) -> bool:
        """Whether only a call of `special` can tell if the sign of a pair's zero is demanded."""
        has_real_zero = self.kind not in ("predicate", "complex")
        return callable(self.special) and self.signed_zeros is None and has_real_zero

    def demands_zero_sign(self, *pair: float) -> bool:
        """Whether a zero that is the result for this pair must have the right sign."""
        if not (self.lists_zero_signs and callable(self.special)):
            return bool(self.signed_zeros)
        listed = self.special(*pair)
        return isinstance(listed() if callable(listed) else listed, float)

    def with_special(self, results: Mapping[str, float]) -> "Op":
        """This op of one argument, with other results for some special inputs."""
        if not results or callable(self.special):
            return self
        inputs = [*map(parse_float, results)]
        kept = {
            key: y
            for key, (x, y) in zip(self.special, self.special_cases, strict=True)
            if not any(same_input(x, replaced) for replaced in inputs)
        }
        # A formula64 has the op's own special results built in.
        return replace(self, special={**kept, **results}, formula64=None, formula64_range=None)

    def variant_for(self, source: Format, result: Format) -> "Op":
        return (self.variant and self.variant(source, result)) or self

    def between(self, source: Format, result: Format) -> "Op":
        """The op that holds for these formats, with its limits among its special cases."""
        op = self.variant_for(source, result)
        if not op.parts:
            return op._with_limits()
        first, second = (part.between(source, result) for part in op.parts)
        # The rules, which the two share, demand a result at an infinity if both have one.
        listed = [{x for x, _ in part.special_cases} for part in (first, second)]
        special = dict.fromkeys({math.inf, -math.inf}.intersection(*listed), 0)
        return replace(op, parts=[first, second], special=special)

    def result_format(self, source: Format) -> Format:
        """The format of its result, or of its first one, unless --to names another."""
        if self.parts:
            return self.parts[0].result_format(source)
        if "result" in self.integers:
            return replace(C_INT, rounding=source.rounding)
        return {"predicate": BOOL, "complex to real": source.part}.get(self.kind, source)

    def signature(self, source: Format, result: Format) -> Signature:
        names = [*ARGUMENT_NAMES, ""][: self.arity]
        formats = (C_INT if name != "x" and name in self.integers else source for name in names)
        rounded = replace(source, rounding=result.rounding)
        second = self.parts[1].result_format(rounded) if self.parts else None
        return Signature((*formats,), result, second)

    def _with_limits(self) -> "Op":
        """This op with its limits at the infinities as special cases.

        They are not cached, since the expression may read a setting that has since changed.
        """
        if self.arity > 1 or self.kind != "function" or self.integers or callable(self.special):
            return self
        listed, limits = [*(x for x, _ in self.special_cases), *self.unspecified], {}
        for key, sign in ("inf", 1), ("-inf", -1):
            infinity = sign * math.inf
            if infinity not in listed and infinity in (self.domain or (infinity,)):
                limit = limit_at_infinity(self.exact, sign, bool(self.signed_zeros))
                if limit is not None:
                    limits[key] = limit
        return replace(self, special={**self.special, **limits}) if limits else self


@cache
def _special_input(key: Any) -> float:
    return parse_float(key) if isinstance(key, str) else float(key)


def same_input(a: float, b: float) -> bool:
    """Equality that tells the zeros apart, and under which NaNs of one sign are equal."""
    return (a == b or (a != a and b != b)) and math.copysign(1, a) == math.copysign(1, b)
