"""`fpcheck explain`."""

from dataclasses import replace
from fractions import Fraction
from itertools import groupby

import mpmath

from fpcheck.cli.options import Given
from fpcheck.cli.settings import make_settings
from fpcheck.cli.terminal import TerminalProgress, make_console, make_table
from fpcheck.errors import TargetError
from fpcheck.formats import spans
from fpcheck.formats.format import Real
from fpcheck.formats.text import parse_input
from fpcheck.kernels.records import FLUSHED, MISROUNDED, UNMEASURED
from fpcheck.report.text import spelt_out, ulps
from fpcheck.results.check import Check
from fpcheck.results.confirm import examine
from fpcheck.runs.plan import make_plan
from fpcheck.runs.selection import Selection
from fpcheck.sweep import worker
from fpcheck.sweep.executors import Executor

_DIGITS = 30


def explain_command(given: Given, inputs: list[str], executor: Executor) -> None:
    settings = replace(make_settings(given), selection=Selection(listed=tuple(inputs)))
    checks = make_plan(settings, executor, TerminalProgress()).checks
    rows = {
        (check, text): _target_row(check, parse_input(check.job.source, text), executor)
        for check in checks
        for text in inputs
    }
    console = make_console()

    def subject(check: Check) -> tuple[str, ...]:
        return check.key[:2]

    for _, group in groupby(sorted(checks, key=subject), subject):
        alike = list(group)
        job = alike[0].job
        for text in inputs:
            bits = parse_input(job.source, text)
            exact = job.table.exact(job.source.value(bits), thorough=True)
            table = make_table("", "", "")
            table.show_header = False
            table.add_row("exact", _digits(exact))
            table.add_row("correctly rounded", spelt_out(job.result, job.result.round(exact)))
            for check in alike:
                table.add_row(*rows[check, text])
            console.print(f"{job.table.op.name}({spelt_out(job.source, bits)})", style="bold")
            console.print(table)


def _target_row(check: Check, bits: int, executor: Executor) -> tuple[str, str, str]:
    job = check.job
    try:
        got = executor.call(check.lane, worker.apply, job.request, job.kernels, bits)
    except TargetError as error:
        return str(job.request.target), "no result", f"crash fault: it {error}"
    shown = str(job.request.target), spelt_out(job.result, got)
    if spans.contains(job.rules.left_out, bits):
        return *shown, "unspecified"
    found = examine(job, {bits: got})[bits]
    notes = []
    if not found.outcome & UNMEASURED:
        steps = abs(spans.ordinal(job.result, got) - spans.ordinal(job.result, found.expected))
        notes += [f"{ulps(found.error)} ULP"]
        notes += [f"{steps:,} step{'s' * (steps != 1)}" if found.outcome & MISROUNDED else "right"]
    if found.fault:
        notes.append(f"{found.fault} fault under {check.tolerance}")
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
