"""The commands and their options. Each imports its work only when it runs, so help is quick."""

import os
import re
import signal
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpcheck import __version__
from fpcheck.cli import options as o
from fpcheck.exceptions import FpcheckError, Interrupted
from fpcheck.options import with_defaults
from fpcheck.processes.platforms import require_posix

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


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"fpcheck {__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Typer takes the options that come before a command from this function's parameters."""


@app.command()
@o.with_options
def run(op: o.Ops, target: o.Targets = None, out: o.Out = o.LATEST, **options: Any) -> None:
    """Check ops against the reference, and write the results and the HTML report."""
    options = with_defaults(op=op, target=target, out=out, **options)
    with _executor(options, started=2) as executor:
        from fpcheck.cli.run import run_command

        raise typer.Exit(run_command(options, executor))


@app.command()
@o.with_options
def diff(
    target: o.Targets = None, op: o.DiffOps = None, out: o.DiffOut = None, **options: Any
) -> None:
    """Compare targets or layouts with the first named, bit for bit. Exits with 1 if any differ."""
    options = with_defaults(op=op, target=target, out=out, **options)
    with _executor(options, started=2) as executor:
        from fpcheck.cli.run import diff_command

        raise typer.Exit(diff_command(options, executor))


# Unknown options are let through because -5.5 looks like one.
@app.command(context_settings={"ignore_unknown_options": True})
@o.with_options
def explain(
    x: Annotated[
        list[str],
        typer.Argument(help="-5.5, 0x1p-3, 1e-9+2j, or bits as in 0x3f800000. A pair is X,Y."),
    ],
    op: o.Ops,
    target: o.Targets = None,
    **options: Any,
) -> None:
    """Show the exact value at an input, and each target's result and error."""
    options = with_defaults(op=op, target=target, no_known_issues=True, **options)
    with _executor(options) as executor:
        from fpcheck.cli.explain import explain_command

        explain_command(options, x, executor)


@app.command()
@o.with_options
def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of shards.")],
    out: o.Out = o.LATEST,
    **options: Any,
) -> None:
    """Join shards that ran elsewhere."""
    from fpcheck.cli.stored import merge_command

    raise typer.Exit(merge_command(folders, out, with_defaults(**options)))


@app.command()
@o.with_options
def compare(
    old: Annotated[Path, typer.Argument(help="The baseline's folder.")],
    new: Annotated[Path, typer.Argument(help="The new results' folder.")],
    **options: Any,
) -> None:
    """Show what changed between two folders of results. Exits with 1 on a regression."""
    from fpcheck.cli.stored import compare_command

    raise typer.Exit(compare_command(old, new, options))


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
@o.with_options
def report(
    folder: o.Folder = o.LATEST,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML.")
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a summary.")
    ] = None,
    open_it: Annotated[bool, typer.Option("--open", help="Show it in a browser.")] = False,
    **options: Any,
) -> None:
    """Render the HTML report again from the results."""
    from fpcheck.cli.stored import report_command

    report_command(folder, junit, markdown, open_it, options)


@app.command("list")
def list_() -> None:
    """Show the ops, formats and profiles, and which targets work on this machine."""
    with _executor(with_defaults()) as executor:
        from fpcheck.cli.listing import list_command

        list_command(executor)


@issues.command()
@o.with_options
def check(op: o.OwnOps = None, target: o.StarTargets = None, **options: Any) -> None:
    """Rerun each entry's range, and name those that no longer fail or are wider than needed."""
    options = with_defaults(op=op, target=target, **options)
    with _executor(options) as executor:
        from fpcheck.cli.issues import check_command

        raise typer.Exit(check_command(options, executor))


@issues.command()
@o.with_options
def suggest(folder: o.Folder = o.LATEST, **options: Any) -> None:
    """Print entries for a run's failures. It runs the targets again, to check each entry."""
    from fpcheck.cli.issues import suggest_command

    suggest_command(folder, options)


def _executor(options: Mapping[str, Any], started: int = 1) -> "Executor":
    """Where calls will run. Local workers start now, while this process is still importing."""
    if options["scheduler"]:
        from fpcheck.cli.settings import user_files
        from fpcheck.workers.cluster import ClusterExecutor

        return ClusterExecutor(options["scheduler"], user_files(options))
    from fpcheck.workers.executors import LocalExecutor

    for_users_code = any(":" in target for target in options["target"] or [])
    if re.search("bf|float[468]_", " ".join(options["dtype"] or []), re.IGNORECASE):
        # That import is half of such a run, and a second worker would only compete with it.
        return LocalExecutor(
            options["workers"], preload=["ml_dtypes"], for_users_code=for_users_code
        )
    return LocalExecutor(options["workers"], started, for_users_code=for_users_code)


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
        require_posix()
        app(prog_name="fpcheck")
    except Interrupted:
        has_out = any(word.startswith("--out") for word in sys.argv)
        can_resume = sys.argv[1:2] == ["run"] or (sys.argv[1:2] == ["diff"] and has_out)
        advice = "; with --resume, the same command goes on" if can_resume else ""
        print(f"fpcheck: interrupted{advice}", file=sys.stderr)
    except (FpcheckError, OSError) as error:
        print(f"fpcheck: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_status", FpcheckError.exit_status))
    except Exception:
        traceback.print_exc()
    # Python's own status would be 1, which means that the target does not conform.
    sys.exit(FpcheckError.exit_status)
