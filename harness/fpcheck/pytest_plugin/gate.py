"""The session's part of --fpcheck-baseline and --fpcheck-accept.

Each test compares or accepts its own checks. What no one test can see is found here: results of the
baseline that are no longer checked, and two checks that would share one result. Under pytest-xdist,
the workers tell the controller what they saw, and the controller concludes.
"""

from collections import Counter
from pathlib import Path
from typing import Any

import pytest

from fpcheck.api import check
from fpcheck.exceptions import UsageError
from fpcheck.pytest_plugin import id_of_test
from fpcheck.results import store
from fpcheck.results.baseline import accept
from fpcheck.results.compare import by_key
from fpcheck.results.model import Result
from fpcheck.results.unfinished import load_answers

_DEFAULT_FOLDER = "reports/baseline"
_SHOWN = 10


class Gate:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._is_accepting = config, config.getoption("fpcheck_accept")
        named, report = config.getoption("fpcheck_baseline"), config.getoption("fpcheck_report")
        here = config.invocation_params.dir
        self.folder: Path = here / (_DEFAULT_FOLDER if named is None else named)
        # File names of results; ids of tests; and ids of the files and folders that hold tests.
        self._seen: dict[str, list[str]] = {"checked": [], "collected": [], "collectors": []}
        self._ran: set[str] = set()
        self._failed: set[str] = set()
        self._lines: list[str] = []
        if named == "":
            raise UsageError("--fpcheck-baseline names nothing")
        if report and (here / report).resolve() == self.folder.resolve():
            raise UsageError("--fpcheck-report would overwrite the baseline; name another folder")
        if self._is_accepting:
            store.check_writable(self.folder)
        elif not store.result_files(self.folder):
            raise UsageError(f"{self.folder} holds no results; --fpcheck-accept writes them")
        # A worker would meet the files that the others are writing, and does not need them.
        is_needed = store.result_files(self.folder) and not hasattr(config, "workerinput")
        self._baseline = by_key(load_answers(self.folder)) if is_needed else {}

    def check(self, test: str, op: Any, target: Any, **options: Any) -> Result:
        """One test's check, which fails on a regression or is accepted."""
        __tracebackhide__ = True
        options["baseline"] = None if self._is_accepting else self.folder
        options["only_regressions"] = not self._is_accepting
        result = check(op, target, **options)
        self._seen["checked"].append(store.file_name(result.key))
        if not (result.is_complete if self._is_accepting else result):
            raise AssertionError(repr(result))
        if self._is_accepting:
            result.invocation.test = test
            accept([result], self.folder)
        return result

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self._seen["collectors"].append(report.nodeid)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._seen["collected"].append(item.nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        (self._failed if report.failed else self._ran).add(id_of_test(report.nodeid))

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        for name, seen in getattr(node, "workeroutput", {}).get("fpcheck", {}).items():
            self._seen[name] += seen

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["fpcheck"] = self._seen
        elif session.exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            is_dry = self._config.option.collectonly or self._config.option.setuponly
            if not is_dry and self._conclude():
                session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self._lines:
            terminalreporter.write_line(f"fpcheck: {line}")

    def _conclude(self) -> bool:
        """Sum up the session, and say whether that fails it."""
        checked = Counter(self._seen["checked"])
        unchecked = [key for key in self._baseline if store.file_name(key) not in checked]
        vanished = [k for k in unchecked if self._has_vanished(self._baseline[k].invocation.test)]
        problems = [
            f"{count} checks share the result {name}; give each a `name` of its own"
            for name, count in checked.items()
            if count > 1
        ]
        if self._is_accepting:
            for key in vanished:
                (self.folder / store.file_name(key)).unlink(missing_ok=True)
            total = f"{len(checked)} checked, {len(vanished)} removed"
        else:
            problems += [
                f"{key.title} is in the baseline, and no longer checked" for key in vanished
            ]
            total = f"{len(checked)} compared, {len(vanished)} vanished"
            total += f", {len(unchecked) - len(vanished)} not selected"
        if not checked:
            problems.append("no test made a check with the `assert_conforms` fixture")
        more = [f"and {len(problems) - _SHOWN} more"] * (len(problems) > _SHOWN)
        self._lines = [*problems[:_SHOWN], *more, f"{self.folder}: {total}."]
        return bool(problems)

    def _has_vanished(self, test: str | None) -> bool:
        """Whether a result that was not checked is lost, and not just left out of this session."""
        if not test or test in self._failed:  # A test that failed may not have got to its check.
            return False
        file = test.partition("::")[0]
        if test in self._ran or not (self._config.rootpath / file).exists():
            return True
        # These two keep pytest from collecting a whole file.
        is_narrowed = getattr(self._config.option, "lf", False) or "::" in " ".join(
            self._config.args
        )
        is_collected = file in self._seen["collectors"] and not is_narrowed
        return is_collected and test not in self._seen["collected"]
