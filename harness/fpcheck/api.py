"""fpcheck from Python: `check` and `assert_conforms`."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias, TypedDict, Unpack, cast

import msgspec
import numpy as np

from fpcheck.errors import FpcheckError, UsageError, unknown_name
from fpcheck.formats.format import ROUNDINGS
from fpcheck.formats.names import find_format
from fpcheck.fp_mode import default_mode
from fpcheck.report import text
from fpcheck.report.html import templates, update_report
from fpcheck.results import store
from fpcheck.results.model import Result
from fpcheck.runs.plan import make_plan
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import DEFAULT_SHARDS, Settings, required_properties
from fpcheck.runs.sweeps import load_ops_for_folder, plan_for_folder, run_check, run_plan
from fpcheck.spec.catalogue import find_op
from fpcheck.spec.known_issues import load_known_issues
from fpcheck.spec.op import Op
from fpcheck.spec.profiles import ToleranceChoice, load_profile
from fpcheck.spec.target_name import LAYOUTS, Choice, TargetName, array_library, choose_from
from fpcheck.spec.tolerance import Bound
from fpcheck.spec.user_code import forget_files
from fpcheck.spec.yaml_file import names
from fpcheck.workers.executors import Executor, InlineExecutor, LocalExecutor
from fpcheck.workers.process import DEFAULT_TIMEOUT, pickled

TargetLike: TypeAlias = str | Callable[..., Any]
PathLike: TypeAlias = str | os.PathLike[str]

# Up to this many inputs take less time than starting a worker does.
_IN_PROCESS = 1 << 24
_WHOLE_NUMBERS = {"sample": 1, "seed": 0, "steps": 0, "shards": 1, "workers": 1}  # And their least.


class Options(TypedDict, total=False):
    """As the options of `fpcheck run`. `name` labels the target in results and known issues."""

    dtype: Any
    to: Any
    layout: str
    rounding: str
    require: str | Sequence[str]
    range: tuple[float, float] | Sequence[tuple[float, float] | None] | str | None
    bits: tuple[int, int] | Sequence[tuple[int, int] | None] | str | None
    inputs: Iterable[float | str | Sequence[float | str]] | PathLike | None
    sample: int | None
    seed: int
    ulp: float | None
    steps: int | None
    atol: float | None
    rtol: float | None
    allow_flush: bool
    profile: PathLike | None
    known_issues: PathLike | None
    arrays: str
    nvrtc_flags: Sequence[str]
    fail_fast: bool
    shards: int
    workers: int | None
    timeout: float | None
    out: PathLike | None
    name: str


class CheckResult(Result):
    """A result that prints as a summary. Its fields are those of a result file."""

    def __repr__(self) -> str:
        return text.paragraph(self)

    def __bool__(self) -> bool:
        return self.conforms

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
        settings = _settings(op, _target_name(target, options, callers_mode), options)
        with _executor(settings, options) as executor:
            if out:
                result = _run_and_save(settings, executor, Path(out))
            else:
                (planned,) = make_plan(settings, executor, Progress()).checks
                result = run_check(planned, executor, Progress())
    return CheckResult(**msgspec.structs.asdict(result))


def assert_conforms(
    op: str | Op, target: TargetLike = "numpy", **options: Unpack[Options]
) -> CheckResult:
    """`check`, with an AssertionError that names the worst input unless the target conforms."""
    __tracebackhide__ = True
    result = check(op, target, **options)
    if not result.conforms:
        raise AssertionError(repr(result))
    return result


def _executor(settings: Settings, options: Options) -> Executor:
    workers, (target,), (case,) = options.get("workers"), settings.targets, settings.cases()
    inputs = settings.selection.inputs(case.op, case.source, case.result, settings.layouts)
    in_process = workers == 1 or (inputs.size <= _IN_PROCESS and not workers)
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


def _run_and_save(settings: Settings, executor: Executor, out: Path) -> Result:
    plan = plan_for_folder(settings, executor, Progress(), out)
    (outcome,) = run_plan(plan, executor, Progress(), out)
    update_report(out, [check.key.op for check in plan.checks])
    if isinstance(outcome, FpcheckError):
        raise outcome
    return outcome


def _validated(op: object, options: Options) -> Options:
    """With NumPy's scalars as Python's, which is how results store them."""
    if not isinstance(op, str | Op):
        raise UsageError(f"the op must be a name or an fpcheck.Op, not a {type(op).__name__}")
    plain: dict[str, Any] = {}
    for name, value in options.items():
        if name not in Options.__annotations__:
            raise unknown_name("keyword", name, Options.__annotations__)
        least = _WHOLE_NUMBERS.get(name)
        if value is None:
            continue
        if least is not None:
            if not (isinstance(value, Integral) and int(value) >= least):
                raise UsageError(
                    f"{name} must be a whole number of at least {least}, not {value!r}"
                )
            value = int(value)
        elif name in ("ulp", "atol", "rtol", "timeout"):
            if not isinstance(value, Real):
                raise UsageError(f"{name} must be a number, not {value!r}")
            value = float(value)
        elif isinstance(value, str) and not value.strip() and name in ("profile", "known_issues"):
            raise UsageError(f"{name} names nothing")  # It must not pass for the default.
        plain[name] = value
    return cast(Options, plain)


def _target_name(target: TargetLike, options: Options, mode: bytes) -> TargetName:
    arrays = options.get("arrays", "numpy")
    if isinstance(target, str):
        flags = tuple(options.get("nvrtc_flags", ()))
        return replace(
            TargetName.parse(target, arrays=arrays, nvrtc_flags=flags), label=options.get("name")
        )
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


def _settings(op: str | Op, target: TargetName, options: Options) -> Settings:
    found = find_op(op)
    own = (found.name,) if isinstance(op, Op) or ":" in op else ()
    ulp, steps, atol, rtol = (options.get(name) for name in ("ulp", "steps", "atol", "rtol"))
    given = any(measure is not None for measure in (ulp, steps, atol, rtol))
    profile, issues = options.get("profile"), options.get("known_issues")
    timeout = options.get("timeout")
    return Settings(
        ops=[op],
        targets=[target],
        formats=[find_format(dtype_name(options.get("dtype", "float32")))],
        to=[find_format(dtype_name(options["to"]))] if "to" in options else [],
        layouts=_one("layout", LAYOUTS, options.get("layout", "contiguous")),
        roundings=_one("rounding", ROUNDINGS, options.get("rounding", "nearest")),
        properties=required_properties(names([*np.atleast_1d(options.get("require", []))])),
        selection=_selection(options),
        tolerance=ToleranceChoice(
            Bound(ulp=ulp, steps=steps, atol=atol, rtol=rtol) if given else None,  # type: ignore[arg-type]
            load_profile(os.fspath(profile), own) if profile else None,
            options.get("allow_flush", False),
        ),
        issues=load_known_issues(Path(issues), own) if issues else (),
        issues_file=Path(issues) if issues else None,
        shards=options.get("shards", DEFAULT_SHARDS),
        fail_fast=options.get("fail_fast", False),
        timeout=DEFAULT_TIMEOUT if timeout is None else timeout,
    )


def _one(kind: str, known: Sequence[Choice], spelling: str) -> list[Choice]:
    if len(chosen := choose_from(kind, known, [spelling])) > 1:
        raise UsageError(f"a check has one {kind}; call it once for each of {', '.join(known)}")
    return chosen


def dtype_name(dtype: Any) -> str:
    if isinstance(dtype, str) or type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype))


def _selection(options: Options) -> Selection:
    def spelt(value: Any) -> str:
        if np.ndim(value):
            return ",".join(map(spelt, value))
        return str(value) if isinstance(value, str | Integral) else float(value).hex()

    def ranges(given: Any, spell: Callable[[Any], str]) -> str | None:
        if given is None or isinstance(given, str):
            return given
        each = given if any(ends is None or np.ndim(ends) for ends in given) else [given]
        return ",".join("*" if ends is None else ":".join(map(spell, ends)) for ends in each)

    inputs: Any = options.get("inputs")
    from_file = isinstance(inputs, str | os.PathLike)
    return Selection(
        range=ranges(options.get("range"), spelt),
        bits=ranges(options.get("bits"), hex),
        file=Path(inputs) if from_file else None,
        listed=None if inputs is None or from_file else tuple(map(spelt, inputs)),
        sample=options.get("sample"),
        seed=options.get("seed", 0),
    )
