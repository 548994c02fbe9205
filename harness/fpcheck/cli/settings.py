"""What only the command line does to its options, before they become a run's settings."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fpcheck.exceptions import UsageError
from fpcheck.formats.text import parse_float
from fpcheck.options import COMPILER_FLAGS, OPTIONS, TOLERANCE, names_in
from fpcheck.runs.from_options import make_settings
from fpcheck.runs.settings import Settings
from fpcheck.spec.known_issues import DEFAULT_FILE
from fpcheck.spec.target_name import TargetName, split_targets
from fpcheck.spec.user_code import place_of, source_files
from fpcheck.spec.yaml_file import located, names


def settings_of(typed: Mapping[str, Any], heeds_bazel: bool = False) -> Settings:
    options = {**typed, "known_issues": _issues_file(typed)}
    # As when a script's variable is empty. It must not pass for the default.
    for name in "op", "target":
        if typed[name] and not names(typed[name]):
            raise UsageError(f"--{name} names nothing")
    if typed["profile"] == "":
        raise UsageError("--profile names nothing")
    for name in names_in(TOLERANCE):
        if OPTIONS[name].kind is float and typed[name] is not None:
            with located(f"--{name}"):
                options[name] = parse_float(typed[name])
    if typed["shard"] is not None and typed["shards"] is None:
        raise UsageError("--shard needs --shards, to say how many there are")
    if typed["shard"] is None and heeds_bazel and "TEST_TOTAL_SHARDS" in os.environ:
        options["shard"], options["shards"] = _bazel_shard()
    flags = {name: _words(name, typed[name]) for name in COMPILER_FLAGS}
    targets = [
        TargetName.parse(name, arrays=typed["arrays"], **flags)
        for name in split_targets(typed["target"] or ["numpy"])
    ]
    return make_settings(names(typed["op"] or []), targets, options)


def _words(option: str, text: str) -> Any:
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise UsageError(f"--{option.replace('_', '-')}: {error}") from None


def _bazel_shard() -> tuple[int, int]:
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


def _issues_file(options: Mapping[str, Any]) -> Path | None:
    if options["known_issues"] and options["no_known_issues"]:
        raise UsageError("give only one of --known-issues and --no-known-issues")
    if options["no_known_issues"] or not (options["known_issues"] or DEFAULT_FILE.exists()):
        return None
    return options["known_issues"] or DEFAULT_FILE


def user_files(options: Mapping[str, Any]) -> dict[str, bytes]:
    """The files of the user's own ops and targets, which a cluster's nodes lack."""
    targets = (TargetName.parse(name) for name in split_targets(options["target"] or []))
    places = [target.place for target in targets if target.kind != "library"]
    places += [place_of(spelling) for spelling in names(options["op"] or []) if ":" in spelling]
    return {path: content for place in places for path, content in source_files(place).items()}
