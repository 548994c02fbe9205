"""fpcheck from Python: `check` and `assert_conforms`."""

from pathlib import Path
from typing import Any, Unpack

import msgspec

from fpcheck.api_options import TargetLike, as_typed, executor_for, settings_for, validated
from fpcheck.exceptions import FpcheckError
from fpcheck.fp_mode import default_mode
from fpcheck.options import Options
from fpcheck.report import text
from fpcheck.report.html import templates, update_report
from fpcheck.results import store
from fpcheck.results.baseline import Baseline, exit_status
from fpcheck.results.model import Result
from fpcheck.runs.plan import RunPlanner
from fpcheck.runs.progress import Progress
from fpcheck.runs.settings import Settings
from fpcheck.runs.sweeps import load_ops_for_folder, plan_for_folder, run_plan
from fpcheck.spec.op import Op
from fpcheck.spec.user_code import forget_files
from fpcheck.workers.executors import Executor


class CheckResult(Result, dict=True):
    """A result that prints as a summary. Its fields are those of a result file.

    It is true if `fpcheck run` would exit with 0 for it, under the same options.
    """

    def __repr__(self) -> str:
        return text.paragraph(self)

    def __bool__(self) -> bool:
        return not vars(self).get("exit_status", exit_status([self]))

    def _repr_html_(self) -> str:
        return templates().get_template("notebook.html").render(result=self)


def check(op: str | Op, target: TargetLike = "numpy", **options: Unpack[Options]) -> CheckResult:
    """Check one op on one target, by default over every input.

    The target is a function over arrays, or is spelt as on the command line. A small check on the
    CPU runs in this process, as does any with `workers=1`; give a timeout to survive a crash there.
    A target that is a file always gets a process of its own.
    """
    options = validated(op, options)
    forget_files()
    with default_mode() as callers_mode:
        if out := options.get("out"):
            store.check_writable(Path(out))
            load_ops_for_folder([op], Path(out))
        typed, settings = as_typed(options), settings_for(op, target, options, callers_mode)
        baseline = Baseline.of(typed)
        with executor_for(settings, options) as executor:
            result = _run(settings, executor, Path(out) if out else None, baseline)
    found = CheckResult(**msgspec.structs.asdict(result))
    vars(found)["exit_status"] = exit_status([result], typed["fail_on"], typed["only_regressions"])
    return found


def assert_conforms(
    op: str | Op, target: TargetLike = "numpy", **options: Unpack[Options]
) -> CheckResult:
    """`check`, with an AssertionError that names the worst input unless the result is true."""
    __tracebackhide__ = True
    result = check(op, target, **options)
    if not result:
        raise AssertionError(repr(result))
    return result


def _run(
    settings: Settings, executor: Executor, out: Path | None, baseline: Baseline | None = None
) -> Any:
    plan = plan_for_folder(RunPlanner(settings, executor, Progress()), out)
    (outcome,) = run_plan(plan, executor, Progress(), out, baseline=baseline)
    if out:
        update_report(out, [check.subjects[0].op for check in plan.checks])
    if isinstance(outcome, FpcheckError):
        raise outcome
    return outcome[0]
