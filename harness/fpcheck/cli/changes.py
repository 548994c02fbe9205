"""What has changed since a baseline, for the terminal."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from rich.console import Console
from rich.text import Text

from fpcheck.cli.terminal import print_wrapped
from fpcheck.results.baseline import is_regression
from fpcheck.results.compare import FailOn
from fpcheck.results.harm import harm
from fpcheck.results.model import Comparison, Result

_STYLES = {"regressed": "bold red", "vanished": "bold red", "improved": "bold green"}
_MOST_IN_FULL = 5  # Results whose every change is shown.
_MOST_IN_BRIEF = 20  # Further results, of which only the first change is.


def print_changes(
    console: Console, results: Sequence[Result], fail_on: FailOn, verbose: bool
) -> None:
    """The results that changed, regressions first, and then a line that counts them."""
    ranked = sorted(results, key=_gravity, reverse=True)
    compared = [(result, result.baseline) for result in ranked if result.baseline]
    changed = [(r, each) for r, each in compared if each.changes or each.status != "same"]
    in_full = len(changed) if verbose else _MOST_IN_FULL
    for place, (result, comparison) in enumerate(changed[: in_full + _MOST_IN_BRIEF]):
        status = (comparison.status, _STYLES.get(comparison.status, "bold"))
        console.print(Text.assemble(f"{result.title}: ", status), soft_wrap=True)
        for change in comparison.changes[: None if place < in_full else 1]:
            print_wrapped(console, change.text, "  ", whole=verbose)
    if changed[in_full:]:
        console.print(f"--verbose shows every change of all {len(changed)} results.", style="dim")
    regressions = sum(is_regression(result, fail_on) for result in results)
    statuses = _statuses([comparison for _, comparison in compared])
    console.print(f"{len(results)} compared; regressions that count: {regressions}. {statuses}")


def _gravity(result: Result) -> tuple[int, tuple[float, ...]]:
    """A key that is larger for a regression that counts under more choices of --fail-on."""
    return sum(is_regression(result, fail_on) for fail_on in get_args(FailOn)), harm(result)


def _statuses(comparisons: Sequence[Comparison]) -> str:
    counts = Counter(comparison.status for comparison in comparisons)
    return f"({', '.join(f'{count} {status}' for status, count in counts.items())})"
