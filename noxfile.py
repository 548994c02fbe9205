"""`nox` runs every check that CI does. `nox -s bench` runs the benchmarks."""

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
    python(session, "-m", "pytest", "-n", "auto", *session.posargs)


@nox.session
def bench(session: nox.Session) -> None:
    """All benchmarks, or one: `nox -s bench -- sweeps exp`."""
    for name in session.posargs[:1] or ["sweeps", "overheads", "catalogue"]:
        python(session, f"benchmarks/{name}.py", *session.posargs[1:])
