"""known_issues.yaml: the inputs that are kept from a target, and the failures that are excused."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

import msgspec

from fpcheck.exceptions import UsageError, unknown_name
from fpcheck.formats import spans
from fpcheck.formats.format import ROUNDINGS, Format, Rounding
from fpcheck.formats.names import find_format
from fpcheck.formats.signature import Signature
from fpcheck.formats.spans import Axes, Spans
from fpcheck.formats.text import parse_bits, parse_float, parse_real
from fpcheck.kernels.records import FAULTS
from fpcheck.spec.catalogue import find_op, op_name
from fpcheck.spec.op import Op
from fpcheck.spec.target_name import LAYOUTS, TargetName, choose_from
from fpcheck.spec.versions import has_version, parse_versions
from fpcheck.spec.yaml_file import Section, names, read_yaml, required_names

Action: TypeAlias = Literal["clamp", "expect", "broken"]
_ACTIONS: tuple[Action, ...] = get_args(Action)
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
    max_abs_error: str | None = None
    faults: str | list[str] = ""
    link: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class KnownIssue:
    """One entry of the file. It equals only itself, which keeps a search of thousands quick."""

    where: str  # The file and the entry's number.
    inputs_where: str  # The same with the line of its range, for an error that the op reveals.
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
    max_abs_error: float | None  # An error must be within both bounds, if both are given.
    faults: tuple[str, ...]  # Classes of fault, and properties.
    reason: str
    link: str | None

    @property
    def effect(self) -> tuple[object, ...]:
        """All of the entry that decides a result. Stored results hold a checksum of this."""
        absolute = [self.max_abs_error] if self.max_abs_error else []
        return self.inputs, self.action, self.max_ulp, self.faults, *absolute

    def applies_to(self, op: str, source: Format, result: Format, layout: str) -> bool:
        """Whether the entry is for this op, these formats and this layout, on some target."""
        return (
            (op, source) == (self.op, self.format)
            and (self.to or result).name == result.name
            and layout in self.layouts
            and result.rounding in self.roundings
        )

    def excuses(self, fault: str) -> bool:
        """Whether the entry excuses a class of fault, or the violations of a property."""
        return self.action == "broken" or fault in self.faults

    def is_about(self, target: TargetName, path: str | None, version: str | None) -> bool:
        covered = not self.target or self.target.covers(target, path)
        return covered and self.allows_version(version)

    def axes(self, signature: Signature) -> Axes:
        if len(self.inputs) not in (0, count := signature.arity):
            form = ", ".join(count * ["[low, high]"])
            form = f'[{form}], with "*" for any value' if count > 1 else form
            each = "each part of its" if self.format.is_complex else "each of its"
            raise UsageError(
                f"{self.inputs_where}: {self.op} takes a range for {each} arguments, as in {form}"
            )
        return self.inputs or signature.everything

    def allows_version(self, version: str | None) -> bool:
        if self.versions is None:
            return True
        return version is not None and has_version(self.versions, version)


def load_known_issues(
    path: Path, user_ops: Mapping[str, Op] = {}, properties: Collection[str] = ()
) -> tuple[KnownIssue, ...]:
    """A file's entries. Beside the classes of fault, they may excuse the `properties`."""
    file = read_yaml(path)
    if not file.value:
        return ()
    if not isinstance(file.value, list):
        raise UsageError(
            f"{path}: expected a list of entries at line {file.line()}, each starting with '- op:'"
        )
    # Most entries of a long file share their target, and finding a file's real path is slow.
    parse_target = cache(partial(TargetName.parse_in_issue, folder=path.parent))
    excusable = (*FAULTS, *properties)
    return tuple(_issue(section, parse_target, user_ops, excusable) for section in file.entries())


def _issue(
    section: Section,
    parse_target: Callable[[str], TargetName],
    user_ops: Mapping[str, Op],
    excusable: Collection[str],
) -> KnownIssue:
    entry = section.convert(_Entry)
    with section.at("op"):
        op = op_name(entry.op, user_ops)
    with section.at("target"):
        target = None if entry.target == "*" else parse_target(entry.target)
    with section.at("reason"):
        if not entry.reason.strip():
            raise UsageError("`reason` is empty; say why this entry is needed")
    with section.at("dtype"):
        fmt = find_format(entry.dtype)
    with section.at("to"):
        to = None if entry.to is None else find_format(entry.to)
    with section.at("versions"):
        versions = None if entry.versions is None else parse_versions(entry.versions)
        if versions and target and target.kind in ("shared library", "array function"):
            raise UsageError(f"{target} has no version for `versions` to be about; delete the key")
    with section.at("layout"):
        layouts = choose_from("layout", LAYOUTS, required_names("layout", entry.layout))
    with section.at("rounding"):
        roundings = choose_from("rounding", ROUNDINGS, required_names("rounding", entry.rounding))
    max_ulp = _bound(section, "max_ulp", entry.max_ulp)
    max_abs_error = _bound(section, "max_abs_error", entry.max_abs_error)
    action, faults = _excuses(section, entry, excusable)
    inputs_key = "range" if entry.bits is None else "bits"
    with section.at("op"):  # A user's op that is not in this run is not known.
        found = user_ops.get(op) or (None if ":" in entry.op else find_op(op))
        signature = found.variant_for(fmt, to or fmt).signature(fmt, to or fmt) if found else None
    with section.at(inputs_key):
        inputs = _inputs(entry, signature.arguments if signature else (fmt,), action)
    issue = KnownIssue(
        where=f"{section.file}, entry {section.entry}",
        inputs_where=section.where(inputs_key),
        op=op,
        target=target,
        format=fmt,
        to=to,
        versions=versions,
        layouts=tuple(layouts),
        roundings=tuple(roundings),
        inputs=inputs,
        action=action,
        max_ulp=max_ulp,
        max_abs_error=max_abs_error,
        faults=faults,
        reason=entry.reason.strip(),
        link=entry.link,
    )
    if signature and op not in user_ops:
        issue.axes(signature)  # This checks how many there are.
    return issue


def _excuses(
    section: Section, entry: _Entry, excusable: Collection[str]
) -> tuple[Action, tuple[str, ...]]:
    """An entry's action, and the faults that it excuses."""
    with section.at("action"):
        action = next((known for known in _ACTIONS if known == entry.action.lower()), None)
        if action is None:
            raise unknown_name("action", entry.action, _ACTIONS)
    with section.at("faults"):
        faults = tuple(name.lower().replace("-", "_") for name in names(entry.faults))
        for name in faults:
            if name not in excusable:
                raise unknown_name("fault", name, excusable)
    has_excuse = entry.max_ulp is not None or entry.max_abs_error is not None or faults
    with section.at("action"):
        if action == "expect" and not has_excuse:
            raise UsageError(
                "an `expect` entry must say what it excuses, with max_ulp, max_abs_error or faults"
            )
        if action != "expect" and has_excuse:
            raise UsageError(
                f"{'max_ulp' if entry.max_abs_error is None else 'max_abs_error'} and faults "
                f"belong to `action: expect`, not to `{action}`"
            )
    return action, faults


def _bound(section: Section, key: str, typed: str | None) -> float | None:
    with section.at(key):
        bound = None if typed is None else parse_float(typed)
        if bound is not None and not bound > 0:
            raise UsageError(f"{key} must be above 0, not {typed}")
    return bound


def _inputs(entry: _Entry, formats: Sequence[Format], action: Action) -> Axes:
    if action == "broken":
        if entry.bits is not None or entry.range is not None:
            raise UsageError("`broken` covers the whole op, so it takes no range; try `expect`")
        return ()
    given = entry.bits or entry.range
    single = all(isinstance(end, str) and end != "*" for end in given or ())
    lengths = (2,) if single else (2, 3, 4)
    if not given or len(given) not in lengths or (entry.bits and entry.range):
        comma = "; write decimals with a point" * (len(entry.range or ()) > 2)
        raise UsageError(f"give either `bits: [first, last]` or `range: [low, high]`{comma}")

    def axis(ends: Any, fmt: Format) -> Spans:
        if ends == "*":
            return spans.everything(fmt)
        if isinstance(ends, str):
            raise UsageError(f'a range is [low, high] or "*", not {ends}')
        if entry.bits:
            return spans.by_bits(fmt, *map(parse_bits, ends))
        if not (found := spans.within_reach(fmt, *map(parse_real, ends))):
            raise UsageError(f"{fmt.name} has no value from {ends[0]} to {ends[1]}")
        return found

    return tuple(map(axis, [given] if single else given, chain(formats, repeat(formats[0]))))
