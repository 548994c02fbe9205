"""Barriers, and the instructions by which the threads of a warp exchange values."""

from gpu_emulator.operands import PREDICATE, U32, bits, read, write
from gpu_emulator.ptx import Instruction, UnsupportedPtx

# These fold the `value` of each lane into `total`.
_REDUCTIONS = {
    "add": "total + value",
    "and": "total & value",
    "or": "total | value",
    "xor": "total ^ value",
    "min": "value < total ? value : total",
    "max": "value > total ? value : total",
}


def barrier(instruction: Instruction) -> str:
    instruction.ignore("cta", "aligned", "sync")
    operands = instruction.operands
    if instruction.take("warp"):
        return f"meet_warp({read(operands[0], U32)}, 0);"
    if len(operands) != (3 if "red" in instruction.modifiers else 1):
        raise UnsupportedPtx("a barrier for part of a block")
    if not instruction.take("red"):
        return "meet_block(0);"
    results = {"popc": "votes.yes", "and": "votes.no == 0", "or": "votes.yes != 0"}
    return f"struct votes votes = meet_block({read(operands[2], PREDICATE)});" + write(
        operands[0], instruction.type, results[instruction.take(*results)]
    )


def _meeting(instruction: Instruction, value: str) -> str:
    """This offers a value, and waits for the lanes in the mask that is the last operand."""
    if not instruction.take("sync"):
        raise UnsupportedPtx(f"{instruction.name} without .sync")
    mask = read(instruction.operands[-1], U32)
    return f"const struct meeting *meeting = meet_warp({mask}, {value});"


def _with_predicate(destinations: str, value: str, predicate: str) -> str:
    """This writes to `%r` or to `%r|%p`."""
    register, _, flag = (name.strip() for name in destinations.partition("|"))
    return write(register, U32, value) + write(flag or "_", PREDICATE, predicate)


def shuffle(instruction: Instruction) -> str:
    destinations, value, distance, limits, _ = instruction.operands
    mode = {name: name.upper() for name in ("up", "down", "bfly", "idx")}
    arguments = f"{mode[instruction.take(*mode)]}, {read(distance, U32)}, {read(limits, U32)}"
    return (
        _meeting(instruction, bits(value))
        + f"int source = shuffle_source({arguments});"
        + _with_predicate(
            destinations, "meeting->values[source < 0 ? lane() : source]", "source >= 0"
        )
    )


def vote(instruction: Instruction) -> str:
    destination, predicate, _ = instruction.operands
    results = {
        "ballot": "yes",
        "any": "yes != 0",
        "all": "yes == meeting->lanes",
        "uni": "yes == 0 || yes == meeting->lanes",
    }
    return (
        _meeting(instruction, read(predicate, PREDICATE))
        + "u32 yes = lanes_with(meeting, 1);"
        + write(destination, instruction.type, results[instruction.take(*results)])
    )


def match(instruction: Instruction) -> str:
    destinations, value = instruction.operands[0], read(instruction.operands[1], instruction.type)
    results = {"any": "same", "all": "same == meeting->lanes ? same : 0"}
    result = results[instruction.take(*results)]
    return (
        _meeting(instruction, value)
        + f"u32 same = lanes_with(meeting, {value});"
        + _with_predicate(destinations, result, "same == meeting->lanes")
    )


def reduce(instruction: Instruction) -> str:
    kind, (destination, source, _) = instruction.type, instruction.operands
    step = _REDUCTIONS[instruction.take(*_REDUCTIONS)]
    if kind.is_float:
        raise ValueError
    return (
        _meeting(instruction, read(source, kind))
        + f"{kind.c_integer} total = {read(source, kind)};"
        + "for (u32 other = 0; other < 32; other++) {"
        + f"  {kind.c_integer} value = meeting->values[other];"
        + f"  if (other != lane() && meeting->lanes >> other & 1) total = {step};"
        + "}"
        + write(destination, kind, "total")
    )


def active_mask(instruction: Instruction) -> str:
    return write(instruction.operands[0], U32, "converged_lanes(__COUNTER__)")


INSTRUCTIONS = {
    "bar": barrier,
    "barrier": barrier,
    "shfl": shuffle,
    "vote": vote,
    "match": match,
    "redux": reduce,
    "activemask": active_mask,
}
