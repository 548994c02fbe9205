"""What a run prints: brief, with the most harmful first, and with signs of life in a log."""

import numpy as np
import pytest
from msgspec.structs import replace

from fpcheck.cli import terminal
from fpcheck.cli.summary import show_remarks, show_results
from fpcheck.options import with_defaults
from fpcheck.report import text
from fpcheck.results.compare import compare
from fpcheck.results.harm import harm
from support import check


def abs_with(damage):
    return check("abs", lambda x: damage(x, np.abs(x)).astype("f2"), dtype="float16")


@pytest.fixture
def by_harm():
    """Results for abs, the most harmful first."""
    return [
        abs_with(damage)
        for damage in (
            lambda x, y: np.where((y > 1e-3) & (y < 100), y * 1.1, y),
            lambda x, y: np.where((y > 1e-3) & (y < 100), y * 1.002, y),
            lambda x, y: np.where(x == 3, np.nan, y),
            lambda x, y: np.where(y < 2.0**-14, 0, y),
            lambda x, y: np.where(x == 0, x, y),
            lambda x, y: y,
        )
    ]


def test_wrong_values_come_before_flushing_and_the_sign_of_a_zero(by_harm):
    harms = [*map(harm, by_harm)]
    assert harms == sorted({*harms}, reverse=True)


def survey(by_harm):
    """60 ops on 3 targets. op0 is the least harmed of those that fail, and op4 the most."""
    *failing, right = by_harm
    return [
        replace(failing[4 - n] if n < 5 and target == "two" else right, op=f"op{n}", target=target)
        for target in ("one", "two", "three")
        for n in range(60)
    ]


def test_a_survey_is_a_table_and_the_worst_few(by_harm, capsys):
    show_results(survey(by_harm), with_defaults())
    lines = (shown := capsys.readouterr().out).splitlines()
    assert lines[0].split() == ["op", "dtype", "one", "two", "three"]
    assert [line.split()[0] for line in lines[1:6]] == ["op4", "op3", "op2", "op1", "op0"]
    assert " ".join(lines[5].split()).endswith("pass 0 ULP fail 0 ULP: zero_sign pass 0 ULP")
    assert [line[:3] for line in lines if line.endswith(" on two")] == ["op4", "op3", "op2"]
    assert "op59" in shown
    assert len(lines) < 60
    assert max(map(len, lines)) <= 160
    show_results(survey(by_harm), with_defaults(verbose=True))
    assert capsys.readouterr().out.count("  inputs ") == 180


def test_a_gate_shows_its_one_regression_and_not_the_baselines_failures(by_harm, capsys):
    results = [replace(result, baseline=compare(result, result)) for result in survey(by_harm)]
    worse = replace(by_harm[4], op="op59", target="three")
    results[-1] = replace(worse, baseline=compare(results[-1], worse))
    show_results(results, with_defaults(only_regressions=True))
    shown = capsys.readouterr().out
    assert shown.splitlines()[1].startswith("op59")
    assert "op59 float16 on three: regressed" in shown
    assert " on two" not in shown


def test_long_text_is_cut_and_wrapped(by_harm, capsys):
    show_results(
        [replace(by_harm[0], notes=["x" * 4000, "many words " * 400] * 50)], with_defaults()
    )
    lines = capsys.readouterr().out.splitlines()
    assert (max(map(len, lines)), len(lines) < 100) == (160, True)


def test_a_hundred_ops_that_are_left_out_are_each_named_once(capsys):
    ops = [f"op{n}" for n in range(120)]
    reasons = [f"lib.so:{{op}} has no {op} for float{n}" for op in ops for n in (16, 32)]
    show_remarks(reasons, [], as_json=False)
    shown = capsys.readouterr().out
    assert " ".join(shown.split()) == (
        f"Left out: lib.so:{{op}} has no {', '.join(ops)} for float16 or float32."
    )
    assert max(map(len, shown.splitlines())) <= 160


def test_correct_directed_rounding_is_called_that(any_target_rounds, capsys):
    def rounded_up(steps):
        return lambda x: (np.ones_like(x).view("i4") + np.int32(steps)).view("f4")

    right, wrong = (
        check("exp", rounded_up(steps), range="1e-20:1.001e-20", rounding="up", ulp=3.0)
        for steps in (1, 0)
    )
    assert right.max_ulp == 1
    show_results([right], with_defaults())
    assert "pass (partial)  correctly rounded  3 ULP" in capsys.readouterr().out
    assert "correctly rounded" not in text.paragraph(wrong)


def test_piped_progress_has_a_line_now_and_then(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(terminal.time, "monotonic", lambda: now)
    with terminal.TerminalProgress(checks=7).sweeping("exp float32 on numpy", 3600) as update:
        for now in range(3600):
            update(now)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "[1/7] exp float32 on numpy: 0% (5 s in all)"
    assert 60 < len(lines) < 90
