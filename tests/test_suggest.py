"""The absolute bound of a known issue, and suggested entries: tight, and true of the next seed."""

from pathlib import Path

import numpy as np
import pytest

import fpcheck as api
from fpcheck.analyses.accuracy.judge import Judge
from fpcheck.results.suggest import suggest_entries
from fpcheck.runs.progress import Progress
from fpcheck.runs.rerun import Rerun
from fpcheck.spec.known_issues import load_known_issues
from fpcheck.workers.executors import InlineExecutor
from support import check, fpcheck, rounded, stepped, write


def entry(op, inputs, bounds, dtype="float32"):
    return f"- {{op: {op}, dtype: {dtype}, target: '*', range: {inputs}, action: expect, {bounds}, reason: r}}\n"


@pytest.mark.parametrize("takes_shortcuts", [True, False])
@pytest.mark.parametrize(
    ("entries", "most_steps"),
    [
        (["max_ulp: 100, max_abs_error: 2.45e-6"], (20, 10)),
        (["max_ulp: 15.5, max_abs_error: 2.45e-6"], (15, 10)),
        (["max_abs_error: 2.45e-6, faults: [accuracy]"], (20, 10)),
        (["max_ulp: 100, max_abs_error: 2.45e-6", "max_ulp: 12.5"], (20, 12)),
        (["max_ulp: 100, max_abs_error: 2.45e-6", "max_ulp: 9, max_abs_error: 1e-6"], (20, 10)),
        # The larger of each bound would excuse every one of the results.
        (["max_ulp: 100, max_abs_error: 1e-9", "max_ulp: 12.5, max_abs_error: 1"], (12, 12)),
    ],
)
def test_an_error_must_be_within_both_bounds(entries, most_steps, takes_shortcuts, monkeypatch):
    """An ULP is 1.19e-7 below 2, and twice that above it."""
    monkeypatch.setattr(Judge, "takes_shortcuts", takes_shortcuts)

    def steps(x):
        return (x.view("i4") >> 12) % 32

    x = np.arange(0x3FFE0000, 0x40020000, dtype="u4").view("f4")
    result = check(
        "abs",
        lambda x: stepped(x, np.where(x < 2, -1, 1) * steps(x)),
        bits="0x3ffe0000:0x4001ffff",
        issues="".join(entry("abs", "[1, 3]", bounds) for bounds in entries),
    )
    assert (
        result.counts.excused == ((steps(x) > 0) & (steps(x) <= np.where(x < 2, *most_steps))).sum()
    )


def test_the_shortcuts_heed_an_absolute_bound(monkeypatch):
    def run():
        issues = entry("exp", "[0, 1]", "max_ulp: 1000, max_abs_error: 3e-6")
        target = rounded(np.exp)
        return check(
            "exp", lambda x: stepped(target(x), x.view("i4") % 40), range="0.68:0.7", issues=issues
        )

    quick = run()
    monkeypatch.setattr(Judge, "takes_shortcuts", False)
    assert quick.counts == run().counts
    assert 0 < quick.counts.excused < quick.counts.failed


@pytest.mark.parametrize(("bound", "verdict"), [(2e-4, "known"), (5e-5, "fail")])
def test_the_bound_holds_for_complex_and_double_results(bound, verdict):
    for op, dtype, inputs in ("negative", "float64", "[1, 2]"), ("sqrt", "complex64", '["*", "*"]'):
        issues = entry(op, inputs, f"max_ulp: 1e30, max_abs_error: {bound}", dtype)
        result = check(
            op,
            lambda x, op=op: getattr(np, op)(x) + 1e-4,
            dtype=dtype,
            listed=("1.5",),
            issues=issues,
        )
        assert result.verdict == verdict


def suggested(result, problems=None):
    def on_problem(error):
        problems.append(str(error))

    with InlineExecutor() as executor:
        entries = suggest_entries(result, Rerun(result, None, executor, Progress(), on_problem))
        return write("issues.yaml", "\n".join(entries))


KERNELS = """
    import numpy as np

    def cancelling(x):
        return (np.float16(1) + np.tanh(x / np.float16(2))) / np.float16(2) + (x < -6) * np.float16(2e-4)

    def zero(x):
        return np.where(x < -3, np.float16(0), cancelling(x))

    def rare(x):
        wrong = (x.view("u2") % 97 == 0) & (abs(x) < 1000)
        return (abs(x).view("i2") + wrong * (1 + x.view("u2") % 31)).astype("i2").view("f2")

    def in_whole_vectors(x):
        return np.where((x == 3) & (len(x) >= 16), np.float16("nan"), abs(x))

    def uneven(x):
        steps = np.where((x > 1) & (x < 2), 900, np.where((x >= 2) & (x < 1000), 1, 0))
        return (abs(x).view("i2") + steps).astype("i2").view("f2")

    def worse_far_out(x):
        return np.where(x == 100, np.float16(101), uneven(x))
"""


@pytest.fixture
def run(monkeypatch, tmp_path):
    """A check in float16 of one of the kernels, which are imported as a module."""
    write("planted_kernels.py", KERNELS)
    monkeypatch.syspath_prepend(tmp_path)
    return lambda op, name, **options: api.check(
        op, f"planted_kernels:{name}", dtype="float16", **options
    )


def test_entries_for_a_cancellation_do_not_excuse_returning_zero(run):
    issues = suggested(run("sigmoid", "cancelling"))
    assert run("sigmoid", "cancelling", known_issues=issues).verdict == "known"
    write(issues, issues.read_text().replace("cancelling", "zero"))
    zero = run("sigmoid", "zero", known_issues=issues, range=(-7.5, -6.5))
    assert (zero.verdict, zero.counts.excused) == ("fail", 0)
    # The bound in ULP alone would have.
    write(issues, issues.read_text().replace("max_abs_error", "# max_abs_error"))
    assert run("sigmoid", "zero", known_issues=issues, range=(-7.5, -6.5)).counts.excused


def test_entries_from_one_seed_hold_for_every_input(run):
    sampled = run("abs", "rare", sample=2000)
    assert (
        run(
            "abs", "rare", known_issues=write("i.yaml", "\n".join(suggest_entries(sampled)))
        ).verdict
        == "fail"
    )
    issues = suggested(sampled)
    assert "not checked" not in issues.read_text()
    assert run("abs", "rare", known_issues=issues).verdict == "known"


def test_entries_for_a_sample_of_doubles_leave_no_gaps_for_the_next_seed():
    def run(**options):
        options |= {"dtype": "float64", "range": (1, 2), "sample": 3000, "name": "k"}
        return api.check("abs", lambda x: x + 1e-9 * ((x > 1.2) & (x < 1.8)), **options)

    issues = write("i.yaml", "\n".join(suggest_entries(run())))
    assert run(known_issues=issues, seed=1).verdict == "known"
    ((span,),) = load_known_issues(issues)[0].inputs
    assert 1.19 < np.uint64(span.first).view("f8") <= 1.2


def test_a_large_error_in_one_place_does_not_loosen_the_rest(run):
    issues = suggested(run("abs", "uneven"))
    assert run("abs", "uneven", known_issues=issues).verdict == "known"
    assert load_known_issues(issues)[-1].max_ulp == 1.01
    write(issues, issues.read_text().replace("uneven", "worse_far_out"))
    assert run("abs", "worse_far_out", known_issues=issues).unexcused == 1


def test_a_short_range_is_run_again_in_a_long_array(run):
    issues = suggested(run("abs", "in_whole_vectors"))
    assert "checked on every input" in issues.read_text()
    assert run("abs", "in_whole_vectors", known_issues=issues).verdict == "known"


def test_entries_that_cannot_be_checked_say_so():
    problems, options = [], {"dtype": "float16", "range": (1, 2), "name": "k"}
    issues = suggested(api.check("abs", np.negative, **options), problems)
    assert problems == ["its target or its op was an object in Python"]
    assert "not checked" in issues.read_text()
    assert api.check("abs", np.negative, known_issues=issues, **options).verdict == "known"


@pytest.mark.slow
def test_suggested_entries_are_needed_until_a_bound_is_loosened():
    write("k.py", KERNELS)
    targets = "--target", "k.py:cancelling,k.py:in_whole_vectors", "--dtype", "float16"
    fpcheck("run", "--op", "sigmoid,abs", *targets, "--sample", 3000, status=1)
    write("known_issues.yaml", entries := fpcheck("issues", "suggest").stdout)
    fpcheck("run", "--op", "sigmoid,abs", *targets, "--sample", 3000, "--seed", 1)
    assert fpcheck("issues", "check").stdout.count(" needed ") == entries.count("- op:")
    loose = entries.replace("max_abs_error: ", "max_abs_error: 1e9  # ", 1)
    Path("known_issues.yaml").write_text(loose)
    assert "max_abs_error" in fpcheck("issues", "check", status=1).stdout
