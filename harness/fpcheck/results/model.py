"""The result file. Values are hex bit patterns, so a file means the same on every machine."""

from typing import Literal, TypeAlias

from msgspec import Struct

FORMAT = 1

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
    input: list[str]
    got: str
    expected: str
    ulp: float


class Failure(Struct, kw_only=True):
    input: list[str]
    got: str | None
    expected: str
    fault: str
    excused: bool


class FailingRange(Struct, kw_only=True):
    first: str
    last: str
    failed: int
    faults: list[str]
    max_ulp: float
    excused: bool


class Interval(Struct, kw_only=True):
    """By value, so `low` may have the higher bit pattern."""

    low: str
    high: str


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
    spans: list[tuple[str, str]]
    seed: int | None
    checksum: str | None


class IssueApplied(Struct, kw_only=True):
    where: str
    action: str
    spans: list[tuple[str, str]]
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


class Environment(Struct, kw_only=True):
    function: str
    versions: dict[str, str]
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

    @property
    def conforms(self) -> bool:
        return self.verdict in ("pass", "known")


class Document(Struct, kw_only=True):
    format: int
    results: list[Result]
