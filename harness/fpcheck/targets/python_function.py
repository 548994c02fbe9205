"""A user's Python function over arrays."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.processes.environment import THIS_PROCESS
from fpcheck.spec.target_name import OP_FIELD, TargetName
from fpcheck.spec.user_code import find_member, load_module, local_path, member
from fpcheck.targets.loaded_code import watch
from fpcheck.targets.target import Function, Origin, Request


def load(request: Request) -> Function:
    target = request.target
    function, origin, context = _find(request)
    if not callable(function):
        raise UsageError(f"{target} is a {type(function).__name__}, not a function")

    function, has_out = _bound(request, function)

    def apply(*x: Any, **out: Any) -> Any:
        with context:
            return function(*x, **out)

    def overwrite(*x: Any) -> Any:
        apply(*x, out=x[0])
        return x[0]

    return Function(apply, origin, overwrite if has_out else None)


def _bound(request: Request, function: Callable[..., Any]) -> tuple[Callable[..., Any], bool]:
    """Return a function of the op's free arguments, and whether it takes `out`.

    The user's gets the fixed arguments and the parameters, unless it is written without them.
    """
    free, whole = request.arguments, request.arguments + len(request.call.fixed)
    if isinstance(function, np.ufunc):
        if function.nin not in (whole, free):
            raise _wrong_count(request)
        return request.bound(function) if function.nin > free else function, True
    try:
        signature = inspect.signature(function)
    except ValueError:  # Not every compiled function has one.
        return request.bound(function), False
    for candidate in request.bound, lambda unbound: unbound:
        with suppress(TypeError):
            candidate(signature.bind)(*range(free))
            return candidate(function), "out" in signature.parameters
    raise _wrong_count(request)


def _find(request: Request) -> tuple[Any, Origin, AbstractContextManager[None]]:
    """Return a target's function, where it comes from, and the context to call it in."""
    target, name = request.target, request.target.symbol
    if target.function:
        return target.function, _origin(name, target, sys.modules.get(target.place)), nullcontext()
    folder = local_path(target.place).parent if target.place.endswith(".py") else Path.cwd()
    with nullcontext() if THIS_PROCESS.role == "caller" else watch().reading_from(folder):
        module, context = load_module(f"{target.place}:{name}")
        if target.has_many_ops:
            names = (name.replace(OP_FIELD, each) for each in request.own_names)
            defined = (each for each in names if callable(find_member(module, context, each)))
            if not (name := next(defined, "")):
                raise request.unavailable()
        function = member(module, context, target.place, name)
    return function, _origin(name, target, module), context


def _origin(name: str, target: TargetName, module: ModuleType | None) -> Origin:
    """Return a function's origin, with the version and the settings that its module states."""
    is_file = target.place.endswith(".py")
    package = Path(target.place).stem if is_file else target.place.partition(".")[0]
    homes = module, None if is_file else sys.modules.get(package)
    version = next(filter(None, (getattr(home, "__version__", None) for home in homes)), None)
    settings = vars(module).get("__settings__", {}) if module else {}
    if not isinstance(settings, Mapping):
        raise UsageError(f"{target}: __settings__ must be a dict, not a {type(settings).__name__}")
    return Origin(
        name,
        {package: str(version)} if version else {},
        settings={str(key): str(value) for key, value in settings.items()},
    )


def _wrong_count(request: Request) -> UnavailableError:
    arrays = ("one array", "two arrays", "three arrays")[request.arguments - 1]
    return UnavailableError(f"{request.target} must take {arrays}")
