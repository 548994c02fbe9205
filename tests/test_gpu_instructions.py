"""The emulator's instructions give what PTX defines. On a real GPU, these check that reading of it.

Each case is one instruction in a kernel of its own, applied to edge values and to random ones.
"""

import itertools
import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from parity import assemble
from skip_markers import skip_for_this_machine
from support import write

pytestmark = pytest.mark.gpu
FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
MODES = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
THREADS = 1024


def width(kind):
    return int(kind.lstrip("bfsu"))


def operand_values(kind, seed):
    """This gives THREADS values. The first are edge values, in an order that depends on the seed."""
    random = np.random.default_rng(seed)
    bits = random.integers(0, 2 ** width(kind), THREADS, np.uint64).astype(f"u{width(kind) // 8}")
    if kind in FLOATS:
        limits, values = ml_dtypes.finfo(FLOATS[kind]), bits.view(FLOATS[kind])
        edges = [1, -1, 2.5, limits.max, -limits.max, limits.tiny, -limits.smallest_subnormal]
        values[THREADS // 2 :] = random.normal(0, 40, THREADS // 2)
        with np.errstate(invalid="ignore"):
            values[~np.isfinite(values) | (values == 0)] = 3
    else:
        values = bits.view(f"{'i' if kind[0] == 's' else 'u'}{width(kind) // 8}")
        limits = np.iinfo(values.dtype)
        edges = [0, 1, 31, 32, limits.max, limits.min + 1, limits.min]
        values[THREADS // 2 :] = random.integers(0, 70, THREADS // 2)
    values[: 7**3] = [each[seed % 3] for each in itertools.product(edges, repeat=3)]
    return values


def rounded(exact, kind, mode):
    limits = ml_dtypes.finfo(FLOATS[kind])
    exact = Fraction(exact)
    if exact == 0:
        return 0.0
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    ulp = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
    result = MODES[mode](exact / ulp) * ulp
    if abs(result) <= float(limits.max):
        return float(result)
    overflows = mode == "rn" or mode == ("rp" if exact > 0 else "rm")
    return (math.inf if overflows else float(limits.max)) * (1 if exact > 0 else -1)


def clamped(value, kind):
    top = 2 ** (width(kind) - (kind[0] == "s"))
    return min(max(value, -top if kind[0] == "s" else 0), top - 1)


def signed_field(value, start, length):
    start, length = start & 255, length & 255
    field = value >> start & (1 << length) - 1
    return field - (field >> length - 1 << length) if length else 0


def float_cases():
    exact = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
    for mode in MODES:
        for kind in "f32", "f64":
            for name, function in exact.items():
                yield f"{name}.{mode}.{kind}", [kind] * 3, function, mode
            yield f"fma.{mode}.{kind}", [kind] * 4, lambda a, b, c: a * b + c, mode
        for kinds in (
            ("f32", "f64"),
            ("f16", "f32"),
            ("bf16", "f64"),
            ("f32", "s64"),
            ("f64", "u64"),
        ):
            yield f"cvt.{mode}.{'.'.join(kinds)}", kinds, operator.pos, mode
    for kind in "f16", "bf16":
        yield f"fma.rn.{kind}", [kind] * 4, lambda a, b, c: a * b + c, "rn"
    yield "cvt.f32.f16", ["f32", "f16"], operator.pos, "rn"
    yield "max.f32", ["f32"] * 3, max, "rn"
    yield "add.rn.sat.f32", ["f32"] * 3, lambda a, b: min(max(a + b, 0), 1), "rn"
    yield "cvt.ftz.f64.f32", ["f64", "f32"], lambda a: a * (abs(a) >= 2**-126), "rn"


def integer_cases():
    for (mode, function), kind in itertools.product(MODES.items(), ("s32", "u64")):
        yield (
            f"cvt.{mode}i.{kind}.f32",
            [kind, "f32"],
            lambda a, f=function, k=kind: clamped(f(a), k),
        )
    yield from [
        ("cvt.sat.u16.s32", ["u16", "s32"], lambda a: clamped(a, "u16")),
        ("cvt.s64.s16", ["s64", "s16"], operator.pos),
        ("add.sat.s32", ["s32"] * 3, lambda a, b: clamped(a + b, "s32")),
        ("mul.hi.s64", ["s64"] * 3, lambda a, b: a * b >> 64),
        ("mul.hi.u16", ["u16"] * 3, lambda a, b: a * b >> 16),
        ("mad.wide.s32", ["s64", "s32", "s32", "s64"], lambda a, b, c: a * b + c),
        ("div.s32", ["s32"] * 3, lambda a, b: int(Fraction(a, b)) if b else None),
        ("rem.u64", ["u64"] * 3, lambda a, b: a % b if b else None),
        ("shl.b32", ["u32"] * 3, lambda a, b: a << min(b, 32)),
        ("shr.s64", ["s64", "s64", "u32"], operator.rshift),
        ("shf.l.wrap.b32", ["u32"] * 4, lambda a, b, c: (b << 32 | a) << c % 32 >> 32),
        ("shf.r.clamp.b32", ["u32"] * 4, lambda a, b, c: (b << 32 | a) >> min(c, 32)),
        ("bfe.s32", ["s32", "s32", "u32", "u32"], signed_field),
        ("bfind.s32", ["u32", "s32"], lambda a: max(a, ~a).bit_length() - 1),
        ("clz.b64", ["u32", "u64"], lambda a: 64 - a.bit_length()),
        ("popc.b64", ["u32", "u64"], int.bit_count),
        ("brev.b32", ["u32"] * 2, lambda a: int(f"{a:032b}"[::-1], 2)),
        ("set.lt.u32.s32", ["u32", "s32", "s32"], lambda a, b: -(a < b)),
        ("set.geu.u32.f32", ["u32", "f32", "f32"], lambda a, b: -(a >= b)),
    ]


ATOMICS = {
    "add.u64": operator.add,
    "and.b32": operator.and_,
    "or.b64": operator.or_,
    "xor.b32": operator.xor,
    "min.s32": min,
    "max.u64": max,
    "inc.u32": lambda old, b: 0 if old >= b else old + 1,
    "dec.u32": lambda old, b: b if old == 0 or old > b else old - 1,
    "exch.b64": lambda old, b: b,
    "add.f64": lambda old, b: rounded(old + b, "f64", "rn"),
    "add.noftz.f16": lambda old, b: rounded(old + b, "f16", "rn"),
}
WARP_CASES = {
    "shfl.sync.down.b32 %v0, %v1, 3, 31, -1": lambda warp, lane: warp[lane + 3 * (lane < 29)],
    "shfl.sync.up.b32 %v0, %v1, 1, 0x1800, -1": lambda warp, lane: warp[lane - (lane % 8 > 0)],
    "shfl.sync.bfly.b32 %v0, %v1, 5, 31, -1": lambda warp, lane: warp[lane ^ 5],
    "shfl.sync.idx.b32 %v0, %v1, 9, 31, -1": lambda warp, lane: warp[9],
    "redux.sync.max.u32 %v0, %v1, -1": lambda warp, lane: max(warp),
    "match.any.sync.b32 %v0, %v1, -1": lambda warp, lane: mask(x == warp[lane] for x in warp),
    "setp.lt.u32 %p, %v1, 32; vote.sync.ballot.b32 %v0, %p, -1": lambda warp, lane: mask(
        x < 32 for x in warp
    ),
}
# Each thread stores its value, and after the barrier reads that of the thread at the other end.
MIRROR = f"""
    .shared .align 4 .b32 values[{THREADS}];
    .reg .b32 %s<3>;
    mov.u32 %s0, values; mad.lo.u32 %s1, %i, 4, %s0; st.shared.u32 [%s1], %v1;
    bar.sync 0;
    mad.lo.s32 %s2, %i, -4, %s0; ld.shared.u32 %v0, [%s2+{4 * THREADS - 4}]
"""
COUNT = "setp.lt.u32 %p, %v1, 32; bar.red.popc.u32 %v0, 0, %p"
SWAP = """
    .reg .b32 %h<2>;
    ld.global.v2.u32 {%h0, %h1}, [%a1]; st.global.v2.u32 [%a0], {%h1, %h0}; ld.global.b64 %v0, [%a0]
"""
COMPARE_AND_SWAP = "atom.global.cas.b32 %v3, [%a1], %v2, %v3; ld.global.b32 %v0, [%a1]"


def mask(flags):
    return sum(flag << lane for lane, flag in enumerate(flags))


def plain(opcode, kinds):
    return f"{opcode} {', '.join(f'%v{n}' for n in range(len(kinds)))}"


def atomic_kinds(opcode):
    return [opcode.rpartition(".")[2].replace("b", "u")] * 3


def atomic(opcode, name):
    """The result is the new value in memory. `atom` must also give the old one, or this traps."""
    size = width(atomic_kinds(opcode)[0])
    update = f"red.global.{opcode} [%a1], %v2;"
    if name == "atom":
        update = f"atom.{opcode} %v0, [%a1], %v2; setp.ne.b{size} %p, %v0, %v1; @%p trap;"
    return f"{update} ld.global.b{size} %v0, [%a1]"


ATOMIC_CASES = [
    (name, opcode)
    for opcode in ATOMICS
    for name in ("atom", "red")
    if name + opcode[:4] != "redexch"
]
KERNELS = {
    **{plain(opcode, kinds): kinds for opcode, kinds, *_ in [*float_cases(), *integer_cases()]},
    **{atomic(opcode, name): atomic_kinds(opcode) for name, opcode in ATOMIC_CASES},
    **{body: ["u32"] * 2 for body in [*WARP_CASES, MIRROR, COUNT]},
    SWAP: ["u64"] * 2,
    COMPARE_AND_SWAP: ["u32"] * 4,
}


def kernel_text(name, body, kinds):
    """Operand n is in the register %vn, and comes from the address %an. Operand 0 is the result."""
    parameters = ", ".join(f".param .u64 array{n}" for n in range(len(kinds)))
    lines = [".reg .b32 %i; .reg .pred %p; mov.u32 %i, %tid.x;"]
    for n, size in enumerate(map(width, kinds)):
        lines.append(f".reg .b64 %a{n}; .reg .b{size} %v{n}; ld.param.u64 %a{n}, [array{n}];")
        lines.append(f"mad.wide.u32 %a{n}, %i, {size // 8}, %a{n}; ld.b{size} %v{n}, [%a{n}];")
    lines.append(f"{body}; st.b{width(kinds[0])} [%a0], %v0; ret;")
    return f".visible .entry {name}({parameters}) {{\n" + "\n".join(lines) + "\n}\n"


NAMES = {body: f"k{number}" for number, body in enumerate(KERNELS)}
MODULE = ".version 8.0\n.target sm_90\n.address_size 64\n" + "".join(
    kernel_text(NAMES[body], body, kinds) for body, kinds in KERNELS.items()
)


@pytest.fixture
def execute(cupy, request):
    """This runs a kernel, and gives its results and then each of its operands as exact numbers."""
    if int(cupy.cuda.Device().compute_capability) < 90:
        skip_for_this_machine(
            request.node, "some of these instructions need compute capability 9.0"
        )
    module = cupy.RawModule(path=str(write("cases.ptx", MODULE).resolve()))

    def exact(array):
        is_integer = array.dtype.kind in "iu"
        return array.tolist() if is_integer else [Fraction(x) for x in array.astype(float).tolist()]

    def run(body):
        arrays = [operand_values(kind, seed) for seed, kind in enumerate(KERNELS[body])]
        on_device = [cupy.asarray(array.view(f"u{array.itemsize}")) for array in arrays]
        module.get_function(NAMES[body])((1,), (THREADS,), tuple(on_device))
        results = on_device[0].get().view(arrays[0].dtype)
        return results, *map(exact, arrays[1:])

    return run


def assert_equal(results, expected):
    """An integer is compared modulo its width, and not at all where PTX leaves it open (None)."""
    if results.dtype.kind not in "iu":
        assert results.astype(float).tolist() == expected
        return
    modulus = 1 << 8 * results.itemsize
    pairs = zip(results.tolist(), expected, strict=True)
    assert not [
        (got, right) for got, right in pairs if right is not None and (got - right) % modulus
    ]


def test_nvidias_assembler_accepts_these_cases():
    assert assemble(MODULE.encode())


def test_floats_are_rounded_as_each_instruction_says(execute):
    for opcode, kinds, function, mode in float_cases():
        results, *operands = execute(plain(opcode, kinds))
        expected = [rounded(exact, kinds[0], mode) for exact in map(function, *operands)]
        assert results.astype(float).tolist() == expected, opcode


@pytest.mark.parametrize("case", list(integer_cases()), ids=lambda case: case[0])
def test_integer_results(case, execute):
    opcode, kinds, function = case
    results, *operands = execute(plain(opcode, kinds))
    assert_equal(results, list(map(function, *operands)))


@pytest.mark.parametrize(("name", "opcode"), ATOMIC_CASES)
def test_atomic_operations(name, opcode, execute):
    results, old, operands = execute(atomic(opcode, name))
    assert_equal(results, list(map(ATOMICS[opcode], old, operands)))


def test_compare_and_swap(execute):
    results, *operands = execute(COMPARE_AND_SWAP)
    assert_equal(results, [new if old == b else old for old, b, new in zip(*operands, strict=True)])


@pytest.mark.parametrize("body", WARP_CASES)
def test_the_lanes_of_a_warp_exchange_values(body, execute):
    results, values = execute(body)
    warps = [values[start : start + 32] for start in range(0, THREADS, 32)]
    assert_equal(results, [WARP_CASES[body](warp, lane) for warp in warps for lane in range(32)])


def test_a_barrier_waits_for_the_whole_block(execute):
    results, values = execute(MIRROR)
    assert_equal(results, values[::-1])
    results, values = execute(COUNT)
    assert_equal(results, [sum(value < 32 for value in values)] * THREADS)


def test_vector_loads_and_stores(execute):
    results, values = execute(SWAP)
    assert_equal(results, [value << 32 | value >> 32 for value in values])
