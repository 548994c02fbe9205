"""Joins shards that ran elsewhere into the result of a single run."""

import functools
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from fpcheck.analyses.summary import Summary
from fpcheck.errors import UsageError
from fpcheck.formats.names import stored_format
from fpcheck.formats.operands import Operands
from fpcheck.results import store, unfinished
from fpcheck.results.checkpoint import differences, different_files
from fpcheck.results.confirm import ranked
from fpcheck.results.findings import findings
from fpcheck.results.model import Result, Shard, Subject
from fpcheck.workers.coordinator import unlike

_SHOWN_GAPS = 8


def merge_folders(folders: Sequence[Path]) -> tuple[list[Result], dict[Subject, UsageError]]:
    """The results whose shards fit together, and what is wrong with the others."""
    groups: dict[Subject, list[tuple[Path, Result, Shard]]] = {}
    misfits: dict[Subject, UsageError] = {}
    unreadable: list[UsageError] = []
    for folder in folders:
        try:
            loaded = [
                (path, r) for path in store.result_files(folder) for r in store.load_file(path)
            ]
            shards = [(path, result, result.shard) for path, result in loaded if result.shard]
            notices = [notice for notice in unfinished.notices_in(folder) if notice.shard]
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
                merged.append(_merge([part[1] for part in parts], [part[2] for part in parts]))
        except UsageError as error:
            misfits[subject] = error
    return merged, misfits


def _check_fit(parts: Sequence[tuple[Path, Result, Shard]]) -> None:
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
        if difference := unlike(result.environment, first.environment):
            raise UsageError(f"{names} differ {difference}")
        if changed := differences(first.identity, result.identity):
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


def _merge(results: Sequence[Result], shards: Sequence[Shard]) -> Result:
    first = results[0]
    operands = Operands(stored_format(first.dtype), len(first.inputs.axes))
    summary = functools.reduce(
        Summary.merge, (Summary.from_lists(shard.summary) for shard in shards)
    )

    def named(x: Sequence[int]) -> tuple[str, ...]:
        return tuple(operands.hex(operands.key(x)))

    # Whatever the merged summary names, one of the shards named and confirmed.
    worst = {tuple(entry.input): entry for result in results for entry in result.worst}
    failures = {tuple(entry.input): entry for result in results for entry in result.failures}
    crashes = {crash.box: crash for result in results for crash in result.crashes}
    incidents = {(i.excused, i.cause): i for result in results[::-1] for i in result.incidents}
    # More inputs were proved to crash than are counted as crashes only if some are not the run's.
    proved = sum(crash.proved for crash in crashes.values())
    lacks_mirror_image = proved > sum(result.faults["crash"] for result in results) or any(
        result.verdict == "incomplete" for result in results
    )
    found = findings(
        operands,
        stored_format(first.to),
        first.inputs,
        shards[0].ledger,
        summary,
        ranked(worst[named(x.tolist())] for rank, x, _ in summary.worst.tolist() if rank),
        [crashes[box] for box in sorted(crashes)],
        [incidents[key] for key in sorted(incidents)],
        lacks_mirror_image,
    )
    if "comparisons" not in shards[0].summary:  # The first release did not count them.
        found["properties"] = {
            name: replace(each, comparisons=None) for name, each in found["properties"].items()
        }
    files = dict(sorted(item for result in results for item in result.identity.files.items()))
    return replace(
        first,
        **found,
        identity=replace(first.identity, files=files),
        failures=[failures[named(x)] for _, _, x, _ in summary.named_failures()],
        date=max(result.date for result in results),
        seconds=round(sum(result.seconds for result in results), 3),
        notes=list(dict.fromkeys(note for result in results for note in result.notes)),
        shard=None,
    )
