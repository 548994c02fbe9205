"""Options that commands share, with their help."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

LATEST = Path("reports/latest")


def _option(name: str, metavar: str | None, help: str, **limits: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=help, **limits)


_Names = list[str] | None
_Text = str | None

Ops = Annotated[
    list[str],
    _option(
        "--op", "OP", "exp, arcsin, all, unary, binary or file.py:name. Repeat it or use commas."
    ),
]
SkipOps = Annotated[_Names, _option("--skip-op", "OP", "Leave these out of --op all.")]
OwnOps = Annotated[
    _Names, _option("--op", "OP", "Check only these ops' entries. Give your own as file.py:name.")
]
Targets = Annotated[
    _Names,
    _option(
        "--target",
        "TARGET",
        "numpy, libm, cupy, torch, jax, torch-cuda, jax-cuda, lib.so:symbol, lib.so:symbol[], "
        "file.py:function, module:function or kernel.cu:function. numpy[avx2] names a SIMD path, "
        "and numpy@path/to/python another environment. "
        "By default numpy, and cupy if a GPU works.",
    ),
]
StarTargets = Annotated[
    _Names, _option("--target", "TARGET", 'Check only these targets\' entries, and "*" on them.')
]
Dtypes = Annotated[_Names, _option("--dtype", "DTYPE", "The input's format; float32 by default.")]
To = Annotated[_Names, _option("--to", "DTYPE", "The result's format, where it differs.")]
Layouts = Annotated[
    _Names,
    _option(
        "--layout",
        "LAYOUT",
        "contiguous (the default), reversed, strided, unaligned, inplace, shuffled, tail, "
        "ragged, broadcast or all.",
    ),
]
Roundings = Annotated[
    _Names,
    _option("--rounding", "MODE", "For C functions: nearest (the default), up, down, zero or all."),
]
Dispatch = Annotated[
    _Names, _option("--dispatch", "PATH", "SIMD paths of numpy and torch, such as avx2, or all.")
]
Require = Annotated[
    _Names,
    _option("--require", "PROPERTY", "Also demand monotonic, symmetric, bounded, exact or all."),
]
Range = Annotated[
    _Text,
    _option("--range", "LO:HI", "Only these values, ends included. LO:HI,LO:HI for two arguments."),
]
Bits = Annotated[_Text, _option("--bits", "0xA:0xB", "Only these bit patterns, ends included.")]
Inputs = Annotated[Path | None, _option("--inputs", "FILE", "Only these inputs, one a line.")]
Sample = Annotated[
    int | None, _option("--sample", "N", "Only N inputs, with the edge values.", min=1)
]
Seed = Annotated[int, _option("--seed", "S", "The sample's seed.", min=0)]
Ulp = Annotated[_Text, _option("--ulp", "X", "The error allowed. 0.5 means correctly rounded.")]
Steps = Annotated[
    int | None, _option("--steps", "N", "The floats allowed from the correctly rounded result.")
]
Atol = Annotated[_Text, _option("--atol", "A", "The absolute error allowed; adds to --rtol.")]
Rtol = Annotated[_Text, _option("--rtol", "R", "The relative error allowed; adds to --atol.")]
AllowFlush = Annotated[bool, _option("--allow-flush", None, "Accept subnormals flushed to zero.")]
Profile = Annotated[_Text, _option("--profile", "NAME_OR_FILE", "A profile of tolerances.")]
KnownIssues = Annotated[
    Path | None, _option("--known-issues", "FILE", "By default known_issues.yaml, if there is one.")
]
NoKnownIssues = Annotated[bool, _option("--no-known-issues", None, "Apply no known issues.")]
FailFast = Annotated[bool, _option("--fail-fast", None, "Stop at the first failure.")]
Shards = Annotated[
    int | None, _option("--shards", "N", "Cut the inputs into N shards; 48 by default.")
]
Shard = Annotated[int | None, _option("--shard", "I", "Run only shard I, from 0, for `merge`.")]
Scheduler = Annotated[_Text, _option("--scheduler", "ADDRESS", "Run on this Dask cluster.")]
Timeout = Annotated[
    float | None, _option("--timeout", "SECONDS", "One call's limit; 120 by default.")
]
Resume = Annotated[bool, _option("--resume", None, "Go on from an interrupted run in --out.")]
Baseline = Annotated[Path | None, _option("--baseline", "DIR", "Compare with these results.")]
FailOn = Annotated[
    Literal["any", "max", "tolerance"],
    _option(
        "--fail-on", None, "Which regressions count: any, also a higher max, or only failures."
    ),
]
Arrays = Annotated[str, _option("--arrays", "LIBRARY", "Whose arrays a Python function takes.")]
NvrtcFlags = Annotated[str, _option("--nvrtc-flags", "FLAGS", "The flags for a .cu target.")]
DiffOps = Annotated[
    _Names, _option("--op", "OP", "Needed for libraries, and to tell which is nearer.")
]
DiffOut = Annotated[Path | None, _option("--out", "DIR", "Also write the results to DIR/diffs.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder of results.")]
Workers = Annotated[
    int | None, _option("--workers", "N", "Processes; by default, one for each core.", min=1)
]
Out = Annotated[Path, _option("--out", "DIR", "Where the results go.")]
Json = Annotated[bool, _option("--json", None, "Print the results as one JSON document.")]


@dataclass(frozen=True, kw_only=True)
class Given:
    """The options as they were typed."""

    op: _Names = None
    skip_op: _Names = None
    target: _Names = None
    dtype: _Names = None
    to: _Names = None
    layout: _Names = None
    rounding: _Names = None
    dispatch: _Names = None
    require: _Names = None
    range: _Text = None
    bits: _Text = None
    inputs: Path | None = None
    sample: int | None = None
    seed: int = 0
    ulp: _Text = None
    steps: int | None = None
    atol: _Text = None
    rtol: _Text = None
    allow_flush: bool = False
    profile: _Text = None
    known_issues: Path | None = None
    no_known_issues: bool = False
    fail_fast: bool = False
    shards: int | None = None
    shard: int | None = None
    scheduler: _Text = None
    timeout: float | None = None
    heeds_bazel: bool = False
    resume: bool = False
    baseline: Path | None = None
    fail_on: Literal["any", "max", "tolerance"] = "any"
    arrays: str = "numpy"
    nvrtc_flags: str = ""
    workers: int | None = None
    out: Path | None = None
    json: bool = False
