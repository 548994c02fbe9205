"""Ways for tests to run fpcheck: in this process, or as a user does."""

import json
import subprocess
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest

from command_server import run_fpcheck
from fpcheck.analyses.registry import PROPERTIES
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.names import find_format
from fpcheck.formats.spans import Span
from fpcheck.runs.plan import make_plan
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import Settings
from fpcheck.runs.sweeps import run_check
from fpcheck.spec.known_issues import load_known_issues
from fpcheck.spec.profiles import ToleranceChoice, load_profile
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.tolerance import Bound
from fpcheck.workers.executors import InlineExecutor

ROOT = Path(__file__).parent.parent
# Every other op is built in the same way as one of these, and takes seconds.
QUICK_TO_BUILD = {
    *("exp", "exp2", "expm1", "log", "log2", "log1p", "sin", "cos", "tan", "asin", "atan", "sinpi"),
    *("sinh", "tanh", "atanh", "erf", "erfc", "gamma", "lgamma", "j0", "sigmoid", "silu", "mish"),
    *("gelu", "relu", "tanh_grad", "sqrt", "rsqrt", "cbrt", "square", "reciprocal", "abs"),
    *("negative", "sign", "floor", "rint"),
}
WITH_PARAMETERS = [
    *(f"polygamma(n={n})" for n in (0, 2, 5, 50)),
    *(
        f"{name}{grad}({parameter}={value})"
        for name, parameter, values in [
            ("leaky_relu", "negative_slope", (0.5, -0.1, 0)),
            ("softplus", "beta", (2, -0.3)),
            ("elu", "alpha", (1.673, -2)),
            ("celu", "alpha", (0.3, -2)),
        ]
        for value in values
        for grad in ("", "_grad")
    ),
]


def check(op, target, *, dtype="float32", to=None, issues=None, profile=None, shards=3, **options):
    """In this process. Options are those of Selection and of Bound, so inputs may be any spans."""
    if "within" in options and isinstance(options["within"][0], Span):
        options["within"] = (options["within"],)
    selection = {
        name: options.pop(name) for name in [*options] if name in Selection.__annotations__
    }
    manner = {
        "layouts": [options.pop("layout", "contiguous")],
        "roundings": [options.pop("rounding", "nearest")],
        "properties": options.pop("require", "").split(),
        "fail_fast": options.pop("fail_fast", False),
    }
    allow_flush, arrays = options.pop("allow_flush", False), options.pop("arrays", "numpy")
    complex_error = options.pop("complex_error", "norm")
    name = TargetName.parse(target) if isinstance(target, str) else planted(target, arrays)
    settings = Settings(
        ops=[op],
        targets=[name],
        formats=[find_format(dtype)],
        to=[find_format(to)] if to else [],
        selection=Selection(**selection),
        tolerance=ToleranceChoice(
            Bound(**options) if options else None,
            profile and load_profile(profile),
            allow_flush,
            complex_error,
        ),
        issues=load_known_issues(write("issues.yaml", issues), {}, PROPERTIES) if issues else (),
        shards=shards,
        **manner,
    )
    with InlineExecutor() as executor:
        (planned,) = make_plan(settings, executor, Progress()).checks
        return run_check(planned, executor, Progress())[0]


def planted(function, arrays="numpy"):
    return TargetName("planted", "callable", "planted", arrays=arrays, function=function)


def timeless(result):
    """A result from JSON, without what differs between two runs."""
    return result | {"date": None, "seconds": None}


def bits_of(x):
    return int(np.float32(x).view(np.uint32))


def around(centres, radius, fmt=FLOAT32):
    """Spans about some bit patterns. The last NaN keeps regions wide, so tiles have full length."""
    top = (1 << fmt.width) - 1
    found = [Span(max(c - radius, 0), min(c + radius, top)) for c in centres]
    return spans.union([Span(0, 0), *found, Span(top, top)])


def patterns(within):
    return np.concatenate([np.arange(first, last + 1, dtype=np.uint32) for first, last in within])


def lookup(inputs, results):
    """A target that gives these results for these (rising) patterns."""
    return lambda x: results[inputs.searchsorted(x.view(inputs.dtype)).clip(max=len(inputs) - 1)]


def pair_lookup(table, dtype):
    """A target that gives `table[a, b]` for the patterns a and b."""

    def target(x, y):
        pairs = zip(*(a.view(f"u{a.itemsize}").tolist() for a in (x, y)), strict=True)
        return np.array([table.get(pair, 0) for pair in pairs], dtype)

    return target


def rounded(function):
    """A float32 target that is all but correctly rounded."""
    return lambda x: function(x.astype(np.float64)).astype(np.float32)


def stepped(results, steps):
    """Away from zero by some floats."""
    return (results.view(np.int32) + np.asarray(steps, np.int32)).view(np.float32)


def faults(result):
    return {name: count for name, count in result.faults.items() if count}


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def compile_c(name, source, *flags):
    command = ["cc", "-O1", "-shared", "-fPIC", "-fno-builtin", *flags, write(f"{name}.c", source)]
    subprocess.run([*command, "-o", f"{name}.so", "-lm"], check=True)
    return f"{name}.so"


def fpcheck(*arguments, status=0, **options):
    done = run_fpcheck([*map(str, arguments)], **options)
    assert done.returncode in np.atleast_1d(status), done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def run_json(*arguments, status=0, **options):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    output = fpcheck("run", *arguments, "--json", status=status, **options).stdout
    return json.loads(output, parse_constant=refuse)["results"]


def run_in_two_shards(*arguments, status):
    """The merged result of a run's two shards, without its times or its identity."""
    for shard in "01":
        fpcheck("run", *arguments, "--shards", 2, "--shard", shard, "--out", "s", status=(0, 1))
    done = fpcheck("merge", "s", "--json", "--out", "m", status=status)
    (merged,) = json.loads(done.stdout)["results"]
    return timeless(merged) | {"identity": 0}


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def specified(op, x):
    """Which of these values an op of one argument demands a result for."""
    low, high = op.domain or (-np.inf, np.inf)
    return np.array([not (op.leaves_open(v) or v < low or v > high) for v in x])


def slow(*values):
    """One case of a parametrized test, left to the nightly job."""
    return pytest.param(*values, marks=pytest.mark.slow)


def on_library(library, *values, is_slow=False):
    """One case of a parametrized test. Its first value is a package, without which it skips."""
    marks = [pytest.mark.imports(library), *[pytest.mark.slow] * is_slow]
    return pytest.param(library, *values, marks=marks)


def by_build_time(op):
    """The case of an op of one argument, which is quick only if the quick tier has its table."""
    return op if op in QUICK_TO_BUILD else slow(op)
