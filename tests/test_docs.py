"""The manual's commands run, its links lead somewhere, and its lists are the product's."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fpcheck.spec.catalogue import all_ops, profile_files
from support import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def with_commands():
    """The README's install fpcheck, which .ci/run and test_packaging.py do."""
    for page in PAGES[1:]:
        if page.stem == "findings" or any(language == "sh" for language, _ in blocks(page)):
            slow = page.stem in ("findings", "architecture")
            yield pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * slow)


@pytest.mark.needs("cc")
@pytest.mark.parametrize("page", list(with_commands()))
def test_the_commands_run(page):
    """A block that begins with a file's name is that file."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    in_tables = "\n".join(re.findall(r"\| `(fpcheck [^`]*)` \|$", page.read_text(), re.MULTILINE))
    for language, text in [*blocks(page), ("sh", in_tables)]:
        if name := re.match(r"(?:#|//) (\w+\.\w+)\n", text):
            write(name[1], text)
        for command in text.splitlines() if language == "sh" else ():
            done = subprocess.run(command, shell=True, env=environment, capture_output=True)
            # A finding may be fixed in another release, or need another processor.
            expected = (0, 1) if page.stem == "findings" else [command.endswith("# exits with 1")]
            assert done.returncode in expected, (command, done.stdout, done.stderr)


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

    assert {op.name for op in all_ops()} <= words("docs/ops.md")
    assert set(profile_files()) <= words("docs/tolerances.md")
    assert {page.name for page in PAGES[1:]} <= words("README.md")
