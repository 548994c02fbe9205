"""What a known issue excuses, in the words that a result keeps."""

from fpcheck.spec.known_issues import KnownIssue


def issue_bound(issue: KnownIssue) -> str:
    """It is empty for an issue that clamps."""
    if issue.action == "broken":
        return "any failure"
    errors = [] if issue.max_ulp is None else [f"errors of up to {issue.max_ulp:.9g} ULP"]
    faults = [f"any fault of {', '.join(issue.faults)}"] if issue.faults else []
    return ", and ".join(errors + faults)
