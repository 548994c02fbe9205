"""A result of `diff` in words, for the terminal and for its page."""

from collections.abc import Iterator

from fpcheck.report.text import box, coverage, incidents, inputs, outputs
from fpcheck.results.diff_model import DiffResult

_SHOWN = 3
_VERDICTS = {"pass": "same", "known": "same", "fail": "differs", "incomplete": "incomplete"}


def verdict(result: DiffResult) -> str:
    return _VERDICTS[result.verdict]


def overview(result: DiffResult, most: int | None = None) -> Iterator[tuple[str, str]]:
    """Labelled lines on how many results differ and by how much, and on each side's crashes."""
    counts = result.counts
    kind = {"": "every input", "partial": "a subset"}.get(coverage(result), coverage(result))
    others = "".join(f", {counts[n]:,} {n}" for n in ("clamped", "skipped") if counts.get(n))
    yield "different", f"{counts['different']:,} of {counts['inputs']:,} ({kind}{others})"
    for side in result.key.sides:
        own = [crash for crash in result.crashes if crash.proved and crash.target == side.runner]
        for crash in own[:most]:
            yield "crashes on", f"{box(result, crash)}: {crash.target} {crash.cause}"
        if own[most:] and most:
            yield "", f"--json lists all {len(own)} ranges"
    yield from (("crash", incident) for incident in incidents(result))
    yield from (("note", note) for note in result.notes)
    first, other = (environment.versions for environment in result.environments)
    for name in sorted(first.keys() & other.keys()):
        if first[name] != other[name]:
            yield "versions", f"{name} {other[name]} against {first[name]}"
    if counts["nan_payloads"]:
        yield "NaNs", f"{counts['nan_payloads']:,} more differ only in which NaN they give"
    if not counts["different"]:
        return
    edges = [int(edge) for edge in result.steps.edges]
    names = ["the sign of zero", *(f"up to {edge:,}" for edge in edges[1:]), f"over {edges[-1]:,}"]
    bins = (
        *zip(names, result.steps.counts, strict=True),
        ("NaN or no result on one side", counts["one_nan"]),
    )
    yield "steps apart", "; ".join(f"{name}: {count:,}" for name, count in bins if count)
    if nearer := result.nearer:
        sides = (
            (result.key.sides[0].runner, nearer["first"]),
            (result.key.sides[1].runner, nearer["other"]),
            ("neither", nearer["neither"]),
        )
        yield "nearer", "; ".join(f"{name}: {count:,}" for name, count in sides)


def details(result: DiffResult) -> Iterator[tuple[str, str]]:
    """The overview, and then the first few ranges and examples."""
    yield from overview(result, _SHOWN)
    for found in sorted(result.ranges, key=lambda found: -found.different)[:_SHOWN]:
        yield "where", f"{box(result, found)}: {found.different:,}"
    if len(result.ranges) > _SHOWN:
        yield "", f"--json lists all {len(result.ranges)} ranges"
    for example in result.examples[:_SHOWN]:
        both = f"{outputs(result, example.other)} against {outputs(result, example.first)}"
        side = f"; {example.nearer} is nearer" if example.nearer else ""
        yield "furthest", f"at {inputs(result, *example.input)}: {both}{side}"
