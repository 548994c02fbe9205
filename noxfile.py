"""`nox` runs every check that CI does. `nox -s bench` runs the benchmarks."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.default_venv_backend = "none"  # The sessions use the environment that nox is in.


def python(session: nox.Session, *arguments: str) -> None:
    session.run(sys.executable, *arguments)


@nox.session
def lint(session: nox.Session) -> None:
    python(session, "-m", "ruff", "check", ".")
    python(session, "-m", "ruff", "format", "--check", ".")
    session.run(str(Path(sys.executable).with_name("lint-imports")))


@nox.session
def types(session: nox.Session) -> None:
    python(session, "-m", "mypy")


@nox.session
def tests(session: nox.Session) -> None:
    python(session, "-m", "pytest", "-n", "auto", "--dist", "worksteal", *session.posargs)


@nox.session(venv_backend="venv")
def newest_mpmath(session: nox.Session) -> None:
    """torch keeps the main environment on an older one."""
    session.install(".", "gmpy2", "hypothesis", "pytest", "pytest-xdist")
    tests = "tests/test_catalogue.py", "tests/test_user_ops.py"
    session.run("pytest", "-n", "auto", *tests, env={"MPMATH_NOGMPY": "1"})


@nox.session
def bench(session: nox.Session) -> None:
    """All benchmarks, or one: `nox -s bench -- sweeps exp`."""
    every = ["sweeps", "overheads", "catalogue", "features", "targets", "scaling"]
    for name in session.posargs[:1] or every:
        python(session, f"benchmarks/{name}.py", *session.posargs[1:])


# Hosted runners differ in AVX-512 and all have AVX2. Holding NumPy to that makes them one machine.
PINNED_NUMPY = "numpy[avx2]" if platform.machine() == "x86_64" else "numpy"
# The nightly names its targets, so that one which stops working fails it.
NIGHTLY_TARGETS = os.environ.get("FPCHECK_TARGETS", PINNED_NUMPY)
BASELINE, TONIGHT = os.environ.get("FPCHECK_BASELINE", "reports/baseline"), "reports/nightly"


def fpcheck(*arguments: str) -> int:
    """The exit status, so that a failing step does not cost the night its report."""
    print("fpcheck", *arguments, flush=True)
    return subprocess.run([sys.executable, "-m", "fpcheck", *arguments]).returncode


def sweep(*options: str) -> list[int]:
    common = "run", "--target", NIGHTLY_TARGETS, "--out", TONIGHT, *options
    # SciPy's erfinv takes microseconds for each input outside its domain: hours in all.
    return [
        fpcheck(*common, "--op", "all", "--skip-op", "erfinv"),
        fpcheck(*common, "--op", "erfinv", "--range", "-1.01:1.01"),
        fpcheck(*common, "--op", "cast", "--to", "bfloat16,float8_e4m3fn"),
        fpcheck(*common, "--op", "binary", "--dtype", "int16"),
    ]


def conclude(session: nox.Session, statuses: list[int]) -> None:
    outputs = "--junit", f"{TONIGHT}/junit.xml", "--markdown", f"{TONIGHT}/summary.md"
    statuses.append(fpcheck("issues", "check", "--target", NIGHTLY_TARGETS))
    compared = ["--baseline", BASELINE] if BASELINE else []
    if compared:
        statuses.append(fpcheck("compare", BASELINE, TONIGHT))
    statuses.append(fpcheck("report", TONIGHT, *compared, *outputs))
    if any(statuses):
        session.error(f"the steps ended with {statuses}")


@nox.session
def nightly(session: nox.Session) -> None:
    """Sweep the catalogue, check the known issues, compare with the baseline, and report."""
    if "--resume" not in session.posargs:
        # Last night's results would hide an op that has vanished since.
        shutil.rmtree(TONIGHT, ignore_errors=True)
    conclude(session, sweep(*session.posargs))


@nox.session
def nightly_shard(session: nox.Session) -> None:
    """One machine's part: `nox -s nightly_shard -- --shard 3 --shards 8`."""
    if max(statuses := sweep(*session.posargs)) > 1:  # The merge gives the verdict.
        session.error(f"the steps ended with {statuses}")


@nox.session
def nightly_merge(session: nox.Session) -> None:
    """The rest of the nightly, from folders of shards: `nox -s nightly_merge -- DIR...`."""
    conclude(session, [fpcheck("merge", *session.posargs, "--out", TONIGHT)])
