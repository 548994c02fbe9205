"""Reads a tolerance profile from its YAML file."""

import math
from collections.abc import Callable, Collection
from functools import cache, partial
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import msgspec

from fpcheck.exceptions import UsageError, unknown_name
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT64, ROUNDINGS
from fpcheck.formats.names import find_format
from fpcheck.formats.text import parse_float, parse_real
from fpcheck.spec.catalogue import USER_PREFIX, all_ops, op_name, profile_files
from fpcheck.spec.integer_casts import CAST_OUTCOMES
from fpcheck.spec.integer_division import OUTCOMES
from fpcheck.spec.profile import Entry, Profile
from fpcheck.spec.target_name import choose_from
from fpcheck.spec.tolerance import Bound, check_measure
from fpcheck.spec.versions import parse_versions
from fpcheck.spec.yaml_file import Section, is_bool, names, parse_bool, read_yaml, required_names


class _BoundEntry(msgspec.Struct):
    ops: str | list[str]
    dtype: str | list[str] = "float32"
    rounding: str | list[str] = "nearest"
    ulp: str | None = None
    steps: int | None = None
    atol: str | None = None
    rtol: str | None = None
    growth: str = "0"
    range: tuple[str, str] | None = None
    flush: str = "false"
    source: str | None = None


class _Versions(msgspec.Struct):
    bounds: str | None = None
    flush: str | None = None
    saturate: str | None = None


class _ProfileFile(msgspec.Struct):
    source: str
    bounds: list[Any] = msgspec.field(default_factory=list)
    extends: str | None = None
    link: str | None = None
    versions: Any = None
    flush: str | list[str] | None = None
    signed_zeros: str | None = None
    saturate: str | list[str] | None = None
    division_by_zero: str | list[str] | None = None
    division_overflow: str | list[str] | None = None
    cast_overflow: str | list[str] | None = None
    cast_nan: str | list[str] | None = None
    special: dict[str, dict[str, str]] | None = None
    finite_only: str | list[str] | None = None


def load_profile(spelling: str, user_ops: tuple[str, ...] = ()) -> Profile:
    """The packaged profile of that name, or else the one in the file at that path."""
    if spelling.lower() in profile_files():
        return _packaged_profile(spelling.lower())
    if not Path(spelling).is_file() and not Path(spelling).suffix:
        raise unknown_name("profile", spelling, profile_files())
    return _read_profile(Path(spelling), spelling, user_ops)


@cache
def _packaged_profile(name: str) -> Profile:
    return _read_profile(profile_files()[name], name, ())


def _read_profile(file: Traversable, spelling: str, user_ops: tuple[str, ...]) -> Profile:
    section = read_yaml(file)
    typed = section.convert(_ProfileFile)
    inherited: tuple[Entry, ...] = ()
    if typed.extends is not None:
        with section.at("extends"):
            if typed.extends.lower() not in profile_files():
                raise unknown_name("profile", typed.extends, profile_files())
        inherited = load_profile(typed.extends).entries
    parts = section["bounds"].entries() if typed.bounds else []
    return Profile(
        name=file.name.removesuffix(".yaml"),
        source=typed.source,
        spelling=spelling,
        entries=(*(_entry(part, typed.source, user_ops) for part in parts), *inherited),
        versions=_versions(section["versions"]) if "versions" in section.value else {},
        **_policies(section, typed, user_ops),
    )


def _versions(section: Section) -> dict[str, str]:
    section.convert(_Versions)  # This only checks the keys and their types.
    found = {}
    for part, text in section.value.items():
        with section.at(part):
            found[part] = parse_versions(text)
    return found


def _policies(section: Section, typed: _ProfileFile, user_ops: Collection[str]) -> dict[str, Any]:
    """The fields of `Profile` for the policies that the file gives."""
    readers: dict[str, tuple[str, Callable[[Any], object]]] = {
        "flush": ("flushed_dtypes", _dtypes),
        "saturate": ("saturated_dtypes", _dtypes),
        "signed_zeros": ("signed_zeros", parse_bool),
        "division_by_zero": ("division_by_zero", _outcomes),
        "division_overflow": ("division_overflow", _outcomes),
        "cast_overflow": ("cast_overflow", partial(_outcomes, known=CAST_OUTCOMES)),
        "cast_nan": ("cast_nan", partial(_outcomes, known=CAST_OUTCOMES)),
        "finite_only": ("finite_only", lambda ops: [op_name(op, user_ops) for op in names(ops)]),
    }
    found = {}
    for key, (attribute, read) in readers.items():
        if (value := getattr(typed, key)) is not None:
            with section.at(key):
                found[attribute] = read(value)
    if typed.special is not None:
        found["special"] = _special_results(section["special"], user_ops)
    return found


def _dtypes(policy: str | list[str]) -> list[str]:
    """The formats that a policy covers: all (`*`) for true, none for false, or those it names."""
    if isinstance(policy, str) and is_bool(policy):
        return ["*"] if parse_bool(policy) else []
    try:
        return [find_format(name).name for name in names(policy)]
    except UsageError as error:
        raise UsageError(f"expected true, false or a list of formats: {error}") from None


def _outcomes(listed: str | list[str], known: tuple[str, ...] = OUTCOMES) -> tuple[str, ...]:
    spellings = [{"0": "zero", "-1": "all_ones"}.get(name, name) for name in names(listed)]
    return tuple(choose_from("outcome", known, [name.replace("-", "_") for name in spellings]))


def _special_results(section: Section, user_ops: Collection[str]) -> dict[str, dict[str, float]]:
    """The `special` section as each op's results by input, spelt as `Op.special` takes them."""
    # The keys were put in lower case, which the name of a user's op need not be in.
    user_op_names = {name.lower(): name for name in user_ops}
    found: dict[str, dict[str, float]] = {}
    for op, listed in section.value.items():
        with section.at(op):
            name = user_op_names.get(op.removeprefix(USER_PREFIX)) or op_name(op, user_ops)
            if any(known.name == name and known.arguments > 1 for known in all_ops()):
                raise UsageError(f"`special` is for ops of one argument, which {name} is not")
        results = found.setdefault(name, {})
        for typed_input, typed_result in listed.items():
            with section[op].at(typed_input):
                x = parse_float(typed_input)
                if math.isfinite(x) and x != 0:
                    raise UsageError(f"a special input is a zero, an infinity or nan, not {x}")
                keys = ["nan", "-nan"] if math.isnan(x) else [repr(x)]
                for key in keys:
                    if key in results:
                        raise UsageError(f"the result of {name} at {key} is given twice")
                    results[key] = parse_float(typed_result)
    return found


def _entry(section: Section, file_source: str, user_ops: Collection[str]) -> Entry:
    typed = section.convert(_BoundEntry)
    with section.at("ops"):
        ops = [
            op if op == "*" else op_name(op, user_ops) for op in required_names("ops", typed.ops)
        ]
    with section.at("dtype"):
        listed = required_names("dtype", typed.dtype)
        dtypes = [name if name == "*" else find_format(name).name for name in listed]
    with section.at("rounding"):
        roundings = choose_from("rounding", ROUNDINGS, required_names("rounding", typed.rounding))
    with section.at("range"):
        if typed.range:  # This only checks the range, which is kept as text.
            spans.by_value(FLOAT64, *map(parse_real, typed.range))
    with section.at("flush"):
        allow_flush = parse_bool(typed.flush)
    measures: dict[str, Any] = {"steps": typed.steps}
    for key in "ulp", "atol", "rtol", "growth":
        with section.at(key):
            text = getattr(typed, key)
            measures[key] = None if text is None else parse_float(text)
    for key, value in measures.items():
        with section.at(key):
            check_measure(key, value)
    with section.at():
        bound = Bound(**measures, range=typed.range, allow_flush=allow_flush)
    return Entry(ops, dtypes, roundings, bound, typed.source or file_source)
