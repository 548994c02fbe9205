"""The finished part of an unfinished check, kept so that --resume can go on from it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from fpcheck.analyses.summary import Summary
from fpcheck.errors import UsageError
from fpcheck.results import store
from fpcheck.results.check import Check
from fpcheck.results.model import FORMAT, Columns, Identity, Result
from fpcheck.results.unfinished import Notice
from fpcheck.storage import checksum, write_output
from fpcheck.targets.loaded_code import checksums_now
from fpcheck.workers.coordinator import State
from fpcheck.workers.crash_ranges import Incident, Trouble
from fpcheck.workers.executors import Executor

_CODE = "the target's code"
_WHAT = {
    "op": "the op",
    "target": f"{_CODE}, its library or the processor",
    "tolerance": "the tolerance",
    "known_issues": "the known issues",
    "inputs": "the inputs",
}


class _Checkpoint(msgspec.Struct, omit_defaults=True):
    format: int
    identity: Identity
    tasks: str
    done: list[int]
    summary: Columns
    trouble: Trouble
    notes: tuple[str, ...]
    checksum: str
    incidents: tuple[Incident, ...] = ()

    def contents_checksum(self) -> str:
        return checksum(msgspec.json.encode(msgspec.structs.replace(self, checksum="")))


def differences(old: Identity, new: Identity) -> str:
    return " and ".join(
        text for name, text in _WHAT.items() if getattr(old, name) != getattr(new, name)
    )


def different_files(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    """The files that two runs of a target both loaded, in different builds, in words.

    A file goes by the last part of its name, since two machines may keep it in different places.
    """
    builds: list[dict[str, set[str]]] = [{}, {}]
    for found, files in zip(builds, (old, new), strict=True):
        for name, build in files.items():
            found.setdefault(Path(name.removesuffix("/__init__.py")).name, set()).add(build)
    ours, theirs = builds
    names = [
        name
        for name in sorted(ours.keys() & theirs.keys())
        if not (ours[name] <= theirs[name] or theirs[name] <= ours[name])
    ]
    return f"{_CODE} ({', '.join(names)})" if names else ""


class Checkpoints:
    def __init__(self, out: Path, executor: Executor) -> None:
        self._out, self._executor = out, executor
        self._checksums: dict[frozenset[str], dict[str, str]] = {}

    def _name(self, check: Check) -> str:
        return store.file_name(check.key, check.shard_of)

    def _path(self, check: Check) -> Path:
        return self._out / f".unfinished-{self._name(check)}"

    def save(self, check: Check, state: State) -> None:
        stored = _Checkpoint(
            FORMAT,
            msgspec.structs.replace(check.identity, files=dict(state.files)),
            checksum(check.tasks),
            sorted(state.done),
            state.summary.to_lists(),
            state.trouble,
            state.notes,
            "",
            state.incidents,
        )
        stored.checksum = stored.contents_checksum()
        write_output(self._path(check), msgspec.json.encode(stored))

    def discard(self, check: Check) -> None:
        self._path(check).unlink(missing_ok=True)

    def resume(self, checks: Sequence[Check]) -> list[State | Result | None]:
        """For each check, its result if it was finished, its state if it was begun, or None."""
        found: list[State | Result | None] = []
        for check in checks:
            # Past the interrupted check, a result with other settings is some earlier run's.
            reached = not any(isinstance(each, State) for each in found)
            found.append(
                self._begun(check) if self._path(check).exists() else self._finished(check, reached)
            )
        return found

    def _finished(self, check: Check, reached: bool) -> Result | None:
        path, notice = self._out / self._name(check), Notice(check.key, check.shard_of)
        if notice.path(self._out).exists():  # A later run began, so the result is outdated.
            return None
        for result in store.load_file(path) if path.exists() else []:
            changed = self._changes(result.identity, check)
            if changed and reached:
                refusal = _refusal(check, f"{changed} changed since {path} was written")
                if _WHAT["op"] in changed or _CODE in changed:
                    notice.post(self._out, str(refusal))
                raise refusal
            if result.is_complete and not changed:
                return result
        return None

    def _begun(self, check: Check) -> State:
        stored = store.decode(self._path(check), _Checkpoint)
        if stored.checksum != stored.contents_checksum():
            raise _refusal(check, f"{self._path(check)} is damaged")
        changed = self._changes(stored.identity, check)
        if changed or stored.tasks != checksum(check.tasks):
            raise _refusal(
                check, f"{changed or 'the number of shards'} changed since it was interrupted"
            )
        return State(
            Summary.from_lists(stored.summary),
            frozenset(stored.done),
            stored.trouble,
            stored.notes,
            stored.incidents,
            stored.identity.files,
        )

    def _changes(self, stored: Identity, check: Check) -> str:
        """What differs from an earlier run. The target's files are read where it runs."""
        if changed := differences(stored, check.identity):
            return changed
        key = frozenset(stored.files)
        if key not in self._checksums:
            self._checksums[key] = self._executor.call(check.group, checksums_now, key)
        # A library of the same name may now be found in another place.
        moved = different_files(stored.files, check.origin.files)
        return moved or different_files(stored.files, self._checksums[key])


def _refusal(check: Check, problem: str) -> UsageError:
    return UsageError(f"cannot resume {check.title}: {problem}; run it again without --resume")
