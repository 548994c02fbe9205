import os

import pytest
from hypothesis import settings

from fpcheck.spec.target_name import TargetName

pytest_plugins = ["skip_markers", "gpu_markers"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


def pytest_configure(config):
    # Not the user's cache. It lasts between runs, which is safe since its keys cover the source.
    os.environ["FPCHECK_CACHE"] = str(config.cache.mkdir("fpcheck"))
    for name in "FORCE_COLOR", "TTY_COMPATIBLE", "COLUMNS", "TEST_TOTAL_SHARDS":
        os.environ.pop(name, None)
    # Hundreds of commands would each compile fpcheck's source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Each test process has a core, so more workers than one for each run would only cost start-ups.
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])


@pytest.fixture
def any_target_rounds(monkeypatch):
    """Lets a planted Python target be judged in a directed mode."""
    monkeypatch.setattr(TargetName, "is_c", True)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """So that no test sees the repository's known issues or writes to its reports."""
    monkeypatch.chdir(tmp_path)
