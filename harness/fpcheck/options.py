"""The one list of options, for the command line and for the Python API.

Each is annotated with the type that Python callers give, and with how the command line takes it.
This file imports nothing heavy, so that `--help` is quick.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, TypedDict

PathLike: TypeAlias = str | os.PathLike[str]
DEFAULT_SHARDS, DEFAULT_TIMEOUT = 48, 120.0
COMPILER_FLAGS = ("nvrtc_flags", "cflags")  # Lists in Python; one quoted string as options.


class Count(int):
    """A whole number that may be written as 1e9."""


class Topic(NamedTuple):
    """Options that go together, and the commands that take them."""

    name: str
    commands: tuple[str, ...]


OPS = Topic("ops", ("run", "diff"))
TARGET = Topic("target", ("run", "diff", "explain", "check"))
MANNER = Topic("manner", ("run", "diff", "explain"))
INPUTS = Topic("inputs", ("run", "diff"))
SEARCH = Topic("search", ("run",))
TOLERANCE = Topic("tolerance", ("run", "explain", "check"))
SWEEPS = Topic("sweeps", ("run", "diff"))
RUN = Topic("run", ("run",))
TOPICS = OPS, TARGET, MANNER, INPUTS, SEARCH, TOLERANCE, RUN, SWEEPS  # In the order of `--help`.


class Option(NamedTuple):
    topic: Topic
    kind: Any  # Its type on the command line.
    metavar: str | None
    help: str
    default: Any = None
    least: int | None = None
    also: tuple[str, ...] = ()  # Commands that take it, beside its topic's.


def _names(topic: Topic, metavar: str, help: str) -> Option:
    return Option(topic, list[str], metavar, help)


def _switch(topic: Topic, help: str, also: tuple[str, ...] = ()) -> Option:
    return Option(topic, bool, None, help, default=False, also=also)


_CHECK, _ISSUES = ("check",), ("check", "suggest")


class Options(TypedDict, total=False):
    """The keywords of `fpcheck.check`. `name` labels the target in results and known issues."""

    arrays: Annotated[
        str, Option(TARGET, str, "LIBRARY", "Whose arrays a Python function takes.", "numpy")
    ]
    nvrtc_flags: Annotated[
        Sequence[str], Option(TARGET, str, "FLAGS", "The flags for a .cu target.", "")
    ]
    cflags: Annotated[
        Sequence[str], Option(TARGET, str, "FLAGS", "The compiler's flags for a .c target.", "")
    ]
    dtype: Annotated[Any, _names(MANNER, "DTYPE", "The input's format; float32 by default.")]
    to: Annotated[Any, _names(MANNER, "DTYPE", "The result's format, where it differs.")]
    layout: Annotated[
        str,
        _names(
            MANNER,
            "LAYOUT",
            "contiguous (the default), reversed, strided, unaligned, inplace, shuffled, tail, "
            "ragged, broadcast or all.",
        ),
    ]
    rounding: Annotated[
        str,
        _names(MANNER, "MODE", "For C functions: nearest (the default), up, down, zero or all."),
    ]
    range: Annotated[
        tuple[float, float] | Sequence[tuple[float, float] | None] | str | None,
        Option(
            INPUTS,
            str,
            "LO:HI",
            "Only these values, ends included. LO:HI,LO:HI for two arguments or parts.",
        ),
    ]
    bits: Annotated[
        tuple[int, int] | Sequence[tuple[int, int] | None] | str | None,
        Option(INPUTS, str, "0xA:0xB", "Only these bit patterns, ends included."),
    ]
    inputs: Annotated[
        Iterable[complex | str | Sequence[complex | str]] | PathLike | None,
        Option(INPUTS, Path, "FILE", "Only these inputs, one a line."),
    ]
    sample: Annotated[
        float | None,
        Option(INPUTS, Count, "N", "Only N inputs, with the edge values.", least=1, also=_ISSUES),
    ]
    seed: Annotated[int, Option(INPUTS, int, "S", "The sample's seed.", default=0, least=0)]
    search: Annotated[
        float | None,
        Option(
            SEARCH,
            Count,
            "N",
            "After a sample, try about N more inputs to find the worst. 0 for none.",
        ),
    ]
    ulp: Annotated[
        float | None,
        Option(TOLERANCE, float, "X", "The error allowed. 0.5 means correctly rounded."),
    ]
    steps: Annotated[
        int | None,
        Option(TOLERANCE, int, "N", "The floats allowed from the correctly rounded result."),
    ]
    atol: Annotated[
        float | None, Option(TOLERANCE, float, "A", "The absolute error allowed; adds to --rtol.")
    ]
    rtol: Annotated[
        float | None, Option(TOLERANCE, float, "R", "The relative error allowed; adds to --atol.")
    ]
    complex_error: Annotated[
        str,
        Option(
            TOLERANCE,
            Literal["norm", "parts"],
            None,
            "What a complex tolerance is for: the distance, or each part in its own ULP.",
            default="norm",
        ),
    ]
    allow_flush: Annotated[bool, _switch(TOLERANCE, "Accept subnormals flushed to zero.")]
    profile: Annotated[
        PathLike | None, Option(TOLERANCE, str, "NAME_OR_FILE", "A profile of tolerances.")
    ]
    require: Annotated[
        str | Sequence[str],
        _names(
            RUN,
            "PROPERTY",
            "Also demand monotonic, symmetric, bounded or exact, or all of these four; "
            "and C's flags, errno or quiet.",
        ),
    ]
    known_issues: Annotated[
        PathLike | None,
        Option(SWEEPS, Path, "FILE", "By default known_issues.yaml, if there is one.", also=_CHECK),
    ]
    baseline: Annotated[
        PathLike | None, Option(RUN, Path, "DIR", "Compare with these results.", also=("report",))
    ]
    only_regressions: Annotated[
        bool, _switch(RUN, "Fail only on what is worse than in --baseline.", ("compare", "report"))
    ]
    fail_on: Annotated[
        str,
        Option(
            RUN,
            Literal["any", "max", "tolerance"],
            None,
            "Which regressions count: any, also a higher max, or only failures.",
            default="any",
            also=("compare",),
        ),
    ]
    fail_fast: Annotated[bool, _switch(RUN, "Stop at the first failure.")]
    timeout: Annotated[
        float | None,
        Option(SWEEPS, float, "SECONDS", "One call's limit.", DEFAULT_TIMEOUT, also=_CHECK),
    ]
    shards: Annotated[int, Option(SWEEPS, int, "N", "Cut the inputs into N shards; 48 by default.")]
    workers: Annotated[
        int | None,
        Option(
            SWEEPS, int, "N", "Processes; by default, one for each core.", least=1, also=_ISSUES
        ),
    ]
    out: PathLike | None  # Each command has its own default, as it has its own --op and --target.
    name: str


class CliOptions(Options, total=False):
    """The same, with those that only the command line has."""

    skip_op: Annotated[list[str], _names(OPS, "OP", "Leave these out of --op all.")]
    dispatch: Annotated[
        list[str], _names(MANNER, "PATH", "SIMD paths of numpy and torch, such as avx2, or all.")
    ]
    no_known_issues: Annotated[bool, _switch(SWEEPS, "Apply no known issues.")]
    shard: Annotated[int, Option(SWEEPS, int, "I", "Run only shard I, from 0, for `merge`.")]
    scheduler: Annotated[str, Option(SWEEPS, str, "ADDRESS", "Run on this Dask cluster.")]
    resume: Annotated[bool, _switch(SWEEPS, "Go on from an interrupted run in --out.")]
    verbose: Annotated[
        bool, _switch(SWEEPS, "Show the details of every result.", ("merge", "compare"))
    ]
    json: Annotated[
        bool, _switch(SWEEPS, "Print the results as one JSON document.", ("merge", "compare"))
    ]


OPTIONS: dict[str, Option] = {
    name: hint.__metadata__[0]
    for name, hint in CliOptions.__annotations__.items()
    if hasattr(hint, "__metadata__")
}


def names_in(*topics: Topic) -> list[str]:
    return [name for name, option in OPTIONS.items() if option.topic in topics]


def with_defaults(**given: Any) -> dict[str, Any]:
    """A value for every option, as the command line would give it."""
    defaults = {name: option.default for name, option in OPTIONS.items()}
    return defaults | {"op": None, "target": None, "out": None} | given
