"""A user's Python function over NumPy arrays."""

import sys

from fpcheck.errors import UsageError
from fpcheck.spec.user_code import load_object
from fpcheck.targets.target import Function, Origin, Request


def load(request: Request) -> Function:
    target = request.target
    function = load_object(f"{target.place}:{target.symbol}")
    if not callable(function):
        raise UsageError(f"{target} is a {type(function).__name__}, not a function")
    packages = target.place.partition(".")[0], "numpy"
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in packages}
    known = {name: str(version) for name, version in versions.items() if version}
    return Function(function, Origin(target.symbol, known))
