"""Records the comparisons that an op's expression makes, which are where it can branch.

mpmath's functions return plain numbers whatever they are given, so a subclass would be lost on the
way. The comparison methods of mpmath's own class are replaced instead, while a recorder is open.
Hashing a number counts as comparing it, and so does taking its root or its logarithm.
"""

import dis
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FrameType
from typing import Any, NamedTuple, Self, TypeAlias

import mpmath
from mpmath.libmp import mpf_cmp

from fpcheck.spec.keys import Keys

# The class that numbers share with constants such as pi.
_NUMBER = mpmath.mpf.__base__
_ZERO = mpmath.mpf(0)
_ORDERINGS = ("__lt__", "__le__", "__gt__", "__ge__")
_AGAINST_ZERO = ("__abs__", "__bool__")
# These functions of mpmath branch on behalf of their caller. The others are taken to be smooth.
_BRANCHING = frozenset({"sign", "fabs", "chop", "ae", "almosteq", "__ne__"})
_ONE = mpmath.mpf(1)
# The arguments at which these functions of mpmath turn complex.
_EDGES = {
    **dict.fromkeys(("sqrt", "cbrt", "ln"), (_ZERO,)),
    **dict.fromkeys(("asin", "acos", "atanh"), (-_ONE, _ONE)),
    "acosh": (_ONE,),
}
# mpmath's functions and wrappers that pass a call on to a function in _EDGES or to a power.
_FORWARDING = frozenset({"f", "f_wrapped", "log", "log10", "log1p", "power"})

# Where a comparison was made: the id of a code object (which itself is slow to hash), a line of it,
# and how many comparisons that line had made before in the same evaluation.
Site: TypeAlias = tuple[int, int, int]


class Comparison(NamedTuple):
    left: Any
    right: Any
    # For an ordering, whether it held. For a test of equality, the sign of left - right, which
    # shows that the two have passed each other even where no input made them equal.
    outcome: int
    # Whether it is in a loop, or only implied by a root or a logarithm. If so, it is no reason to
    # give up a fit when its operands are erratic.
    may_be_noise: bool
    is_of_argument: bool  # Whether `left` is the expression's own first argument.


Trace: TypeAlias = dict[Site, Comparison]  # In the order in which they were made.
_Outcomes: TypeAlias = Iterator[tuple[Any, Any, int]]  # The first three fields of each Comparison.
# Gives the comparisons that a hooked call stands for, from its caller's frame and its operands.
_Reader: TypeAlias = Callable[[FrameType, tuple[Any, ...]], _Outcomes]


class Recorder:
    """Hooks mpmath inside `with`, so that expressions wrapped by `tracing` record comparisons."""

    def __init__(self) -> None:
        self._trace: Trace | None = None
        self._counts = dict[tuple[int, int], int]()
        self._argument: Any = None
        self._entry: FrameType | None = None
        self._loops: dict[int, tuple[CodeType, set[int | None]]] = {}  # Held, so no id is reused.
        self._keys = Keys()
        self._originals: list[tuple[Any, str, Any]] = []

    def __enter__(self) -> Self:
        for name in (*_ORDERINGS, "__eq__", *_AGAINST_ZERO):
            self._watch(_NUMBER, name, partial(_compared, name))
        self._watch(_NUMBER, "__hash__", self._hashed)
        self._watch(_NUMBER, "__pow__", _raised, implicit=True)
        for name, edges in _EDGES.items():
            # Code may hold the function itself, so what is replaced is the one that it wraps.
            function = getattr(mpmath, name)
            cell = function.__closure__[function.__code__.co_freevars.index("mpf_f")]
            self._watch(cell, "cell_contents", partial(_against_edges, edges), implicit=True)
        return self

    def __exit__(self, *_: object) -> None:
        while self._originals:
            setattr(*self._originals.pop())

    def tracing(self, expression: Callable[..., Any], trace: Trace) -> Callable[..., Any]:
        """The expression, wrapped so that it records its comparisons in `trace`."""

        def traced(*x: Any) -> Any:
            self._counts.clear()
            self._argument = getattr(x[0], "_mpf_", None)
            self._trace, self._entry = trace, sys._getframe()
            try:
                return expression(*x)
            finally:
                self._trace = self._entry = None

        return traced

    def _watch(self, owner: Any, name: str, read: _Reader, implicit: bool = False) -> None:
        """Hook `owner.name`. An `implicit` comparison only decides whether a result is real."""
        original = getattr(owner, name)
        frames_to_skip = _FORWARDING if implicit else _BRANCHING

        def recorded(*operands: Any) -> Any:
            if self._trace is not None:
                frame: Any = sys._getframe(1)
                while frame.f_code.co_name in frames_to_skip and _is_mpmaths(frame):
                    frame = frame.f_back
                if not _is_mpmaths(frame):
                    self._record(frame, read, operands, implicit)
            return original(*operands)

        self._originals.append((owner, name, original))
        setattr(owner, name, recorded)

    def _record(
        self, frame: FrameType, read: _Reader, operands: tuple[Any, ...], implicit: bool
    ) -> None:
        trace, self._trace = self._trace, None  # What follows makes comparisons of its own.
        assert trace is not None
        try:
            for left, right, outcome in read(frame, operands):
                line = id(frame.f_code), frame.f_lineno
                count = self._counts.get(line, 0)
                self._counts[line] = count + 1
                may_be_noise = implicit or self._is_in_loop(frame)
                trace[*line, count] = Comparison(
                    left, right, outcome, may_be_noise, left._mpf_ is self._argument
                )
        finally:
            self._trace = trace

    def _hashed(self, frame: FrameType, operands: tuple[Any, ...]) -> _Outcomes:
        """The comparisons that a hash stands for: the number against the keys on either side."""
        number = _as_number(operands[0])
        for keys in self._keys.seen_from(frame):
            below, up_to = bisect_left(keys, number), bisect_right(keys, number)
            for index in max(below - 1, 0), min(below, len(keys) - 1):
                yield number, keys[index], below + up_to

    def _is_in_loop(self, frame: FrameType | None) -> bool:
        while frame is not None and frame is not self._entry:
            code = frame.f_code
            if id(code) not in self._loops:
                self._loops[id(code)] = code, _lines_in_loops(code)
            if (lines := self._loops[id(code)][1]) and frame.f_lineno in lines:
                return True
            frame = frame.f_back
        return False


def _compared(name: str, _: FrameType, operands: tuple[Any, ...]) -> _Outcomes:
    left = _as_number(operands[0])
    right = _as_number(operands[1]) if len(operands) > 1 else _ZERO
    if right is None:
        return
    if name in _ORDERINGS:
        yield left, right, int(getattr(left, name)(right))
    elif name == "__abs__":
        yield left, right, left._mpf_[0]  # Its sign bit.
    else:
        yield left, right, mpf_cmp(left._mpf_, right._mpf_)


def _raised(_: FrameType, operands: tuple[Any, ...]) -> _Outcomes:
    """The comparison that a fractional power stands for: its base against zero."""
    base, power = _as_number(operands[0]), operands[1]
    if not (isinstance(power, int | float) and power % 1 == 0):
        yield base, _ZERO, base._mpf_[0]


def _against_edges(edges: tuple[Any, ...], _: FrameType, operands: tuple[Any, ...]) -> _Outcomes:
    argument = mpmath.mp.make_mpf(operands[0])
    for edge in edges:
        yield argument, edge, int(mpf_cmp(operands[0], edge._mpf_) < 0)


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
