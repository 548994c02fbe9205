"""A folder of accepted results: writing it, comparing a run with it, and the run's exit status."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from fpcheck.exceptions import UsageError
from fpcheck.results.compare import (
    VANISHED,
    FailOn,
    as_baseline,
    by_key,
    check_comparable,
    compare,
    counts_as_regression,
)
from fpcheck.results.diff_model import AnyResult
from fpcheck.results.model import Comparison, Identity, Inputs, Result
from fpcheck.results.subject import Subject
from fpcheck.results.unfinished import load_answers, save_finished

NEEDS_BASELINE = "--only-regressions needs --baseline DIR; `fpcheck accept` makes one from a run"


@dataclass(frozen=True)
class Baseline:
    folder: Path
    results: Mapping[Subject, Result]
    # Whether the comparison alone decides. Then a search must be the baseline's own, so that what
    # it finds cannot be put down to luck.
    is_gate: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Baseline | None":
        """The baseline that a run's options name, if any."""
        folder, out, is_gate = options["baseline"], options["out"], options["only_regressions"]
        if is_gate and not folder:
            raise UsageError(NEEDS_BASELINE)
        if is_gate and options["fail_fast"]:
            raise UsageError(
                "--fail-fast would stop at a failure that the baseline has too, "
                "so it cannot be used with --only-regressions"
            )
        if not folder:
            return None
        if out and folder.resolve() == Path(out).resolve():
            raise UsageError(f"this run would overwrite its baseline, {out}; name another --out")
        return cls(folder, by_key(load_answers(folder)), is_gate)

    def check_comparable(
        self, subject: Subject, inputs: Inputs, identity: Identity, has_search: bool
    ) -> None:
        """Refuse a check, before it runs, if its baseline covers other inputs."""
        if not (old := self.results.get(subject)):
            for other in self.results if self.is_gate else ():
                if _without_folders(other) == _without_folders(subject):
                    raise UsageError(
                        f"the baseline names the target {other.target}, so {subject.target} would "
                        "not be compared with it; write it the same way, or accept it as a new one"
                    )
            return
        check_comparable(old, inputs)
        searches = has_search or old.sample_alone
        if self.is_gate and searches and old.identity.inputs != identity.inputs:
            raise UsageError(
                f"cannot compare {old.title}, because the two cover other inputs: "
                "give the --search that the baseline's run had"
            )

    def compare(self, result: Result) -> Comparison:
        found = compare(self.results.get(result.key), result, same_search=self.is_gate)
        return replace(found, folder=str(self.folder))

    def vanished(self, unanswered: Iterable[Subject]) -> list[Result]:
        """Its results for checks that were asked for, and that a run had to leave out."""
        gone = (self.results[key] for key in dict.fromkeys(unanswered) if key in self.results)
        comparison = replace(VANISHED, folder=str(self.folder))
        return [replace(result, baseline=comparison) for result in gone]


def _without_folders(subject: Subject) -> Subject:
    """The same subject, whichever path leads to its target's file. A test's id is kept whole."""
    is_file = "::" not in subject.target
    return (
        subject._replace(target=re.sub(r"^[^:]*/(?=.*:)", "", subject.target))
        if is_file
        else subject
    )


def accept(results: Sequence[Result], folder: Path) -> None:
    """Store results as a baseline. If one of them cannot be, none is stored."""
    for result in [*map(as_baseline, results)]:
        save_finished(result, folder)


def is_regression(result: AnyResult, fail_on: FailOn = "any") -> bool:
    comparison = result.baseline if isinstance(result, Result) else None
    return bool(comparison and counts_as_regression(comparison, fail_on))


def exit_status(
    results: Sequence[AnyResult], fail_on: FailOn = "any", only_regressions: bool = False
) -> int:
    verdicts = set() if only_regressions else {result.verdict for result in results}
    if "fail" in verdicts:
        return 1
    if "incomplete" in verdicts:
        return 3
    return int(any(is_regression(result, fail_on) for result in results))
