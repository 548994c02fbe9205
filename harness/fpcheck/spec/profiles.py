"""Tolerance profiles, and the choice of a tolerance when the user names none."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import msgspec

from fpcheck.errors import UnavailableError, unknown_name
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, FLOAT64, ROUNDINGS, Format
from fpcheck.formats.integers import OPEN_CASES, OUTCOMES
from fpcheck.formats.names import find_format
from fpcheck.formats.text import parse_float, parse_real
from fpcheck.spec.catalogue import op_name, profile_files
from fpcheck.spec.op import Op
from fpcheck.spec.target_name import choose_from
from fpcheck.spec.tolerance import Bound, Tolerance
from fpcheck.spec.yaml_file import convert, located, names, read_yaml, truth

# What processors and libraries are known to do. MIN / -1 may give anything.
_USUAL_OUTCOMES = (tuple(name for name in OUTCOMES if name != "other"), OUTCOMES)
_EXACT = (Bound(steps=0),)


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


class _ProfileFile(msgspec.Struct):
    source: str
    bounds: list[Any] = msgspec.field(default_factory=list)
    extends: str | None = None
    link: str | None = None
    flush: str | list[str] = "false"
    signed_zeros: str = "true"
    saturate: str | list[str] = "false"
    division_by_zero: str | list[str] | None = None
    division_overflow: str | list[str] | None = None


@dataclass(frozen=True)
class _Entry:
    ops: Collection[str]
    dtypes: Collection[str]
    roundings: Collection[str]
    bound: Bound
    source: str


@dataclass(frozen=True)
class Profile:
    name: str
    source: str
    entries: tuple[_Entry, ...]
    flushed_dtypes: Collection[str]
    saturated_dtypes: Collection[str]
    signed_zeros: bool
    open_cases: tuple[tuple[str, ...], ...]

    def tolerance(self, op: Op, result: Format) -> Tolerance | None:
        """The bounds for an op's results in one format, if there are any."""
        entries: list[_Entry] = []
        for entry in self.entries:
            listed = _lists(entry.ops, op.name) and _lists(entry.dtypes, result.name)
            if listed and result.rounding in entry.roundings:
                entries.append(entry)
                if entry.bound.range is None:
                    break
        if not entries:
            return None
        sources = "; ".join(dict.fromkeys(entry.source for entry in entries))
        bounds = tuple(entry.bound for entry in entries)
        return Tolerance(bounds, f"{self.name}: {sources}")

    def with_policies(self, tolerance: Tolerance, source: Format, result: Format) -> Tolerance:
        """These hold for all of a library's ops, whether or not it publishes a bound for them."""
        tolerance = tolerance.allowing_flush(
            inputs=_lists(self.flushed_dtypes, source.name),
            results=_lists(self.flushed_dtypes, result.name),
        )
        saturate = _lists(self.saturated_dtypes, result.name)
        return replace(tolerance, saturate=saturate, signed_zeros=self.signed_zeros)


def _lists(listed: Collection[str], name: str) -> bool:
    return name in listed or "*" in listed


def load_profile(spelling: str, user_ops: tuple[str, ...] = ()) -> Profile:
    """By name or by path."""
    if spelling.lower() in profile_files():
        return _packaged_profile(spelling.lower())
    if not Path(spelling).is_file() and not Path(spelling).suffix:
        raise unknown_name("profile", spelling, profile_files())
    return _read_profile(Path(spelling), user_ops)


@cache
def _packaged_profile(name: str) -> Profile:
    return _read_profile(profile_files()[name], ())


def _read_profile(file: Traversable, user_ops: tuple[str, ...]) -> Profile:
    data = read_yaml(file)
    with located(str(file)):
        profile = convert(data, _ProfileFile)
        policies = (
            _dtypes(profile.flush),
            _dtypes(profile.saturate),
            truth(profile.signed_zeros),
            tuple(
                usual if (listed := getattr(profile, case)) is None else _outcomes(listed)
                for case, usual in zip(OPEN_CASES, _USUAL_OUTCOMES, strict=True)
            ),
        )
        if profile.extends and profile.extends.lower() not in profile_files():
            raise unknown_name("profile", profile.extends, profile_files())
    entries = []
    for number, item in enumerate(profile.bounds, start=1):
        with located(f"{file}, entry {number}"):
            entries.append(_entry(convert(item, _BoundEntry), profile, user_ops))
    if profile.extends:
        entries += load_profile(profile.extends).entries
    return Profile(file.name.removesuffix(".yaml"), profile.source, tuple(entries), *policies)


def _dtypes(policy: str | list[str]) -> list[str]:
    """True for all, false for none, or their names."""
    if isinstance(policy, str) and not any(map(str.isdigit, policy)):
        return ["*"] if truth(policy) else []
    return [find_format(name).name for name in names(policy)]


def _outcomes(listed: str | list[str]) -> tuple[str, ...]:
    spellings = [{"0": "zero", "-1": "all_ones"}.get(name, name) for name in names(listed)]
    return tuple(choose_from("outcome", OUTCOMES, [name.replace("-", "_") for name in spellings]))


def _entry(entry: _BoundEntry, profile: _ProfileFile, user_ops: Collection[str]) -> _Entry:
    if entry.range:
        spans.by_value(FLOAT64, *map(parse_real, entry.range))
    ulp, atol, rtol = (
        None if text is None else parse_float(text) for text in (entry.ulp, entry.atol, entry.rtol)
    )
    bound = Bound(
        ulp=ulp,
        steps=entry.steps,
        atol=atol,
        rtol=rtol,
        growth=parse_float(entry.growth),
        range=entry.range,
        allow_flush=truth(entry.flush),
    )
    return _Entry(
        [name if name == "*" else op_name(name, user_ops) for name in names(entry.ops)],
        [name if name == "*" else find_format(name).name for name in names(entry.dtype)],
        choose_from("rounding", ROUNDINGS, names(entry.rounding)),
        bound,
        entry.source or profile.source,
    )


@dataclass(frozen=True)
class ToleranceChoice:
    """What the user asked for. A bound replaces a profile's bounds and keeps its policies."""

    bound: Bound | None = None
    profile: Profile | None = None
    allow_flush: bool = False

    def resolve(
        self, op: Op, result: Format, target_profile: str | None, source: Format | None = None
    ) -> Tolerance:
        """The tolerance of one check. The input's format, `source`, is by default the result's."""
        profile, source = self.profile, source or result
        if target_profile and not profile and (result.is_integer or not self.bound):
            profile = load_profile(target_profile)
        if result.is_integer:
            origin = f"; open cases by {profile.name}" if profile else ""
            outcomes = profile.open_cases if profile else _USUAL_OUTCOMES
            return Tolerance(_EXACT, f"integers are compared exactly{origin}", open_cases=outcomes)
        if op.kind == "predicate":
            flushes = self.allow_flush or (profile and _lists(profile.flushed_dtypes, source.name))
            exact = Tolerance(_EXACT, "a predicate is compared exactly")
            return exact.allowing_flush() if flushes else exact
        published = profile.tolerance(op, result) if profile else None
        if self.profile and not (published or self.bound):
            raise UnavailableError(
                f"the profile {self.profile.name} has no bound for {op.name} in {result.name}"
                + f", rounding {result.rounding}" * (result.rounding != "nearest")
                + "; give one with --ulp or --steps"
            )
        chosen = Tolerance((self.bound,), "as given in the options") if self.bound else published
        tolerance = chosen or _fallback(op, result)
        if profile:
            tolerance = profile.with_policies(tolerance, source, result)
        return tolerance.allowing_flush() if self.allow_flush else tolerance


def _fallback(op: Op, result: Format) -> Tolerance:
    if op.correctly_rounded:
        return Tolerance(_EXACT, "IEEE 754 arithmetic is correctly rounded")
    ulp = 16.0 if result.width >= FLOAT32.width else 1.0
    last_resort = Tolerance((Bound(ulp=ulp),), "fpcheck's default, as no bound is published")
    return load_profile("opencl").tolerance(op, result) or last_resort
