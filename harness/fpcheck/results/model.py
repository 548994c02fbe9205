"""The result file. Values are hex bit patterns, so a file means the same on every machine.

In a structure with `omit_defaults`, the fields that have defaults are those that the first release
of format 1 did not write.
"""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import UNSET, Meta, Struct, UnsetType, field
from msgspec.structs import replace

from fpcheck.formats.names import stored_format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Box, Span
from fpcheck.results.subject import Subject

FORMAT = 1
ERROR_NOISE = 1e-5  # Reported errors are good to this many ULP.

Hex: TypeAlias = Annotated[str, Meta(pattern="^0x[0-9a-f]{2,16}$")]
Output: TypeAlias = Hex | list[Hex]  # A list has the parts of a complex result, or two results.
Ends: TypeAlias = tuple[Hex, Hex]
Number: TypeAlias = int | float
StoredSummary: TypeAlias = dict[
    str, Number | list[Number | list[Number | list[Number | list[Number]]]]
]
Keywords: TypeAlias = dict[str, bool | int | float | str | list[str]]
Verdict: TypeAlias = Literal["pass", "known", "fail", "incomplete"]


def span_of(ends: Ends) -> Span:
    return Span(int(ends[0], 16), int(ends[1], 16))


class Bounded(Struct, kw_only=True):
    """Inputs from `first` to `last`, with any other arguments between two ends each."""

    first: Hex
    last: Hex
    second: Ends | None = None
    further: list[Ends] | UnsetType = UNSET

    @property
    def box(self) -> Box:
        ends = (self.first, self.last), self.second, *(self.further or ())
        return tuple(map(span_of, filter(None, ends)))


class Spanned(Struct, kw_only=True):
    spans: list[Ends]
    second_spans: list[Ends] = field(default_factory=list)
    further_spans: list[list[Ends]] | UnsetType = UNSET

    @property
    def axes(self) -> Axes:
        each = self.spans, self.second_spans, *(self.further_spans or ())
        return tuple(tuple(map(span_of, ends)) for ends in each if ends)


class Counts(Struct, kw_only=True, omit_defaults=True):
    inputs: int
    checked: int
    clamped: int
    unspecified: int
    skipped: int
    failed: int
    excused: int  # Those of the failed that a known issue excuses.
    misrounded: int
    flushed: int
    searched: int = 0  # Inputs tried beyond `inputs`. Only `failed` and `excused` count those too.
    misrounded_in_search: int = 0


class Named(Struct, kw_only=True):
    """An input that a result names."""

    input: list[Hex]
    got: Output | None  # None where the target crashed.
    expected: Output | None  # None where there is no one right answer.
    column: int | UnsetType = UNSET  # Which of two results this is about.

    @property
    def key(self) -> tuple[Any, ...]:
        return *self.input, self.column or 0


class Worst(Named, kw_only=True):
    ulp: float


class Failure(Named, kw_only=True):
    fault: str
    excused: bool


class FailingRange(Bounded, kw_only=True):
    failed: int
    faults: list[str]
    max_ulp: float
    excused: bool


class Witness(Struct, kw_only=True, omit_defaults=True):
    input: list[Hex]
    got: Hex
    other_input: list[Hex] | None  # Its neighbour or its mirror image.
    other_got: Hex | None
    excused: bool
    detail: str = ""  # What is wrong, where the result does not show it: "raises overflow".


class Property(Struct, kw_only=True, omit_defaults=True):
    violations: int
    excused: int
    ranges: list[FailingRange]
    examples: list[Witness]
    kinds: dict[str, int] = {}  # The violations by what is wrong, such as "raises overflow".
    has_more: bool = False  # Whether bisection stopped before it had found every violation.
    comparisons: int | None = None  # How many steps, mirror images or results were compared.
    spans: list[Ends] | None = None  # The inputs that it covers, if those are not all of the run's.


class Interval(Struct, kw_only=True):
    """By value, so `low` may have the higher bit pattern."""

    low: Hex
    high: Hex


class BoundUsed(Struct, kw_only=True):
    ulp: float | None
    steps: int | None
    atol: float | None
    rtol: float | None
    growth: float
    range: tuple[str, str] | None
    allow_flush: bool


class ToleranceUsed(Struct, kw_only=True, omit_defaults=True):
    text: str
    source: str
    bounds: list[BoundUsed]
    saturate: bool
    signed_zeros: bool
    open_cases: dict[str, list[str]]  # The outcomes allowed.
    # Where only one kind of subnormal may be flushed. A bound's `allow_flush` allows both.
    flush_only: Literal["inputs", "results"] | None = None
    complex_error: Literal["norm", "parts"] | None = None


class Inputs(Spanned, kw_only=True):
    kind: Literal["range", "sample", "list"]
    size: int
    seed: int | None
    checksum: str | None


class IssueApplied(Spanned, kw_only=True):
    where: str
    action: str
    inputs: int  # How many were clamped, or how many failures were excused, within its spans.
    reason: str
    link: str | None
    bound: str | UnsetType = UNSET  # What it excuses, in words.


class Histogram(Struct, kw_only=True):
    edges: list[float]
    counts: list[int]


class Regions(Struct, kw_only=True):
    """Region i holds the patterns p with p >> shift == first + i.

    For pairs, the regions are rows of `second[2]` each, and the second argument is cut likewise by
    a shift of `second[0]` from `second[1]`.
    """

    shift: int
    first: int
    second: tuple[int, int, int] | None = None
    checked: list[int]
    misrounded: list[int]
    failed: list[int]
    max_ulp: list[float]
    digest: list[int]


class Buckets(Struct, kw_only=True):
    """The lowest and the highest signed error, positive away from zero, in each bucket of inputs.

    Each of the `cuts` is a first pattern, a last one and a shift. Within it, a bucket holds the
    patterns p that have the same p >> shift. Both errors are null where none was measured.
    """

    cuts: list[tuple[Hex, Hex, int]]
    lowest: list[float | None]
    highest: list[float | None]


class Crash(Bounded, kw_only=True):
    """The target raised, died or hung. Inputs here that were not proved to crash are skipped."""

    proved: int
    cause: str
    target: str | UnsetType = UNSET  # Which of a diff's two.


class Incident(Struct, kw_only=True):
    """The target raised, died or hung, and no input was proved to be the reason."""

    cause: str
    during: Bounded | None  # The inputs of that call, if they are known.
    excused: bool
    target: str | UnsetType = UNSET


class Identity(Struct, kw_only=True, omit_defaults=True):
    """Checksums of all that decides a result. Resuming and merging need them to be equal."""

    op: str
    target: str
    tolerance: str
    known_issues: str
    inputs: str
    files: dict[str, str] = {}  # Of each library, module or package that the target loaded.


class Invocation(Struct, kw_only=True, omit_defaults=True):
    """What else it takes to run the check again."""

    op: str  # As --op takes it; with nothing before the colon if it came through the Python API.
    target: str | None  # As --target takes it, unless it was a function.
    arrays: str
    nvrtc_flags: list[str]
    cflags: list[str] = []
    # The keywords of `fpcheck.check` that chose its inputs, tolerance and known issues.
    options: Keywords | None = None
    test: str | None = None  # The id of the pytest test that accepted it as a baseline.


class MergeInfo(Struct, kw_only=True):
    """What it takes, beside a summary, to work out a result's counts and ranges."""

    analyses: list[str] = []  # The names of those that own the summary's parts.
    every_input: bool
    cuts: list[tuple[int, int, int]]
    properties: list[str] = []  # The first release had these in the place of `analyses`.
    issues: list[IssueApplied]
    issues_of_rule: list[list[int]]
    left_out: list[tuple[int, int]]
    property_spans: dict[str, list[Ends]] = {}  # For each that does not cover all the inputs.
    counts_comparisons: bool = True

    def counting(self, issues: list[IssueApplied], by_rule: list[int]) -> list[IssueApplied]:
        """The known issues, each with the counts of the rules that it governs added to its own."""
        totals = [issue.inputs for issue in issues]
        for indices, count in zip(self.issues_of_rule, by_rule, strict=True):
            for index in indices:
                totals[index] += count
        return [replace(issue, inputs=n) for issue, n in zip(issues, totals, strict=True)]


class Shard(Struct, kw_only=True):
    index: int
    count: int
    info: MergeInfo = field(name="ledger")
    summary: StoredSummary
    checksum: str = ""


class Change(Struct, kw_only=True):
    kind: Literal["tolerance", "max", "other", "improvement", "outputs", "context"]
    text: str
    places: list[Bounded] = field(default_factory=list)  # Where outputs changed.


class Comparison(Struct, kw_only=True):
    status: Literal["regressed", "improved", "changed", "same", "new", "vanished"]
    changes: list[Change]
    folder: str | UnsetType = UNSET  # The baseline's, as it was given.


class Environment(Struct, kw_only=True, omit_defaults=True):
    function: str
    versions: dict[str, str]
    python: str
    cpu: str
    cpu_features: list[str]
    dispatch: str | None = field(default_factory=lambda: None)  # So it is written even if null.
    gpu: str | None
    settings: dict[str, str] = {}  # Those that change its library's numerics, such as XLA_FLAGS.


class SampleAlone(Struct, kw_only=True):
    """The fields of a result that its search has changed, and that a baseline compares."""

    counts: Counts
    faults: dict[str, int]
    max_ulp: float
    worst: list[Worst]
    failing_ranges: list[FailingRange]
    properties: dict[str, Property]


def signature_fields(signature: Signature) -> dict[str, Any]:
    """The fields that a result needs beside `dtype` and `to`, to know its signature."""
    names, second = [fmt.name for fmt in signature.arguments], signature.second_result
    return {
        "arguments": names if len({*names}) > 1 else UNSET,
        "second_to": second.name if second else UNSET,
    }


class Answer(Struct):
    """What the results of `run` and of `diff` have in common, beside many of their fields."""

    @property
    def title(self: Any) -> str:
        return str(self.key.title)

    @property
    def signature(self: Any) -> Signature:
        """Its formats, apart from their rounding mode."""
        names = self.arguments or [self.dtype] * max(len(self.inputs.axes), 1)
        second = stored_format(self.second_to) if self.second_to else None
        return Signature((*map(stored_format, names),), stored_format(self.to), second)

    @property
    def shard_of(self: Any) -> tuple[int, int] | None:
        """Its number and how many there are, if it is one shard."""
        return (self.shard.index, self.shard.count) if self.shard else None

    @property
    def is_complete(self: Any) -> bool:
        """Whether it has an answer for everything that was asked. A failure may have too few."""
        return self.verdict != "incomplete" and not self.skipped

    @property
    def conforms(self: Any) -> bool:
        return self.verdict in ("pass", "known")


class Result(Answer, kw_only=True, omit_defaults=True):
    op: str
    dtype: str
    to: str
    target: str
    layout: str
    rounding: str
    verdict: Verdict
    exhaustive: bool
    sampled: bool
    max_ulp: float
    max_abs_error: float
    counts: Counts
    faults: dict[str, int]
    worst: list[Worst]
    failures: list[Failure]
    failing_ranges: list[FailingRange]
    widest_passing: Interval | None
    properties: dict[str, Property]
    open_cases: dict[str, dict[str, int]]
    tolerance: ToleranceUsed
    inputs: Inputs
    known_issues: list[IssueApplied]
    histogram: Histogram
    regions: Regions
    environment: Environment
    date: str
    seconds: float
    crashes: list[Crash]
    notes: list[str]
    identity: Identity
    invocation: Invocation
    shard: Shard | None
    baseline: Comparison | None
    incidents: list[Incident] = []
    sample_alone: SampleAlone | None = None
    arguments: list[str] | UnsetType = UNSET  # Their formats, if those are not all `dtype`.
    second_to: str | UnsetType = UNSET  # The format of a second result.
    max_complex_ulp: dict[str, float] | None = None  # By "norm" and by "parts".
    # Positive away from zero. It is None where there is no mean, and unset if none was looked for.
    mean_error: float | UnsetType | None = UNSET
    buckets: Buckets | None = None
    error: str | None = None  # Why the check has no result, for one that stands in its place.

    @property
    def key(self) -> Subject:
        return Subject(self.op, self.dtype, self.to, self.target, self.layout, self.rounding)

    @property
    def op_spelling(self) -> str:
        return self.invocation.op

    @property
    def environments(self) -> list[Environment]:
        return [self.environment]

    @property
    def changed_places(self) -> list[Bounded]:
        """Where its outputs are not the baseline's."""
        changes = self.baseline.changes if self.baseline else []
        return [place for change in changes for place in change.places]

    @property
    def checked(self) -> int:
        return self.counts.checked

    @property
    def skipped(self) -> int:
        return self.counts.skipped

    @property
    def correctly_rounded(self) -> bool:
        """Whether it is complete, and every result that it checked is the correctly rounded one."""
        counts = self.counts
        if counts.misrounded or counts.misrounded_in_search or counts.failed or counts.flushed:
            return False
        # Earlier releases did not count a search's misrounded results, so their errors must tell.
        is_within = self.max_ulp <= (0.5 if self.rounding == "nearest" else 1)
        return is_within and self.is_complete and counts.checked > 0

    @property
    def rests_on_known_issues(self) -> bool:
        excused = self.counts.excused + sum(found.excused for found in self.properties.values())
        return bool(self.counts.clamped or excused or self.incidents)

    @property
    def unexcused(self) -> int:
        """The failures, violations and incidents that no known issue excuses."""
        violations = sum(found.violations - found.excused for found in self.properties.values())
        incidents = sum(not incident.excused for incident in self.incidents)
        return self.counts.failed - self.counts.excused + violations + incidents
