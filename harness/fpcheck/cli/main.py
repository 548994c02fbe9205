"""The commands and their options. Each imports its work only when it runs, so help is quick."""

import os
import re
import signal
import sys
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpcheck.cli import options as o
from fpcheck.errors import FpcheckError, Interrupted

if TYPE_CHECKING:
    from fpcheck.workers.executors import Executor

app = typer.Typer(
    help="Check math functions on every float32 input against mpmath.",
    epilog="Exit status: 0 conforms, 1 does not, 2 bad usage, 3 incomplete.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
issues = typer.Typer(help="Keep known issues tight.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(issues, name="issues")


@app.command()
def run(
    op: o.Ops,
    skip_op: o.SkipOps = None,
    target: o.Targets = None,
    arrays: o.Arrays = "numpy",
    nvrtc_flags: o.NvrtcFlags = "",
    dtype: o.Dtypes = None,
    to: o.To = None,
    layout: o.Layouts = None,
    rounding: o.Roundings = None,
    dispatch: o.Dispatch = None,
    range: o.Range = None,
    bits: o.Bits = None,
    inputs: o.Inputs = None,
    sample: o.Sample = None,
    seed: o.Seed = 0,
    ulp: o.Ulp = None,
    steps: o.Steps = None,
    atol: o.Atol = None,
    rtol: o.Rtol = None,
    allow_flush: o.AllowFlush = False,
    profile: o.Profile = None,
    require: o.Require = None,
    known_issues: o.KnownIssues = None,
    no_known_issues: o.NoKnownIssues = False,
    fail_fast: o.FailFast = False,
    timeout: o.Timeout = None,
    baseline: o.Baseline = None,
    fail_on: o.FailOn = "any",
    shards: o.Shards = None,
    shard: o.Shard = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    out: o.Out = o.LATEST,
    resume: o.Resume = False,
    json: o.Json = False,
) -> None:
    """Check ops against the reference, and write the results and the HTML report."""
    given = o.Given(**locals(), heeds_bazel=True)
    with _executor(given, started=2) as executor:
        from fpcheck.cli.run import run_command

        raise typer.Exit(run_command(given, executor))


@app.command()
def diff(
    target: o.Targets = None,
    op: o.DiffOps = None,
    skip_op: o.SkipOps = None,
    arrays: o.Arrays = "numpy",
    nvrtc_flags: o.NvrtcFlags = "",
    dtype: o.Dtypes = None,
    to: o.To = None,
    layout: o.Layouts = None,
    rounding: o.Roundings = None,
    dispatch: o.Dispatch = None,
    range: o.Range = None,
    bits: o.Bits = None,
    inputs: o.Inputs = None,
    sample: o.Sample = None,
    seed: o.Seed = 0,
    known_issues: o.KnownIssues = None,
    no_known_issues: o.NoKnownIssues = False,
    timeout: o.Timeout = None,
    shards: o.Shards = None,
    workers: o.Workers = None,
    scheduler: o.Scheduler = None,
    out: o.DiffOut = None,
    json: o.Json = False,
) -> None:
    """Compare targets or layouts with the first named, bit for bit. Exits with 1 if any differ."""
    given = o.Given(**locals())
    with _executor(given, started=2) as executor:
        from fpcheck.cli.diff import diff_command

        raise typer.Exit(diff_command(given, executor))


# Unknown options are let through because -5.5 looks like one.
@app.command(context_settings={"ignore_unknown_options": True})
def explain(
    x: Annotated[
        list[str], typer.Argument(help="-5.5, 0x1p-3, or bits as in 0x3f800000. A pair is X,Y.")
    ],
    op: o.Ops,
    target: o.Targets = None,
    arrays: o.Arrays = "numpy",
    nvrtc_flags: o.NvrtcFlags = "",
    dtype: o.Dtypes = None,
    to: o.To = None,
    layout: o.Layouts = None,
    rounding: o.Roundings = None,
    dispatch: o.Dispatch = None,
    ulp: o.Ulp = None,
    steps: o.Steps = None,
    atol: o.Atol = None,
    rtol: o.Rtol = None,
    allow_flush: o.AllowFlush = False,
    profile: o.Profile = None,
) -> None:
    """Show the exact value at an input, and each target's result and error."""
    given = o.Given(**{k: v for k, v in locals().items() if k != "x"}, no_known_issues=True)
    with _executor(given) as executor:
        from fpcheck.cli.explain import explain_command

        explain_command(given, x, executor)


@app.command()
def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of shards.")],
    out: o.Out = o.LATEST,
    json: o.Json = False,
) -> None:
    """Join shards that ran elsewhere."""
    from fpcheck.cli.stored import merge_command

    raise typer.Exit(merge_command(folders, out, json))


@app.command()
def compare(
    old: Annotated[Path, typer.Argument(help="The baseline's folder.")],
    new: Annotated[Path, typer.Argument(help="The new results' folder.")],
    fail_on: o.FailOn = "any",
    json: o.Json = False,
) -> None:
    """Show what changed between two folders of results. Exits with 1 on a regression."""
    from fpcheck.cli.stored import compare_command

    raise typer.Exit(compare_command(old, new, fail_on, json))


@app.command()
def accept(
    folder: o.Folder = o.LATEST,
    out: o.Out = Path("reports/baseline"),
    prune: Annotated[bool, typer.Option("--prune", help="Remove what the run lacks.")] = False,
) -> None:
    """Make a run the new baseline."""
    from fpcheck.cli.stored import accept_command

    accept_command(folder, out, prune)


@app.command()
def report(
    folder: o.Folder = o.LATEST,
    baseline: o.Baseline = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a summary.")
    ] = None,
    open_it: Annotated[bool, typer.Option("--open", help="Show it in a browser.")] = False,
) -> None:
    """Render the HTML report again from the results."""
    from fpcheck.cli.stored import report_command

    report_command(folder, baseline, junit, markdown, open_it)


@app.command("list")
def list_() -> None:
    """Show the ops, formats and profiles, and which targets work on this machine."""
    with _executor(o.Given()) as executor:
        from fpcheck.cli.listing import list_command

        list_command(executor)


@issues.command()
def check(
    op: o.OwnOps = None,
    target: o.StarTargets = None,
    arrays: o.Arrays = "numpy",
    nvrtc_flags: o.NvrtcFlags = "",
    sample: o.Sample = None,
    ulp: o.Ulp = None,
    steps: o.Steps = None,
    atol: o.Atol = None,
    rtol: o.Rtol = None,
    allow_flush: o.AllowFlush = False,
    profile: o.Profile = None,
    known_issues: o.KnownIssues = None,
    timeout: o.Timeout = None,
    workers: o.Workers = None,
) -> None:
    """Rerun each entry's range, and name those that no longer fail or are wider than needed."""
    given = o.Given(**locals())
    with _executor(given) as executor:
        from fpcheck.cli.issues import check_command

        raise typer.Exit(check_command(given, executor))


@issues.command()
def suggest(folder: o.Folder = o.LATEST) -> None:
    """Print entries for the failures in a run's results."""
    from fpcheck.cli.issues import suggest_command

    suggest_command(folder)


def _executor(given: o.Given, started: int = 1) -> "Executor":
    """Local workers start before anything heavy is imported, so that the two overlap."""
    if given.scheduler:
        from fpcheck.cli.settings import user_files
        from fpcheck.workers.cluster import ClusterExecutor

        return ClusterExecutor(given.scheduler, user_files(given))
    from fpcheck.workers.executors import LocalExecutor

    for_users_code = any(":" in target for target in given.target or [])
    if re.search("bf|float[468]_", " ".join(given.dtype or []), re.IGNORECASE):
        # That import is half of such a run, and a second worker would only compete with it.
        return LocalExecutor(given.workers, preload=["ml_dtypes"], for_users_code=for_users_code)
    return LocalExecutor(given.workers, started, for_users_code=for_users_code)


def _interrupt(*_: object) -> None:
    raise Interrupted


def main() -> None:
    # Nothing here multiplies matrices, and OpenBLAS takes a while to start its threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A reason may hold any character, and the terminal may not.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, _interrupt)
    try:
        app(prog_name="fpcheck")
    except Interrupted:
        advice = "; with --resume, the same command goes on" if sys.argv[1:2] == ["run"] else ""
        print(f"fpcheck: interrupted{advice}", file=sys.stderr)
    except (FpcheckError, OSError) as error:
        print(f"fpcheck: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", FpcheckError.exit_status))
    except Exception:
        traceback.print_exc()
    # Python's own status would be 1, which means that the target does not conform.
    sys.exit(FpcheckError.exit_status)
