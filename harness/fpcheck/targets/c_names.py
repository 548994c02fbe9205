"""What C libraries call an op, and what a function's name says of how to call it."""

import re
import sys
from collections.abc import Iterator

from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats.format import BOOL, Format
from fpcheck.native.machine import cpu_features
from fpcheck.spec.target_name import OP_FIELD, SUFFIX_FIELD
from fpcheck.targets.c_loops import Convention
from fpcheck.targets.fp_status import IS_X86
from fpcheck.targets.target import Request

# glibc's `gamma` is lgamma, and `abs` is for integers. The predicates are macros in C.
_C_NAMES = {"gamma": "tgamma", "abs": "fabs", "isfinite": "finite", "signbit": "__signbit"}
_C_NAMES |= {"minimum": "fminimum", "maximum": "fmaximum", "ieee_remainder": "remainder"}
_FALSE_FRIENDS = {"div"}  # C's divides integers.
_SUFFIXES = {"float16": "f16", "float32": "f"}

# The x86-64 vector ABI. A parameter is a vector (v), or the address of consecutive results (l).
_VECTOR_ABI = re.compile(
    r"_ZGV(?P<isa>[a-z])(?P<mask>[MN])(?P<lanes>\d+|x)(?P<parameters>[a-zA-Z\d]*)_.+"
)
# Each instruction set's CPU feature, and the bits in its registers for floats and for integers.
_ISAS = {
    "b": ("sse2", 128, 128),
    "c": ("avx", 256, 128),
    "d": ("avx2", 256, 256),
    "e": ("avx512f", 512, 512),
}
_SLEEF_VECTOR = re.compile(r"Sleef_\w+?(?P<type>[fd])(?P<lanes>2|4|8|16|x)(_(u\d+)?(?P<isa>\w*))?")
_SLEEF_FEATURES = {"sse4": "sse4.1", "avx2128": "avx2", "avx512fnofma": "avx512f"}
_FEATURE_FOR_BITS = {128: "sse2", 256: "avx", 512: "avx512f"}


def libm_symbols(request: Request) -> list[str]:
    """Return the names that the system's library may have for an op."""
    symbol = next(_names(request)) + _SUFFIXES.get(request.source.part.name, "")
    return [symbol, f"__{symbol}"] if sys.platform == "darwin" else [symbol]  # As in __exp10f.


def symbols(request: Request) -> list[str]:
    """Return the names that a target's function may have, the likeliest first."""
    template = request.target.symbol
    template = template.replace(SUFFIX_FIELD, _SUFFIXES.get(request.source.part.name, ""))
    if OP_FIELD not in template:
        return [template]
    if request.source.is_complex:
        template = template.replace(f"c{OP_FIELD}", OP_FIELD)  # The names bring their own c.
    return [
        spelling.replace(OP_FIELD, name)
        for name in _names(request)
        for spelling in _with_the_ops_parameters(template, request)
    ]


def _names(request: Request) -> Iterator[str]:
    names = request.own_names
    if names[0] == "remainder":
        raise UnavailableError(
            f"{request.target} has no floored remainder; C's is --op ieee_remainder"
        )
    if request.source.is_complex:
        return (f"c{name.replace('angle', 'arg')}" for name in names)
    return (
        name for name in (_C_NAMES.get(names[0], names[0]), *names) if name not in _FALSE_FRIENDS
    )


def _with_the_ops_parameters(template: str, request: Request) -> list[str]:
    """Return a template of the vector ABI with the letters that suit an op, such as vv for pow."""
    if not (name := _VECTOR_ABI.fullmatch(template)):
        return [template]
    start, end = name.span("parameters")
    return [template[:start] + letters + template[end:] for letters in _parameters(request)]


def _parameters(request: Request) -> list[str]:
    """Return the vector ABI's letters for an op: with a vector of addresses, and with one."""
    arguments = "v" * len(request.scalar_arguments)
    written = request.signature.outputs[request.c_returns :]
    consecutive = "".join(f"l{fmt.dtype.itemsize}" for fmt in written)
    return [arguments + "v" * len(written), arguments + consecutive]


def is_vector_name(symbol: str) -> bool:
    return bool(_VECTOR_ABI.fullmatch(symbol) or _SLEEF_VECTOR.fullmatch(symbol))


def convention_of(symbol: str, request: Request) -> Convention:
    """Return how to call a function. It is an error if its name says that it cannot serve."""
    scalar = Convention("first" if request.c_returns else "nothing")
    if symbol.startswith("Sleef_") and request.signature.second_result:
        scalar = Convention("both")
    if not (name := _VECTOR_ABI.fullmatch(symbol) or _SLEEF_VECTOR.fullmatch(symbol)):
        return scalar
    if not IS_X86 or name["lanes"] == "x" or (name.re is _VECTOR_ABI and name["isa"] not in _ISAS):
        raise UsageError(
            f"{symbol} is a vector function, and fpcheck calls those only by x86-64's ABI. "
            "Wrap it in a function over arrays, and name that as lib.so:function[]"
        )
    lanes, width = int(name["lanes"]), request.source.width
    if name.re is _SLEEF_VECTOR:
        named_width = 32 if name["type"] == "f" else 64
        feature = name["isa"] or _FEATURE_FOR_BITS.get(lanes * named_width, "sse2")
        feature = _SLEEF_FEATURES.get(feature, feature)
        integer_bits = 128 if feature in ("avx", "fma4") else lanes * named_width
        convention = Convention(scalar.returns, lanes)
    else:
        feature, float_bits, integer_bits = _ISAS[name["isa"]]
        # Lanes that would fill a register exactly are taken to do so.
        named_width = float_bits // lanes if float_bits // lanes <= 64 else width
        if (letters := name["parameters"]) not in (suited := _parameters(request)):
            raise UnavailableError(
                f"{symbol} has the parameters {letters}, and {request.op} needs {suited[0]}"
            )
        convention = Convention(
            scalar.returns,
            lanes,
            min(integer_bits // 64, lanes) if letters == suited[0] else None,
            None if name["mask"] == "N" else "integer" if name["isa"] == "e" else "vector",
        )
    if not cpu_features(re.escape(feature)):
        raise UsageError(f"{symbol} needs {feature}, which this CPU lacks")
    if named_width != width or request.source.is_complex:
        raise UnavailableError(
            f"{symbol} has {lanes} lanes of {named_width} bits, so it is not for "
            f"{request.source.name}; check --dtype"
        )
    formats = *request.signature.inputs, *request.signature.outputs
    if not all(_fits_register(fmt, request.source, integer_bits // lanes) for fmt in formats):
        raise request.unavailable()
    return convention


def _fits_register(fmt: Format, source: Format, integer_width: int) -> bool:
    """Say whether a vector of a format is passed in one register. Other ABIs are not followed."""
    if fmt.is_integer:
        return fmt.width <= integer_width
    return fmt.name != BOOL.name and fmt.width <= source.width
