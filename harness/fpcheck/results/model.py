"""The result file. Values are hex bit patterns, so a file means the same on every machine."""

from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

FORMAT = 1

Hex: TypeAlias = Annotated[str, Meta(pattern="^0x[0-9a-f]{2,16}$")]
Number: TypeAlias = int | float
Columns: TypeAlias = dict[str, Number | list[Number | list[Number]]]  # See `Summary.to_lists`.
Verdict: TypeAlias = Literal["pass", "known", "fail", "incomplete"]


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
    expected: Hex
    ulp: float


class Failure(Struct, kw_only=True):
    input: list[Hex]
    got: Hex | None
    expected: Hex
    fault: str
    excused: bool


class FailingRange(Struct, kw_only=True):
    first: Hex
    last: Hex
    failed: int
    faults: list[str]
    max_ulp: float
    excused: bool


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


class ToleranceUsed(Struct, kw_only=True):
    text: str
    source: str
    bounds: list[BoundUsed]
    saturate: bool
    signed_zeros: bool


class Inputs(Struct, kw_only=True):
    kind: Literal["range", "sample", "list"]
    size: int
    spans: list[tuple[Hex, Hex]]
    seed: int | None
    checksum: str | None


class IssueApplied(Struct, kw_only=True):
    where: str
    action: str
    spans: list[tuple[Hex, Hex]]
    inputs: int  # How many were clamped, or how many failures were excused, within its spans.
    reason: str
    link: str | None


class Histogram(Struct, kw_only=True):
    edges: list[float]
    counts: list[int]


class Regions(Struct, kw_only=True):
    """Region i holds the patterns p with p >> shift == first + i."""

    shift: int
    first: int
    checked: list[int]
    misrounded: list[int]
    failed: list[int]
    max_ulp: list[float]
    digest: list[int]


class Crash(Struct, kw_only=True):
    """The target raised, died or hung. Inputs here that were not proved to crash are skipped."""

    first: Hex
    last: Hex
    proved: int
    cause: str


class Identity(Struct, kw_only=True):
    """Checksums of all that decides a result. Resuming and merging need them to be equal."""

    op: str
    target: str
    tolerance: str
    known_issues: str
    inputs: str


class Invocation(Struct, kw_only=True):
    """What else it takes to run the check again."""

    op: str  # As --op takes it; with nothing before the colon if it came through the Python API.
    target: str | None  # As --target takes it, unless it was a function.
    arrays: str
    nvrtc_flags: list[str]


class Ledger(Struct, kw_only=True):
    """What it takes, beside a summary, to work out a result's counts and ranges."""

    every_input: bool
    region_shift: int
    first_region: int
    issues: list[IssueApplied]
    issues_of_rule: list[list[int]]
    left_out: list[tuple[int, int]]


class Shard(Struct, kw_only=True):
    index: int
    count: int
    ledger: Ledger
    summary: Columns
    checksum: str = ""


class Change(Struct, kw_only=True):
    kind: Literal["tolerance", "max", "other", "improvement", "outputs", "context"]
    text: str


class Comparison(Struct, kw_only=True):
    status: Literal["regressed", "improved", "changed", "same", "new", "vanished"]
    changes: list[Change]


class Environment(Struct, kw_only=True):
    function: str
    versions: dict[str, str]
    python: str
    cpu: str
    cpu_features: list[str]
    gpu: str | None


class Result(Struct, kw_only=True):
    op: str
    dtype: str
    to: str
    target: str
    layout: str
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
    shard: Shard | None = None
    baseline: Comparison | None = None

    @property
    def key(self) -> tuple[str, ...]:
        return self.op, self.dtype, self.to, self.target, self.layout

    @property
    def needs_to(self) -> bool:
        """Whether it takes --to to ask for this result's format."""
        return self.to not in (self.dtype, "bool")

    @property
    def formats(self) -> str:
        return f"{self.dtype} to {self.to}" if self.needs_to else self.dtype

    @property
    def title(self) -> str:
        return f"{self.op} {self.formats} on {self.target}"

    @property
    def conforms(self) -> bool:
        return self.verdict in ("pass", "known")


class Document(Struct, kw_only=True):
    format: int
    results: list[Result]


class Difference(Struct, kw_only=True):
    input: list[Hex]
    first: Hex
    other: Hex
    steps: int | None  # None where one side is NaN.
    nearer: str | None


class DifferingRange(Struct, kw_only=True):
    first: Hex
    last: Hex
    different: int


class DiffResult(Struct, kw_only=True):
    """`target` against the first one named, `against`."""

    op: str | None
    dtype: str
    to: str
    against: str
    target: str
    exhaustive: bool
    sampled: bool
    counts: dict[str, int]
    steps: Histogram
    nearer: dict[str, int] | None
    examples: list[Difference]
    ranges: list[DifferingRange]
    inputs: Inputs
    environments: list[Environment]
