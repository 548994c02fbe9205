"""A user's Python function over arrays."""

import inspect
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.processes.environment import THIS_PROCESS
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.user_code import load_object, local_path
from fpcheck.targets.loaded_code import watch
from fpcheck.targets.target import Function, Origin, Request


def load(request: Request) -> Function:
    target = request.target
    function, context = _function_and_context(target)
    if not callable(function):
        raise UsageError(f"{target} is a {type(function).__name__}, not a function")

    function, has_out = _bound(request, function)

    def apply(*x: Any, **out: Any) -> Any:
        with context:
            return function(*x, **out)

    def overwrite(*x: Any) -> Any:
        apply(*x, out=x[0])
        return x[0]

    package = target.place.partition(".")[0]
    version = getattr(sys.modules.get(package), "__version__", None)
    origin = Origin(target.symbol, {package: str(version)} if version else {})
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


def _function_and_context(target: TargetName) -> tuple[Any, AbstractContextManager[None]]:
    if target.function:
        return target.function, nullcontext()
    folder = local_path(target.place).parent if target.place.endswith(".py") else Path.cwd()
    with nullcontext() if THIS_PROCESS.role == "caller" else watch().reading_from(folder):
        return load_object(f"{target.place}:{target.symbol}")


def _wrong_count(request: Request) -> UnavailableError:
    arrays = ("one array", "two arrays", "three arrays")[request.arguments - 1]
    return UnavailableError(f"{request.target} must take {arrays}")
