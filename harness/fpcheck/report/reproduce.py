"""A command and a few lines of Python that show a result's worst case again."""

import re
import shlex

from fpcheck.results.model import Result

# A library may treat a short array apart, so the input gets company.
_COPIES = 64


def worst_input(result: Result) -> str | None:
    """A failure that has no error, if there is one, and else the largest error."""
    strange = [f for f in result.failures if not f.excused and f.fault != "accuracy"]
    return next((entry.input[0] for entry in (*strange, *result.worst, *result.failures)), None)  # type: ignore[attr-defined]


def _is_spelt(result: Result) -> bool:
    """Not so for a function or an op that was passed to `fpcheck.check`."""
    return not result.invocation.op.startswith(":") and result.invocation.target is not None


def command(result: Result, bits: str) -> str | None:
    how = result.invocation
    words = ["fpcheck", "explain", "--op", how.op, "--target", how.target or ""]
    words += ["--dtype", result.dtype] * (result.dtype != "float32")
    words += ["--to", result.to] * result.needs_to
    words += ["--arrays", how.arrays] * (how.arrays not in ("numpy", how.target))
    words += [f"--nvrtc-flags={shlex.join(how.nvrtc_flags)}"] * bool(how.nvrtc_flags)
    return shlex.join([*words, bits]) if _is_spelt(result) else None


def python(result: Result, bits: str) -> str:
    function, how = result.environment.function, result.invocation
    native = (
        result.dtype.startswith("float") and "_" not in result.dtype and result.to == result.dtype
    )
    if how.target == "numpy" and native and re.fullmatch(r"(numpy|scipy\.special)\.\w+", function):
        imports = dict.fromkeys(["numpy", function.rpartition(".")[0]])
        unsigned = f"numpy.uint{4 * (len(bits) - 2)}"
        return "\n".join(
            [
                *(f"import {module}" for module in imports),
                f"x = numpy.full({_COPIES}, {bits}, {unsigned}).view(numpy.{result.dtype})",
                f"print(x[0], {function}(x)[0])",
            ]
        )
    first = int(bits, 16) // _COPIES * _COPIES
    arguments = [
        "op" if how.op.startswith(":") else repr(how.op),
        repr(how.target) if how.target else "function",
        f"bits=({first:#x}, {first + _COPIES - 1:#x})",
        *[f"dtype={result.dtype!r}"] * (result.dtype != "float32"),
        *[f"to={result.to!r}"] * result.needs_to,
        *[f"arrays={how.arrays!r}"] * (how.arrays not in ("numpy", how.target)),
        *[f"nvrtc_flags={how.nvrtc_flags!r}"] * bool(how.nvrtc_flags),
    ]
    return f"import fpcheck\nprint(fpcheck.check({', '.join(arguments)}))"
