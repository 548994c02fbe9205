"""Notices of checks that were begun and have no result yet.

While a folder has such a notice, an older result there is not the check's answer. The notice is
written before the check starts, so it holds after an error, an interruption or `kill -9` alike.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fpcheck.errors import UsageError, WriteError
from fpcheck.results import model, store
from fpcheck.results.model import FORMAT, Result, Subject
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
    def of(cls, result: Result) -> "Notice":
        return cls(result.key, (result.shard.index, result.shard.count) if result.shard else None)

    def path(self, folder: Path) -> Path:
        """It has no suffix, so that nothing takes it for a result."""
        return folder / f"{_PREFIX}{self.result_path(folder).stem.replace('.', '+')}"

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


def save_finished(result: Result, folder: Path) -> None:
    """Save a result as its check's answer."""
    store.save(result, folder)
    Notice.of(result).withdraw(folder)


def post_over_older_results(notices: Iterable[Notice], folder: Path, error: Exception) -> list[str]:
    """For checks that could not even begin. Returns the ops that had such a result."""
    outdated = [notice for notice in notices if notice.result_path(folder).exists()]
    for notice in outdated:
        with suppress(WriteError):
            notice.post(folder, str(error))
    return [notice.subject.op for notice in outdated]


def notices_in(folder: Path) -> list[Notice]:
    found = []
    for path in sorted(folder.glob(f"{_PREFIX}*")):
        try:
            found += [] if path.suffix else [store.decode(path, Notice)]
        except UsageError:
            if path.exists():  # Otherwise a run beside this one has just finished.
                raise
    return found


def with_unfinished(results: Sequence[Result], folder: Path) -> list[Result]:
    """A folder's results, with an incomplete one in the place of each that is outdated."""
    reasons = {
        notice.subject: (notice.explanation(folder), notice.date) for notice in notices_in(folder)
    }
    wholes = {result.key: result for result in results if not result.shard}
    for part in results:
        if part.shard and part.key in wholes and _is_newer(part, wholes[part.key]):
            reasons.setdefault(
                part.key, ("its shards were run again, and have not been merged", part.date)
            )
    blanks = [_blank(subject, *reason) for subject, reason in reasons.items()]
    return [*(result for result in results if result.key not in reasons), *blanks]


def _is_newer(shard: Result, whole: Result) -> bool:
    """A merged result has its last shard's date. Dates are in whole seconds."""
    is_other_run = replace(shard.identity, files={}) != replace(whole.identity, files={})
    return shard.date > whole.date or (shard.date == whole.date and is_other_run)


def load_answers(folder: Path) -> list[Result]:
    """What a folder says of each check."""
    results = [result for path in store.result_files(folder) for result in store.load_file(path)]
    return with_unfinished(results, folder) or store.load_folder(folder)


def _blank(subject: Subject, reason: str, date: str) -> Result:
    """A result that has checked nothing."""
    return Result(
        **subject._asdict(),
        verdict="incomplete",
        error=reason,
        date=date,
        exhaustive=False,
        sampled=False,
        max_ulp=0.0,
        max_abs_error=0.0,
        counts=model.Counts(**dict.fromkeys(model.Counts.__struct_fields__, 0)),
        faults={},
        worst=[],
        failures=[],
        failing_ranges=[],
        widest_passing=None,
        properties={},
        open_cases={},
        tolerance=model.ToleranceUsed(
            text="", source="", bounds=[], saturate=False, signed_zeros=False, open_cases={}
        ),
        inputs=model.Inputs(spans=[], kind="list", size=0, seed=None, checksum=None),
        known_issues=[],
        histogram=model.Histogram(edges=[], counts=[]),
        regions=model.Regions(
            shift=0, first=0, checked=[], misrounded=[], failed=[], max_ulp=[], digest=[]
        ),
        environment=model.Environment(
            function="", versions={}, python="", cpu="", cpu_features=[], gpu=None
        ),
        seconds=0.0,
        crashes=[],
        notes=[],
        identity=model.Identity(op="", target="", tolerance="", known_issues="", inputs=""),
        invocation=model.Invocation(op="", target=None, arrays="", nvrtc_flags=[]),
        shard=None,
        baseline=None,
    )
