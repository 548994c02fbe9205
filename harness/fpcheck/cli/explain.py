"""`fpcheck explain`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import groupby
from typing import Any

import mpmath
import numpy as np

from fpcheck.analyses.accuracy.confirm import examine
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.analyses.job import Job
from fpcheck.analyses.registry import accuracy_of
from fpcheck.cli.settings import settings_of
from fpcheck.cli.summary import show_remarks
from fpcheck.cli.terminal import TerminalProgress, make_console, make_table
from fpcheck.exceptions import TargetError, TargetRaised
from fpcheck.formats import spans
from fpcheck.formats.columns import Point
from fpcheck.formats.format import Format, Real
from fpcheck.formats.text import numbers_text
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
    count, *others = {op.arguments for _, op in resolve_ops(settings.ops)}
    if not (others or len(inputs) % count or any("," in text for text in inputs)):
        inputs = [",".join(inputs[k : k + count]) for k in range(0, len(inputs), count)]
    selection = Selection(listed=tuple(inputs))
    settings = replace(settings, selection=selection)
    plan = RunPlanner(settings, executor, TerminalProgress(), makes_first_calls=False).plan()
    rows = {
        (check, point): [*_target_rows(check, point, executor)]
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
            for column, part in enumerate(job.parts):
                if part is not job:
                    table.add_section()
                    table.add_row(f"{('first', 'second')[column]} result", style="bold")
                for row in (*_exact_rows(part, point), *(rows[c, point][column] for c in alike)):
                    table.add_row(*row)
            arguments = numbers_text(job.signature.arguments, point, spelt_out)
            console.print(f"{job.definition.name}({arguments})", style="bold")
            console.print(table)
    show_remarks(plan.left_out, [], as_json=False)


def _rule(job: Job, point: Point) -> np.void:
    rule: np.void = job.rules.at(job.signature.columns([point]))[0]
    return rule


def _exact_rows(job: Job, point: Point) -> Iterator[tuple[str, str]]:
    signature, fmt = job.signature, job.signature.result
    exact = job.reference.parts((*signature.values(point),), thorough=True)
    if _rule(job, point)["reserved"] or (fmt.is_integer and not _fits(fmt, exact[0])):
        yield "exact", "no one answer is right"
        return
    names = ("exact real part", "exact imaginary part") if fmt.is_complex else ("exact",)
    yield from zip(names, map(_digits, exact), strict=True)
    manner = _MANNERS[fmt.rounding] + ", saturating" * fmt.saturates
    rounded = numbers_text(signature.results, [*map(fmt.round, exact)], spelt_out)
    yield f"correctly rounded{manner}", rounded


def _fits(fmt: Format, value: Real) -> bool:
    return fmt.value(fmt.round(value)) == value


def _target_rows(check: Check, point: Point, executor: Executor) -> Iterator[tuple[str, str, str]]:
    """A row for each of the target's results."""
    job, name, rule = check.job, check.subjects[0].runner, _rule(check.job, point)
    judges = accuracy_of(job.definition).examiners(job)
    try:
        got = executor.call(check.group, worker.apply, job, point)
    except TargetError as error:
        may_raise = isinstance(error, TargetRaised) and rule["reserved"]
        is_allowed = may_raise and not examine(judges[0], point, None).fault
        note = f"it {error}, which is allowed" if is_allowed else f"crash fault: it {error}"
        yield from len(judges) * [(name, "no result", note)]
        return
    for judge, result in zip(judges, zip(got) if judges[1:] else [got], strict=True):
        shown = numbers_text(judge.job.signature.results, result, spelt_out)
        yield name, shown, _verdict(judge, point, result) if rule["judged"] else "unspecified"


def _verdict(judge: Judge, point: Point, got: Point) -> str:
    found, fmt = examine(judge, point, got), judge.job.signature.result
    tolerance, notes = judge.job.rules.tolerance, []
    if found.expected is None:
        return "not an allowed outcome" if found.fault else "allowed"
    if not found.outcome & UNMEASURED:
        apart = zip(got, found.expected, strict=True)
        steps = max(abs(spans.ordinal(fmt, a) - spans.ordinal(fmt, b)) for a, b in apart)
        exceeded = limits(tolerance.bounds) if found.fault == "accuracy" else []
        notes += [f"{beyond(found.error, exceeded)} ULP"]
        notes += [f"{steps:,} step{'s' * (steps != 1)}" if found.outcome & MISROUNDED else "right"]
    if fmt.is_complex and tolerance.complex_error == "norm" and found.outcome & MISROUNDED:
        notes.append(f"{judge.part['totals']['max_parts_error']:.6g} ULP in one part")
    if found.fault:
        notes.append(f"{found.fault} fault (tolerance: {tolerance})")
    elif found.outcome & MISROUNDED:
        notes.append("flushed" if found.outcome & FLUSHED else f"within {tolerance}")
    return ", ".join(notes)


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
