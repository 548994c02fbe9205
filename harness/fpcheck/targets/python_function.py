"""A user's Python function over arrays."""

import sys

from fpcheck.errors import UsageError
from fpcheck.spec.user_code import load_object
from fpcheck.targets.target import Function, Origin, Request


def load(request: Request) -> Function:
    target = request.target
    function = target.function or load_object(f"{target.place}:{target.symbol}")
    if not callable(function):
        raise UsageError(f"{target} is a {type(function).__name__}, not a function")
    package = target.place.partition(".")[0]
    version = getattr(sys.modules.get(package), "__version__", None)
    return Function(function, Origin(target.symbol, {package: str(version)} if version else {}))
