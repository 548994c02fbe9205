"""Stops mpmath before it takes on too much work.

Work is counted and never timed, so that every process stops at the same place. The count therefore
leaves out all that depends on what mpmath has cached, or on whether it uses gmpy.
"""

import gc
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import CodeType, FrameType
from typing import Any, TypeAlias

from mpmath.libmp import MPZ

_LONG_INTEGER = type(MPZ(0))
_Tracer: TypeAlias = Callable[[FrameType, str, Any], Any]

# mpmath's functions that write out an argument's integer part, with that argument's name and the
# most bits allowed. An exponential is allowed fewer, since it multiplies once for each bit.
_LONGEST = {
    "mpf_exp": ("x", 1 << 15),
    "mpf_pow": ("t", 1 << 24),
    "mpf_cos_sin": ("x", 1 << 24),
    "mpf_cosh_sinh": ("x", 1 << 24),
    "mpf_gamma": ("x", 1 << 24),
    "mpf_mod": ("s", 1 << 24),
    "to_int": ("s", 1 << 24),
    "to_fixed": ("s", 1 << 24),
}
# The flat price of a call into each of these modules, whose loops depend on mpmath's backend.
_ELEMENTARY = {"mpmath.libmp.libintmath": 0, "mpmath.libmp.libmpf": 1, "mpmath.libmp.libelefun": 20}
_CACHE = re.compile(r"(?<!factorial_)cache(?!d)|memo")
# Functions whose work depends on a cache, though none of their names matches _CACHE.
_UNNAMED_CACHES = {"make_hyp_summator", "gamma_fixed_taylor"}
# Above this precision, these tables and constants take mpmath seconds to put in its cache.
_DEAR_BITS = 1500
_DEAR_TABLES = {"gamma_fixed_taylor": "wp", "borwein_coefficients": "n"}
_TABLE_PRICE = 100  # It is charged at each use, whether or not the table is cached already.
_DEAR_CONSTANTS = {"glaisher_fixed", "khinchin_fixed", "mertens_fixed", "twinprime_fixed"}
_UNCOUNTED = ("fpcheck.spec.", "namedtuple_")
# A step at this precision costs twice as much as one on short numbers.
_DOUBLING_BITS = 3000


class TooMuchWork(BaseException):
    """An evaluation was stopped. It is a BaseException so that the expression cannot swallow it."""


@contextmanager
def modest_sizes() -> Iterator[None]:
    """Inside `with`, an astronomically large argument of an mpmath function raises TooMuchWork."""
    with _tracing(lambda frame, *_: _check_size(frame)):
        yield


@contextmanager
def limited_work(steps: int) -> Iterator[None]:
    """Inside `with`, work beyond `steps` raises TooMuchWork, as does a huge argument."""
    collecting = gc.isenabled()
    gc.disable()  # A collection would run other objects' finalizers, which would be counted.
    try:
        with _tracing(_Meter(steps).called):
            yield
    finally:
        if collecting:
            gc.enable()


@contextmanager
def _tracing(tracer: _Tracer) -> Iterator[None]:
    previous = sys.gettrace()
    sys.settrace(tracer)
    try:
        yield
    finally:
        sys.settrace(previous)


def _check_size(frame: FrameType) -> None:
    if (name := frame.f_code.co_name) in _LONGEST and _module(frame).startswith("mpmath."):
        argument, most = _LONGEST[name]
        _, _, exponent, length = frame.f_locals[argument]
        if exponent + length > most:
            raise TooMuchWork


class _Meter:
    """A `sys.settrace` hook that charges for each call and each turn of a loop."""

    def __init__(self, steps: int) -> None:
        self._left: float = steps
        self._in_cache = False

    def called(self, frame: FrameType, *_: Any) -> _Tracer | None:
        if self._in_cache:
            return None
        _check_size(frame)
        code, module = frame.f_code, _module(frame)
        if module.startswith("mpmath."):
            if _is_dear_to_cache(frame):
                raise TooMuchWork
            if _keeps_a_cache(code):
                self._spend(_TABLE_PRICE * (code.co_name in _DEAR_TABLES))
                return self._pass_over(frame)
            if module in _ELEMENTARY:
                self._spend(_elementary_price(frame))
                return None
        elif code.co_name == "<module>":  # An import runs only the first time.
            return self._pass_over(frame)
        elif module.startswith(_UNCOUNTED) or module.partition(".")[0] in sys.stdlib_module_names:
            return None  # These keep caches too, and do not loop on an op's behalf.
        return self._loop_counter(frame)

    def _pass_over(self, frame: FrameType) -> _Tracer:
        """Stop counting until this frame returns."""
        self._in_cache, frame.f_trace_lines = True, False
        return self._in_cached_call

    def _in_cached_call(self, frame: FrameType, event: str, _: Any) -> _Tracer:
        self._in_cache = event != "return"
        return self._in_cached_call

    def _loop_counter(self, frame: FrameType) -> _Tracer:
        last_offset = -1

        def stepped(frame: FrameType, event: str, _: Any) -> _Tracer:
            nonlocal last_offset
            if event == "line":
                if frame.f_lasti <= last_offset:
                    self._spend(_weight(_longest_integer(frame)))
                last_offset = frame.f_lasti
            return stepped

        self._spend(1)
        return stepped

    def _spend(self, steps: float) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooMuchWork


def _is_dear_to_cache(frame: FrameType) -> bool:
    if (name := frame.f_code.co_name) in _DEAR_TABLES:
        return bool(frame.f_locals[_DEAR_TABLES[name]] > _DEAR_BITS)
    if getattr(frame.f_locals.get("fixed"), "__name__", None) in _DEAR_CONSTANTS:
        return _precision(frame) > _DEAR_BITS
    return _module(frame) == "mpmath.functions.rszeta"  # Zeta far up the critical strip.


def _longest_integer(frame: FrameType) -> int:
    """The bits in the frame's longest integer. mpmath's sums may outgrow the precision."""
    integers = (n for n in frame.f_locals.values() if isinstance(n, int | _LONG_INTEGER))
    return max((integer.bit_length() for integer in integers), default=0)


def _elementary_price(frame: FrameType) -> float:
    name, variables = frame.f_code.co_name, frame.f_locals
    if name == "mpf_pow_int" and variables["s"][1] > 1:  # It squares once per bit of n.
        bits = int(variables["n"]).bit_length()
        return bits * _weight(variables["prec"] + 4 * bits) / 8
    if name == "mpf_add" and not variables["prec"]:  # An exact sum spans both exponents.
        return _weight(abs(variables["s"][2] - variables["t"][2]) // 64)
    if not name.startswith(("mpf_", "gmpy_mpf_", "python_mpf_")):
        return 0
    if frame.f_back and _module(frame.f_back) in _ELEMENTARY:
        return 0
    return _ELEMENTARY[_module(frame)] * _weight(_precision(frame))


def _precision(frame: FrameType) -> int:
    precision = frame.f_locals.get("prec")
    return precision if isinstance(precision, int) else 0


def _weight(precision: int) -> int:
    return 1 + precision * precision // _DOUBLING_BITS**2


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


@cache
def _keeps_a_cache(code: CodeType) -> bool:
    names = code.co_name, *code.co_names, *code.co_freevars, *code.co_varnames
    return code.co_name in _UNNAMED_CACHES or any(map(_CACHE.search, names))
