"""Ops with parameters, and the spelling `name(key=value, ...)` that gives them values."""

import inspect
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from fpcheck.exceptions import UsageError
from fpcheck.formats.text import parse_float, parse_real
from fpcheck.spec.op import Op

_WITH_VALUES = re.compile(r"(.*?\w)\s*\(([^()]*)\)\s*")
_WHOLE_NUMBER = re.compile(r"[+-]?[1-9]\d{0,14}|\+?0")


def parametric(factory: Callable[..., Op], **values: float) -> Op:
    """The op that `factory` makes, which `--op 'name(key=value)'` can remake with other values.

    The factory's keywords are the op's parameters. `values` must have those that lack a default.
    """
    declared = inspect.signature(factory).parameters
    given = {k: values[k] for k in declared if k in values and values[k] != declared[k].default}
    op = factory(**given)
    return replace(op, name=spelt_with(op.name, given), parameters=given, factory=factory)


def parameter_names(op: Op) -> list[str]:
    return [*inspect.signature(op.factory).parameters] if op.factory else []


def spelt_with(name: str, values: Mapping[str, float]) -> str:
    return f"{name}({','.join(f'{k}={v!r}' for k, v in values.items())})" if values else name


def split_values(spelling: str) -> tuple[str, dict[str, float]]:
    """An op's spelling without its values, and those. A whole number is kept as an int."""
    if not (match := _WITH_VALUES.fullmatch(spelling)):
        return spelling, {}
    values: dict[str, float] = {}
    for item in match[2].split(","):
        key, equals, text = map(str.strip, item.partition("="))
        if not equals or key in values:
            raise UsageError(f"{spelling}: name each value once, as in pow(y=2.5)")
        try:
            values[key] = _parse_value(text)
        except UsageError as error:
            raise UsageError(f"{spelling}: {error}") from None
    return match[1], values


def _parse_value(text: str) -> float:
    if _WHOLE_NUMBER.fullmatch(text):
        return int(text)
    value = parse_float(text)
    if abs(value) in (0, math.inf) and value != parse_real(text):
        raise UsageError(f"float64 cannot hold {text}, which would become {value}")
    return value
