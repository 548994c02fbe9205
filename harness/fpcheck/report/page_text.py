"""The words that only the HTML report has."""

import re
from collections import Counter
from collections.abc import Iterable

from markupsafe import Markup, escape

from fpcheck.report import text
from fpcheck.results.harm import harm
from fpcheck.results.model import Result

_HARMLESS, _SHOWN_CHANGES = ("improvement", "outputs", "context"), 3
# A browser would end a line after the sign in 1e-10. Tags are matched only to pass over them.
_TAG_OR_NUMBER = re.compile(r"<[^>]*>|(?<![\w&#.])(-?\d[\w.]*(?:[-+]\d[\w.]*)+)")


def whole_numbers(html: str) -> Markup:
    """Some of a page, in which no number can be split across lines."""

    def kept_whole(match: re.Match[str]) -> str:
        return f'<span class="whole">{match[1]}</span>' if match[1] else match[0]

    return Markup(_TAG_OR_NUMBER.sub(kept_whole, escape(html)))


def error_of_input(result: Result, error: float) -> str:
    """One of a result's worst errors."""
    if text.rounds_correctly(result) and error == 1:
        return "just under 1"
    return text.max_error(result) if error == result.max_ulp else text.ulps(error)


def marks(result: Result) -> list[str]:
    """The words by which the index's filter finds a result."""
    found: list[str] = [] if text.vanished(result) else [result.verdict]
    found += [text.coverage(result), "clamped" * bool(result.counts.clamped)]
    found += [
        result.baseline.status if result.baseline else "",
        "regressed" * text.regressed(result),
    ]
    return [*filter(None, found)]


def needs_attention(results: Iterable[Result]) -> list[Result]:
    """The results that have regressed, and then those that do not conform, each by their harm."""
    found = (result for result in results if text.regressed(result) or not result.conforms)
    ranked = sorted(sorted(found, key=lambda r: r.key), key=harm, reverse=True)
    return sorted(ranked, key=lambda r: (not text.regressed(r), text.severity(r)))


def worsening(result: Result) -> str:
    """The first few of the changes that make a result a regression."""
    changes = result.baseline.changes if result.baseline else []
    worse = [each.text for each in changes if each.kind not in _HARMLESS]
    more = f"; and {len(worse) - _SHOWN_CHANGES} more" * (len(worse) > _SHOWN_CHANGES)
    return "; ".join(worse[:_SHOWN_CHANGES]) + more


def failure(result: Result) -> str:
    """Why a result does not conform, in one line."""
    if not result.unexcused:
        return f"{result.skipped:,} inputs were skipped"
    words = f"{result.unexcused:,} failed ({text.troubles(result)})"
    if result.faults.get("accuracy"):
        words += f"; max {text.short_max_error(result)} ULP against {result.tolerance.text}"
    return words


def baselines(results: Iterable[Result]) -> Counter[str]:
    """How many results were compared with each folder. Earlier releases did not record one."""
    comparisons = (result.baseline for result in results if result.baseline)
    return Counter(comparison.folder for comparison in comparisons if comparison.folder)
