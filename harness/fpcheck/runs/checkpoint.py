"""The finished part of an unfinished check, kept so that --resume can go on from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from fpcheck.analyses.job import Job
from fpcheck.analyses.summary import filled_from_lists, to_lists
from fpcheck.exceptions import UsageError
from fpcheck.formats.spans import Box
from fpcheck.inputs.crash_ranges import CrashRanges, Incident
from fpcheck.results import store
from fpcheck.results.diff_model import AnyResult, DiffResult
from fpcheck.results.identity import CODE, OP, different_files, different_settings
from fpcheck.results.model import FORMAT, Identity, Result, StoredSummary
from fpcheck.runs.check import Check
from fpcheck.runs.search import Searched, whole_search
from fpcheck.storage import checksum, write_output
from fpcheck.targets.loaded_code import checksums_now
from fpcheck.workers.coordinator import State
from fpcheck.workers.executors import Executor
from fpcheck.workers.worker import Note


class Begun(NamedTuple):
    """How far a check has got."""

    sample: State
    searched: Searched | None = None


class _StoredState(msgspec.Struct):
    done: list[int]
    summaries: list[StoredSummary]
    crashes: CrashRanges
    notes: tuple[Note, ...]
    incidents: tuple[Incident, ...]

    @classmethod
    def of(cls, state: State) -> Self:
        summaries = [*map(to_lists, state.summaries)]
        return cls(sorted(state.done), summaries, state.crashes, state.notes, state.incidents)

    def restored(self, job: Job, files: dict[str, str]) -> State:
        summaries = [filled_from_lists(job.empty_summary(), lists) for lists in self.summaries]
        return State(
            summaries, frozenset(self.done), self.crashes, self.notes, self.incidents, files
        )


class _Checkpoint(msgspec.Struct):
    format: int
    identity: Identity
    tasks: str
    sample: _StoredState
    searched: tuple[_StoredState, int, int, tuple[Box, ...]] | None  # A `Searched`.
    checksum: str = ""

    def contents_checksum(self) -> str:
        return checksum(msgspec.json.encode(msgspec.structs.replace(self, checksum="")))


class Checkpoints:
    def __init__(self, out: Path, executor: Executor) -> None:
        self._out, self._executor = out, executor
        self._checksums: dict[frozenset[str], dict[str, str]] = {}

    def _path(self, check: Check) -> Path:
        result = check.notices[0].result_path(self._out)
        return result.with_name(f".unfinished-{result.name}")

    def save(self, check: Check, begun: Begun) -> None:
        sample, found = begun
        identity = msgspec.structs.replace(
            check.identity, files=dict((found.state if found else sample).files)
        )
        searched = (
            (_StoredState.of(found.state), found.rounds, found.inputs, found.ranked)
            if found
            else None
        )
        stored = _Checkpoint(
            FORMAT, identity, checksum(check.tasks), _StoredState.of(sample), searched
        )
        stored.checksum = stored.contents_checksum()
        write_output(self._path(check), msgspec.json.encode(stored))

    def discard(self, check: Check) -> None:
        self._path(check).unlink(missing_ok=True)

    def resume(self, checks: Sequence[Check]) -> list[Begun | list[AnyResult] | None]:
        """For each check, its results if it was finished, its state if it was begun, or None."""
        found: list[Begun | list[AnyResult] | None] = []
        for check in checks:
            # Past the interrupted check, a result with other settings is some earlier run's.
            reached = not any(isinstance(each, Begun) for each in found)
            found.append(
                self._begun(check) if self._path(check).exists() else self._finished(check, reached)
            )
        return found

    def _finished(self, check: Check, reached: bool) -> list[AnyResult] | None:
        results = [self._result(check, index, reached) for index in range(len(check.subjects))]
        return [result for result in results if result] if all(results) else None

    def _result(self, check: Check, index: int, reached: bool) -> AnyResult | None:
        notice = check.notices[index]
        path, kind = notice.result_path(self._out), DiffResult if check.job.against else Result
        if notice.path(self._out).exists():  # A later run began, so the result is outdated.
            return None
        stored: list[AnyResult] = store.load_file(path, kind) if path.exists() else []
        for result in stored:
            changed = self._changes(result.identity, check.identities[index], check)
            if changed and reached:
                refusal = _refusal(check, f"{changed} changed since {path} was written")
                if OP in changed or CODE in changed:
                    notice.post(self._out, str(refusal))
                raise refusal
            if result.is_complete and not changed:
                return result
        return None

    def _begun(self, check: Check) -> Begun:
        try:
            stored = store.decode(self._path(check), _Checkpoint)
        except UsageError as error:
            raise _refusal(check, str(error)) from None
        if stored.checksum != stored.contents_checksum():
            raise _refusal(check, f"{self._path(check)} is damaged")
        changed = self._changes(stored.identity, check.identity, check)
        if changed or stored.tasks != checksum(check.tasks):
            raise _refusal(
                check, f"{changed or 'the number of shards'} changed since it was interrupted"
            )
        files, searched = stored.identity.files, None
        if stored.searched:
            searched = Searched(
                stored.searched[0].restored(whole_search(check), files), *stored.searched[1:]
            )
        return Begun(stored.sample.restored(check.job, files), searched)

    def _changes(self, stored: Identity, now: Identity, check: Check) -> str:
        """What differs from an earlier run. The target's files are read where it runs."""
        if changed := different_settings(stored, now):
            return changed
        key = frozenset(stored.files)
        if key not in self._checksums:
            self._checksums[key] = self._executor.call(check.group, checksums_now, key)
        # A library of the same name may now be found in another place.
        loaded = {name: build for origin in check.origins for name, build in origin.files.items()}
        moved = different_files(stored.files, loaded)
        return moved or different_files(stored.files, self._checksums[key])


def _refusal(check: Check, problem: str) -> UsageError:
    return UsageError(f"cannot resume {check.title}: {problem}; run it again without --resume")
