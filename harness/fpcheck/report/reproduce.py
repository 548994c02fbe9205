"""Commands and lines of Python that show a result's failures, or its worst case, again.

A result may depend on its place in the array. So a failure's reproducer gives the target the very
batch in which it failed, or else all of the run's inputs.
"""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fpcheck.analyses.registry import PROPERTIES
from fpcheck.formats import spans
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.options import COMPILER_FLAGS, DEFAULT_TIMEOUT, INPUTS, SEARCH, TOLERANCE, names_in
from fpcheck.report import text
from fpcheck.results.model import Bounded, Result

_COPIES = 64  # A library may treat a short array apart, so one input gets company.
_TOLERANCE, _INPUTS = names_in(TOLERANCE), names_in(INPUTS, SEARCH)
# In the other layouts, the arrays also depend on the rest of the run.
_BATCHWISE_LAYOUTS = "contiguous", "reversed", "strided", "unaligned", "inplace", "tail"

Input = list[str]  # A pattern for each argument.


class Reproducer(NamedTuple):
    title: str
    command: str | None  # None for a function, an op or a list that was passed to `fpcheck.check`.
    python: str


def reproducers(result: Result) -> Iterator[Reproducer]:
    """A reproducer for each way in which the result fails, or else one for its worst case."""
    if result.counts.failed > result.counts.excused:
        failing = _failing_input(result)
        where = f" at {text.inputs(result, *failing)}" if failing else ""
        yield _failing(result, f"Reproduce the failure{where}", [failing] if failing else [])
    # An incident that skipped nothing did not repeat, so no command is sure to show it.
    elif result.counts.skipped and not all(incident.excused for incident in result.incidents):
        yield _failing(result, "Reproduce the crash", [])
    for name, found in result.properties.items():
        if first := next((witness for witness in found.examples if not witness.excused), None):
            needs_both = name in PROPERTIES and PROPERTIES[name].needs_neighbour
            other = [first.other_input] if first.other_input and needs_both else []
            title = f"Reproduce the violation of {name} at {text.inputs(result, *first.input)}"
            yield _failing(result, title, [first.input, *other], require=name)
    named = [*(worst.input for worst in result.worst), *(f.input for f in result.failures)]
    if named and not result.unexcused:
        yield _worst_case(result, named[0])


def command_for(result: Result, place: Bounded) -> str | None:
    """The command that finds the worst input of one range."""
    options = {name: value for name, value in options_of(result).items() if name not in _INPUTS}
    return _run_command(result, options | {"bits": _bits(result, place.box)})


def _failing_input(result: Result) -> Input | None:
    """A failure that has no error if there is one, and else the largest error that surely fails."""
    failures = [failure for failure in result.failures if not failure.excused]
    strange = [failure.input for failure in failures if failure.fault != "accuracy"]
    bound, *others = result.tolerance.bounds
    is_plain = not (others or bound.atol or bound.rtol or bound.growth or result.counts.excused)
    # Above a power of two, a step is two ULP.
    allowed = max(bound.ulp or 0, 0 if bound.steps is None else 2 * bound.steps + 1)
    largest = [worst.input for worst in result.worst if is_plain and worst.ulp > max(allowed, 1)]
    return next(iter([*strange, *largest, *(failure.input for failure in failures)]), None)


def _failing(result: Result, title: str, inputs: Sequence[Input], **more: str) -> Reproducer:
    options = options_of(result) | more
    if (
        result.inputs.kind == "list" and "inputs" not in options and inputs
    ):  # It was too long to record.
        options["inputs"] = [",".join(patterns) for patterns in inputs]
    if box := _batch_holding(result, inputs):
        options = {name: value for name, value in options.items() if name != "range"}
        options["bits"] = _bits(result, box)
    return Reproducer(
        title, _run_command(result, options), _call("assert_conforms", result, options)
    )


def _batch_holding(result: Result, inputs: Sequence[Input]) -> list[Span] | None:
    """The batches in which the run gave the target these inputs, if --bits can name just those."""
    if not inputs or result.inputs.kind != "range" or result.layout not in _BATCHWISE_LAYOUTS:
        return None
    down, *across = result.inputs.axes
    if any(len(axis) > 1 for axis in across) or across[1:]:
        return None
    height = max(BATCH_SIZE // (spans.size(across[0]) if across else 1), 1)
    hull = spans.hull(Span(row, row) for row in (int(bits[0], 16) for bits in inputs))
    whole = Span(hull.first - hull.first % height, hull.last - hull.last % height + height - 1)
    rows = spans.intersection([whole], down)
    is_one_stretch = len(rows) == 1 and rows[0].size <= 2 * height
    return [rows[0], *(axis[0] for axis in across)] if is_one_stretch else None


def _worst_case(result: Result, patterns: Input) -> Reproducer:
    options = {
        name: value
        for name, value in options_of(result).items()
        if name not in (*_INPUTS, "known_issues", "timeout")
    }
    first = int(patterns[-1], 16) // _COPIES * _COPIES
    last = min(first + _COPIES, 1 << result.signature.arguments[-1].width) - 1
    box = [*(Span(int(bits, 16), int(bits, 16)) for bits in patterns[:-1]), Span(first, last)]
    python = _plain_numpy(result, patterns) or _call(
        "check", result, options | {"bits": _bits(result, box)}
    )
    command = _command("explain", result, options, ",".join(patterns))
    return Reproducer("Show the worst case", command, python)


def options_of(result: Result) -> dict[str, Any]:
    """The run's options that are not the defaults, by their keywords."""
    how = result.invocation
    takes_other_arrays = how.arrays != "numpy" and not (how.target or "").startswith(how.arrays)
    return {
        **result.key.options,
        **({"arrays": how.arrays} if takes_other_arrays else {}),
        **{name: flags for name in COMPILER_FLAGS if (flags := getattr(how, name))},
        **(_inferred_options(result) if how.options is None else how.options),
    }


def _inferred_options(result: Result) -> dict[str, Any]:
    """The options of a result of the first release, which did not record them, where they show."""
    bound, *others = result.tolerance.bounds
    options: dict[str, Any] = {}
    if not (others or bound.growth or bound.range):
        options = {name: getattr(bound, name, None) for name in _TOLERANCE}
    if all(len(axis) == 1 for axis in result.inputs.axes):
        options["bits"] = _bits(result, [axis[0] for axis in result.inputs.axes])
    if result.sampled:
        options |= {"sample": result.inputs.size, "seed": result.inputs.seed}
    return {
        name: value for name, value in options.items() if value is not None and value is not False
    }


def _bits(result: Result, box: Sequence[Span]) -> str:
    formats = zip(result.signature.arguments, box, strict=True)
    return ",".join(":".join(map(fmt.hex, span)) for fmt, span in formats)


def _run_command(result: Result, options: dict[str, Any]) -> str | None:
    """A `run` command that leaves the result's own folder alone."""
    no_issues = [] if "known_issues" in options else ["--no-known-issues"]
    return _command("run", result, options, *no_issues, "--out", "reports/range")


def _command(name: str, result: Result, options: dict[str, Any], *rest: str) -> str | None:
    how = result.invocation
    if how.op.startswith(":") or how.target is None or isinstance(options.get("inputs"), list):
        return None
    words = ["fpcheck", name, "--op", how.op, "--target", how.target]
    for keyword, value in options.items():
        option = f"--{keyword.replace('_', '-')}"
        if keyword in COMPILER_FLAGS:
            words.append(f"{option}={shlex.join(value)}")
        else:
            words += [option] if value is True else [option, str(value)]
    return shlex.join([*words, *rest])


def _call(function: str, result: Result, options: dict[str, Any]) -> str:
    how = result.invocation
    arguments = [
        "op" if how.op.startswith(":") else repr(how.op),
        repr(how.target) if how.target else "function",
        *(f"{name}={value!r}" for name, value in options.items()),
    ]
    if result.known_issues and result.target != how.target:  # They may go by its label.
        arguments.append(f"name={result.target!r}")
    # In the caller's own process, a crash or a hang would take that down.
    if result.crashes and "timeout" not in options:
        arguments.append(f"timeout={DEFAULT_TIMEOUT:g}")
    call = f"fpcheck.{function}({', '.join(arguments)})"
    return f"import fpcheck\n{f'print({call})' if function == 'check' else call}"


def _plain_numpy(result: Result, patterns: Input) -> str | None:
    """Lines that need no fpcheck, for one of NumPy's or SciPy's own functions."""
    function = result.environment.function
    is_native = re.fullmatch(r"(float|u?int)\d+", result.dtype) and result.key.options.keys() <= {
        "dtype"
    }
    is_theirs = result.invocation.target == "numpy" and re.fullmatch(
        r"(numpy|scipy\.special)\.\w+", function
    )
    if not (is_native and is_theirs and result.signature.is_plain) or "(" in result.op:
        return None
    imports = dict.fromkeys(["numpy", function.rpartition(".")[0]])
    unsigned, names = f"numpy.uint{4 * (len(patterns[0]) - 2)}", "xy"[: len(patterns)]
    return "\n".join(
        [
            *(f"import {module}" for module in imports),
            *(
                f"{name} = numpy.full({_COPIES}, {bits}, {unsigned}).view(numpy.{result.dtype})"
                for name, bits in zip(names, patterns, strict=True)
            ),
            f"print({'[0], '.join(names)}[0], {function}({', '.join(names)})[0])",
        ]
    )
