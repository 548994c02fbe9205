"""Summaries for CI systems: JUnit XML and Markdown."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from fpcheck.report import text
from fpcheck.results.baseline import is_regression
from fpcheck.results.model import Result

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit(results: Sequence[Result], only_regressions: bool = False) -> bytes:
    """A test case for each result. With `only_regressions`, the baseline's failures pass."""
    suite = ElementTree.Element("testsuite", name="fpcheck", tests=str(len(results)))
    for result in results:
        name = f"{result.op} {result.key.formats}"
        case = ElementTree.SubElement(
            suite, "testcase", classname=result.key.runner, name=name, time=str(result.seconds)
        )
        is_accepted = only_regressions and not is_regression(result)
        if (result.conforms or is_accepted) and not text.regressed(result):
            body = ElementTree.SubElement(case, "system-out")
        else:
            tag = "error" if result.verdict == "incomplete" else "failure"
            status = (
                f"{result.baseline.status}: " if result.baseline and text.regressed(result) else ""
            )
            body = ElementTree.SubElement(case, tag, message=status + text.headline(result))
        body.text = text.paragraph(result)
    for tag in "failure", "error":
        suite.set(f"{tag}s", str(len(suite.findall(f"*/{tag}"))))
    suites = ElementTree.Element("testsuites")
    suites.append(suite)
    document = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", ElementTree.tostring(suites, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{document}\n'.encode()


def markdown(results: Sequence[Result]) -> bytes:
    good = sum(result.conforms and not text.vanished(result) for result in results)
    bad = sum(not (result.conforms or text.vanished(result)) for result in results)
    regressed = sum(map(text.regressed, results))
    lines = [
        f"## fpcheck: {good} conform, {bad} do not, {regressed} regressed",
        "",
        "| op | format | target | verdict | faults | max ULP | tolerance | against the baseline |",
        "|---|---|---|---|---|--:|---|---|",
    ]
    for result in sorted(results, key=lambda result: (text.severity(result), result.key)):
        names = result.op, result.key.formats, result.key.runner, text.verdict(result)
        cells = (
            *names,
            text.troubles(result),
            "" if result.error else text.rounds_correctly(result) or text.max_error(result),
            result.tolerance.text,
            result.error or _changes(result),
        )
        lines.append(f"| {' | '.join(map(_as_text, cells))} |")
    return "\n".join([*lines, ""]).encode(errors="replace")


def _changes(result: Result) -> str:
    if not result.baseline:
        return ""
    return "; ".join([result.baseline.status, *(change.text for change in result.baseline.changes)])


def _as_text(cell: str) -> str:
    return re.sub(
        r"[\\`*_\[\]<>|&~$!#@:]", lambda found: f"&#{ord(found[0])};", " ".join(cell.split())
    )
