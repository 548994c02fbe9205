"""A command and a few lines of Python that show a result's worst case again."""

import re
import shlex
from typing import Any

from fpcheck.formats.names import stored_format
from fpcheck.results.model import Bounded, Result

# A library may treat a short array apart, so the input gets company.
_COPIES = 64


def worst_input(result: Result) -> list[str] | None:
    """A failure that has no error, if there is one, and else the largest error."""
    strange = [f.input for f in result.failures if not f.excused and f.fault != "accuracy"]
    return next(
        iter([*strange, *(w.input for w in result.worst), *(f.input for f in result.failures)]),
        None,
    )


def _options(result: Result) -> dict[str, Any]:
    """Those that are not the defaults, by their keywords."""
    how = result.invocation
    options = {
        **result.key.options,
        "arrays": how.arrays != "numpy"
        and not (how.target or "").startswith(how.arrays)
        and how.arrays,
        "nvrtc_flags": how.nvrtc_flags,
    }
    return {name: value for name, value in options.items() if value}


def command(result: Result, patterns: list[str]) -> str | None:
    return _command("explain", result, ",".join(patterns))


def command_for(result: Result, place: Bounded) -> str | None:
    """It finds the worst input of one range, and leaves the result's own folder alone."""
    ends = filter(None, ((place.first, place.last), place.second))
    return _command(
        "run", result, "--bits", ",".join(map(":".join, ends)), "--out", "reports/range"
    )


def _command(name: str, result: Result, *rest: str) -> str | None:
    """None for a function or an op that was passed to `fpcheck.check`."""
    how = result.invocation
    if how.op.startswith(":") or how.target is None:
        return None
    words = ["fpcheck", name, "--op", how.op, "--target", how.target]
    for option, value in _options(result).items():
        if option == "nvrtc_flags":
            words.append(f"--nvrtc-flags={shlex.join(value)}")
        else:
            words += [f"--{option}", value]
    return shlex.join([*words, *rest])


def python(result: Result, patterns: list[str]) -> str:
    function, how, options = result.environment.function, result.invocation, _options(result)
    native = re.fullmatch(r"(float|u?int)\d+", result.dtype) and options.keys() <= {"dtype"}
    if how.target == "numpy" and native and re.fullmatch(r"(numpy|scipy\.special)\.\w+", function):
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
    first = int(patterns[-1], 16) // _COPIES * _COPIES
    last = min(first + _COPIES, 1 << stored_format(result.dtype).width) - 1
    ends = [*(f"({bits}, {bits})" for bits in patterns[:-1]), f"({first:#x}, {last:#x})"]
    arguments = [
        "op" if how.op.startswith(":") else repr(how.op),
        repr(how.target) if how.target else "function",
        f"bits={ends[0]}" if len(ends) == 1 else f"bits=[{', '.join(ends)}]",
        *(f"{name}={value!r}" for name, value in options.items()),
    ]
    return f"import fpcheck\nprint(fpcheck.check({', '.join(arguments)}))"
