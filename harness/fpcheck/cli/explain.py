"""`fpcheck explain`."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import groupby
from typing import Any

import mpmath
import numpy as np

from fpcheck.analyses.accuracy.confirm import examine
from fpcheck.analyses.job import Job
from fpcheck.analyses.registry import accuracy_of
from fpcheck.cli.settings import settings_of
from fpcheck.cli.terminal import TerminalProgress, make_console, make_table
from fpcheck.errors import TargetError, TargetRaised
from fpcheck.formats import spans
from fpcheck.formats.columns import Point
from fpcheck.formats.format import Real
from fpcheck.kernels.records import FLUSHED, MISROUNDED, UNMEASURED
from fpcheck.report.text import beyond, limits, spelt_out
from fpcheck.runs.check import Check
from fpcheck.runs.plan import RunPlanner
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import resolve_ops
from fpcheck.workers import worker
from fpcheck.workers.executors import Executor

_DIGITS = 30
_MANNERS = {"nearest": "", "up": " up", "down": " down", "zero": " to zero"}


def explain_command(options: Mapping[str, Any], inputs: list[str], executor: Executor) -> None:
    settings = settings_of(options)
    binary = all(op.arguments == 2 for _, op in resolve_ops(settings.ops))
    if binary and len(inputs) % 2 == 0 and not any("," in text for text in inputs):
        inputs = [f"{x},{y}" for x, y in zip(inputs[::2], inputs[1::2], strict=True)]
    selection = Selection(listed=tuple(inputs))
    settings = replace(settings, selection=selection)
    plan = RunPlanner(settings, executor, TerminalProgress(), makes_first_calls=False).plan()
    rows = {
        (check, point): _target_row(check, point, executor)
        for check in plan.checks
        for point in selection.points(check.job.signature)
    }
    console = make_console()

    def subject(check: Check) -> tuple[str | bool, ...]:
        return (
            *check.subjects[0][:3],
            check.subjects[0].rounding,
            check.job.signature.result.saturates,
        )

    for _, group in groupby(sorted(plan.checks, key=subject), subject):
        alike = list(group)
        job = alike[0].job
        for point in selection.points(job.signature):
            table = make_table("", "", "")
            table.show_header = False
            if _rule(job, point)["reserved"]:
                table.add_row("exact", "no one answer is right")
            else:
                exact = job.reference.exact(*job.signature.values(point), thorough=True)
                rounded = spelt_out(job.signature.result, job.signature.result.round(exact))
                table.add_row("exact", _digits(exact))
                manner = (
                    _MANNERS[job.signature.result.rounding]
                    + ", saturating" * job.signature.result.saturates
                )
                table.add_row(f"correctly rounded{manner}", rounded)
            for check in alike:
                table.add_row(*rows[check, point])
            arguments = ", ".join(spelt_out(job.signature.source, bits) for bits in point)
            console.print(f"{job.reference.op.name}({arguments})", style="bold")
            console.print(table)
    if plan.left_out:
        console.print(f"\nLeft out: {'; '.join(plan.left_out)}.", style="dim", soft_wrap=True)


def _rule(job: Job, point: Point) -> np.void:
    rule: np.void = job.rules.at(job.signature.columns([point]))[0]
    return rule


def _target_row(check: Check, point: Point, executor: Executor) -> tuple[str, str, str]:
    job, name, rule = check.job, check.subjects[0].runner, _rule(check.job, point)
    judge, tolerance = accuracy_of(job.reference.op).examiner(job), job.rules.tolerance
    try:
        got = executor.call(check.group, worker.apply, job, point)
    except TargetError as error:
        may_raise = isinstance(error, TargetRaised) and rule["reserved"]
        if may_raise and not examine(judge, point, None).fault:
            return name, "no result", f"it {error}, which is allowed"
        return name, "no result", f"crash fault: it {error}"
    shown = name, spelt_out(job.signature.result, got)
    if not rule["judged"]:
        return *shown, "unspecified"
    found = examine(judge, point, got)
    if found.expected is None:
        return *shown, "not an allowed outcome" if found.fault else "allowed"
    notes = []
    if not found.outcome & UNMEASURED:
        steps = abs(
            spans.ordinal(job.signature.result, got)
            - spans.ordinal(job.signature.result, found.expected)
        )
        exceeded = limits(tolerance.bounds) if found.fault == "accuracy" else []
        notes += [f"{beyond(found.error, exceeded)} ULP"]
        notes += [f"{steps:,} step{'s' * (steps != 1)}" if found.outcome & MISROUNDED else "right"]
    if found.fault:
        notes.append(f"{found.fault} fault (tolerance: {tolerance})")
    elif found.outcome & MISROUNDED:
        notes.append("flushed" if found.outcome & FLUSHED else f"within {tolerance}")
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
