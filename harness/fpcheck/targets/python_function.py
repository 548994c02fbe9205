"""A user's Python function over arrays."""

import sys
from contextlib import nullcontext
from typing import Any

from fpcheck.errors import UsageError
from fpcheck.spec.user_code import load_object
from fpcheck.targets.target import Function, Origin, Request


def load(request: Request) -> Function:
    target = request.target
    spelling = f"{target.place}:{target.symbol}"
    function, context = (
        (target.function, nullcontext()) if target.function else load_object(spelling)
    )
    if not callable(function):
        raise UsageError(f"{target} is a {type(function).__name__}, not a function")

    def apply(x: Any) -> Any:
        with context:
            return function(x)

    package = target.place.partition(".")[0]
    version = getattr(sys.modules.get(package), "__version__", None)
    return Function(apply, Origin(target.symbol, {package: str(version)} if version else {}))
