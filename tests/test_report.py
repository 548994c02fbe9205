"""The HTML report in a real browser, and the summaries for CI."""

import html
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from msgspec.structs import replace

from browser import BROWSERS, shared_page, tab  # noqa: F401
from fpcheck.report import ci
from fpcheck.report.html import write_report
from fpcheck.results import store
from fpcheck.results.compare import compare
from support import check, fpcheck, rounded, write

HOSTILE = "</script><img src=x onerror=alert(1)> | *a* & \x07"


BROKEN_ADD = "[{op: add, dtype: float8_e5m2, target: '*', action: broken, reason: r}]"


def wrong_at_three(x, y):
    return np.where((x == 3) & (y == -1), x, x + y)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("results"))
        issues = '- {op: exp, target: "*", range: [2, 3], reason: "<b>why</b>", link: "javascript:alert(1)"}'
        good = check("exp", "numpy", sample=200_000)
        early = check(
            "exp",
            lambda x: np.where(x > 80, np.inf, rounded(np.exp)(x)),
            sample=200_000,
            issues=issues,
        )
        return [
            good,
            replace(early, target=HOSTILE, baseline=compare(good, early)),
            check("exp", "numpy", dtype="float16"),
            check("exp", "libm", dtype="float64", sample=500),
            check("abs", "numpy", range="1:2"),
            check("sqrt", "numpy", range="1:2"),
            check("add", wrong_at_three, dtype="float8_e5m2", issues=BROKEN_ADD),
            replace(check("isnan", "numpy", dtype="float8_e4m3fnuz"), op=HOSTILE),
        ]


@pytest.fixture
def page(results, tab):  # noqa: F811
    tab.goto(write_report(results, Path("report").resolve()).as_uri())
    return tab


@pytest.mark.needs(*BROWSERS)
def test_the_index_puts_failures_first_and_sorts_and_filters(page):
    def ops():
        return [name[:4] for name in page.locator("tbody tr:visible th").all_inner_texts()]

    assert ops()[0] == "exp"
    assert {"fail", "sampled", "clamped", "regressed", "partial"} <= set(
        page.locator("td .badge").all_inner_texts()
    )
    page.get_by_role("button", name="op", exact=True).click()
    assert ops() == ["</sc", "abs", "add", "exp", "sqrt"]
    page.get_by_role("button", name="numpy float32").click()
    assert ops() == ["exp", "sqrt", "abs", "</sc", "add"]
    page.get_by_label("Filter").fill("SQRT numpy")
    assert ops() == ["sqrt"]
    page.get_by_label("Filter").fill("")
    page.get_by_label("Show").select_option("fail")
    assert ops() == ["exp"]


@pytest.mark.needs(*BROWSERS)
def test_every_page_draws_its_plots_and_keeps_text_as_text(page):
    for link in page.locator("tbody a").all_inner_texts():
        page.locator("tbody a", has_text=link[:4]).click()
        page.wait_for_load_state()
        assert page.locator("h1").inner_text() == link
        assert page.locator(".line .scatterlayer path, .heat image").count() > 0
        assert page.locator(".histogram .bars path").count() > 0
        assert page.locator("img, dd b, a[href^=javascript]").count() == 0
        page.get_by_role("link", name="All ops").click()
        page.wait_for_load_state()


@pytest.mark.needs(*BROWSERS)
def test_an_ops_page_zooms_and_follows_the_colour_scheme(page):
    page.get_by_role("link", name="exp").click()
    page.wait_for_load_state()
    assert "<b>why</b>" in page.locator(".card").first.inner_text()
    plot = page.locator(".line").first
    assert plot.locator(".shapelayer path").count() > 2
    assert page.locator(".changed-range").count() == 0  # A function has no command.
    assert any(
        name.startswith("</script>") for name in plot.locator(".legendtext").all_text_contents()
    )
    before = plot.locator(".xtick").all_text_contents()
    assert "0" in before
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.7, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.8, box["y"] + 152, steps=4)
    page.mouse.up()
    page.wait_for_function("(n) => document.querySelector('.line').layout.xaxis.tickvals[0] > 0")
    assert plot.locator(".xtick").all_text_contents() != before
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


@pytest.mark.needs(*BROWSERS)
def test_a_heat_map_marks_the_cell_that_fails(page):
    page.get_by_role("link", name="add").click()
    page.wait_for_load_state()
    cells, marks = page.evaluate("document.querySelector('.heat').data")
    assert np.shape(cells["z"]) == (32, 32)
    (label,) = (cells["text"][y][x] for x, y in zip(marks["x"], marks["y"], strict=True))
    assert label.startswith("x 2 to 7, y -1.75 to -0.5<br>2 ULP, 1 failed")


@pytest.mark.needs(*BROWSERS)
@pytest.mark.slow
def test_float64_ranges_keep_their_sign_up_to_the_last_pattern(page):
    result = check("abs", np.ones_like, dtype="float64", sample=2000)
    page.goto(write_report([result], Path("wide").resolve()).with_name("op-abs.html").as_uri())
    shapes = page.evaluate("document.querySelector('.line').layout.shapes")
    ends = [shape[end] for shape in shapes for end in ("x0", "x1")]
    assert all(shape["x0"] * shape["x1"] >= 0 for shape in shapes)
    assert min(ends) < -9e18 < 9e18 < max(ends)


def test_the_report_leads_to_a_change_inside_the_tolerance():
    options = "run", "--op", "sqrt", "--target", "k.py:f", "--range", "1:4", "--ulp", 9
    source = "import numpy as np\ndef f(x): return np.sqrt(x) + np.float32({}) * (x == 1.1) + np.float32(4e-7) * (x == 3)"
    write("k.py", source.format(0))
    fpcheck(*options, "--out", "old")
    write("k.py", source.format(2e-7))
    fpcheck(*options, "--baseline", "old", status=1)
    page = Path("reports/latest/op-sqrt.html").read_text()
    (command,) = re.findall('<pre class="changed-range">(.*?)</pre>', page)
    assert "worst input 1.1 = " in fpcheck(*shlex.split(html.unescape(command))[1:]).stdout


def test_the_worst_case_of_a_result_that_passes_can_be_shown():
    write(
        "my kernel's.py", "def f(x): return (x.view('u4') + 5 * (x == 1.5).astype('u4')).view('f4')"
    )
    targets = "numpy,my kernel's.py:f"
    fpcheck("run", "--op", "sqrt,abs", "--target", targets, "--range", "1:2", "--rtol", 0.9)

    def blocks(op, kind):
        text = Path(f"reports/latest/op-{op}.html").read_text()
        return [
            html.unescape(found)
            for found in re.findall(f'<pre class="{kind}">(.*?)</pre>', text, re.S)
        ]

    assert (
        "5 steps, within rtol 0.9" in fpcheck(*shlex.split(blocks("abs", "command")[0])[1:]).stdout
    )
    outputs = [
        subprocess.check_output([sys.executable, "-c", code], text=True)
        for code in (blocks("abs", "python")[0], blocks("sqrt", "python")[1])
    ]
    assert "1.5 = 0x1.8p+0" in outputs[0]
    x, root = map(float, outputs[1].split())
    assert root == pytest.approx(x**0.5)


def test_junit_and_markdown_keep_text_as_text(results):
    suite = ElementTree.fromstring(ci.junit(results)).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == (str(len(results)), "1")
    assert suite.find("testcase/failure/..").get("classname").startswith(HOSTILE[:-1])
    lines = ci.markdown(results).decode().splitlines()
    assert "7 conform, 1 do not, 1 regressed" in lines[0]
    assert {line.count("|") for line in lines[2:]} == {9}
    assert "<" not in "".join(lines)
    assert "fail" in lines[4]


def test_report_renders_again_and_a_run_survives_a_stray_file(results):
    for result in results:
        store.save(result, Path("results"))
    assert max(path.stat().st_size for path in Path("results").iterdir()) < 100_000
    fpcheck("report", "results", "--junit", "junit.xml", "--markdown", "summary.md")
    assert all(
        Path(name).stat().st_size for name in ("results/index.html", "junit.xml", "summary.md")
    )
    write("results/stray.json", "{")
    assert "stray.json is damaged" in fpcheck("report", "results", status=2).stderr
    fpcheck("run", "--op", "abs", "--sample", 100, "--out", "results")
    assert "stray.json is damaged" in Path("results/index.html").read_text()


@pytest.mark.needs(*BROWSERS)
def test_a_diff_has_a_row_in_the_index_and_a_page(page):
    write("<i>.py", "def f(x):\n assert not (x == 3).any(), '<b>three'\n return abs(x) + (x == 2)")
    options = "--op", "abs", "--target", "numpy,<i>.py:f", "--dtype", "float16", "--out", "both"
    fpcheck("diff", *options, status=1)
    page.goto(Path("both/index.html").resolve().as_uri())
    row = page.locator("#diffs tr").nth(1).inner_text()
    assert row.split() == ["abs", "float16", "<i>.py:f", "numpy", "differs", "crash", "2", "65,536"]
    page.get_by_role("link", name="abs").click()
    shown = page.locator("section").inner_text()
    assert "3.0 (0x4200): <i>.py:f raised AssertionError: <b>three" in shown
    assert re.search(r"2\.0 0x4000\s+2\.0 0x4000\s+3\.0 0x4200\s+512\s+numpy", shown)
