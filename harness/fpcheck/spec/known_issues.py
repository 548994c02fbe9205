"""known_issues.yaml: the inputs that are kept from a target, and the failures that are excused."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import msgspec

from fpcheck.errors import UsageError, unknown_name
from fpcheck.formats import spans
from fpcheck.formats.format import Format, find_format
from fpcheck.formats.spans import Spans
from fpcheck.formats.text import parse_bits, parse_float, parse_real
from fpcheck.kernels.records import FAULTS
from fpcheck.spec.catalogue import op_name
from fpcheck.spec.target_name import TargetName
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
    bits: tuple[str, str] | None = None
    range: tuple[str, str] | None = None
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
    inputs: Spans
    action: Action
    max_ulp: float | None
    faults: tuple[str, ...]
    reason: str
    link: str | None

    def applies_to(
        self, op: str, source: Format, result: Format, target: TargetName, version: str | None
    ) -> bool:
        if (op, source) != (self.op, self.format) or self.to not in (None, result):
            return False
        return (not self.target or self.target.same(target)) and self.allows_version(version)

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
    faults = tuple(name.lower().replace("-", "_") for name in names(entry.faults))
    for name in faults:
        if name not in FAULTS:
            raise unknown_name("fault", name, FAULTS)
    max_ulp = None if entry.max_ulp is None else parse_float(entry.max_ulp)
    if max_ulp is not None and not max_ulp > 0:
        raise UsageError(f"max_ulp must be above 0, not {entry.max_ulp}")
    if action == "expect" and max_ulp is None and not faults:
        raise UsageError("an `expect` entry must say what it excuses, with max_ulp or faults")
    if action != "expect" and (max_ulp is not None or faults):
        raise UsageError(f"max_ulp and faults belong to `action: expect`, not to `{action}`")
    return KnownIssue(
        where=where,
        op=op_name(entry.op, user_ops),
        target=None if entry.target == "*" else TargetName.parse(entry.target, folder),
        format=fmt,
        to=find_format(entry.to) if entry.to else None,
        versions=entry.versions and _versions(entry.versions),
        inputs=_inputs(entry, fmt, action),
        action=action,
        max_ulp=max_ulp,
        faults=faults,
        reason=entry.reason.strip(),
        link=entry.link,
    )


def _inputs(entry: _Entry, fmt: Format, action: Action) -> Spans:
    if action == "broken":
        if entry.bits or entry.range:
            raise UsageError("`broken` covers the whole op, so it takes no range; try `expect`")
        return spans.everything(fmt)
    if entry.bits and not entry.range:
        return spans.by_bits(fmt, *map(parse_bits, entry.bits))
    if entry.range and not entry.bits:
        return spans.by_value(fmt, *map(parse_real, entry.range))
    raise UsageError("give either `bits: [first, last]` or `range: [low, high]`")


def _versions(text: str) -> str:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        raise UsageError(f'versions {text!r} is not a range such as "<2.5" or "==2.4.*"') from None
