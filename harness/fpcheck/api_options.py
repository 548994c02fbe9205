"""Turns the arguments of `check` and `errors` into the settings of one check."""

import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias, cast, get_args

import numpy as np

from fpcheck.exceptions import UsageError, unknown_name
from fpcheck.formats.format import ROUNDINGS
from fpcheck.formats.names import find_format
from fpcheck.options import OPTIONS, Count, Options, with_defaults
from fpcheck.results.compare import FailOn
from fpcheck.runs.from_options import make_settings
from fpcheck.runs.settings import Settings
from fpcheck.spec.op import Op
from fpcheck.spec.target_name import LAYOUTS, TargetName, array_library
from fpcheck.spec.yaml_file import names
from fpcheck.workers.executors import Executor, InlineExecutor, LocalExecutor
from fpcheck.workers.process import pickled

TargetLike: TypeAlias = str | Callable[..., Any]

# Up to this many inputs take less time than starting a worker does.
_IN_PROCESS = 1 << 24
_NEVER_EMPTY = "profile", "known_issues", "baseline"


def validated(op: object, options: Options) -> Options:
    """The options that are not None, with NumPy's scalars as Python's, as results store them."""
    if not isinstance(op, str | Op):
        raise UsageError(f"the op must be a name or an fpcheck.Op, not a {type(op).__name__}")
    plain: dict[str, Any] = {}
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise unknown_name("keyword", name, Options.__annotations__)
        if value is None or (value is False and name in _NEVER_EMPTY):
            continue
        kind = OPTIONS[name].kind if name in OPTIONS else None
        if kind is Count:
            kind, value = (
                int,
                int(value) if isinstance(value, float) and value.is_integer() else value,
            )
        if kind is int:
            least = 1 if name == "shards" else OPTIONS[name].least or 0
            if not (isinstance(value, Integral) and int(value) >= least):
                raise UsageError(
                    f"{name} must be a whole number of at least {least}, not {value!r}"
                )
        elif kind is float and not isinstance(value, Real):
            raise UsageError(f"{name} must be a number, not {value!r}")
        elif isinstance(value, str) and not value.strip() and name in _NEVER_EMPTY:
            raise UsageError(f"{name} names nothing")  # It must not pass for the default.
        elif name == "fail_on" and value not in get_args(FailOn):
            raise unknown_name("fail_on", str(value), get_args(FailOn))
        plain[name] = kind(value) if kind in (int, float, bool) else value
    return cast(Options, plain)


def settings_for(op: str | Op, target: TargetLike, options: Options, mode: bytes) -> Settings:
    """The settings of one check. `mode` is the caller's floating-point mode."""
    settings = make_settings([op], [_target_name(target, options, mode)], as_typed(options))
    _refuse_several("layout", settings.layouts, LAYOUTS)
    _refuse_several("rounding", settings.roundings, ROUNDINGS)
    return settings


def executor_for(settings: Settings, options: Options) -> Executor:
    workers, (target,), (case,) = options.get("workers"), settings.targets, settings.cases()
    inputs = settings.selection.inputs(case.op, case.signature, settings.layouts)
    in_process = workers == 1 or (
        inputs.size + (settings.selection.search or 0) <= _IN_PROCESS and not workers
    )
    if in_process and target.on_gpu and not workers:
        # A fault on the device would leave the caller without a GPU.
        with suppress(UsageError):
            pickled((settings.ops, target))
            in_process = False
    if in_process and options.get("timeout") is None:
        return InlineExecutor()
    return LocalExecutor(
        workers, 1 if target.on_gpu else 2, for_users_code=target.kind != "library"
    )


def _refuse_several(kind: str, chosen: Sequence[str], known: Sequence[str]) -> None:
    if len(chosen) > 1:
        raise UsageError(f"a check has one {kind}; call it once for each of {', '.join(known)}")


def _target_name(target: TargetLike, options: Options, mode: bytes) -> TargetName:
    arrays = options.get("arrays", "numpy")
    if isinstance(target, str):
        nvrtc_flags, cflags = (
            tuple(shlex.split(flags) if isinstance(flags, str) else flags)
            for flags in (options.get("nvrtc_flags", ()), options.get("cflags", ()))
        )
        parsed = TargetName.parse(target, arrays=arrays, nvrtc_flags=nvrtc_flags, cflags=cflags)
        return replace(parsed, label=options.get("name"))
    if not callable(target):
        raise UsageError(f"the target must be a function or a name, not a {type(target).__name__}")
    symbol = getattr(target, "__name__", type(target).__name__)
    module = getattr(target, "__module__", None) or "python"
    spelling, label = f"{module}:{symbol}", options.get("name")
    return TargetName(
        spelling,
        "callable",
        module,
        symbol,
        array_library(arrays),
        label=label,
        function=target,
        mode=mode,
    )


def dtype_name(dtype: Any) -> str:
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype))


def as_typed(options: Options) -> dict[str, Any]:
    """Every option, as the command line would give it."""
    spell: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(("dtype", "to"), lambda dtype: [find_format(dtype_name(dtype)).name]),
        **dict.fromkeys(("layout", "rounding"), lambda name: np.ravel(name).tolist() or [""]),
        "require": lambda required: names(np.ravel(required).tolist()),
        "range": lambda ranges: _spelt_ranges(ranges, _spelt),
        "bits": lambda ranges: _spelt_ranges(ranges, hex),
        "inputs": lambda x: Path(x) if isinstance(x, str | os.PathLike) else [*map(_spelt, x)],
        "profile": os.fspath,
        **dict.fromkeys(("known_issues", "baseline"), Path),
    }
    return with_defaults(**{n: spell[n](v) if n in spell else v for n, v in options.items()})


def _spelt(value: Any) -> str:
    if np.ndim(value):
        return ",".join(map(_spelt, value))
    if np.iscomplexobj(value):
        return f"{_spelt(value.real)}+{_spelt(value.imag)}j".replace("+-", "-")
    return str(value) if isinstance(value, str | Integral) else float(value).hex()


def _spelt_ranges(ranges: Any, spell: Callable[[Any], str]) -> str:
    if isinstance(ranges, str):
        return ranges
    each = ranges if any(ends is None or np.ndim(ends) for ends in ranges) else [ranges]
    return ",".join("*" if ends is None else ":".join(map(spell, ends)) for ends in each)
