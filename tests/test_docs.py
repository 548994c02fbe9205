"""The manual's commands run, its links lead somewhere, and its lists are the product's."""

import os
import platform
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import ModuleType

import pytest

from fpcheck.analyses import registry
from fpcheck.native.machine import cpu_features, host_processor
from fpcheck.report.text import paragraph
from fpcheck.spec import target_name
from fpcheck.spec.catalogue import all_ops, profile_files
from fpcheck.targets import runner
from support import ROOT, check, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


LONG_PAGES = {"architecture", "builds", "complex", "ops", "pairs", "reports", "shapes"}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def with_commands():
    """The README's install fpcheck, which .ci/run and test_packaging.py do."""
    for page in PAGES[1:]:
        if any(language == "sh" for language, _ in blocks(page)):
            yield pytest.param(
                page, id=page.stem, marks=[pytest.mark.slow] * (page.stem in LONG_PAGES)
            )


def shell(command):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    return subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)


@pytest.mark.needs("cc")
@pytest.mark.parametrize("page", list(with_commands()))
def test_the_commands_run(page):
    """A block that begins with a file's name is that file."""
    for language, text in blocks(page):
        if name := re.match(r"(?:#|//) (\w+\.\w+)\n", text):
            write(name[1], text)
        for command in text.splitlines() if language == "sh" else ():
            done = shell(command)
            expected = command.endswith("# exits with 1")
            assert done.returncode == expected, (command, done.stdout, done.stderr)


def findings():
    for section in (ROOT / "docs/findings.md").read_text().split("\n## ")[1:]:
        library, version = section.split()[:2]
        for mark, right, command in re.findall(
            r"^\| (†?).*\|([^|]*)\| `(fpcheck [^`]*)` \|$", section, re.MULTILINE
        ):
            seen = library.lower(), version, bool(mark)
            yield pytest.param(*seen, right.strip(), command, id=command[8:])


@pytest.mark.slow
@pytest.mark.parametrize(("library", "version", "on_intel", "right", "command"), list(findings()))
@pytest.mark.machine_specific
def test_each_finding_shows_where_it_was_seen(library, version, on_intel, right, command):
    installed = platform.libc_ver()[1] if library == "glibc" else metadata.version(library)
    if installed.partition("+")[0] != version or on_intel == host_processor()[0].startswith(
        "znver"
    ):
        pytest.skip(f"it was seen with {library} {version} on {'Intel' if on_intel else 'AMD'}")
    if bool(cpu_features("avx512f")) != on_intel and library != "glibc":
        pytest.skip(f"it was seen {'with' if on_intel else 'without'} AVX-512")
    done = shell(command)
    assert done.returncode == (" explain " not in command), done.stdout + done.stderr
    if right.startswith("Either"):  # No fault, but the libraries disagree.
        assert len(set(re.findall(r"^(?:numpy|torch) +(\S+)", done.stdout, re.MULTILINE))) == 2
    elif " explain " in command:
        inputs = re.findall(r"^exact(?! imaginary)", done.stdout, re.MULTILINE)
        assert done.stdout.count(" fault") == len(inputs) > 0, done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_op_profile_and_page_is_listed():
    def words(name):
        return set(re.findall(r"[\w.-]+", (ROOT / name).read_text()))

    assert {op.family for op in all_ops()} <= words("docs/ops.md")
    assert set(profile_files()) <= words("docs/tolerances.md")
    assert {page.name for page in PAGES[1:]} <= words("README.md")


def test_the_architectures_recipes_work_as_written(monkeypatch):
    analysis, target = (
        text for kind, text in blocks(ROOT / "docs/architecture.md") if kind == "python"
    )
    exec(analysis, toy := {})
    for listed in registry.PROPERTIES, registry.ANALYSES:
        monkeypatch.setitem(listed, "no_negative_zero", toy["NoNegativeZero"])
    result = check("negative", "numpy", dtype="float16", require="no_negative_zero")
    assert (result.verdict, result.properties["no_negative_zero"].violations) == ("fail", 1)
    assert "1 violations over 63,490 results" in paragraph(result)

    exec(target, vars(module := ModuleType("pymath_library")))
    monkeypatch.setitem(sys.modules, "fpcheck.targets.pymath_library", module)
    monkeypatch.setitem(runner._ADAPTERS, "pymath", ("pymath_library", "load"))
    monkeypatch.setattr(target_name, "LIBRARIES", (*target_name.LIBRARIES, "pymath"))
    result = check("tanh", "pymath", dtype="float64", range="0.1:3", sample=100)
    assert (result.verdict, result.environment.function) == ("pass", "math.tanh")
