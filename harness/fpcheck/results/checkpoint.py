"""The finished part of an unfinished check, kept so that --resume can go on from it."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from fpcheck.errors import UsageError
from fpcheck.results import store
from fpcheck.results.check import Check
from fpcheck.results.model import FORMAT, Columns, Identity, Result
from fpcheck.storage import checksum, write_output
from fpcheck.sweep.coordinator import State
from fpcheck.sweep.summary import Summary
from fpcheck.sweep.trouble import Trouble

_WHAT = {
    "op": "the op",
    "target": "the target's code, its library or the processor",
    "tolerance": "the tolerance",
    "known_issues": "the known issues",
    "inputs": "the inputs",
}


class _Checkpoint(msgspec.Struct):
    format: int
    identity: Identity
    tasks: str
    done: list[int]
    summary: Columns
    trouble: Trouble
    notes: tuple[str, ...]
    checksum: str = ""

    def contents_checksum(self) -> str:
        return checksum(msgspec.json.encode(msgspec.structs.replace(self, checksum="")))


def differences(old: Identity, new: Identity) -> str:
    return " and ".join(
        text for name, text in _WHAT.items() if getattr(old, name) != getattr(new, name)
    )


class Checkpoints:
    def __init__(self, out: Path) -> None:
        self._out = out

    def _name(self, check: Check) -> str:
        return store.file_name(
            check.key, None if check.shard is None else (check.shard, check.shards)
        )

    def _path(self, check: Check) -> Path:
        return self._out / f".unfinished-{self._name(check)}"

    def save(self, check: Check, state: State) -> None:
        stored = _Checkpoint(
            FORMAT,
            check.identity,
            checksum(check.tasks),
            sorted(state.done),
            state.summary.to_lists(),
            state.trouble,
            state.notes,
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
        path = self._out / self._name(check)
        for result in store.load_file(path) if path.exists() else []:
            changed = differences(result.identity, check.identity)
            if changed and reached:
                raise _refusal(check, f"{changed} changed since {path} was written")
            if not (changed or result.counts.skipped):
                return result
        return None

    def _begun(self, check: Check) -> State:
        stored = store.decode(self._path(check), _Checkpoint)
        if stored.checksum != stored.contents_checksum():
            raise _refusal(check, f"{self._path(check)} is damaged")
        changed = differences(stored.identity, check.identity)
        if changed or stored.tasks != checksum(check.tasks):
            raise _refusal(
                check, f"{changed or 'the number of shards'} changed since it was interrupted"
            )
        return State(
            Summary.from_lists(stored.summary), frozenset(stored.done), stored.trouble, stored.notes
        )


def _refusal(check: Check, problem: str) -> UsageError:
    return UsageError(f"cannot resume {check.title}: {problem}; run it again without --resume")
