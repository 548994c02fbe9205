"""Runs a stored result's check again on other inputs, so that suggested entries can be measured."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fpcheck.exceptions import FpcheckError, UsageError
from fpcheck.formats.spans import Axes
from fpcheck.options import INPUTS, SEARCH, names_in, with_defaults
from fpcheck.report.reproduce import options_of
from fpcheck.results.model import Result
from fpcheck.runs.from_options import make_settings
from fpcheck.runs.padding import padded
from fpcheck.runs.plan import make_plan
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import Settings
from fpcheck.runs.sweeps import run_check
from fpcheck.spec.target_name import TargetName
from fpcheck.workers.executors import Executor


class Rerun:
    """A `results.suggest.Rerun`. Once one fails, it tells `on_problem` why, and tries no more."""

    def __init__(
        self,
        stored: Result,
        sample: int | None,
        executor: Executor,
        progress: Progress,
        on_problem: Callable[[FpcheckError], None],
    ) -> None:
        self._stored, self._sample = stored, sample
        self._executor, self._progress, self._on_problem = executor, progress, on_problem
        self._has_failed = False

    def __call__(self, axes: Axes, is_survey: bool) -> Result | None:
        if self._has_failed:
            return None
        try:
            return self._run(axes, is_survey)
        except FpcheckError as error:
            self._has_failed = True
            self._on_problem(error)
            return None

    def _run(self, axes: Axes, is_survey: bool) -> Result | None:
        settings = replace(
            _settings_of(self._stored),
            selection=Selection(within=axes, sample=self._sample),
            properties=[*self._stored.properties] if is_survey else [],
        )
        (check,) = make_plan(
            settings if is_survey else padded(settings), self._executor, self._progress
        ).checks
        if is_survey and check.job.inputs.kind != "range":
            return None
        if (now := str(check.job.rules.tolerance)) != (then := self._stored.tolerance.text):
            raise UsageError(f"its tolerance was {then}, and is now {now}")
        result: Result = run_check(check, self._executor, self._progress)[0]
        return result if result.is_complete else None


def _settings_of(result: Result) -> Settings:
    how = result.invocation
    if how.target is None or how.op.startswith(":"):
        raise UsageError("its target or its op was an object in Python")
    stored = {k: v for k, v in options_of(result).items() if k not in names_in(INPUTS, SEARCH)}
    stored |= {name: [value] for name, value in result.key.options.items()}
    if "known_issues" in stored:
        stored["known_issues"] = Path(stored["known_issues"])
    target = TargetName.parse(
        how.target, arrays=how.arrays, nvrtc_flags=(*how.nvrtc_flags,), cflags=(*how.cflags,)
    )
    if result.target != how.target:  # Known issues may go by its label.
        target = replace(target, label=result.target)
    return make_settings([how.op], [target], with_defaults(**stored))
