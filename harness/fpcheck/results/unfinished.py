"""Notices of checks that were begun and have no result yet.

While a folder has such a notice, an older result there is not the check's answer. The notice is
written before the check starts, so it holds after an error, an interruption or `kill -9` alike.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from fpcheck.exceptions import UsageError, WriteError
from fpcheck.results import diff_model, store
from fpcheck.results.diff_model import AnyResult
from fpcheck.results.model import FORMAT, Result
from fpcheck.results.subject import Subject
from fpcheck.storage import write_output

_PREFIX = "unfinished-"
_LONGEST_REASON = 1000


class Notice(msgspec.Struct):
    subject: Subject
    shard: tuple[int, int] | None  # Its number, and how many there are.
    reason: str = "it was stopped, or is still running"
    date: str = msgspec.field(
        default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds")
    )
    format: int = FORMAT

    @classmethod
    def of(cls, result: AnyResult) -> "Notice":
        """The notice that would stand for a result."""
        return cls(result.key, result.shard_of)

    def path(self, folder: Path) -> Path:
        """Where it is kept. The name has no suffix, so that nothing takes it for a result."""
        result = self.result_path(folder)
        return result.with_name(_PREFIX + result.stem.replace(".", "+"))

    def result_path(self, folder: Path) -> Path:
        return folder / store.file_name(self.subject, self.shard)

    def explanation(self, folder: Path) -> str:
        what = "its last run" if self.shard is None else f"the last run of shard {self.shard[0]}"
        return f"{what} did not finish: {self.reason} (run it again, or delete {self.path(folder)})"

    def post(self, folder: Path, reason: str | None = None) -> None:
        notice = replace(self, reason=(reason or self.reason)[:_LONGEST_REASON])
        write_output(self.path(folder), msgspec.json.encode(notice))

    def post_error(self, folder: Path, error: Exception) -> None:
        """Say why the check ended, and set an older result aside for scripts that read the JSON."""
        with suppress(WriteError, OSError):  # The first error is the one to report.
            self.post(folder, str(error))
            if not isinstance(error, WriteError):
                self.result_path(folder).replace(self._superseded_path(folder))

    def withdraw(self, folder: Path) -> None:
        self.path(folder).unlink(missing_ok=True)
        self._superseded_path(folder).unlink(missing_ok=True)

    def _superseded_path(self, folder: Path) -> Path:
        return self.result_path(folder).with_suffix(".superseded")


def save_finished(result: AnyResult, folder: Path) -> None:
    """Save a result as its check's answer."""
    store.save(result, folder)
    Notice.of(result).withdraw(folder)


def post_over_older_results(notices: Iterable[Notice], folder: Path, error: Exception) -> list[str]:
    """Outdate the results of checks that could not even begin. Returns the ops that had one."""
    outdated = [notice for notice in notices if notice.result_path(folder).exists()]
    for notice in outdated:
        with suppress(WriteError):
            notice.post(folder, str(error))
    return [notice.subject.op for notice in outdated]


def notices_in(folder: Path, kind: Any = Result) -> list[Notice]:
    found = []
    for path in sorted(store.home_of(kind, folder).glob(f"{_PREFIX}*")):
        try:
            found += [] if path.suffix else [store.decode(path, Notice)]
        except UsageError:
            if path.exists():  # Otherwise a run beside this one has just finished.
                raise
    return found


def with_unfinished(results: Sequence[Any], folder: Path, kind: Any = Result) -> list[Any]:
    """A folder's results, with an incomplete one in the place of each that is outdated."""
    reasons = {
        notice.subject: (notice.explanation(folder), notice.date)
        for notice in notices_in(folder, kind)
    }
    wholes = {result.key: result for result in results if not result.shard}
    for part in results:
        if part.shard and part.key in wholes and _is_newer(part, wholes[part.key]):
            reasons.setdefault(
                part.key, ("its shards were run again, and have not been merged", part.date)
            )
    blanks = [
        replace(diff_model.blank(key), error=why, date=date) for key, (why, date) in reasons.items()
    ]
    return [*(result for result in results if result.key not in reasons), *blanks]


def _is_newer(shard: AnyResult, whole: AnyResult) -> bool:
    """Whether a shard was run after a whole result. A merged one has its last shard's date."""
    is_other_run = replace(shard.identity, files={}) != replace(whole.identity, files={})
    return shard.date > whole.date or (shard.date == whole.date and is_other_run)


def load_answers(folder: Path) -> list[Result]:
    """What a folder says of each check."""
    return with_unfinished(store.load_all(folder), folder) or store.load_folder(folder)
