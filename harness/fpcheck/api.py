"""fpcheck from Python: `check` and `assert_conforms`."""

import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias, Unpack, cast, get_args

import msgspec
import numpy as np

from fpcheck.exceptions import FpcheckError, UsageError, unknown_name
from fpcheck.formats.format import ROUNDINGS
from fpcheck.formats.names import find_format
from fpcheck.fp_mode import default_mode
from fpcheck.options import OPTIONS, Count, Options, with_defaults
from fpcheck.report import text
from fpcheck.report.html import templates, update_report
from fpcheck.results import store
from fpcheck.results.baseline import Baseline, exit_status
from fpcheck.results.compare import FailOn
from fpcheck.results.model import Result
from fpcheck.runs.from_options import make_settings
from fpcheck.runs.plan import RunPlanner
from fpcheck.runs.progress import Progress
from fpcheck.runs.settings import Settings
from fpcheck.runs.sweeps import load_ops_for_folder, plan_for_folder, run_plan
from fpcheck.spec.op import Op
from fpcheck.spec.target_name import LAYOUTS, TargetName, array_library
from fpcheck.spec.user_code import forget_files
from fpcheck.spec.yaml_file import names
from fpcheck.workers.executors import Executor, InlineExecutor, LocalExecutor
from fpcheck.workers.process import pickled

TargetLike: TypeAlias = str | Callable[..., Any]

# Up to this many inputs take less time than starting a worker does.
_IN_PROCESS = 1 << 24
_NEVER_EMPTY = "profile", "known_issues", "baseline"


class CheckResult(Result, dict=True):
    """A result that prints as a summary. Its fields are those of a result file.

    It is true if `fpcheck run` would exit with 0 for it, under the same options.
    """

    def __repr__(self) -> str:
        return text.paragraph(self)

    def __bool__(self) -> bool:
        return not vars(self).get("exit_status", exit_status([self]))

    def _repr_html_(self) -> str:
        return templates().get_template("notebook.html").render(result=self)


def check(op: str | Op, target: TargetLike = "numpy", **options: Unpack[Options]) -> CheckResult:
    """Check one op on one target, by default over every input.

    The target is a function over arrays, or is spelt as on the command line. A small check on the
    CPU runs in this process, as does any with `workers=1`; give a timeout to survive a crash there.
    A target that is a file always gets a process of its own.
    """
    options = _validated(op, options)
    forget_files()
    with default_mode() as callers_mode:
        if out := options.get("out"):
            store.check_writable(Path(out))
            load_ops_for_folder([op], Path(out))
        typed = _as_typed(options)
        settings = make_settings([op], [_target_name(target, options, callers_mode)], typed)
        _refuse_several("layout", settings.layouts, LAYOUTS)
        _refuse_several("rounding", settings.roundings, ROUNDINGS)
        baseline = Baseline.of(typed)
        with _executor(settings, options) as executor:
            result = _run(settings, executor, Path(out) if out else None, baseline)
    found = CheckResult(**msgspec.structs.asdict(result))
    vars(found)["exit_status"] = exit_status([result], typed["fail_on"], typed["only_regressions"])
    return found


def assert_conforms(
    op: str | Op, target: TargetLike = "numpy", **options: Unpack[Options]
) -> CheckResult:
    """`check`, with an AssertionError that names the worst input unless the result is true."""
    __tracebackhide__ = True
    result = check(op, target, **options)
    if not result:
        raise AssertionError(repr(result))
    return result


def _executor(settings: Settings, options: Options) -> Executor:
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


def _run(
    settings: Settings, executor: Executor, out: Path | None, baseline: Baseline | None = None
) -> Any:
    plan = plan_for_folder(RunPlanner(settings, executor, Progress()), out)
    (outcome,) = run_plan(plan, executor, Progress(), out, baseline=baseline)
    if out:
        update_report(out, [check.subjects[0].op for check in plan.checks])
    if isinstance(outcome, FpcheckError):
        raise outcome
    return outcome[0]


def _validated(op: object, options: Options) -> Options:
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


def _as_typed(options: Options) -> dict[str, Any]:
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
