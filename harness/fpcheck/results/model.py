"""The result file. Values are hex bit patterns, so a file means the same on every machine.

In a structure with `omit_defaults`, the fields that have defaults are those that the first release
of format 1 did not write.
"""

from typing import Annotated, Literal, NamedTuple, TypeAlias

from msgspec import Meta, Struct, field

from fpcheck.formats.spans import Axes, Box, Span

FORMAT = 1
ERROR_NOISE = 1e-5  # Reported errors are good to this many ULP.

Hex: TypeAlias = Annotated[str, Meta(pattern="^0x[0-9a-f]{2,16}$")]
Ends: TypeAlias = tuple[Hex, Hex]
Number: TypeAlias = int | float
Columns: TypeAlias = dict[str, Number | list[Number | list[Number | list[Number | list[Number]]]]]
Keywords: TypeAlias = dict[str, bool | int | float | str | list[str]]
Verdict: TypeAlias = Literal["pass", "known", "fail", "incomplete"]


def span_of(ends: Ends) -> Span:
    return Span(int(ends[0], 16), int(ends[1], 16))


class Subject(NamedTuple):
    """What a result is about. A folder holds one result for each."""

    op: str
    dtype: str
    to: str
    target: str
    layout: str
    rounding: str

    @property
    def needs_to(self) -> bool:
        """Whether it takes --to to ask for this result's format."""
        return self.to not in (self.dtype, "bool")

    @property
    def options(self) -> dict[str, str]:
        """Those of its formats and manner that are not the defaults, by their keywords."""
        options = {
            "dtype": self.dtype != "float32" and self.dtype,
            "to": self.needs_to and self.to,
            "layout": self.layout != "contiguous" and self.layout,
            "rounding": self.rounding != "nearest" and self.rounding,
        }
        return {name: value for name, value in options.items() if value}

    @property
    def formats(self) -> str:
        return f"{self.dtype} to {self.to}" if self.needs_to else self.dtype

    @property
    def manner(self) -> list[str]:
        """How it was run, where that is not the default."""
        layout = [] if self.layout == "contiguous" else [self.layout]
        return layout if self.rounding == "nearest" else [*layout, f"rounding {self.rounding}"]

    @property
    def runner(self) -> str:
        return ", ".join([self.target, *self.manner])

    @property
    def title(self) -> str:
        return f"{self.op} {self.formats} on {self.runner}"


class Bounded(Struct, kw_only=True):
    """Inputs from `first` to `last`; for pairs, with second arguments between two ends."""

    first: Hex
    last: Hex
    second: Ends | None = None

    @property
    def box(self) -> Box:
        return tuple(map(span_of, filter(None, ((self.first, self.last), self.second))))


class Spanned(Struct, kw_only=True):
    spans: list[Ends]
    second_spans: list[Ends] = field(default_factory=list)

    @property
    def axes(self) -> Axes:
        return tuple(tuple(map(span_of, ends)) for ends in (self.spans, self.second_spans) if ends)


class Counts(Struct, kw_only=True):
    inputs: int
    checked: int
    clamped: int
    unspecified: int
    skipped: int
    failed: int
    excused: int  # Those of the failed that a known issue excuses.
    misrounded: int
    flushed: int


class Worst(Struct, kw_only=True):
    input: list[Hex]
    got: Hex
    expected: Hex | None
    ulp: float


class Failure(Struct, kw_only=True):
    input: list[Hex]
    got: Hex | None
    expected: Hex | None  # None where an integer division has no one right answer.
    fault: str
    excused: bool


class FailingRange(Bounded, kw_only=True):
    failed: int
    faults: list[str]
    max_ulp: float
    excused: bool


class Witness(Struct, kw_only=True):
    input: list[Hex]
    got: Hex
    other_input: list[Hex] | None  # Its neighbour or its mirror image.
    other_got: Hex | None
    excused: bool


class Property(Struct, kw_only=True, omit_defaults=True):
    violations: int
    excused: int
    ranges: list[FailingRange]
    examples: list[Witness]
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


class Crash(Bounded, kw_only=True):
    """The target raised, died or hung. Inputs here that were not proved to crash are skipped."""

    proved: int
    cause: str


class Incident(Struct, kw_only=True):
    """The target raised, died or hung, and no input was proved to be the reason."""

    cause: str
    during: Bounded | None  # The inputs of that call, if they are known.
    excused: bool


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
    # The keywords of `fpcheck.check` that chose its inputs, tolerance and known issues.
    options: Keywords | None = None


class MergeInfo(Struct, kw_only=True, omit_defaults=True):
    """What it takes, beside a summary, to work out a result's counts and ranges."""

    every_input: bool
    cuts: list[tuple[int, int, int]]
    properties: list[str]
    issues: list[IssueApplied]
    issues_of_rule: list[list[int]]
    left_out: list[tuple[int, int]]
    monotonic_spans: list[Ends] | None = None  # The inputs at which the op declares a direction.


class Shard(Struct, kw_only=True):
    index: int
    count: int
    ledger: MergeInfo
    summary: Columns
    checksum: str = ""


class Change(Struct, kw_only=True):
    kind: Literal["tolerance", "max", "other", "improvement", "outputs", "context"]
    text: str
    places: list[Bounded] = field(default_factory=list)  # Where outputs changed.


class Comparison(Struct, kw_only=True):
    status: Literal["regressed", "improved", "changed", "same", "new", "vanished"]
    changes: list[Change]


class Environment(Struct, kw_only=True):
    function: str
    versions: dict[str, str]
    python: str
    cpu: str
    cpu_features: list[str]
    dispatch: str | None = None
    gpu: str | None


class Result(Struct, kw_only=True, omit_defaults=True):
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
    error: str | None = None  # Why the check has no result, for one that stands in its place.

    @property
    def key(self) -> Subject:
        return Subject(self.op, self.dtype, self.to, self.target, self.layout, self.rounding)

    @property
    def title(self) -> str:
        return self.key.title

    @property
    def changed_places(self) -> list[Bounded]:
        """Where its outputs are not the baseline's."""
        changes = self.baseline.changes if self.baseline else []
        return [place for change in changes for place in change.places]

    @property
    def is_complete(self) -> bool:
        """Whether it has an answer for everything that was asked. A failure may have too few."""
        return self.verdict != "incomplete" and not self.counts.skipped

    @property
    def unexcused(self) -> int:
        """The failures, violations and incidents that no known issue excuses."""
        violations = sum(found.violations - found.excused for found in self.properties.values())
        incidents = sum(not incident.excused for incident in self.incidents)
        return self.counts.failed - self.counts.excused + violations + incidents

    @property
    def conforms(self) -> bool:
        return self.verdict in ("pass", "known")


class Document(Struct, kw_only=True):
    format: int
    results: list[Result]


class Difference(Struct, kw_only=True):
    input: list[Hex]
    first: Hex | None  # None where there is no result.
    other: Hex | None
    steps: int | None  # None where one side is NaN or has no result.
    nearer: str | None


class DifferingRange(Bounded, kw_only=True):
    different: int


class DiffResult(Struct, kw_only=True):
    """`target` against the first one named, `against`."""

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

    @property
    def sides(self) -> tuple[Subject, Subject]:
        """The first one named, and this one."""
        other = Subject(self.op or "", self.dtype, self.to, self.target, self.layout, self.rounding)
        return other._replace(
            target=self.against, layout=self.against_layout, rounding=self.against_rounding
        ), other
