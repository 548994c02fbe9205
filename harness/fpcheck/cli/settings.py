"""Turns typed options into a run's settings."""

from fpcheck.cli.options import Given
from fpcheck.errors import UsageError
from fpcheck.formats.format import find_format
from fpcheck.formats.text import parse_float
from fpcheck.runs.plan import Settings, resolve_ops
from fpcheck.runs.selection import Selection
from fpcheck.spec.known_issues import DEFAULT_FILE, KnownIssue, load_known_issues
from fpcheck.spec.profiles import ToleranceChoice, load_profile
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.tolerance import Bound
from fpcheck.spec.yaml_file import located, names


def make_settings(given: Given) -> Settings:
    ops = names(given.op)
    own_ops = tuple(op.name for spelling, op in resolve_ops(ops).items() if ":" in spelling)
    return Settings(
        ops=ops,
        targets=list(dict.fromkeys(map(TargetName.parse, names(given.target or ["numpy"])))),
        formats=list(dict.fromkeys(map(find_format, names(given.dtype or ["float32"])))),
        to=find_format(given.to) if given.to else None,
        selection=Selection(
            range=given.range,
            bits=given.bits,
            file=given.inputs,
            sample=given.sample,
            seed=given.seed,
        ),
        tolerance=ToleranceChoice(
            _bound(given),
            load_profile(given.profile, own_ops) if given.profile else None,
            given.allow_flush,
        ),
        issues=_known_issues(given, own_ops),
        shards=given.shards,
        fail_fast=given.fail_fast,
    )


def _bound(given: Given) -> Bound | None:
    measures: dict[str, float] = {}
    for name in "ulp", "atol", "rtol":
        if (text := getattr(given, name)) is not None:
            with located(f"--{name}"):
                measures[name] = parse_float(text)
    if not measures and given.steps is None:
        return None
    return Bound(
        ulp=measures.get("ulp"),
        steps=given.steps,
        atol=measures.get("atol"),
        rtol=measures.get("rtol"),
    )


def _known_issues(given: Given, own_ops: tuple[str, ...]) -> tuple[KnownIssue, ...]:
    if given.known_issues and given.no_known_issues:
        raise UsageError("give only one of --known-issues and --no-known-issues")
    if given.no_known_issues or not (given.known_issues or DEFAULT_FILE.exists()):
        return ()
    return load_known_issues(given.known_issues or DEFAULT_FILE, own_ops)
