"""`fpcheck explain`."""

from dataclasses import replace
from fractions import Fraction
from itertools import groupby

import mpmath
import numpy as np

from fpcheck.analyses.job import Job
from fpcheck.cli.options import Given
from fpcheck.cli.settings import make_settings
from fpcheck.cli.terminal import TerminalProgress, make_console, make_table
from fpcheck.errors import TargetError, TargetRaised
from fpcheck.formats import spans
from fpcheck.formats.format import Real
from fpcheck.kernels.records import FLUSHED, MISROUNDED, UNMEASURED
from fpcheck.report.text import beyond, limits, spelt_out
from fpcheck.results.check import Check
from fpcheck.results.confirm import examine
from fpcheck.runs.plan import Planner, plan_checks
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import resolve_ops
from fpcheck.workers import worker
from fpcheck.workers.executors import Executor

_DIGITS = 30
_MANNERS = {"nearest": "", "up": " up", "down": " down", "zero": " to zero"}


def explain_command(given: Given, inputs: list[str], executor: Executor) -> None:
    settings = make_settings(given)
    binary = all(op.arguments == 2 for _, op in resolve_ops(settings.ops))
    if binary and len(inputs) % 2 == 0 and not any("," in text for text in inputs):
        inputs = [f"{x},{y}" for x, y in zip(inputs[::2], inputs[1::2], strict=True)]
    selection = Selection(listed=tuple(inputs))
    settings = replace(settings, selection=selection)
    plan = plan_checks(Planner(settings, executor, TerminalProgress(), makes_first_calls=False))
    rows = {
        (check, key): _target_row(check, key, executor)
        for check in plan.checks
        for key in selection.keys(check.job.operands)
    }
    console = make_console()

    def subject(check: Check) -> tuple[str | bool, ...]:
        return *check.key[:3], check.key.rounding, check.job.result.saturates

    for _, group in groupby(sorted(plan.checks, key=subject), subject):
        alike = list(group)
        job = alike[0].job
        for key in selection.keys(job.operands):
            table = make_table("", "", "")
            table.show_header = False
            if _rule(job, key)["reserved"]:
                table.add_row("exact", "no one answer is right")
            else:
                exact = job.reference.exact(*job.operands.values(key), thorough=True)
                rounded = spelt_out(job.result, job.result.round(exact))
                table.add_row("exact", _digits(exact))
                manner = _MANNERS[job.result.rounding] + ", saturating" * job.result.saturates
                table.add_row(f"correctly rounded{manner}", rounded)
            for check in alike:
                table.add_row(*rows[check, key])
            arguments = ", ".join(
                spelt_out(job.source, bits) for bits in job.operands.patterns(key)
            )
            console.print(f"{job.reference.op.name}({arguments})", style="bold")
            console.print(table)
    if plan.left_out:
        console.print(f"\nLeft out: {'; '.join(plan.left_out)}.", style="dim", soft_wrap=True)


def _rule(job: Job, key: int) -> np.void:
    x = job.operands.split(np.array([key], job.operands.dtype))
    rule: np.void = job.rules.at(x)[0]
    return rule


def _target_row(check: Check, key: int, executor: Executor) -> tuple[str, str, str]:
    job, name, rule = check.job, check.key.runner, _rule(check.job, key)
    try:
        got = executor.call(check.group, worker.apply, job.request, job.kernels, key)
    except TargetError as error:
        open_case = isinstance(error, TargetRaised) and rule["reserved"]
        allowed = open_case and "exception" in job.rules.allowed_outcomes[open_case - 1]
        verdict = f"it {error}, which is allowed" if allowed else f"crash fault: it {error}"
        return name, "no result", verdict
    shown = name, spelt_out(job.result, got)
    if not rule["judged"]:
        return *shown, "unspecified"
    found = examine(job, {key: got})[key]
    if found.expected is None:
        return *shown, "not an allowed outcome" if found.fault else "allowed"
    notes = []
    if not found.outcome & UNMEASURED:
        steps = abs(spans.ordinal(job.result, got) - spans.ordinal(job.result, found.expected))
        exceeded = limits(check.tolerance.bounds) if found.fault == "accuracy" else []
        notes += [f"{beyond(found.error, exceeded)} ULP"]
        notes += [f"{steps:,} step{'s' * (steps != 1)}" if found.outcome & MISROUNDED else "right"]
    if found.fault:
        notes.append(f"{found.fault} fault (tolerance: {check.tolerance})")
    elif found.outcome & MISROUNDED:
        notes.append("flushed" if found.outcome & FLUSHED else f"within {check.tolerance}")
    return *shown, ", ".join(notes)


def _digits(value: Real) -> str:
    if isinstance(value, float):
        return repr(value)
    with mpmath.workprec(max(value.numerator.bit_length(), 128)):
        number = mpmath.mpf(value.numerator) / value.denominator
        if not 1e-330 < abs(number) < 1e330:
            size = "more than 1e330" if abs(number) > 1 else "less than 1e-330"
            return f"{'positive' if number > 0 else 'negative'}, {size} in magnitude"
        shown = mpmath.nstr(number, _DIGITS)
    rest = value - Fraction(shown)
    # Otherwise tanh(100) would read as exactly 1, and its error of 1 ULP as a mistake.
    if rest and len(shown) < _DIGITS:
        return f"just {'above' if rest > 0 else 'below'} {shown}"
    return str(shown)
