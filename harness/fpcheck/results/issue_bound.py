"""What a known issue excuses, in the words that a result keeps."""

from fpcheck.spec.known_issues import KnownIssue


def issue_bound(issue: KnownIssue) -> str:
    """It is empty for an issue that clamps."""
    if issue.action == "broken":
        return "any failure"
    limits = (issue.max_ulp, "ULP"), (issue.max_abs_error, "in absolute terms")
    within = " and ".join(f"{most:.9g} {unit}" for most, unit in limits if most is not None)
    errors = [f"errors of up to {within}"] if within else []
    faults = [f"any fault of {', '.join(issue.faults)}"] if issue.faults else []
    return ", and ".join(errors + faults)
