"""`nox` runs every check that CI does. `nox -s bench` runs the benchmarks."""

import argparse
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.default_venv_backend = "none"  # The sessions use the environment that nox is in.
IN_PARALLEL = "-n", "auto", "--dist", "worksteal"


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
def types_on_macos(session: nox.Session) -> None:
    """mypy finds the uses of what only Linux has. It runs on any system."""
    python(session, "-m", "mypy", "--platform", "darwin", "--cache-dir", ".mypy_cache/darwin")


@nox.session
def tests(session: nox.Session) -> None:
    python(session, "-m", "pytest", *IN_PARALLEL, *session.posargs)


@nox.session(venv_backend="venv")
def newest_mpmath(session: nox.Session) -> None:
    """torch keeps the main environment on an older one."""
    session.install(".[test]")
    subjects = "catalogue user_ops branches limits cache_keys unfit float64_range undecided"
    subjects += " doubles samples"
    tests = [f"tests/test_{subject}.py" for subject in subjects.split()]
    session.run("pytest", *IN_PARALLEL, *tests, env={"MPMATH_NOGMPY": "1"})


@nox.session(venv_backend="venv")
def oldest_dependencies(session: nox.Session) -> None:
    """The tests run with each dependency at the lower bound that pyproject.toml gives it."""
    project = nox.project.load_toml()["project"]
    extras = project["optional-dependencies"]
    bounded = [*project["dependencies"], *extras["test"], *extras["cluster"]]
    session.install(".", *(requirement.replace(">=", "==") for requirement in bounded))
    session.run("pytest", *IN_PARALLEL, *session.posargs)


# Emulation is slow, so these are the few tests of each part that depends on the processor.
AARCH64_TESTS = {
    "tables": [
        "test_catalogue.py::test_exactly_the_misrounded_results_are_found[exp]",
        "test_doubles.py::test_counts_and_errors_are_mpfrs[exp]",
    ],
    "formulas": [
        "test_pairs.py::test_exactly_the_misrounded_pairs_are_found[divide]",
        "test_formula64.py::test_the_value_is_within_the_bound[pow]",
    ],
    "c": [
        "test_targets.py::test_a_shared_library_is_called_and_calls_its_own_functions",
        "test_targets.py::test_a_library_that_flushes_is_judged_so_and_disturbs_nothing_else",
        "test_shapes.py::test_libm_is_called_by_its_own_prototypes[float32-frexp]",
        "test_complex.py::test_libm_takes_and_returns_complex_numbers",
        "test_c_arrays.py",
    ],
    "rounding": [
        "test_rounding.py::test_errors_steps_and_counts_in_each_mode[exp]",
        "test_rounding.py::test_libm_really_runs_in_the_mode",
        "test_targets.py::test_a_rounding_mode_stays_with_the_target",
    ],
    "flags": [
        "test_c_exceptions.py::test_a_violation_is_pinned_to_its_input",
        "test_c_exceptions.py::test_what_c_leaves_open_passes",
        "test_c_exceptions.py::test_a_signalling_nan_is_left_open_unless_quiet_is_required",
        "test_c_exceptions.py::test_an_overflow_is_due_in_every_mode_even_if_the_result_is_finite",
        "test_c_exceptions.py::test_bisection_pins_a_spurious_flag_of_a_function_over_arrays",
        "test_c_exceptions.py::test_bisection_finds_each_input_that_makes_numpy_warn",
    ],
}


@nox.session
def aarch64(session: nox.Session) -> None:
    """Tests run on an emulated aarch64: every part's, or some, as in `nox -s aarch64 -- tables`."""
    if unknown := set(session.posargs) - set(AARCH64_TESTS):
        session.error(f"{min(unknown)} is no part; choose from {', '.join(AARCH64_TESTS)}")
    parts = session.posargs or AARCH64_TESTS
    tests = [f"tests/{test}" for part in parts for test in AARCH64_TESTS[part]]
    # The tests keep their tables in pytest's cache, and these must be fitted on aarch64.
    options = "--verbose", "-m", "", "--fail-on-skip", "-o", "cache_dir=.nox/aarch64/pytest"
    command = "scripts/aarch64.sh", "-m", "pytest", *options, *tests
    session.run(*command, env={"HOST_PYTHON": sys.executable}, external=True)


@nox.session
def bench(session: nox.Session) -> None:
    """All benchmarks, or one: `nox -s bench -- sweeps exp`."""
    every = [
        "sweeps",
        "overheads",
        "catalogue",
        "features",
        "doubles",
        "shapes",
        "c_libraries",
        "targets",
        "scaling",
        "gpu_instructions",
    ]
    for name in session.posargs[:1] or every:
        python(session, f"benchmarks/{name}.py", *session.posargs[1:])


# Hosted runners differ in AVX-512 and all have AVX2. Holding NumPy to that makes them one machine.
PINNED_NUMPY = "numpy[avx2]" if platform.machine() == "x86_64" else "numpy"
# The nightly names its targets, so that one which stops working fails it.
NIGHTLY_TARGETS = os.environ.get("FPCHECK_TARGETS", PINNED_NUMPY).split(",")
# Approximate instructions differ between GPUs, so CuPy's known issues are wider than any one GPU
# needs. On a sample, `issues check` asks only whether each entry is still needed.
CUPY_REVIEW_SAMPLE = "1000000"
BASELINE, TONIGHT = os.environ.get("FPCHECK_BASELINE", "reports/baseline"), "reports/nightly"


Statuses = dict[str, int]  # By command.


def fpcheck(*arguments: str) -> Statuses:
    """It does not raise, so that a failing step does not cost the night its report."""
    print(command := shlex.join(["fpcheck", *arguments]), flush=True)
    return {command: subprocess.run([sys.executable, "-m", "fpcheck", *arguments]).returncode}


def sweep(*options: str) -> Statuses:
    def run_on(targets: list[str]) -> tuple[str, ...]:
        return "run", "--target", ",".join(targets), "--out", TONIGHT, *options

    common = run_on(NIGHTLY_TARGETS)
    statuses = fpcheck(*common, "--op", "all", "--skip-op", "erfinv")
    # SciPy's erfinv takes microseconds for each input outside its domain: hours in all.
    statuses |= fpcheck(*common, "--op", "erfinv", "--range", "-1.01:1.01")
    statuses |= fpcheck(*common, "--op", "cast", "--to", "bfloat16")
    # CuPy lacks float8, and its faults in float64 are not yet among the known issues.
    if on_cpu := [target for target in NIGHTLY_TARGETS if target != "cupy"]:
        statuses |= fpcheck(*run_on(on_cpu), "--op", "cast", "--to", "float8_e4m3fn")
        statuses |= fpcheck(*run_on(on_cpu), "--op", "all", "--dtype", "float64")
    return statuses | fpcheck(*common, "--op", "binary", "--dtype", "int16")


def conclude(session: nox.Session, statuses: Statuses, sample: str | None = None) -> None:
    outputs = "--junit", f"{TONIGHT}/junit.xml", "--markdown", f"{TONIGHT}/summary.md"
    for target in NIGHTLY_TARGETS:
        size = sample or (CUPY_REVIEW_SAMPLE if target == "cupy" else None)
        sampled = ["--sample", size] if size else []
        statuses |= fpcheck("issues", "check", "--target", target, *sampled)
    compared = ["--baseline", BASELINE] if BASELINE else []
    if compared:
        statuses |= fpcheck("compare", BASELINE, TONIGHT)
    fail_above(0, session, statuses | fpcheck("report", TONIGHT, *compared, *outputs))


def fail_above(allowed: int, session: nox.Session, statuses: Statuses) -> None:
    if failed := [
        f"status {n} from {command}" for command, n in statuses.items() if not 0 <= n <= allowed
    ]:
        session.error("\n".join(failed))


@nox.session
def nightly(session: nox.Session) -> None:
    """Sweep the catalogue, check the known issues, compare with the baseline, and report."""
    if "--resume" not in session.posargs:
        # Last night's results would hide an op that has vanished since.
        shutil.rmtree(TONIGHT, ignore_errors=True)
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--sample")
    sample = parser.parse_known_args(session.posargs)[0].sample
    conclude(session, sweep(*session.posargs), sample)


@nox.session
def nightly_shard(session: nox.Session) -> None:
    """One machine's part: `nox -s nightly_shard -- --shard 3 --shards 8`."""
    fail_above(1, session, sweep(*session.posargs))  # The merge gives the verdict.


@nox.session
def nightly_merge(session: nox.Session) -> None:
    """The rest of the nightly, from folders of shards: `nox -s nightly_merge -- DIR...`."""
    conclude(session, fpcheck("merge", *session.posargs, "--out", TONIGHT))
