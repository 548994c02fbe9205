"""Records the comparisons that an op's expression makes, which are where it can branch.

mpmath's functions return plain numbers whatever they are given, so a subclass would be lost on the
way. The comparison methods of mpmath's own class are replaced instead, while a recorder is open.
"""

import dis
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, NamedTuple, Self, TypeAlias

import mpmath
from mpmath.libmp import mpf_cmp

# The class that numbers share with constants such as pi.
_NUMBER = mpmath.mpf.__base__
_ZERO = mpmath.mpf(0)
_ORDERINGS = ("__lt__", "__le__", "__gt__", "__ge__")
_AGAINST_ZERO = ("__abs__", "__bool__")
# These functions of mpmath branch on behalf of their caller. The others are taken to be smooth.
_BRANCHING = frozenset({"sign", "fabs", "chop", "ae", "almosteq", "__ne__"})

# The id of a code object, a line of it, and how many comparisons that line had made before in the
# same evaluation. The object itself would be slow to hash.
Site: TypeAlias = tuple[int, int, int]


class Comparison(NamedTuple):
    left: Any
    right: Any
    # For an ordering, whether it held. For a test of equality, the sign of left - right, which
    # shows that the two have passed each other even where no input made them equal.
    outcome: int
    in_loop: bool
    is_of_argument: bool  # Whether `left` is the expression's own first argument.


Trace: TypeAlias = dict[Site, Comparison]  # In the order in which they were made.


class TooManyComparisons(Exception):
    """An expression went past the limit that it was given."""


class Recorder:
    """Inside `with`, the expressions that `tracing` has wrapped leave a trace."""

    def __init__(self) -> None:
        self._trace: Trace | None = None
        self._counts = dict[tuple[int, int], int]()
        self._limit = 0
        self._argument: Any = None
        self._entry: FrameType | None = None
        self._loops: dict[int, tuple[CodeType, set[int | None]]] = {}  # Holding each keeps its id.
        self._originals: dict[str, Any] = {}

    def __enter__(self) -> Self:
        for name in (*_ORDERINGS, "__eq__", *_AGAINST_ZERO):
            self._originals[name] = getattr(_NUMBER, name)
            setattr(_NUMBER, name, self._recording(name, self._originals[name]))
        return self

    def __exit__(self, *_: object) -> None:
        for name, method in self._originals.items():
            setattr(_NUMBER, name, method)

    def tracing(
        self, expression: Callable[..., Any], trace: Trace, limit: int = sys.maxsize
    ) -> Callable[..., Any]:
        """The expression, made to fill `trace` with at most `limit` comparisons."""

        def traced(*x: Any) -> Any:
            self._counts.clear()
            self._argument = x[0]
            self._trace, self._limit, self._entry = trace, limit, sys._getframe()
            try:
                return expression(*x)
            finally:
                self._trace = self._entry = None

        return traced

    def _recording(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def recorded(*operands: Any) -> Any:
            result = method(*operands)
            if self._trace is not None and result is not NotImplemented:
                frame: Any = sys._getframe(1)
                while frame.f_code.co_name in _BRANCHING and _is_mpmaths(frame):
                    frame = frame.f_back
                if not _is_mpmaths(frame):
                    self._record(frame, name, operands, result)
            return result

        return recorded

    def _record(self, frame: FrameType, name: str, operands: tuple[Any, ...], result: Any) -> None:
        trace, self._trace = self._trace, None  # What follows makes comparisons of its own.
        assert trace is not None
        try:
            left = _as_number(operands[0])
            right = _as_number(operands[1]) if len(operands) > 1 else _ZERO
            if right is None:
                return
            if name in _ORDERINGS:
                outcome = int(result)
            elif name == "__abs__":
                outcome = left._mpf_[0]  # Its sign bit.
            else:
                outcome = mpf_cmp(left._mpf_, right._mpf_)
            line = id(frame.f_code), frame.f_lineno
            count = self._counts.get(line, 0)
            self._counts[line] = count + 1
            trace[*line, count] = Comparison(
                left, right, outcome, self._is_in_loop(frame), left is self._argument
            )
            if len(trace) > self._limit:
                raise TooManyComparisons
        finally:
            self._trace = trace

    def _is_in_loop(self, frame: FrameType | None) -> bool:
        while frame is not None and frame is not self._entry:
            code = frame.f_code
            if id(code) not in self._loops:
                self._loops[id(code)] = code, _lines_in_loops(code)
            if (lines := self._loops[id(code)][1]) and frame.f_lineno in lines:
                return True
            frame = frame.f_back
        return False


def _is_mpmaths(frame: FrameType) -> bool:
    # mpmath generates its arithmetic methods with `exec`, but in its own globals.
    return str(frame.f_globals.get("__name__")).startswith("mpmath.")


def _as_number(operand: Any) -> Any:
    """An operand as a real mpmath number, or None. A constant such as eps is given its value."""
    if type(operand) is mpmath.mpf:
        return operand
    try:
        number = mpmath.mpmathify(operand)
    except (TypeError, ValueError):
        return None
    return +number if isinstance(number, _NUMBER) else None


def _lines_in_loops(code: CodeType) -> set[int | None]:
    instructions = list(dis.get_instructions(code))
    loops = [(i.argval, i.offset) for i in instructions if "JUMP_BACKWARD" in i.opname]
    return {
        i.positions.lineno
        for i in instructions
        if i.positions and any(start <= i.offset <= end for start, end in loops)
    }
