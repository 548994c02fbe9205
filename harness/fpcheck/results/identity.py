"""Whether two parts of a check were run alike, so that they may be blended into one result."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fpcheck.results.model import Identity

CODE, OP = "the target's code", "the op"
_WHAT = {
    "op": OP,
    "target": f"{CODE}, its library or the processor",
    "tolerance": "the tolerance",
    "known_issues": "the known issues",
    "inputs": "the inputs",
}


def different_settings(old: Identity, new: Identity) -> str:
    """What differs between two identities apart from their files, in words."""
    return " and ".join(
        text for name, text in _WHAT.items() if getattr(old, name) != getattr(new, name)
    )


def different_machines(ours: Any, theirs: Any) -> str | None:
    """How two origins, or two results' environments, differ too much to be blended."""
    for name in "versions", "settings", "cpu_features", "dispatch", "gpu":
        if (this := getattr(ours, name)) != (that := getattr(theirs, name)):
            return f"in their {name.replace('_', ' ')}: {this} and {that}"
    return None


def different_files(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    """The files that two runs of a target both loaded, in different builds, in words.

    A file goes by the last part of its name, since two machines may keep it in different places.
    """
    builds: list[dict[str, set[str]]] = [{}, {}]
    for found, files in zip(builds, (old, new), strict=True):
        for name, build in files.items():
            found.setdefault(Path(name.removesuffix("/__init__.py")).name, set()).add(build)
    ours, theirs = builds
    names = [
        name
        for name in sorted(ours.keys() & theirs.keys())
        if not (ours[name] <= theirs[name] or theirs[name] <= ours[name])
    ]
    return f"{CODE} ({', '.join(names)})" if names else ""
