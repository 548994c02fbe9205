"""Tolerance profiles, and the choice of a tolerance when the user names none."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from fpcheck.errors import UnavailableError, unknown_name
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, FLOAT64, Format, find_format
from fpcheck.formats.text import parse_float, parse_real
from fpcheck.spec.catalogue import op_name, profile_files
from fpcheck.spec.op import Op
from fpcheck.spec.tolerance import Bound, Tolerance
from fpcheck.spec.yaml_file import convert, located, names, read_yaml, truth


class _BoundEntry(msgspec.Struct):
    ops: str | list[str]
    dtype: str | list[str] = "float32"
    ulp: str | None = None
    steps: int | None = None
    atol: str | None = None
    rtol: str | None = None
    growth: str = "0"
    range: tuple[str, str] | None = None
    flush: str | None = None
    source: str | None = None


class _ProfileFile(msgspec.Struct):
    source: str
    bounds: list[Any]
    link: str | None = None
    flush: str = "false"
    signed_zeros: str = "true"
    overflow: Literal["default", "saturate"] = "default"


@dataclass(frozen=True)
class _Entry:
    ops: Collection[str]
    dtypes: Collection[str]
    bound: Bound
    source: str


@dataclass(frozen=True)
class Profile:
    name: str
    source: str
    entries: tuple[_Entry, ...]
    saturate: bool
    signed_zeros: bool

    def tolerance(self, op: Op, result: Format) -> Tolerance | None:
        """The bounds for an op's results in one format, if there are any."""
        entries: list[_Entry] = []
        for entry in self.entries:
            if {op.name, "*"} & {*entry.ops} and {result.name, "*"} & {*entry.dtypes}:
                entries.append(entry)
                if entry.bound.range is None:
                    break
        if not entries:
            return None
        sources = "; ".join(dict.fromkeys(entry.source for entry in entries))
        bounds = tuple(entry.bound for entry in entries)
        return Tolerance(bounds, f"{self.name}: {sources}", self.saturate, self.signed_zeros)


@cache
def load_profile(spelling: str, user_ops: tuple[str, ...] = ()) -> Profile:
    """By name or by path."""
    file = profile_files().get(spelling.lower(), Path(spelling))
    if not file.is_file() and not Path(spelling).suffix:
        raise unknown_name("profile", spelling, profile_files())
    data = read_yaml(file)
    with located(str(file)):
        profile = convert(data, _ProfileFile)
        policies = profile.overflow == "saturate", truth(profile.signed_zeros)
    entries = []
    for number, item in enumerate(profile.bounds, start=1):
        with located(f"{file}, entry {number}"):
            entries.append(_entry(convert(item, _BoundEntry), profile, user_ops))
    return Profile(file.name.removesuffix(".yaml"), profile.source, tuple(entries), *policies)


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
        allow_flush=truth(entry.flush or profile.flush),
    )
    return _Entry(
        [name if name == "*" else op_name(name, user_ops) for name in names(entry.ops)],
        [name if name == "*" else find_format(name).name for name in names(entry.dtype)],
        bound,
        entry.source or profile.source,
    )


@dataclass(frozen=True)
class ToleranceChoice:
    """What the user asked for. A bound replaces a profile's bounds and keeps its policies."""

    bound: Bound | None = None
    profile: Profile | None = None
    allow_flush: bool = False

    def resolve(self, op: Op, result: Format, target_profile: str | None) -> Tolerance:
        tolerance = self._choose(op, result, target_profile)
        if self.allow_flush:
            bounds = tuple(replace(bound, allow_flush=True) for bound in tolerance.bounds)
            return replace(tolerance, bounds=bounds)
        return tolerance

    def _choose(self, op: Op, result: Format, target_profile: str | None) -> Tolerance:
        if op.predicate:
            return Tolerance((Bound(steps=0),), "a predicate is compared exactly")
        published = self.profile.tolerance(op, result) if self.profile else None
        if self.bound and self.profile:
            flush = published is not None and published.bounds[-1].allow_flush
            bounds = (replace(self.bound, allow_flush=flush),)
            return Tolerance(bounds, "options", self.profile.saturate, self.profile.signed_zeros)
        if self.bound:
            return Tolerance((self.bound,), "options")
        if self.profile and not published:
            raise UnavailableError(
                f"the profile {self.profile.name} has no bound for {op.name} in {result.name}; "
                "give one with --ulp or --steps"
            )
        return published or _default_tolerance(op, result, target_profile)


def _default_tolerance(op: Op, result: Format, target_profile: str | None) -> Tolerance:
    if target_profile and (own := load_profile(target_profile).tolerance(op, result)):
        return own
    if op.correctly_rounded:
        return Tolerance((Bound(steps=0),), "IEEE 754 arithmetic is correctly rounded")
    ulp = 16.0 if result.width >= FLOAT32.width else 1.0
    fallback = Tolerance((Bound(ulp=ulp),), "fpcheck's default, as no bound is published")
    return load_profile("opencl").tolerance(op, result) or fallback
