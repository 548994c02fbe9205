"""The one rule for a result's verdict, and so for whether it is complete."""

from fpcheck.results.diff_model import AnyResult
from fpcheck.results.model import Verdict


def verdict_of(result: AnyResult, has_hidden_gap: bool) -> Verdict:
    """The verdict of a result whose other fields are filled in.

    A hidden gap is one that its counts do not show. For example, a target that crashes at a mirror
    image outside the check leaves no input skipped, but it does hide a comparison.
    """
    if result.unexcused:
        return "fail"
    # One shard may rightly have nothing to check, but a whole check may not.
    if result.skipped or has_hidden_gap or not (result.checked or result.shard):
        return "incomplete"
    return "known" if result.rests_on_known_issues else "pass"
