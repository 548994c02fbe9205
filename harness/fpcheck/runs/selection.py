"""Which inputs the user asked for."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats import spans
from fpcheck.formats.columns import Columns, Point
from fpcheck.formats.format import FLOAT32, Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Spans
from fpcheck.formats.text import parse_bits, parse_real
from fpcheck.inputs.edges import cast_edges, edge_values
from fpcheck.inputs.enumerated import Enumerated
from fpcheck.inputs.sample import Guide, guided_sample
from fpcheck.inputs.source import InputSource, Listed
from fpcheck.inputs.tuple_sample import sample_of_several
from fpcheck.kernels.records import BATCH_SIZE, MAX_ARGUMENTS
from fpcheck.reference.load import has_estimates64, is_quick
from fpcheck.runs.input_list import parse_inputs, read_inputs
from fpcheck.spec.op import Op
from fpcheck.spec.yaml_file import located

# These take a call of the target for every few inputs.
SLOW_LAYOUTS = frozenset({"tail", "broadcast"})
MOST_ENUMERATED = 1 << 32
_NUMBERS = {1: "one", 2: "two", 3: "three", 4: "four"}
# With no estimate, each input takes microseconds, so batches are smaller too.
_MPMATH_BATCH, _MPMATH_SAMPLE = 1 << 9, 1 << 16
_INTEGER_BATCH, _SLOW_SAMPLE = 1 << 13, 1 << 20
_SAMPLE, _COMPLEX_SAMPLE, _COMPLEX_MPMATH_SAMPLE = 1 << 24, 1 << 22, 1 << 14


@dataclass(frozen=True, kw_only=True)
class Selection:
    range: str | None = None
    bits: str | None = None
    file: Path | None = None
    listed: tuple[str, ...] | None = None
    within: Axes = ()
    sample: int | None = None
    seed: int = 0
    search: int | None = None  # None leaves it to the default.
    # What has been read, since each op of a run asks.
    _files: dict[object, Columns] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        choices = self.range, self.bits, self.file, self.listed
        if sum(choice is not None for choice in choices) > 1:
            raise UsageError("give only one of --range, --bits and --inputs")
        if self.listed == ():
            raise UsageError("the list of inputs is empty")
        if (self.file or self.listed) and self.sample:
            raise UsageError("--sample cannot be used with --inputs")

    def inputs(
        self,
        op: Op | None,
        signature: Signature,
        layouts: Collection[str] = (),
        has_judge: bool = True,
        guide: Callable[[], Guide] | None = None,
    ) -> InputSource:
        """The inputs of a check. `guide` is asked only for a sample of one argument."""
        source, result = signature.source, signature.result
        batch_size, usual = _pace(op, source, result, layouts, has_judge)
        if self.file or self.listed:
            fixed = tuple(place for place, _ in op.call.fixed) if op else ()
            return Listed(signature, self._listed(signature, fixed), batch_size)
        axes = self._axes(signature)
        total = math.prod(map(spans.size, axes))
        sample = self.sample or usual or (_SAMPLE if total > MOST_ENUMERATED else total)
        # Drawing distinct pairs needs room to spare.
        if sample * signature.arity**2 >= total:
            return Enumerated(signature, axes, batch_size)
        if signature.arity > 1:
            return sample_of_several(
                signature, axes, sample, self.seed, batch_size, "broadcast" in layouts
            )
        edges = edge_values(source, [x for x, _ in op.special_cases] if op else [], sample >= 1024)
        if op and op.kind == "cast":
            ties = cast_edges(source, result)
            edges, sample = edges | ties, self.sample or sample + len(ties)
        known = guide() if guide else Guide()
        if spans.size(spans.without(axes[0], known.erratic)) < _MPMATH_SAMPLE and not self.sample:
            sample = min(sample, _MPMATH_SAMPLE)
        singles = chain(edges, *axes[0])
        return guided_sample(
            source, axes[0], sample, self.seed, singles, known, batch_size, signature
        )

    def points(self, signature: Signature) -> list[Point]:
        """The inputs that are listed, in their order."""
        return [*zip(*(bits.tolist() for bits in self._listed(signature)), strict=True)]

    def _listed(self, signature: Signature, fixed: tuple[int, ...] = ()) -> Columns:
        if not self.file:
            return parse_inputs(self.listed or (), signature)
        if (key := (self.file, signature.arguments, fixed)) not in self._files:
            self._files[key] = read_inputs(self.file, signature, fixed)
        return self._files[key]

    def _axes(self, signature: Signature) -> Axes:
        if self.range is not None:
            return _parse_axes(signature, "--range", self.range, "-1:1", _by_value)
        if self.bits is not None:
            return _parse_axes(
                signature,
                "--bits",
                self.bits,
                "0x0:0x3f800000",
                lambda fmt, ends: spans.by_bits(fmt, *map(parse_bits, ends)),
            )
        return self.within or signature.everything


def _pace(
    op: Op | None, source: Format, result: Format, layouts: Collection[str], has_judge: bool
) -> tuple[int, int | None]:
    """The size of a batch, and that of the sample if the inputs are too slow to enumerate."""
    # Without the judge, only the estimates for formats of up to 32 bits are quick.
    is_narrow = source.width <= (16 if op and source.is_integer else FLOAT32.width)
    if not ((is_quick(op, source, result) and (has_judge or is_narrow)) if op else is_narrow):
        if source.is_integer:
            return _INTEGER_BATCH, _SLOW_SAMPLE
        return _MPMATH_BATCH, _COMPLEX_MPMATH_SAMPLE if result.is_complex else _MPMATH_SAMPLE
    if SLOW_LAYOUTS.intersection(layouts):
        return BATCH_SIZE, _SLOW_SAMPLE
    if result.is_complex:
        return BATCH_SIZE, _COMPLEX_SAMPLE
    return BATCH_SIZE, _SAMPLE if op and has_estimates64(op, source, result) else None


def _by_value(fmt: Format, ends: Sequence[str]) -> Spans:
    """A range with its ends rounded, unless only their overflow or underflow would be left."""
    low, high = map(parse_real, ends)
    if not spans.within_reach(fmt, low, high):
        raise UnavailableError(f"{fmt.name} has no value in this range")
    return spans.by_value(fmt, low, high)


def _parse_axes(
    signature: Signature,
    option: str,
    text: str,
    example: str,
    parse: Callable[[Format, Sequence[str]], Spans],
) -> Axes:
    """One range for all the arguments, or one for each with a comma between."""
    ranges = [part.strip().split(":") for part in text.split(",")]
    with located(f"{option} {text}"):
        if len(ranges) > MAX_ARGUMENTS or any(len(ends) != 2 and ends != ["*"] for ends in ranges):
            raise UsageError(f"write two ends with a colon between them, as in {example}")
        # A single range is not for an integer that goes with a float, as ldexp's exponent does.
        alike = (ranges[0] if fmt == signature.source else ["*"] for fmt in signature.arguments)
        each = zip(signature.arguments, ranges if ranges[1:] else alike, strict=False)
        axes = tuple(
            spans.everything(fmt) if ends == ["*"] else parse(fmt, ends) for fmt, ends in each
        )
    if len(ranges) not in (1, signature.arity):
        given, wanted = (_NUMBERS[n] for n in (len(ranges), signature.arity))
        what = "parts" if signature.source.is_complex else "argument" + "s" * (wanted != "one")
        raise UnavailableError(f"{option} {text} gives {given} ranges to an op of {wanted} {what}")
    return axes
