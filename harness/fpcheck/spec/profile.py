"""A tolerance profile: the bounds that a source publishes, and the policies of its library."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import Format
from fpcheck.spec.integer_casts import CAST_CASES, CAST_OUTCOMES
from fpcheck.spec.integer_division import DIVISION_CASES, OUTCOMES, USUAL_OUTCOMES
from fpcheck.spec.op import Op
from fpcheck.spec.tolerance import Bound, Tolerance
from fpcheck.spec.versions import has_release


@dataclass(frozen=True)
class Entry:
    ops: Collection[str]
    dtypes: Collection[str]
    roundings: Collection[str]
    bound: Bound
    source: str

    def is_for(self, op: str, dtype: str, rounding: str) -> bool:
        return _lists(self.ops, op) and _lists(self.dtypes, dtype) and rounding in self.roundings


@dataclass(frozen=True)
class Profile:
    name: str
    source: str
    spelling: str = ""  # As --profile takes it.
    entries: tuple[Entry, ...] = ()
    flushed_dtypes: Collection[str] = ()
    saturated_dtypes: Collection[str] = ()
    signed_zeros: bool = True
    division_by_zero: tuple[str, ...] = USUAL_OUTCOMES
    division_overflow: tuple[str, ...] = OUTCOMES
    cast_overflow: tuple[str, ...] = CAST_OUTCOMES
    cast_nan: tuple[str, ...] = CAST_OUTCOMES
    special: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # By op, then input.
    finite_only: Collection[str] = ()  # The ops that it leaves open at the infinities and NaN.
    # The releases that its "bounds", "flush" or "saturate" describe, where that is not all.
    versions: Mapping[str, str] = field(default_factory=dict)

    def open_cases(self, op: Op) -> dict[str, tuple[str, ...]]:
        """The outcomes that are allowed where an op with integer results has no right one."""
        cases = {"integer division": DIVISION_CASES, "cast": CAST_CASES}.get(op.kind, {})
        return {name: getattr(self, name) for name in cases}

    def for_release(self, version: str) -> "Profile":
        """This profile without the parts that do not describe a version of its library."""
        dropped = [part for part, text in self.versions.items() if not has_release(text, version)]
        return replace(
            self,
            entries=() if "bounds" in dropped else self.entries,
            flushed_dtypes=() if "flush" in dropped else self.flushed_dtypes,
            saturated_dtypes=() if "saturate" in dropped else self.saturated_dtypes,
        )

    def tolerance(self, op: Op, result: Format) -> Tolerance | None:
        """The bounds for an op's results in one format, if there are any."""
        entries: list[Entry] = []
        # The bounds of abs for float32 are not those of a complex64's modulus.
        dtype = f"complex{2 * result.width}" if op.takes_complex else result.name
        for entry in self.entries:
            if any(entry.is_for(name, dtype, result.rounding) for name in (op.name, op.family)):
                entries.append(entry)
                if entry.bound.range is None:
                    break
        if not entries:  # Two results that have the same bounds alone have them together too.
            first, *others = [self.tolerance(part, result) for part in op.parts] or [None]
            return first if others == [first] else None
        sources = "; ".join(dict.fromkeys(entry.source for entry in entries))
        bounds = tuple(entry.bound for entry in entries)
        return Tolerance(bounds, f"{self.name}: {sources}")

    def flushes(self, fmt: Format) -> bool:
        return any(_lists(self.flushed_dtypes, each.name) for each in (fmt, fmt.part))

    def with_policies(
        self, tolerance: Tolerance, op: Op, source: Format, result: Format
    ) -> Tolerance:
        """A tolerance with the policies, which hold whether or not the op has a published bound."""
        tolerance = self.with_special_inputs(tolerance, op)
        return replace(
            tolerance.allowing_flush(inputs=self.flushes(source), results=self.flushes(result)),
            saturate=_lists(self.saturated_dtypes, result.name),
            signed_zeros=self.signed_zeros,
        )

    def with_special_inputs(self, tolerance: Tolerance, op: Op) -> Tolerance:
        """A tolerance with what the profile says of an op's zeros, infinities and NaNs."""
        special = self.special.get(op.name, {})
        if special and (op.arity > 1 or op.parts or op.integers):
            raise UsageError(
                f"the profile {self.name}: `special` is for ops of one argument, "
                f"which {op.name} is not"
            )
        finite_only = op.name in self.finite_only
        return replace(tolerance, special=tuple(special.items()), finite_only=finite_only)


def _lists(listed: Collection[str], name: str) -> bool:
    return name in listed or "*" in listed
