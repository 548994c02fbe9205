"""Joins shards that ran elsewhere into the result of a single run."""

import functools
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from fpcheck.errors import UsageError
from fpcheck.formats.names import stored_format
from fpcheck.formats.operands import Operands
from fpcheck.results import store
from fpcheck.results.checkpoint import differences
from fpcheck.results.confirm import ranked
from fpcheck.results.findings import findings
from fpcheck.results.model import Result, Shard
from fpcheck.sweep.coordinator import unlike
from fpcheck.sweep.summary import Summary

_SHOWN_GAPS = 8


def merge_folders(folders: Sequence[Path]) -> tuple[list[Result], list[UsageError]]:
    """The results whose shards fit together, and what is wrong with the others."""
    groups: dict[tuple[str, ...], list[tuple[Path, Result, Shard]]] = {}
    for folder in folders:
        loaded = [(path, r) for path in store.result_files(folder) for r in store.load_file(path)]
        shards = [(path, result, result.shard) for path, result in loaded if result.shard]
        if not shards:
            raise UsageError(f"{folder} holds no shard; `fpcheck run --shard I` writes them")
        for part in shards:
            groups.setdefault(part[1].key, []).append(part)
    merged, misfits = [], []
    for parts in groups.values():
        parts.sort(key=lambda part: part[2].index)
        try:
            _check_fit(parts)
            merged.append(
                _merge([result for _, result, _ in parts], [shard for *_, shard in parts])
            )
        except UsageError as error:
            misfits.append(error)
    return merged, misfits


def _check_fit(parts: Sequence[tuple[Path, Result, Shard]]) -> None:
    first_path, first, first_shard = parts[0]
    seen: dict[int, Path] = {}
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
    return replace(
        first,
        **findings(
            operands,
            stored_format(first.to),
            first.inputs,
            shards[0].ledger,
            summary,
            ranked(worst[named(x)] for rank, *x, _ in summary.worst.tolist() if rank),
            [crashes[box] for box in sorted(crashes)],
        ),
        failures=[failures[named(x)] for _, _, x, _ in summary.named_failures()],
        date=max(result.date for result in results),
        seconds=round(sum(result.seconds for result in results), 3),
        notes=list(dict.fromkeys(note for result in results for note in result.notes)),
        shard=None,
    )
