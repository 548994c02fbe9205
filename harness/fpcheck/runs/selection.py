"""Which inputs the user asked for."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from fpcheck.errors import UnavailableError, UsageError
from fpcheck.formats import spans
from fpcheck.formats.columns import Point
from fpcheck.formats.format import FLOAT64, Format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Spans
from fpcheck.formats.text import parse_bits, parse_real
from fpcheck.inputs.edges import edge_values, midpoints
from fpcheck.inputs.enumerated import Enumerated
from fpcheck.inputs.pair_sample import pair_sample
from fpcheck.inputs.sample import Guide, guided_sample
from fpcheck.inputs.source import InputSource, Listed
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.reference.load import has_estimates, has_estimates64
from fpcheck.runs.input_list import parse_inputs, read_inputs
from fpcheck.spec.op import Op
from fpcheck.spec.yaml_file import located

# These take a call of the target for every few inputs.
SLOW_LAYOUTS = frozenset({"tail", "broadcast"})
MOST_ENUMERATED = 1 << 32
# With no estimate, each input takes microseconds, so batches are smaller too.
_MPMATH_BATCH, _MPMATH_SAMPLE = 1 << 9, 1 << 16
_INTEGER_BATCH, _SLOW_SAMPLE = 1 << 13, 1 << 20
_SAMPLE = 1 << 24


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
            return Listed(signature, self.points(signature), batch_size)
        axes = self._axes(signature)
        total = math.prod(map(spans.size, axes))
        sample = self.sample or usual or (_SAMPLE if total > MOST_ENUMERATED else total)
        # Drawing distinct pairs needs room to spare.
        if sample * signature.arity**2 >= total:
            return Enumerated(signature, axes, batch_size)
        if signature.arity == 2:
            return pair_sample(
                signature, axes, sample, self.seed, batch_size, "broadcast" in layouts
            )
        edges = edge_values(source, [x for x, _ in op.special_cases] if op else [], sample >= 1024)
        if op and op.kind == "cast" and source == FLOAT64:
            ties = midpoints(result)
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
        if self.file:
            return read_inputs(self.file, signature)
        return parse_inputs(self.listed or (), signature)

    def _axes(self, signature: Signature) -> Axes:
        fmt = signature.source
        if self.range is not None:
            return _parse_axes(
                signature, "--range", self.range, "-1:1", lambda ends: _by_value(fmt, ends)
            )
        if self.bits is not None:
            return _parse_axes(
                signature,
                "--bits",
                self.bits,
                "0x0:0x3f800000",
                lambda ends: spans.by_bits(fmt, *map(parse_bits, ends)),
            )
        return self.within or signature.everything


def _pace(
    op: Op | None, source: Format, result: Format, layouts: Collection[str], has_judge: bool
) -> tuple[int, int | None]:
    """The size of a batch, and that of the sample if the inputs are too slow to enumerate."""
    if op and has_judge and has_estimates64(op, source, result):
        return BATCH_SIZE, _SLOW_SAMPLE if SLOW_LAYOUTS.intersection(layouts) else _SAMPLE
    if not (has_estimates(op, source, result) if op else source.width < FLOAT64.width):
        return (
            (_INTEGER_BATCH, _SLOW_SAMPLE) if source.is_integer else (_MPMATH_BATCH, _MPMATH_SAMPLE)
        )
    return BATCH_SIZE, _SLOW_SAMPLE if SLOW_LAYOUTS.intersection(layouts) else None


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
    parse: Callable[[Sequence[str]], Spans],
) -> Axes:
    """One range for all the arguments, or one for each with a comma between."""
    ranges = [part.strip().split(":") for part in text.split(",")]
    with located(f"{option} {text}"):
        if len(ranges) > 2 or any(len(ends) != 2 and ends != ["*"] for ends in ranges):
            raise UsageError(f"write two ends with a colon between them, as in {example}")
        axes = tuple(
            spans.everything(signature.source) if ends == ["*"] else parse(ends) for ends in ranges
        )
    if len(axes) > signature.arity:
        raise UnavailableError(f"{option} {text} gives two ranges to an op of one argument")
    return axes * (signature.arity // len(axes))
