"""The results of `diff`, and what stands for a result of either kind."""

from types import UnionType
from typing import Any, Literal, TypeAlias, Union, get_args, get_origin

from msgspec import UNSET, Struct, UnsetType, field
from msgspec.structs import fields, replace

from fpcheck.results.model import (
    Answer,
    Bounded,
    Crash,
    Environment,
    Hex,
    Histogram,
    Identity,
    Incident,
    Inputs,
    Output,
    Result,
    Shard,
    Verdict,
)
from fpcheck.results.subject import Subject


class Difference(Struct, kw_only=True):
    input: list[Hex]
    first: Output | None  # None where there is no result.
    other: Output | None
    steps: int | None  # None where one side is NaN or has no result.
    nearer: str | None


class DifferingRange(Bounded, kw_only=True):
    different: int


class DiffResult(Answer, kw_only=True):
    """`target` against the first one named, `against`.

    The fields that have defaults are those that the first release did not write.
    """

    op: str | None
    dtype: str
    to: str
    against: str
    against_layout: str
    against_rounding: str
    target: str
    layout: str
    rounding: str
    exhaustive: bool
    sampled: bool
    counts: dict[str, int]
    steps: Histogram
    nearer: dict[str, int] | None
    examples: list[Difference]
    ranges: list[DifferingRange]
    inputs: Inputs
    environments: list[Environment]
    verdict: Verdict = "incomplete"
    crashes: list[Crash] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    op_spelling: str = ""  # As --op takes it.
    arguments: list[str] | UnsetType = UNSET
    second_to: str | UnsetType = UNSET
    date: str = ""
    seconds: float = 0.0
    identity: Identity = field(default_factory=lambda: blank_of(Identity))
    shard: Shard | None = None
    error: str | None = None

    @property
    def key(self) -> Subject:
        against = self.against, self.against_layout, self.against_rounding
        own = self.target, self.layout, self.rounding
        return Subject(self.op or "", self.dtype, self.to, *own, against)

    @property
    def skipped(self) -> int:
        return self.counts.get("skipped", 0)

    @property
    def checked(self) -> int:
        return self.counts["inputs"] - self.counts["clamped"] - self.skipped

    @property
    def unexcused(self) -> int:
        return self.counts["different"] + len(self.incidents)

    @property
    def rests_on_known_issues(self) -> bool:
        return bool(self.counts["clamped"])


AnyResult: TypeAlias = Result | DiffResult


def blank(subject: Subject) -> Any:
    """The result of a check that has found nothing yet, which is an incomplete one."""
    named = subject._asdict() | {"verdict": "incomplete"}
    if not subject.against:
        del named["against"]
        return replace(blank_of(Result), **named)
    named |= zip(("against", "against_layout", "against_rounding"), subject.against, strict=True)
    counts = dict.fromkeys(("inputs", "different", "clamped", "one_nan", "nan_payloads"), 0)
    return replace(blank_of(DiffResult), **named | {"op": subject.op or None, "counts": counts})


def blank_of(kind: Any) -> Any:
    """A value of a type that says nothing: None if that will do, and else zero or empty."""
    origin = get_origin(kind) or kind
    if origin in (Union, UnionType):
        return None
    if origin is Literal:
        return get_args(kind)[-1]
    if issubclass(origin, Struct):
        return kind(**{f.name: blank_of(f.type) for f in fields(kind) if f.required})
    return origin()
