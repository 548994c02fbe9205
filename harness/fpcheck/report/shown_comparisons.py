"""The comparisons that `fpcheck report --baseline` showed, which no result file holds.

They are kept beside the report, so that a later run into its folder goes on showing them.
"""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from fpcheck.report import text
from fpcheck.results import store
from fpcheck.results.diff_model import AnyResult
from fpcheck.results.model import FORMAT, Comparison, Result
from fpcheck.storage import checksum, write_output

_FILE = ".comparisons.json"


class _Shown(msgspec.Struct):
    format: int
    comparisons: dict[str, Comparison]  # By `_stamp`.
    vanished: list[Result]


def _stamp(result: Result, folder: Path) -> str:
    """A checksum that is another once a run has replaced the result, or its stored comparison."""
    path = folder / store.file_name(result.key)
    stored = path.read_bytes() if path.exists() else b""
    return checksum(stored + store.encode([replace(result, baseline=None)]))


def remember(results: Sequence[Result], folder: Path) -> None:
    comparisons = {_stamp(each, folder): each.baseline for each in results if each.baseline}
    if comparisons:
        shown = _Shown(FORMAT, comparisons, [*filter(text.vanished, results)])
        write_output(folder / _FILE, msgspec.json.encode(shown))
    else:
        (folder / _FILE).unlink(missing_ok=True)


def restore(answers: Sequence[AnyResult], folder: Path) -> list[AnyResult]:
    """A folder's answers as they were last shown, apart from those that have been run since."""
    if not (folder / _FILE).exists():
        return [*answers]
    shown, keys = store.decode(folder / _FILE, _Shown), {answer.key for answer in answers}

    def as_shown(answer: AnyResult) -> AnyResult:
        if not isinstance(answer, Result):
            return answer
        comparison = shown.comparisons.get(_stamp(answer, folder), answer.baseline)
        return replace(answer, baseline=comparison)

    return [*map(as_shown, answers), *(gone for gone in shown.vanished if gone.key not in keys)]
