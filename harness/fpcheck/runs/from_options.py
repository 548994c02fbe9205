"""Turns options into a run's settings, for the command line and for the Python API alike."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from fpcheck.analyses.registry import PROPERTIES
from fpcheck.exceptions import UsageError, unknown_name
from fpcheck.formats.format import ROUNDINGS
from fpcheck.formats.names import find_format
from fpcheck.options import DEFAULT_SHARDS, INPUTS, OPTIONS, SEARCH, TOLERANCE, names_in
from fpcheck.results.model import Keywords
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import Settings, resolve_ops
from fpcheck.spec.known_issues import load_known_issues
from fpcheck.spec.op import Op
from fpcheck.spec.profiles import ToleranceChoice, load_profile
from fpcheck.spec.target_name import LAYOUTS, TargetName, choose_from
from fpcheck.spec.tolerance import MEASURES, Bound, ComplexError
from fpcheck.spec.yaml_file import names

_MOST_RECORDED_INPUTS = 256


def make_settings(
    ops: Sequence[str | Op], targets: Sequence[TargetName], options: Mapping[str, Any]
) -> Settings:
    """A run's settings. Each option has the type `Option.kind`, or for `inputs` may be a list."""

    def listed(option: str, *default: str) -> list[str]:
        if options[option] and not names(options[option]) and option != "skip_op":
            raise UsageError(f"--{option} names nothing")  # It must not pass for the default.
        return names(options[option] or [*default])

    if options["cflags"] and not any(target.is_c_source for target in targets):
        raise UsageError("--cflags is for a target that is C source, such as fast.c:exp")
    own_ops = {op.name: op for spelling, op in resolve_ops(ops) if spelling != op.name}
    if (complex_error := options["complex_error"]) not in get_args(ComplexError):
        raise unknown_name("complex error", str(complex_error), get_args(ComplexError))
    measures = {name: options[name] for name in MEASURES if options[name] is not None}
    inputs, issues, required = options["inputs"], options["known_issues"], listed("require")
    properties = choose_from("property", [*PROPERTIES], [n for n in required if n.lower() != "all"])
    return Settings(
        ops=ops,
        excluded_ops=listed("skip_op"),
        targets=list(dict.fromkeys(targets)),
        formats=list(dict.fromkeys(map(find_format, listed("dtype", "float32")))),
        to=list(dict.fromkeys(map(find_format, listed("to")))),
        dispatch=listed("dispatch"),
        layouts=choose_from("layout", LAYOUTS, listed("layout", "contiguous")),
        roundings=choose_from("rounding", ROUNDINGS, listed("rounding", "nearest")),
        properties=["all", *properties] if "all" in map(str.lower, required) else properties,
        selection=Selection(
            range=options["range"],
            bits=options["bits"],
            file=inputs if isinstance(inputs, Path) else None,
            listed=tuple(inputs) if isinstance(inputs, list) else None,
            sample=options["sample"],
            seed=options["seed"],
            search=options["search"],
        ),
        tolerance=ToleranceChoice(
            Bound(**measures) if measures else None,
            load_profile(options["profile"], (*own_ops,)) if options["profile"] else None,
            options["allow_flush"],
            complex_error,
        ),
        issues=load_known_issues(issues, own_ops, PROPERTIES) if issues else (),
        shards=DEFAULT_SHARDS if options["shards"] is None else options["shards"],
        shard=options["shard"],
        timeout=options["timeout"],
        fail_fast=options["fail_fast"],
        keywords=_keywords(options),
    )


def _keywords(options: Mapping[str, Any]) -> Keywords:
    """The keywords of `fpcheck.check` that give the same inputs, tolerance and known issues."""
    found: Keywords = {}
    for name in *names_in(INPUTS, SEARCH, TOLERANCE), "known_issues", "timeout":
        value = options[name]
        is_too_long = isinstance(value, list) and len(value) > _MOST_RECORDED_INPUTS
        if not (value is None or value == OPTIONS[name].default or is_too_long):
            found[name] = str(value) if isinstance(value, Path) else value
    return found
