"""known_issues.yaml: the inputs that are kept from a target, and the failures that are excused."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import msgspec

from fpcheck.errors import UsageError, unknown_name
from fpcheck.formats import spans
from fpcheck.formats.format import ROUNDINGS, Format, Rounding
from fpcheck.formats.names import find_format
from fpcheck.formats.spans import Axes, Spans
from fpcheck.formats.text import parse_bits, parse_float, parse_real
from fpcheck.kernels.records import FAULTS
from fpcheck.spec.catalogue import all_ops, op_name
from fpcheck.spec.op import PROPERTIES
from fpcheck.spec.target_name import LAYOUTS, TargetName, choose_from
from fpcheck.spec.yaml_file import convert, located, names, read_yaml

Action: TypeAlias = Literal["clamp", "expect", "broken"]
DEFAULT_FILE = Path("known_issues.yaml")


class _Entry(msgspec.Struct):
    op: str
    target: str
    reason: str
    dtype: str = "float32"
    to: str | None = None
    versions: str | None = None
    layout: str | list[str] = "all"
    rounding: str | list[str] = "all"
    bits: list[str | tuple[str, str]] | None = None
    range: list[str | tuple[str, str]] | None = None
    action: str = "clamp"
    max_ulp: str | None = None
    faults: str | list[str] = ""
    link: str | None = None


@dataclass(frozen=True, kw_only=True)
class KnownIssue:
    where: str  # The file and the entry's number.
    op: str
    target: TargetName | None  # None stands for every target.
    format: Format
    to: Format | None  # None stands for any result's format.
    versions: str | None
    layouts: tuple[str, ...]
    roundings: tuple[Rounding, ...]
    inputs: Axes  # Empty for a whole op.
    action: Action
    max_ulp: float | None
    faults: tuple[str, ...]  # Classes of fault, and properties.
    reason: str
    link: str | None

    def applies_to(self, op: str, source: Format, result: Format, layout: str) -> bool:
        """Whatever the target."""
        return (
            (op, source) == (self.op, self.format)
            and (self.to or result).name == result.name
            and layout in self.layouts
            and result.rounding in self.roundings
        )

    def is_about(self, target: TargetName, path: str | None, version: str | None) -> bool:
        covered = not self.target or self.target.covers(target, path)
        return covered and self.allows_version(version)

    def check_arguments(self, count: int) -> None:
        if len(self.inputs) not in (0, count):
            form = (
                "[low, high]"
                if count == 1
                else '[[low, high], [low, high]], with "*" for any value'
            )
            raise UsageError(f"{self.op} takes a range for each of its arguments, as in {form}")

    def axes(self, count: int) -> Axes:
        with located(self.where):
            self.check_arguments(count)
        return self.inputs or count * (spans.everything(self.format),)

    def allows_version(self, version: str | None) -> bool:
        if self.versions is None:
            return True
        from packaging.specifiers import SpecifierSet

        return version is not None and SpecifierSet(self.versions).contains(version, True)


def load_known_issues(path: Path, user_ops: Collection[str] = ()) -> tuple[KnownIssue, ...]:
    entries = read_yaml(path) or []
    if not isinstance(entries, list):
        raise UsageError(f"{path}: expected a list of entries, each starting with '- op:'")
    issues = []
    for number, entry in enumerate(entries, start=1):
        where = f"{path}, entry {number}"
        with located(where):
            issues.append(_issue(convert(entry, _Entry), where, path.parent, user_ops))
    return tuple(issues)


def _issue(entry: _Entry, where: str, folder: Path, user_ops: Collection[str]) -> KnownIssue:
    fmt = find_format(entry.dtype)
    action = next((known for known in get_args(Action) if known == entry.action.lower()), None)
    if action is None:
        raise unknown_name("action", entry.action, get_args(Action))
    if not entry.reason.strip():
        raise UsageError("`reason` is empty; say why this entry is needed")
    if not (names(entry.layout) and names(entry.rounding)):
        raise UsageError("`layout` or `rounding` is empty; leave the key out to mean all")
    faults = tuple(name.lower().replace("-", "_") for name in names(entry.faults))
    for name in faults:
        if name not in (*FAULTS, *PROPERTIES):
            raise unknown_name("fault", name, (*FAULTS, *PROPERTIES))
    max_ulp = None if entry.max_ulp is None else parse_float(entry.max_ulp)
    if max_ulp is not None and not max_ulp > 0:
        raise UsageError(f"max_ulp must be above 0, not {entry.max_ulp}")
    if action == "expect" and max_ulp is None and not faults:
        raise UsageError("an `expect` entry must say what it excuses, with max_ulp or faults")
    if action != "expect" and (max_ulp is not None or faults):
        raise UsageError(f"max_ulp and faults belong to `action: expect`, not to `{action}`")
    issue = KnownIssue(
        where=where,
        op=op_name(entry.op, user_ops),
        target=None if entry.target == "*" else TargetName.parse(entry.target, folder),
        format=fmt,
        to=find_format(entry.to) if entry.to else None,
        versions=entry.versions and _versions(entry.versions),
        layouts=tuple(choose_from("layout", LAYOUTS, names(entry.layout))),
        roundings=tuple(choose_from("rounding", ROUNDINGS, names(entry.rounding))),
        inputs=_inputs(entry, fmt, action),
        action=action,
        max_ulp=max_ulp,
        faults=faults,
        reason=entry.reason.strip(),
        link=entry.link,
    )
    for op in all_ops():
        if op.name == issue.op and op.name not in user_ops and ":" not in entry.op:
            issue.check_arguments(op.arguments)
    return issue


def _inputs(entry: _Entry, fmt: Format, action: Action) -> Axes:
    if action == "broken":
        if entry.bits or entry.range:
            raise UsageError("`broken` covers the whole op, so it takes no range; try `expect`")
        return ()
    given = entry.bits or entry.range
    if not given or len(given) != 2 or (entry.bits and entry.range):
        raise UsageError("give either `bits: [first, last]` or `range: [low, high]`")

    def axis(ends: Any) -> Spans:
        if ends == "*":
            return spans.everything(fmt)
        if isinstance(ends, str):
            raise UsageError(f'a range is [low, high] or "*", not {ends}')
        if entry.bits:
            return spans.by_bits(fmt, *map(parse_bits, ends))
        return spans.by_value(fmt, *map(parse_real, ends))

    single = all(isinstance(end, str) and end != "*" for end in given)
    return (axis(given),) if single else tuple(map(axis, given))


def _versions(text: str) -> str:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        raise UsageError(f'versions {text!r} is not a range such as "<2.5" or "==2.4.*"') from None
