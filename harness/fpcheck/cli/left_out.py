"""What a run left out, in few words."""

import re
from collections.abc import Iterable

# The wordings that differ only in their op. Each has what comes before it, the op, and the rest.
_ABOUT_AN_OP = (
    r"(.+? has no (?:bound for )?)(\S+|\w+\(.*\))( (?:for|in) .+)",
    r"(the search of )(\S+)( in .+)",
    r"()(\S+)( is not declared .+| on .+ cannot take the \w+ layout)",
)
_MOST_CLAUSES = 12


def left_out_text(reasons: Iterable[str]) -> str:
    """The reasons as one sentence, in which ops that are left out alike are listed together."""
    endings: dict[tuple[str, str], list[str]] = {}
    for reason in reasons:
        before, op, after = _parts(reason)
        endings.setdefault((before, op), []).append(after)
    ops: dict[tuple[str, str], list[str]] = {}
    for (before, op), afters in endings.items():
        for after in _joined(afters):
            ops.setdefault((before, after), []).append(op)
    clauses = [before + ", ".join(names) + after for (before, after), names in ops.items()]
    if hidden := clauses[_MOST_CLAUSES:]:
        clauses[_MOST_CLAUSES:] = [f"and for {len(hidden)} more reasons, which --json lists"]
    return f"Left out: {'; '.join(clauses)}."


def _parts(reason: str) -> tuple[str, ...]:
    matches = (re.fullmatch(wording, reason) for wording in _ABOUT_AN_OP)
    return next((match.groups() for match in matches if match), (reason, "", ""))


def _joined(endings: list[str]) -> list[str]:
    """Endings, with those that differ only in their formats made one: "for float16 or float32"."""
    formats: dict[tuple[str, ...], list[str]] = {}
    for ending in endings:
        match = re.fullmatch(r"( for | in )(\w+(?: to \w+)?)(.*)", ending)
        start, named, rest = match.groups() if match else (ending, "", "")
        formats.setdefault((start, rest), []).append(named)
    return [start + " or ".join(named) + rest for (start, rest), named in formats.items()]
