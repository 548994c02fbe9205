"""An adapter is given a `Request`, and returns a `Function`."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol, TypeAlias

from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats.format import BOOL, Format
from fpcheck.formats.names import C_INT
from fpcheck.formats.signature import Signature
from fpcheck.spec.call import Call
from fpcheck.spec.target_name import LAYOUTS, TargetName

# How an argument that has no axes is given: as an array, or as a Python number, either to the
# op's function or to its operator.
ScalarForm: TypeAlias = Literal["array", "number", "operator"]
# In every array library `round` takes halves to even, which is C's `rint`. The op is C's `round`.
_FALSE_FRIENDS = {"round"}
_PARAMETERS_FIRST = {"polygamma"}
_GPU_ERRORS = r"(?i)CUDA[ _](error|driver|runtime)|out of memory|RESOURCE_EXHAUSTED|nvrtc|ptxas"


@dataclass(frozen=True)
class Request:
    """One op of one target, between two formats."""

    target: TargetName
    op: str | None  # Its name in results. A diff may have none.
    signature: Signature
    layout: str = "contiguous"
    call: Call = field(default_factory=Call)
    wants_status: bool = False  # Whether to record what each call does to the flags and errno.

    @property
    def own_names(self) -> tuple[str, ...]:
        """What a user's library may call the op. A derivative there is a function of its own."""
        family = (self.op or "").partition("(")[0]
        return self.call.names if self.call.names and not self.call.is_derivative else (family,)

    @property
    def function_name(self) -> str:
        """The usual name of the library function that it needs."""
        return self.call.names[0] if self.call.names else self.op or ""

    @property
    def source(self) -> Format:
        return self.signature.source

    @property
    def result(self) -> Format:
        return self.signature.result

    @property
    def arguments(self) -> int:
        """How many arrays the target is given."""
        return len(self.signature.inputs)

    @property
    def is_cast(self) -> bool:
        return self.op == "cast"

    @property
    def casts(self) -> bool:
        """Whether a library's own cast gives the result's format, as it does with --to."""
        source, result = self.source, self.result
        is_natural = source.is_complex or result.is_integer or result.name in (source.name, "bool")
        return self.is_cast or not is_natural

    @property
    def working(self) -> Format:
        """The format in which a library works: with --to, the wider of two floating-point ones."""
        are_floats = not (self.source.is_integer or self.result.is_integer)
        return self.result if are_floats and self.result.width > self.source.width else self.source

    @property
    def working_inputs(self) -> list[Format]:
        return [self.working if fmt == self.source else fmt for fmt in self.signature.inputs]

    @cached_property
    def c_arguments(self) -> list[Format | tuple[Format, float]]:
        """A C function's arguments: each one's format, with its value if it is fixed."""
        call = self.call
        fixed = [(k, (C_INT if k in call.integers else self.source, v)) for k, v in call.fixed]
        return Call(fixed=tuple(fixed)).with_fixed(self.signature.inputs)

    @property
    def scalar_arguments(self) -> list[Format | tuple[Format, float]]:
        """A scalar C or CUDA function's arguments, which end with the op's parameters."""
        return [*self.c_arguments, *((self.source, value) for _, value in self.call.parameters)]

    @property
    def c_returns(self) -> bool:
        """Whether a scalar C function returns its first result. sincos has pointers for both."""
        return not (self.signature.second_result and self.function_name.startswith("sincos"))

    def is_right_output(self, returned: Any) -> bool:
        """Whether what a library's function returned, before any cast, has the right types."""
        wanted = [self.working] if self.casts else self.signature.outputs
        arrays = returned if isinstance(returned, tuple | list) else [returned]
        return [str(a.dtype).removeprefix("torch.") for a in arrays] == [f.name for f in wanted]

    def bound(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A library's function of the free arguments, with the fixed ones and the parameters."""
        call, named = self.call, dict(self.call.parameters)
        first = [named.pop(key) for key in [*named] if self.function_name in _PARAMETERS_FIRST]
        if not (call.fixed or call.parameters):
            return function
        return lambda *x, **out: function(*first, *call.with_fixed(x), **named, **out)

    def with_casts(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """For arrays that have NumPy's `astype`."""
        if not self.casts:
            return function
        working, result = self.working.dtype, self.result.dtype

        def apply(*x: Any) -> Any:
            arguments = (a if is_number(a) else a.astype(working, copy=False) for a in x)
            return function(*arguments).astype(result, copy=False)

        return apply

    def unavailable(self) -> UnavailableError:
        formats = self.source.name
        if self.result.name not in (self.source.name, BOOL.name):
            formats += f" to {self.result.name}"
        return UnavailableError(f"{self.target} has no {self.op} for {formats}")

    def candidates(self, modules: Iterable[Any]) -> Iterator[tuple[str, Callable[..., Any]]]:
        """The functions that go by one of the op's names, with their full names."""
        if self.is_cast:  # Every adapter casts its function's result.
            yield "astype", lambda x: x
            return
        for module in modules:
            for name in self.call.names or [self.function_name]:
                if name not in _FALSE_FRIENDS and callable(function := getattr(module, name, None)):
                    yield f"{module.__name__}.{name}", function


def refuse_broken_gpu(request: Request, error: Exception) -> None:
    """Raise if a library's error at a trial call is about the GPU, and not about the op."""
    if request.target.on_gpu and re.search(_GPU_ERRORS, str(error)):
        raise UsageError(f"{type(error).__name__}: {error}") from None


def in_place(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that makes a library's function write into its first argument."""
    return lambda *x: function(*x, out=x[0])


def is_number(argument: Any) -> bool:
    """Say whether an argument is one of Python's own numbers, and no array."""
    return type(argument) in (int, float)


@dataclass(frozen=True)
class Origin:
    """Where a function comes from, and what it runs on."""

    function: str
    # The first is the library that holds the function, which a known issue's `versions` is about.
    versions: dict[str, str] = field(default_factory=dict)
    profile: str | None = None  # The profile that has its published bounds.
    cpu: str = ""
    cpu_features: tuple[str, ...] = ()
    gpu: str | None = None
    dispatch: str | None = None  # The SIMD path, by the array library's own account.
    files: dict[str, str] = field(default_factory=dict)  # What importing it loaded, with checksums.
    build: str | None = None  # A checksum of its machine code, if fpcheck compiled that.
    settings: dict[str, str] = field(default_factory=dict)  # Those that can change its results.
    lanes: int = 1  # More than 1 for a function of vectors.
    # Whether it must set errno on an error, or only may. None if there is no errno to read.
    errno: Literal["promised", "optional"] | None = None

    @property
    def version(self) -> str | None:
        return next(iter(self.versions.values()), None)


@dataclass(frozen=True)
class Function:
    """A loaded target, as its adapter presents it."""

    apply: Callable[..., Any]  # It takes arrays of the target's library, and may return anything.
    origin: Origin
    overwrite: Callable[..., Any] | None = None  # As `apply`, but into its first argument.
    layouts: Collection[str] = LAYOUTS
    allocates: bool = True  # Whether it makes its own output.
    # For a function that writes to our array: the byte that the array is filled with before a call.
    output_poison: bytearray | None = None
    statuses: Any = None  # Where a call leaves an `fp_status.STATUS` for each input, if it does.
    # Given the patterns of one input, it raises if the function is not what its spelling says.
    check_spelling: Callable[[Sequence[int]], None] | None = None


class Arrays(Protocol):
    """Passes bit patterns to and from an array library with no copy.

    The patterns are NumPy arrays of a `Format.carrier`, or CuPy's for a library on the GPU.
    """

    versions: dict[str, str]
    layouts: Collection[str] = LAYOUTS

    def paths(self) -> dict[str, dict[str, str]]:
        """Return the SIMD paths up to the one in use, each with the variables that select it."""
        return {}

    def settings(self, request: Request, poison: int | None) -> AbstractContextManager[Any] | None:
        """Return a context that holds the library's settings for one call, if it needs any.

        A library that does not allocate with `malloc` should fill its memory with `poison`.
        """
        return None

    def wrap(self, bits: Any, fmt: Format) -> Any: ...

    def unwrap(self, output: Any) -> tuple[str, Any]:
        """Return the output's dtype, and a NumPy or CuPy array of any type with the same bits."""

    def load(self, request: Request) -> Function:
        """Return the library's own function for the op."""
