"""What the user asked for, and the combinations of ops and formats that it stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import BOOL, FLOAT32, Format, Rounding
from fpcheck.formats.signature import Signature
from fpcheck.options import DEFAULT_SHARDS, DEFAULT_TIMEOUT
from fpcheck.results.model import Keywords
from fpcheck.runs.selection import Selection
from fpcheck.spec.catalogue import all_ops, call_of, find_op
from fpcheck.spec.known_issues import KnownIssue
from fpcheck.spec.op import Op
from fpcheck.spec.profiles import ToleranceChoice
from fpcheck.spec.target_name import TargetName
from fpcheck.targets.target import Request

MAX_SHARDS = 1_000_000
# Names that stand for whichever of these ops each target has, by their numbers of arguments.
_GROUPS = {"all": (1, 2, 3), "unary": (1,), "binary": (2,), "ternary": (3,)}


class Case(NamedTuple):
    """An op between two formats."""

    spelling: str | Op | None  # What a worker can find the op by.
    op: Op | None  # None in a diff that names no op.
    named: bool  # Whether the user named it, so that it may not be left out.
    source: Format
    result: Format

    @property
    def signature(self) -> Signature:
        if self.op:
            return self.op.signature(self.source, self.result)
        return Signature.of(self.source, self.result, 2 if self.source.is_complex else 1)

    def request(self, target: TargetName, layout: str = "contiguous") -> Request:
        op = self.spelling and find_op(self.spelling)
        if not (op and self.op):
            return Request(target, None, self.signature, layout)
        # A variant has its own fixed values, but it need not repeat the op's aliases.
        call = call_of(op)._replace(fixed=self.op.call.fixed)
        return Request(target, op.name, self.signature, layout, call)

    def rounding(self, rounding: Rounding) -> "Case":
        result = replace(self.result, rounding=rounding)
        op = find_op(self.spelling).between(self.source, result) if self.spelling else None
        return self._replace(op=op, result=result)


@dataclass(frozen=True, kw_only=True)
class Settings:
    ops: Sequence[str | Op]
    excluded_ops: Sequence[str] = ()
    targets: Sequence[TargetName]
    optional_targets: Sequence[TargetName] = ()  # Those of the targets that may lack an op.
    dispatch: Sequence[str] = ()  # SIMD paths, or "all", for each target that has them.
    formats: Sequence[Format] = (FLOAT32,)
    to: Sequence[Format] = ()
    layouts: Sequence[str] = ("contiguous",)
    roundings: Sequence[Rounding] = ("nearest",)
    selection: Selection = field(default_factory=Selection)
    tolerance: ToleranceChoice = field(default_factory=ToleranceChoice)
    properties: Sequence[str] = ()  # "all" stands for those that each op declares.
    issues: Sequence[KnownIssue] = ()
    shards: int = DEFAULT_SHARDS
    shard: int | None = None
    fail_fast: bool = False
    timeout: float = DEFAULT_TIMEOUT
    keywords: Keywords = field(default_factory=dict)  # See `model.Invocation.options`.

    def __post_init__(self) -> None:
        if not 1 <= self.shards <= MAX_SHARDS:
            raise UsageError(
                f"the number of shards must be from 1 to {MAX_SHARDS:,}, not {self.shards:,}"
            )
        if self.shard is not None and not 0 <= self.shard < self.shards:
            raise UsageError(
                f"there is no shard {self.shard}; they count from 0 to {self.shards - 1}"
            )
        if not self.timeout > 0:
            raise UsageError(f"the timeout must be above 0 seconds, not {self.timeout}")

    def cases(self) -> list[Case]:
        """Each op in each format that suits it. It is an error if none suits a named op."""
        excluded = {op.name for _, op in resolve_ops(self.excluded_ops)}
        named = {op.name for _, op in resolve_ops([s for s in self.ops if not _group(s)])}
        found = []
        for spelling, op in resolve_ops(self.ops):
            if op.name in excluded:
                continue
            cases = list(self._cases_of(spelling, op, op.name in named))
            suitable = [case for case in cases if not _misfit(case)]
            if not suitable and op.name in named:
                raise UsageError(_misfit(cases[0]))
            found += suitable
        return found if self.ops else [*self._cases_of(None, None, True)]

    def _cases_of(self, spelling: str | Op | None, op: Op | None, named: bool) -> Iterator[Case]:
        for source in self.formats:
            natural = op.variant_for(source, source).result_format(source) if op else source
            results = self.to if self.to and natural != BOOL else [natural]
            for result, rounding in product(results, self.roundings):
                yield Case(spelling, op, named, source, result).rounding(rounding)


def _misfit(case: Case) -> str | None:
    assert case.op
    op, name, kind, source, result = case.op, case.op.name, case.op.kind, case.source, case.result
    if source.is_complex and not op.takes_complex:
        return f"{name} has no complex form"
    if op.takes_complex and not source.is_complex:
        return f"{name} is complex; give --dtype complex64 or complex128"
    if kind == "integer division":
        if source.is_integer and result.name == source.name:
            return None
        return f"{name} is for integers, and keeps their format; give a --dtype such as int16"
    if kind == "cast" and result.name == source.name:
        return "cast needs --to, to name another format"
    if kind == "cast":
        is_real = not result.is_complex and (op.integers or not source.is_integer)
        return None if is_real else "a cast is between real formats, of which one is of floats"
    natural = op.result_format(source)
    if source.is_integer or (result.is_integer and not natural.is_integer):
        return f"{name} is not for integers; floor_divide, trunc_divide, remainder and fmod are"
    can_cast = case.signature.is_plain and not (natural.is_integer or result.is_complex)
    if result.name != natural.name and not can_cast:
        return f"{name} of {source.name} gives {natural.name}, which --to cannot change"
    if not (source.has_nan and (result.has_nan or result.is_integer)):
        return f"float6 and float4 have no NaN, so they are checked only in casts, not in {name}"
    return None


def resolve_ops(spellings: Sequence[str | Op]) -> list[tuple[str | Op, Op]]:
    """Each op once, with what a worker can find it by."""
    found: dict[str, tuple[str | Op, Op]] = {}
    for spelling in spellings:
        group = _group(spelling)
        for op in (
            [op for op in all_ops() if op.arguments in group] if group else [find_op(spelling)]
        ):
            ours = isinstance(spelling, str) and ":" not in spelling
            findable = op.name if ours else spelling
            earlier_spelling, earlier = found.setdefault(op.name, (findable, op))
            if earlier is not op and earlier_spelling != findable:
                raise UsageError(f"two different ops are named {op.name}; rename yours")
    return list(found.values())


def _group(spelling: str | Op) -> tuple[int, ...]:
    return _GROUPS.get(spelling.lower(), ()) if isinstance(spelling, str) else ()
