"""Turns typed options into a run's settings."""

import os
import shlex
from pathlib import Path

from fpcheck.cli.options import Given
from fpcheck.errors import UsageError
from fpcheck.formats.format import ROUNDINGS
from fpcheck.formats.names import find_format
from fpcheck.formats.text import parse_float
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import DEFAULT_SHARDS, Settings, required_properties, resolve_ops
from fpcheck.spec.known_issues import DEFAULT_FILE, load_known_issues
from fpcheck.spec.profiles import ToleranceChoice, load_profile
from fpcheck.spec.target_name import LAYOUTS, TargetName, choose_from
from fpcheck.spec.tolerance import Bound
from fpcheck.spec.user_code import place_of, source_files
from fpcheck.spec.yaml_file import located, names
from fpcheck.workers.process import DEFAULT_TIMEOUT


def make_settings(given: Given) -> Settings:
    ops = names(given.op or [])
    own_ops = tuple(op.name for spelling, op in resolve_ops(ops) if spelling != op.name)
    shard, shards = _sharding(given)
    issues_file = _issues_file(given)
    try:
        flags = tuple(shlex.split(given.nvrtc_flags))
    except ValueError as error:
        raise UsageError(f"--nvrtc-flags: {error}") from None
    spellings = names(given.target or ["numpy"])
    for option in "op", "target", "dtype", "to", "layout", "rounding", "dispatch", "require":
        # As when a script's variable is empty. It must not pass for the default.
        if (listed := getattr(given, option)) and not names(listed):
            raise UsageError(f"--{option} names nothing")
    if given.profile == "":
        raise UsageError("--profile names nothing")
    targets = (TargetName.parse(name, arrays=given.arrays, nvrtc_flags=flags) for name in spellings)
    return Settings(
        ops=ops,
        excluded_ops=names(given.skip_op or []),
        targets=list(dict.fromkeys(targets)),
        formats=list(dict.fromkeys(map(find_format, names(given.dtype or ["float32"])))),
        to=list(dict.fromkeys(map(find_format, names(given.to or [])))),
        dispatch=names(given.dispatch or []),
        layouts=choose_from("layout", LAYOUTS, names(given.layout or ["contiguous"])),
        roundings=choose_from("rounding", ROUNDINGS, names(given.rounding or ["nearest"])),
        properties=required_properties(names(given.require or [])),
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
        issues=load_known_issues(issues_file, own_ops) if issues_file else (),
        issues_file=issues_file,
        shards=shards,
        shard=shard,
        timeout=DEFAULT_TIMEOUT if given.timeout is None else given.timeout,
        fail_fast=given.fail_fast,
    )


def _sharding(given: Given) -> tuple[int | None, int]:
    """From the options, or for `run` from Bazel's variables."""
    if given.shard is not None and given.shards is None:
        raise UsageError("--shard needs --shards, to say how many there are")
    if given.shard is not None or not given.heeds_bazel or "TEST_TOTAL_SHARDS" not in os.environ:
        return given.shard, DEFAULT_SHARDS if given.shards is None else given.shards
    try:
        shard, shards = (
            int(os.environ[name]) for name in ("TEST_SHARD_INDEX", "TEST_TOTAL_SHARDS")
        )
    except (KeyError, ValueError):
        raise UsageError(
            "TEST_SHARD_INDEX and TEST_TOTAL_SHARDS must both be whole numbers"
        ) from None
    if status_file := os.environ.get("TEST_SHARD_STATUS_FILE"):
        Path(status_file).touch()  # This tells Bazel that its sharding is understood.
    return shard, shards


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


def _issues_file(given: Given) -> Path | None:
    if given.known_issues and given.no_known_issues:
        raise UsageError("give only one of --known-issues and --no-known-issues")
    if given.no_known_issues or not (given.known_issues or DEFAULT_FILE.exists()):
        return None
    return given.known_issues or DEFAULT_FILE


def user_files(given: Given) -> dict[str, bytes]:
    """The files of the user's own ops and targets, which a cluster's nodes lack."""
    targets = (TargetName.parse(name) for name in names(given.target or []))
    places = [target.place for target in targets if target.kind != "library"]
    places += [place_of(spelling) for spelling in names(given.op or []) if ":" in spelling]
    return {path: content for place in places for path, content in source_files(place).items()}
