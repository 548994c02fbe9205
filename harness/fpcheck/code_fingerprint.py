"""Fingerprints code as text that changes whenever the code, or anything that it reaches, does.

Only kinds of object that are known to show all their state are described. Code that reaches any
other, such as a C object, the hidden store of `functools.cache` or `open`, has no fingerprint.
"""

import builtins
import dataclasses
import opcode
import sys
import types
from collections import deque, namedtuple
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import mpmath
import numpy as np

# The functions of these libraries depend on their arguments alone, so a name describes them.
_PURE_LIBRARIES = frozenset(
    {"builtins", "math", "cmath", "operator", "_operator", "functools", "_functools", "itertools"}
    | {"bisect", "_bisect", "fractions", "statistics", "dataclasses", "abc", "collections"}
    | {"mpmath", "numpy"}
)
# These modules of fpcheck supply parts of ops, so they are read as an op's own code is.
_PARTS_OF_OPS = "fpcheck.spec.call", "fpcheck.spec.fixed"
# Names in those libraries that read files or randomness, or look up a name that is not spelt out.
_IMPURE_NAMES = frozenset(
    {"open", "input", "load", "loadtxt", "genfromtxt", "fromfile", "fromregex", "memmap"}
    | {"open_memmap", "DataSource", "datetime64", "rand", "randmatrix", "random", "id", "hash"}
    | {"eval", "exec", "getattr", "hasattr", "attrgetter", "methodcaller", "globals", "vars"}
    | {"__import__", "__dict__", "__globals__", "__builtins__", "__getattribute__", "ctypeslib"}
)
# What Python keeps in a class for its own use.
_BOOKKEEPING = frozenset(
    {"__module__", "__doc__", "__dict__", "__weakref__", "__annotations__", "__firstlineno__"}
    | {"__dataclass_fields__", "__dataclass_params__", "__repr__", "__hash__", "__slotnames__"}
    | {"_abc_impl", "__orig_bases__", "__annotate_func__", "__annotations_cache__"}
)
_LITERALS = (bool, int, float, complex, str, bytes, bytearray, range, Fraction)
_C_ATTRIBUTES = (
    types.ClassMethodDescriptorType,
    types.GetSetDescriptorType,
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
)
_TUPLE_FIELD = type(vars(namedtuple("Single", "field"))["field"])
_IMPORT = opcode.opmap["IMPORT_NAME"]


class _Indescribable(Exception):
    """An object may hold or read something that cannot be seen."""


def describe(thing: Any) -> list[str] | None:
    """A function or a value as text, with everything that it reaches; None if that is not possible.

    Two things with the same fingerprint behave alike, given the same Python, mpmath and NumPy.
    """
    try:
        return list(_Describer().lines(thing))
    except _Indescribable:
        return None


def referents(function: Any) -> list[Any]:
    """The values of a function's closure, and of the globals that it names."""
    return [*_closure(function), *map(function.__globals__.get, _names(function.__code__))]


class _Describer:
    """Visits objects breadth first. Each gives one line, which says how many parts it has."""

    def __init__(self) -> None:
        # The objects are held, so that no id is used again.
        self._seen: dict[int, tuple[int, Any]] = {}
        self._names: set[str] = set()  # Every name in the code that has been visited.
        # A module is too large to describe whole, so only the attributes that some code names are
        # described. Each entry holds one namespace's attributes, and the names looked up so far.
        self._namespaces: list[tuple[Any, set[str]]] = []

    def lines(self, root: Any) -> Iterator[str]:
        waiting = deque([root])
        while waiting:
            thing = waiting.popleft()
            if (text := _literal(thing)) is not None:
                yield text
            elif id(thing) in self._seen:
                yield f"object {self._seen[id(thing)][0]}"
            else:
                # Whether equal constants are one object depends on how their code was loaded.
                if type(thing) not in (tuple, frozenset, slice, types.CodeType):
                    self._seen[id(thing)] = len(self._seen), thing
                label, parts = self._parts(thing)
                yield f"{label} of {len(parts)}"
                waiting += parts
            if not waiting:
                waiting += self._named_attributes()

    def _named_attributes(self) -> Iterator[tuple[int, str, Any]]:
        for place, (attributes, looked_up) in enumerate(self._namespaces):
            for name in sorted(self._names - looked_up - _BOOKKEEPING):
                looked_up.add(name)
                if name in attributes:
                    yield place, name, attributes[name]

    def _namespace(self, label: str, owner: Any) -> tuple[str, list[Any]]:
        self._namespaces.append((vars(owner), set()))
        return label, []

    def _parts(self, thing: Any) -> tuple[str, list[Any]]:
        """A label for the kind of thing, and the objects that it consists of."""
        kind = type(thing)
        if kind in (tuple, list):
            return kind.__name__, list(thing)
        if kind in (set, frozenset):
            return kind.__name__, sorted(thing, key=repr)
        if kind is slice:
            return "slice", [thing.start, thing.stop, thing.step]
        if kind in (dict, types.MappingProxyType):
            return "dict", list(thing.items())
        if kind is np.ndarray or isinstance(thing, np.number | np.bool_):
            content = thing.tolist() if thing.dtype.hasobject else thing.tobytes()
            return f"{kind.__name__} {thing.dtype} {thing.shape}", [content]
        if kind is types.CodeType:
            return self._code_parts(thing)
        if kind is types.FunctionType:
            return self._function_parts(thing)
        if kind is types.ModuleType or thing is mpmath:  # From 1.4, mpmath has a class of its own.
            return self._module_parts(thing)
        if isinstance(thing, type):
            return self._class_parts(thing)
        if thing is mpmath.mp:
            return self._namespace("mpmath.mp", thing)
        return _callable_parts(thing) or _instance_parts(thing)

    def _code_parts(self, code: types.CodeType) -> tuple[str, list[Any]]:
        if _IMPORT in code.co_code[::2] or _IMPURE_NAMES.intersection(code.co_names):
            raise _Indescribable
        self._names.update(code.co_names)
        signature = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames
        parts = [code.co_code, code.co_exceptiontable, code.co_consts]
        return f"code {signature} {code.co_names}", parts

    def _function_parts(self, function: Any) -> tuple[str, list[Any]]:
        # `__module__` would not do, since `functools.wraps` copies it.
        home, code = function.__globals__.get("__name__"), function.__code__
        if _is_library(home):
            # The closure tells mp.exp from mp.sin, and holds any function that a library wrapped.
            return _library_name(home, code.co_qualname), _closure(function)
        scopes = function.__globals__, vars(builtins)
        named = [
            next(((name, scope[name]) for scope in scopes if name in scope), None)
            for name in dict.fromkeys(_names(code))
        ]
        state = function.__defaults__, function.__kwdefaults__, tuple(vars(function).items())
        return "function", [code, *state, *_closure(function), *named]

    def _module_parts(self, module: types.ModuleType) -> tuple[str, list[Any]]:
        if _is_library(module.__name__):
            return self._namespace(_library_name(module.__name__, ""), module)
        if "__getattr__" in vars(module):
            raise _Indescribable
        return self._namespace("module", module)

    def _class_parts(self, kind: type) -> tuple[str, list[Any]]:
        if _is_library(kind.__module__) or kind in (types.SimpleNamespace, mpmath.mpf, mpmath.mpc):
            return self._namespace(_library_name(kind.__module__, kind.__qualname__), kind)
        attributes = [item for item in vars(kind).items() if item[0] not in _BOOKKEEPING]
        return f"class {kind.__name__}", [type(kind), kind.__bases__, *attributes]


def _literal(thing: Any) -> str | None:
    """The text of a value that has no parts; None for anything else."""
    kind = type(thing)
    if kind is float and thing != thing:
        return "-nan" if np.signbit(thing) else "nan"
    if kind is int:
        return hex(thing)  # Python refuses to write a long integer in decimal.
    if kind in _LITERALS or thing is None or thing is Ellipsis or thing is NotImplemented:
        return repr(thing)
    if kind is mpmath.mpf:
        return "mpf " + " ".join(map(hex, thing._mpf_))
    return None


def _callable_parts(thing: Any) -> tuple[str, list[Any]] | None:
    """The label and parts of a function's wrapper or a library's C function; else None."""
    kind = type(thing)
    if kind is types.MethodType:
        return "method", [thing.__func__, thing.__self__]
    if kind is partial:
        return "partial", [thing.func, thing.args, thing.keywords, tuple(vars(thing).items())]
    if kind in (staticmethod, classmethod):
        return kind.__name__, [thing.__wrapped__]
    if kind is property:
        return "property", [thing.fget]
    if kind is cached_property:
        return "cached property", [thing.func]
    if kind is types.MemberDescriptorType:
        return f"slot {thing.__name__}", []
    if kind is _TUPLE_FIELD:
        return f"field {thing.__reduce__()[1][0]}", []
    if kind is mpmath.mp.constant:
        return f"mpmath's {thing.name}", [thing.func]
    if kind.__module__ == "numba.core.registry":
        return f"jitted {sorted(thing.targetoptions.items())}", [thing.py_func, thing.locals]
    if kind in _C_ATTRIBUTES:
        return _library_name(thing.__objclass__.__module__, thing.__qualname__), []
    if kind is types.BuiltinFunctionType:
        if thing.__self__ is None or type(thing.__self__) is types.ModuleType:
            return _library_name(thing.__module__, thing.__name__), []
        return f"method {thing.__name__}", [thing.__self__]
    if kind in (np.ufunc, type(np.where)) and vars(np).get(name := thing.__name__) is thing:
        return _library_name("numpy", name), []
    return None


def _instance_parts(thing: Any) -> tuple[str, list[Any]]:
    """The label and parts of an object whose state is all in its attributes, slots and items."""
    kind = type(thing)
    if kind is mpmath.mpc:
        return "mpc", [thing.real, thing.imag]
    if dataclasses.is_dataclass(thing) and kind.__module__.startswith("fpcheck."):
        return kind.__name__, [getattr(thing, field.name) for field in dataclasses.fields(thing)]
    if isinstance(thing, tuple) and kind.__module__.startswith("fpcheck."):
        return kind.__name__, list(thing)
    # A base that is written in C may hold more. Describing the class refuses all but a library's.
    transparent_bases = object, types.SimpleNamespace, tuple
    if any(_is_library(base.__module__) for base in kind.__mro__ if base not in transparent_bases):
        raise _Indescribable
    parts = [kind, tuple(getattr(thing, "__dict__", {}).items())]
    if isinstance(thing, tuple):
        parts.append(tuple(thing))
    for base in kind.__mro__:
        for name, slot in vars(base).items():
            if type(slot) is types.MemberDescriptorType and name not in _BOOKKEEPING:
                with suppress(AttributeError):  # It has not been set.
                    parts.append((name, slot.__get__(thing)))
    return "instance", parts


def _is_library(module: str | None) -> bool:
    """Whether a module is one whose code is never read: Python's own, mpmath, NumPy or fpcheck."""
    package = "" if module in _PARTS_OF_OPS else (module or "").partition(".")[0]
    return package in sys.stdlib_module_names or package in ("mpmath", "numpy", "fpcheck")


def _library_name(module: str | None, name: str) -> str:
    """The name that describes something in a library. Raises _Indescribable if it is impure."""
    path = [*(module or "").split("."), *name.split(".")]
    pure = path[0] in _PURE_LIBRARIES or name == "SimpleNamespace"
    pure |= module == "fpcheck.kernels.double_double"  # Every key covers the kernels' own source.
    if not pure or _IMPURE_NAMES.intersection(path):
        raise _Indescribable
    return f"{path[0]}.{name}"  # A library may move things between its modules.


def _closure(function: Any) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:  # The variable has no value yet.
            values.append(None)
    return values


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
