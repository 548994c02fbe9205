"""Joins shards that ran elsewhere into the result of a single run."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fpcheck.analyses.analysis import Scope, merge_summaries
from fpcheck.analyses.registry import ANALYSES
from fpcheck.analyses.summary import Summary, filled_from_lists
from fpcheck.exceptions import UsageError
from fpcheck.results import store, unfinished
from fpcheck.results.diff_model import AnyResult, DiffResult
from fpcheck.results.identity import different_files, different_machines, different_settings
from fpcheck.results.migrations import upgraded
from fpcheck.results.model import Result, Shard
from fpcheck.results.subject import Subject
from fpcheck.runs.assemble import with_findings

_KINDS = Result, DiffResult
_SHOWN_GAPS = 8


def merge_folders(folders: Sequence[Path]) -> tuple[list[AnyResult], dict[Subject, UsageError]]:
    """The results whose shards fit together, and what is wrong with the others."""
    groups: dict[Subject, list[tuple[Path, AnyResult, Shard]]] = {}
    misfits: dict[Subject, UsageError] = {}
    unreadable: list[UsageError] = []
    for folder in folders:
        try:
            files = [(path, kind) for kind in _KINDS for path in store.result_files(folder, kind)]
            loaded = [
                (path, result) for path, kind in files for result in store.load_file(path, kind)
            ]
            shards = [(path, result, result.shard) for path, result in loaded if result.shard]
            notices = [n for kind in _KINDS for n in unfinished.notices_in(folder, kind) if n.shard]
            if not (shards or notices):
                raise UsageError(f"{folder} holds no shard; `fpcheck run --shard I` writes them")
        except UsageError as error:
            unreadable.append(error)
            continue
        for part in shards:
            groups.setdefault(part[1].key, []).append(part)
        for notice in notices:
            misfits[notice.subject] = UsageError(
                f"{notice.subject.title}: {notice.explanation(folder)}"
            )
    if unreadable and not groups:
        raise unreadable[0]
    if unreadable:  # It may hold a shard of any of them.
        return [], dict.fromkeys(groups, unreadable[0])
    merged = []
    for subject, parts in groups.items():
        parts.sort(key=lambda part: part[2].index)
        try:
            if subject not in misfits:
                _check_fit(parts)
                merged.append(_merge([result for _, result, _ in parts]))
        except UsageError as error:
            misfits[subject] = error
    return merged, misfits


def _check_fit(parts: Sequence[tuple[Path, AnyResult, Shard]]) -> None:
    first_path, first, first_shard = parts[0]
    seen: dict[int, Path] = {}
    builds: dict[tuple[tuple[str, str], ...], int] = {}  # The first shard with each set of files.
    for path, result, shard in parts:
        names = (
            f"{first.title}: shard {shard.index} ({path}) and "
            f"shard {first_shard.index} ({first_path})"
        )
        if shard.count != first_shard.count:
            raise UsageError(f"{names} are of {shard.count} and of {first_shard.count} shards")
        for difference in filter(
            None, map(different_machines, result.environments, first.environments)
        ):
            raise UsageError(f"{names} differ {difference}")
        if changed := different_settings(first.identity, result.identity):
            raise UsageError(f"{names} differ in {changed}")
        # Each may have loaded a file that the first never needed.
        for files, index in builds.items():
            if changed := different_files(dict(files), result.identity.files):
                raise UsageError(
                    f"{first.title}: shards {index} and {shard.index} differ in {changed}"
                )
        builds.setdefault(tuple(result.identity.files.items()), shard.index)
        if shard.index in seen:
            raise UsageError(
                f"{first.title}: shard {shard.index} is in both {seen[shard.index]} and {path}"
            )
        seen[shard.index] = path
    if missing := [str(index) for index in range(first_shard.count) if index not in seen]:
        more = f" and {len(missing) - _SHOWN_GAPS} more" * (len(missing) > _SHOWN_GAPS)
        listed = ", ".join(missing[:_SHOWN_GAPS]) + more
        raise UsageError(f"{first.title}: shard {listed} of {first_shard.count} is missing")


def _merge(results: Sequence[Any]) -> Any:
    first, shards = results[0], [upgraded(result.shard, result.dtype) for result in results]
    info = shards[0].info
    if unknown := set(info.analyses) - ANALYSES.keys():
        raise UsageError(
            f"{first.title} has {', '.join(sorted(unknown))}; upgrade fpcheck to merge it"
        )
    analyses = tuple(ANALYSES[name] for name in info.analyses)
    size = math.prod(regions for *_, regions in info.cuts), len(info.issues_of_rule)

    def summary_of(shard: Shard) -> Summary:
        return filled_from_lists({kind.name: kind.empty(*size) for kind in analyses}, shard.summary)

    summary = functools.reduce(
        functools.partial(merge_summaries, analyses), map(summary_of, shards)
    )
    scope = Scope(first.signature, info, first.inputs.size, False)
    fields: dict[str, Any] = {}
    for analysis in analyses:
        fields |= analysis.confirmed_by_shards(summary[analysis.name], scope, [*results])
    # Several shards may have met the same crash. In a diff, each crash names its target too.
    crashes = {(c.target or "", c.box): c for result in results for c in result.crashes}
    incidents = {
        (each.target or "", each.excused, each.cause): each
        for result in results[::-1]
        for each in result.incidents
    }
    files = dict(sorted(item for result in results for item in result.identity.files.items()))
    merged = replace(
        first,
        **fields,
        crashes=[crashes[key] for key in sorted(crashes)],
        incidents=[incidents[key] for key in sorted(incidents)],
        identity=replace(first.identity, files=files),
        date=max(result.date for result in results),
        seconds=round(sum(result.seconds for result in results), 3),
        notes=list(dict.fromkeys(note for result in results for note in result.notes)),
        shard=None,
    )
    has_gap = any(result.verdict == "incomplete" for result in results)
    return with_findings(merged, summary, scope, has_gap)
