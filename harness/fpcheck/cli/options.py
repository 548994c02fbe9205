"""Gives each command its options, from the one list of them."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from fpcheck.options import OPTIONS, TOLERANCE, TOPICS, Count, Option

LATEST = Path("reports/latest")


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Put the options that are listed for a command in the place of its `**options`."""
    own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
    listed = [
        _parameter(name, option)
        for name, option in sorted(OPTIONS.items(), key=lambda item: TOPICS.index(item[1].topic))
        if command.__name__ in (*option.topic.commands, *option.also)
    ]
    command.__signature__ = inspect.Signature([*own, *listed])  # type: ignore[attr-defined]
    return command


def _parameter(name: str, option: Option) -> inspect.Parameter:
    # A tolerance may be a hex float, so it is parsed later.
    kind = str if option.kind is float and option.topic == TOLERANCE else option.kind
    parser = (
        {"parser": partial(_count, option.least or 0)} if kind is Count else {"min": option.least}
    )
    flag = _flag(name, option.metavar, option.help, **parser)
    annotation = Annotated[kind | None if option.default is None else kind, flag]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=annotation
    )


def _count(least: int, text: str) -> int:
    with suppress(ArithmeticError, ValueError):
        if least <= (number := Decimal(text)) < 1 << 63 and number == int(number):
            return int(number)
    raise typer.BadParameter(f"{text} is not a whole number of at least {least}")


def _flag(name: str, metavar: str | None, help: str, **limits: Any) -> Any:
    return typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=help, **limits)


# These three mean something a little different to each command.
_Names = list[str] | None
Ops = Annotated[
    list[str],
    _flag("op", "OP", "exp, arcsin, all, unary, binary or file.py:name. Repeat it or use commas."),
]
DiffOps = Annotated[_Names, _flag("op", "OP", "Needed for libraries, and to tell which is nearer.")]
OwnOps = Annotated[
    _Names, _flag("op", "OP", "Check only these ops' entries. Give your own as file.py:name.")
]
Targets = Annotated[
    _Names,
    _flag(
        "target",
        "TARGET",
        "numpy, libm, cupy, torch, jax, torch-cuda, jax-cuda, lib.so:symbol, lib.so:symbol[], "
        "file.c:function, file.py:function, module:function or kernel.cu:function. "
        "{op} in a name makes it a whole library. numpy[avx2] names a SIMD path, "
        "and numpy@path/to/python another environment. "
        "By default numpy, and cupy if a GPU works.",
    ),
]
StarTargets = Annotated[
    _Names, _flag("target", "TARGET", 'Check only these targets\' entries, and "*" on them.')
]
Out = Annotated[Path, _flag("out", "DIR", "Where the results go.")]
DiffOut = Annotated[
    Path | None, _flag("out", "DIR", "Also write the results to DIR/diffs, and the report to DIR.")
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A folder of results.")]
