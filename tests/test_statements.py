"""What results, pages and reproducers say is true."""

import html
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import fpcheck as api
from fpcheck.report import text
from fpcheck.report.html import write_report
from fpcheck.results.compare import as_baseline, compare, counts_as_regression
from support import bits_of, check, fpcheck, rounded, slow, stepped, write

TOLERANCES = (
    {"ulp": 0.5},
    {"ulp": 3.0},
    {"ulp": 1000.0},
    {"atol": 1e39},
    {"steps": 99, "allow_flush": True},
)


def flushed(x):
    return np.where(np.abs(x) < np.finfo(x.dtype).smallest_normal, 0, x)


@pytest.mark.parametrize(
    ("op", "target", "inputs"),
    [
        ("exp", lambda x: flushed(rounded(np.exp)(x)), {"range": "-104:-87"}),
        ("exp", lambda x: np.where(x < -103, 0, rounded(np.exp)(x)), {"range": "-104:-102"}),
        (
            "exp",
            lambda x: np.where(x > 88.7228, np.inf, rounded(np.exp)(x)),
            {"range": "88.72:88.73"},
        ),
        ("sqrt", lambda x: np.sqrt(flushed(x)), {"range": "1.1e-38:1.2e-38"}),
        ("abs", lambda x: np.where(x == x[5], 0, x), {"range": "1e-45:1e-40"}),
        ("multiply", lambda x, y: flushed(x) * y, {"dtype": "float16", "range": "1e-7:1e-4,0.5:4"}),
    ],
)
def test_the_largest_error_is_the_same_under_any_tolerance(op, target, inputs):
    results = [check(op, target, **inputs, **tolerance) for tolerance in TOLERANCES]
    assert results[0].verdict == "fail"
    assert results[3].verdict == "pass"
    assert "max ULP leaves them out" in text.paragraph(results[3])
    assert all(result.worst == results[0].worst for result in results)
    assert all(result.histogram == results[0].histogram for result in results)
    assert results[0].max_ulp <= 0.500001


def test_a_property_says_what_it_covered_and_never_holds_over_nothing():
    def said(op, **options):
        return dict(text.behaviours(check(op, "numpy", require="all", **options)))

    steps = f"holds over {bits_of(1e-44):,} steps within 0.0 (0x00000000) to 1e-44 (0x00000007)"
    assert said("sqrt", bits="0x00000000:0x00000007")["monotonic"] == steps
    assert said("sqrt", listed=("2",))["monotonic"].startswith("not checked")
    assert set(said("tanh", bits="0x7fc00000:0x7fc00009").values()) == {
        "not checked: these inputs gave nothing to compare",
        "holds for any representable values among 10 results",
    }
    assert said("abs", range="1:2")["symmetric"] == "holds over 8,388,609 mirror images"
    with pytest.raises(api.UsageError, match="monotonic would check nothing"):
        check("sqrt", "numpy", range="-2:-1", require="monotonic")


def sqrt_off(steps):
    """Its largest error is near 1, and it has a smaller one near 3."""

    def target(x):
        return stepped(np.sqrt(x), 900 * (x == 1.25) + steps * (x == 3))

    return check("sqrt", target, range="1:4", ulp=1000.0)


def test_a_region_whose_largest_error_rose_is_a_regression():
    baseline = as_baseline(sqrt_off(5))
    worse = compare(baseline, sqrt_off(50))
    assert (counts_as_regression(worse, "any"), counts_as_regression(worse, "max")) == (True, False)
    assert worse.changes[0].text.startswith("sqrt from 3 to 3.0078: 10x worse")
    assert compare(baseline, sqrt_off(2)).status == "changed"


def test_a_baseline_without_regional_maxima_asks_to_be_accepted_again_once_outputs_change():
    baseline = as_baseline(sqrt_off(5))
    older = replace(baseline, regions=replace(baseline.regions, max_ulp=[]))
    assert compare(older, sqrt_off(5)).status == "same"
    changed = compare(older, sqrt_off(50))
    assert changed.status == "regressed"
    assert "run `fpcheck accept` again" in changed.changes[0].text


@pytest.mark.parametrize(
    ("x", "steps", "ulp", "reads"),
    [(-1e-20, 1, 2.0, "just over"), (-3e-12, 1, 2.0, "2.00005")],
)
def test_a_failing_error_never_reads_as_its_bound(x, steps, ulp, reads):
    """exp(x) is a hair below 1, where the float above 1 is a hair over 2 ULP away."""
    result = check("exp", lambda v: stepped(np.ones_like(v), steps), listed=(repr(x),), ulp=ulp)
    assert result.verdict == "fail"
    assert f"max {reads}" in text.headline(result)
    write_report([result], Path("report"))
    for page in "index.html", "op-exp.html":
        assert f"<b>{reads}" in Path("report", page).read_text()


KERNEL = """
    import numpy as np
    def step(y, where): return (y.view("i4") + np.int32(2) * where).view("f4")
    def inside_the_default(x): return step(np.exp(x.astype(float)).astype("f4"), x == 1.5)
    def in_the_tail(x): return step(abs(x), np.arange(len(x)) >= len(x) // 8 * 8)
    def falls(x): return step(abs(x), x == np.nextafter(np.float32(1.5), 0))
    def lopsided(x): return step(abs(x), x == -1.5)
    def raises(x): return abs(x) if (x != 1.5).all() else 1 / 0
    def long(x): return abs(x) if len(x) < 1000 else 1 / 0
    def pair(x, y): return step(x + y, (x == 1.5) & (y == 3) & (x.size > 9))
"""


@pytest.mark.parametrize(
    ("options", "count"),
    [
        slow("--op exp --target k.py:inside_the_default --range 1:2 --ulp 1", 1),
        ("--op exp --target k.py:inside_the_default --range 1:2 --profile tight.yaml", 1),
        ("--op abs --target k.py:in_the_tail --sample 1001 --seed 3 --no-known-issues", 1),
        ("--op abs --target k.py:falls --range 1:2 --ulp 9 --require monotonic,exact", 2),
        slow("--op abs --target k.py:lopsided --inputs x.txt --ulp 9 --require symmetric", 1),
        slow("--op abs --target k.py:raises --range 1.4:1.6", 1),
        slow("--op abs --target k.py:long --range 1:1.01", 1),
        slow("--op add --target k.py:pair --range 1.4999:1.5001,2.9999:3.0001", 1),
    ],
)
def test_every_reproducer_on_a_page_fails_as_pasted(options, count):
    write("k.py", KERNEL), write("x.txt", "1\n1.5")
    write("tight.yaml", "source: s\nbounds: [{ops: [exp], steps: 1}]")
    write("known_issues.yaml", "- {op: abs, target: 'k.py:in_the_tail', action: broken, reason: r}")
    fpcheck("run", *options.split(), status=1)
    (page,) = Path("reports/latest").glob("op-*.html")
    blocks = re.findall(r'<pre class="(\w+)">(.*?)</pre>', page.read_text(), re.DOTALL)
    assert [kind for kind, _ in blocks] == count * ["command", "python"]
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for kind, code in ((kind, html.unescape(code)) for kind, code in blocks):
        if kind == "command":
            done = subprocess.run(code, shell=True, env=environment, capture_output=True, text=True)
            assert (done.returncode, done.stderr) == (1, ""), code
        else:
            with pytest.raises(AssertionError, match=": fail"):
                exec(code)
