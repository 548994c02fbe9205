"""A test that cannot run skips, and `--fail-on-skip` lets only another machine's tests do that."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support import ROOT, write

TESTS = """
    import sys, pytest

    @pytest.mark.needs("no-such-program", "sh")
    @pytest.mark.imports("json")
    @pytest.mark.only_on(sys.platform)
    def test_runs(): pass

    @pytest.mark.needs("no-such-program")
    def test_program(): pass

    @pytest.mark.imports("json", "no_such_package")
    def test_package(): pass

    def test_plain(): pytest.skip("for no good reason")

    @pytest.mark.only_on("linux", "darwin")
    def test_other_system(): pass

    @pytest.mark.machine_specific
    def test_other_machine(): pytest.skip("it was seen elsewhere")
"""


@pytest.mark.parametrize(
    ("options", "unexcused"), [((), "skipped"), (("--fail-on-skip",), "failed")]
)
def test_which_skips_are_failures(options, unexcused, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "tests"))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    write("test_each.py", TESTS)
    write("test_whole_file.py", "import pytest\npytest.importorskip('no_such_package')")
    command = [sys.executable, "-m", "pytest", "-p", "skip_markers", "--junit-xml=out.xml"]
    done = subprocess.run([*command, "--continue-on-collection-errors", *options])
    assert done.returncode == (unexcused == "failed")

    outcomes = {"skipped": "skipped", "error": "failed", "failure": "failed"}
    found = {
        case.get("name"): outcomes[case[0].tag] if len(case) else "passed"
        for case in ElementTree.parse("out.xml").iter("testcase")
    }
    assert found == {
        "test_runs": "passed",
        **dict.fromkeys(("test_other_system", "test_other_machine"), "skipped"),
        **dict.fromkeys(
            ("test_program", "test_package", "test_plain", "test_whole_file"), unexcused
        ),
    }
