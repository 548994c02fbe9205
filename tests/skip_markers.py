"""This pytest plugin skips the tests that a machine cannot run, and can forbid that.

| Marker             | The test skips                                   | With `--fail-on-skip` |
|--------------------|--------------------------------------------------|-----------------------|
| `needs(*programs)` | if none of these programs is there               | it fails              |
| `imports(*names)`  | if one of these packages is missing              | it fails              |
| `only_on(*names)`  | on another system or processor, such as `linux`  | it still skips        |
| `machine_specific` | by itself, where a real fault has not been seen  | it still skips        |

With that option every other skip fails too, except for want of a real GPU. So a job that is meant
to install everything cannot pass by leaving tests out.
"""

import importlib.util
import platform
import shutil
import sys

import pytest

_PLATFORMS = {"linux", "darwin", "x86_64", "aarch64", "arm64"}


def pytest_addoption(parser):
    parser.addoption(
        "--fail-on-skip",
        action="store_true",
        help="fail a test that skips, unless it is for another kind of machine",
    )


def pytest_configure(config):
    for line in (
        "needs(*programs): needs a program of one of these names",
        "imports(*names): needs all of these Python packages",
        "only_on(*names): needs this sys.platform, this platform.machine(), or both",
        "machine_specific: demands a real fault, and skips itself where that has not been seen",
    ):
        config.addinivalue_line("markers", line)


def skip_for_this_machine(item, reason):
    """This skips a test for want of something that cannot be installed."""
    item.add_marker("machine_specific")
    pytest.skip(reason)


def pytest_runtest_setup(item):
    for name in (name for marker in item.iter_markers("only_on") for name in marker.args):
        assert name in _PLATFORMS, f"{name} is no platform, so this test would never run"
        if name not in (sys.platform, platform.machine()):
            skip_for_this_machine(item, f"runs only on {name}")
    for marker in item.iter_markers("needs"):
        if not any(map(shutil.which, marker.args)):
            pytest.skip(f"needs {marker.args[0]}")
    for name in (name for marker in item.iter_markers("imports") for name in marker.args):
        if not importlib.util.find_spec(name):
            pytest.skip(f"needs {name}, which the [frameworks] extra installs")


def _fail_if_skipped(report, config):
    if config.getoption("fail_on_skip") and report.skipped and not hasattr(report, "wasxfail"):
        *_, reason = report.longrepr
        report.outcome, report.longrepr = "failed", f"--fail-on-skip forbids this. {reason}"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    report = yield
    if not item.get_closest_marker("machine_specific"):
        _fail_if_skipped(report, item.config)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    _fail_if_skipped(report, collector.config)
    return report
