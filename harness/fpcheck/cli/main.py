"""The commands and their options. Each imports its work only when it runs, so help is quick."""

import os
import sys
import traceback
from pathlib import Path
from typing import Annotated

import typer

from fpcheck.cli import options as o
from fpcheck.errors import FpcheckError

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
    target: o.Targets = None,
    dtype: o.Dtypes = None,
    to: o.To = None,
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
    known_issues: o.KnownIssues = None,
    no_known_issues: o.NoKnownIssues = False,
    fail_fast: o.FailFast = False,
    shards: o.Shards = 48,
    workers: o.Workers = None,
    out: o.Out = Path("reports/latest"),
    json: o.Json = False,
) -> None:
    """Check ops against the reference, and write a result file for each."""
    given = o.Given(**locals())
    with o.start_pool(workers, eager=True) as pool:
        from fpcheck.cli.run import run_command

        raise typer.Exit(run_command(given, pool))


# Unknown options are let through because -5.5 looks like one.
@app.command(context_settings={"ignore_unknown_options": True})
def explain(
    x: Annotated[list[str], typer.Argument(help="Inputs: -5.5, 0x1p-3, or bits as in 0x3f800000.")],
    op: o.Ops,
    target: o.Targets = None,
    dtype: o.Dtypes = None,
    to: o.To = None,
    profile: o.Profile = None,
) -> None:
    """Show the exact value at an input, and each target's result and error."""
    given = o.Given(op=op, target=target, dtype=dtype, to=to, profile=profile, no_known_issues=True)
    with o.start_pool(1) as pool:
        from fpcheck.cli.explain import explain_command

        explain_command(given, x, pool)


@app.command("list")
def list_() -> None:
    """Show the ops, formats and profiles, and which targets work on this machine."""
    with o.start_pool(1) as pool:
        from fpcheck.cli.listing import list_command

        list_command(pool)


@issues.command()
def check(
    op: o.OwnOps = None,
    target: o.StarTargets = None,
    ulp: o.Ulp = None,
    steps: o.Steps = None,
    atol: o.Atol = None,
    rtol: o.Rtol = None,
    allow_flush: o.AllowFlush = False,
    profile: o.Profile = None,
    known_issues: o.KnownIssues = None,
    workers: o.Workers = None,
) -> None:
    """Rerun each entry's range, and name those that no longer fail or are wider than needed."""
    given = o.Given(**locals() | {"op": op or []})
    with o.start_pool(workers) as pool:
        from fpcheck.cli.issues import check_command

        raise typer.Exit(check_command(given, pool))


@issues.command()
def suggest(folder: Annotated[Path, typer.Argument(help="A folder of results.")]) -> None:
    """Print `expect` entries for the failures in a run's results."""
    from fpcheck.cli.issues import suggest_command

    suggest_command(folder)


def main() -> None:
    # Nothing here multiplies matrices, and OpenBLAS takes a while to start its threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="fpcheck")
    except FpcheckError as error:
        print(f"fpcheck: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except Exception:
        # Python's own status would be 1, which means that the target does not conform.
        traceback.print_exc()
        sys.exit(FpcheckError.exit_status)
