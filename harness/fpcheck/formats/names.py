"""The formats that fpcheck knows, by name."""

from fpcheck.exceptions import unknown_name
from fpcheck.formats.complexes import Complex
from fpcheck.formats.format import BOOL, FLOAT32, FLOAT64, Format, Specials
from fpcheck.formats.integers import Integers

FORMATS = {
    fmt.name: fmt
    for fmt in (
        FLOAT64,
        FLOAT32,
        Format("float16", 16, 11, -14),
        Format("bfloat16", 16, 8, -126),
        Format("float8_e3m4", 8, 5, -2),
        Format("float8_e4m3", 8, 4, -6),
        Format("float8_e4m3fn", 8, 4, -6, Specials.TOP_NAN),
        Format("float8_e4m3fnuz", 8, 4, -7, Specials.ZERO_NAN),
        Format("float8_e4m3b11fnuz", 8, 4, -10, Specials.ZERO_NAN),
        Format("float8_e5m2", 8, 3, -14),
        Format("float8_e5m2fnuz", 8, 3, -15, Specials.ZERO_NAN),
        Format("float6_e2m3fn", 6, 4, 0, Specials.NONE),
        Format("float6_e3m2fn", 6, 3, -2, Specials.NONE),
        Format("float4_e2m1fn", 4, 2, 0, Specials.NONE),
        *map(Complex.of, (FLOAT32, FLOAT64)),
        *(Integers.of(width, signed) for signed in (True, False) for width in (8, 16, 32, 64)),
    )
}

C_INT = FORMATS["int32"]

_ALIASES = {
    **dict.fromkeys(("double", "f64", "fp64"), "float64"),
    **dict.fromkeys(("single", "f32", "fp32"), "float32"),
    **dict.fromkeys(("half", "f16", "fp16"), "float16"),
    "bf16": "bfloat16",
    **dict.fromkeys(("cfloat", "c64"), "complex64"),
    **dict.fromkeys(("cdouble", "c128"), "complex128"),
}


def find_format(name: str) -> Format:
    spelling = name.strip().lower()
    if (fmt := FORMATS.get(_ALIASES.get(spelling, spelling))) is None:
        raise unknown_name("dtype", name, FORMATS)
    return fmt


def stored_format(name: str) -> Format:
    """The format that a result file names, which may be a predicate's."""
    return BOOL if name == BOOL.name else find_format(name)
