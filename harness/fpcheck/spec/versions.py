"""Ranges of a library's versions, as known issues and profiles give them.

`packaging` is imported only where it is used, since most runs meet no range.
"""

import re

from fpcheck.exceptions import UsageError


def parse_versions(text: str) -> str:
    """The range in its standard spelling. A range that holds no version is refused."""
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        specifiers = SpecifierSet(text)
    except InvalidSpecifier:
        specifiers = SpecifierSet()
    if not len(specifiers):
        raise UsageError(f'versions {text!r} is not a range such as "<2.5" or "==2.4.*"')
    ends = [specifier.version.removesuffix(".*") for specifier in specifiers]
    if all(re.fullmatch(r"\d+(\.\d+)*", end) for end in ends):
        # If any release is in the range, so is 0, or one that is at or just beyond an end.
        padding = ".0" * max(end.count(".") for end in ends)
        candidates = (v for end in ends for v in (end, f"{end}{padding}.1", _next_release(end)))
        if not any(map(specifiers.contains, ["0", *candidates])):
            raise UsageError(
                f"no version lies in {text!r}; a comma means that both conditions must hold"
            )
    return str(specifiers)


def _next_release(release: str) -> str:
    """The release with its last number raised by one: 2.5 for 2.4."""
    *start, last = release.split(".")
    return ".".join([*start, str(int(last) + 1)])


def has_version(versions: str, version: str) -> bool:
    """Whether a range holds a version. Pre-releases come before their release, as for pip."""
    from packaging.specifiers import SpecifierSet
    from packaging.version import InvalidVersion, Version

    try:
        return SpecifierSet(versions).contains(Version(version), prereleases=True)
    except InvalidVersion:
        return False


def has_release(versions: str, version: str) -> bool:
    """Whether a range holds the release that a version is or leads to, as 2.13.0a0 does to 2.13."""
    release = re.match(r"\d+(\.\d+)*", version)
    return release is not None and has_version(versions, release[0])
