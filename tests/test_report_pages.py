"""What a reader sees and does in the report: its index, its plots, a phone and a keyboard."""

# ruff: noqa: F811

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from browser import BROWSERS, shared_page, tab  # noqa: F401
from fpcheck.report.html import update_report, write_report
from fpcheck.results import store
from fpcheck.results.compare import as_baseline, compare_all
from support import check, fpcheck, rounded, stepped, write

pytestmark = pytest.mark.needs(*BROWSERS)
PHONE = {"width": 390, "height": 800}
ISSUE = "- {op: sqrt, target: '*', dtype: float16, range: [2, 2.5], action: expect, max_ulp: 7.5, reason: Old.}"
RED = "rgb(196, 32, 44)"


def wrong_from_ten(x):
    return stepped(rounded(np.exp)(x), -20 * ((x >= 10) & (x <= 10.5)))


def dips_at_two(x):
    y = np.sqrt(x)
    return (y.view(np.uint16) - np.uint16(3) * (x == 2.25)).view(np.float16)


def wrong_sum(x, y):
    return np.where((x == 3) & (y == -1), x, x + y)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Results by name. `accepted` is the baseline of `planted`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("results"))
        sample = {"sample": 300_000, "search": 0}
        return {
            "accepted": check("exp", rounded(np.exp), **sample),
            "planted": check("exp", wrong_from_ten, **sample),
            "numpy": check("exp", "numpy", **sample),
            "known": check("sqrt", dips_at_two, dtype="float16", issues=ISSUE),
            "dipping": check("sqrt", dips_at_two, dtype="float16", ulp=9, require="monotonic"),
            "sum": check("add", wrong_sum, dtype="float8_e5m2"),
            "narrow sum": check("add", "numpy", dtype="float8_e4m3fn", range="1.75:30"),
            "gone": check("abs", "numpy", dtype="float16"),
        }


@pytest.fixture(scope="module")
def report(results, tmp_path_factory):
    """A report with a regression in its last column, and a result that has vanished."""
    planted, accepted = (replace(results[name], target="zz") for name in ("planted", "accepted"))
    others = [replace(results["known"], op="cbrt", target=f"library-{n}") for n in range(4)]
    new = [planted, results["numpy"], results["known"], results["sum"], results["narrow sum"]]
    new += [replace(results["dipping"], target="dipping"), *others]
    pairs = compare_all([accepted, results["gone"]], new)
    compared = [replace(result, baseline=comparison) for result, comparison in pairs]
    return write_report(compared, tmp_path_factory.mktemp("report")).parent


def visit(tab, folder, name="index"):
    tab.goto((folder / f"{name}.html").resolve().as_uri())


def zoom_to(tab, low, high):
    tab.get_by_label("From", exact=True).fill(str(low))
    tab.get_by_label("to", exact=True).fill(str(high))
    tab.keyboard.press("Enter")


def view_of(tab):
    return [float(tab.get_by_label(end, exact=True).input_value()) for end in ("From", "to")]


def point_at(plot, across, up=0.5):
    """The pixel at some shares of the way across a plot's axes and up them."""
    plot.scroll_into_view_if_needed()
    area = plot.locator(".nsewdrag").bounding_box()
    return area["x"] + across * area["width"], area["y"] + (1 - up) * area["height"]


def hover(plot, *shares):
    plot.page.mouse.move(*point_at(plot, *shares))
    return " ".join(plot.locator(".tooltip").inner_text().split())


def drag(plot, start, stop):
    mouse = plot.page.mouse
    mouse.move(*point_at(plot, *start))
    mouse.down()
    mouse.move(*point_at(plot, *stop), steps=3)
    mouse.up()


def boxes(locator):
    return locator.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())")


def bands(plot):
    """The colour, the opacity and the size of each shape that is drawn."""
    return plot.locator(".shapelayer path").evaluate_all(
        """all => all.map(each => ({fill: each.style.fill, opacity: +each.style.opacity,
        ...each.getBoundingClientRect().toJSON()}))"""
    )


def ops(tab):
    return tab.locator("#matrix tbody tr:visible th").all_inner_texts()


def test_a_zoomed_fault_is_a_faint_red_band_under_a_line_that_reads_anywhere(tab, report):
    visit(tab, report, "op-exp")
    plot = tab.locator(".line")
    (narrow,) = (band for band in bands(plot) if band["fill"] == RED)
    assert narrow["width"] >= 2.5
    zoom_to(tab, 10, 11)
    area = plot.locator(".nsewdrag").bounding_box()
    (tall,) = (band for band in bands(plot) if band["height"] > area["height"] / 10)
    assert tall["fill"] == RED
    assert tall["opacity"] <= 0.2 < narrow["opacity"]
    assert tall["width"] / area["width"] == pytest.approx(0.5, abs=0.02)
    strokes = plot.locator(".js-line").evaluate_all("all => all.map(each => each.style.stroke)")
    assert RED not in strokes
    inside, beyond = hover(plot, 0.31), hover(plot, 0.81)
    assert re.match(
        r"x 10.25 to 10.375 zz \S+ largest error (19|20)\S* ULP, changed, failing", inside
    )
    assert re.match(r"x 10.75 to 10.875 zz \S+ largest error 0.[45]\d* ULP, changed numpy", beyond)


def test_a_band_goes_with_its_target(tab, report):
    visit(tab, report, "op-exp")
    plot = tab.locator(".line")
    line = plot.locator(".legendlines path").first.evaluate("each => each.style.stroke")
    assert {RED, line} <= {band["fill"] for band in bands(plot)}
    plot.locator(".legendtoggle").first.click()
    tab.wait_for_function("!document.querySelector('.line .shapelayer path')")
    assert "zz" not in hover(plot, 0.9)
    plot.press("1")
    assert RED in {band["fill"] for band in bands(plot)}


def test_a_plot_opens_on_its_errors_and_shows_their_signs_on_a_linear_axis(tab, report):
    visit(tab, report, "op-exp")
    plot = tab.locator(".line")
    low, high = view_of(tab)
    assert -110 < low < -100 < 88 < high < 90
    errors = [
        re.search(r"numpy \S+ largest error (\S+)", hover(plot, n / 10)) for n in range(1, 10)
    ]
    assert sum(float(error[1]) > 0.05 for error in errors if error) >= 8
    tab.get_by_label("Signed error").check()
    tab.get_by_label("Linear axis").check()
    zoom_to(tab, 0, 20)
    assert re.match(r"x 10.25 to 10.375 zz \S+ -20\.\d+ to -19\.\d+ ULP", hover(plot, 10.3 / 20))
    assert plot.evaluate("each => Math.min(...each.data[2].y)") < -19
    assert hover(plot, 0.26).startswith("x 5.1")
    tab.get_by_role("button", name="Failures").click()
    assert view_of(tab) == pytest.approx([9.875, 10.625], abs=0.02)
    plot.locator(".nsewdrag").dblclick(force=True)
    tab.wait_for_function("document.querySelector('[name=from]').value < 0")
    assert re.search(r"Mean error\s+-0\.\d+ ULP", tab.locator(".card").first.inner_text())


@pytest.mark.parametrize("width", [1280, 390])
def test_the_index_leads_with_what_regressed_and_keeps_the_ops_in_sight(tab, report, width):
    tab.set_viewport_size(PHONE | {"width": width})
    visit(tab, report)
    first = tab.locator("#attention li").first
    assert re.match(r"exp float32 on zz\s+fail", first.inner_text())
    (box,) = boxes(first.locator(".regressed"))
    assert box["right"] <= width
    assert box["bottom"] <= PHONE["height"]
    assert tab.locator("#attention li b").all_inner_texts() == ["exp", "abs", "add", "sqrt"]
    tab.locator("#matrix").evaluate("each => each.parentElement.scrollLeft = 1e4")
    assert all(0 <= box["left"] < 50 for box in boxes(tab.locator("#matrix tbody th")))
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    assert re.search(r"tolerance.*known\s+means", tab.locator("#explanation").inner_text())
    assert tab.locator("#attention a").last.get_attribute("href") == "op-sqrt.html#result-1"


def test_the_index_sorts_by_error_alone_and_is_the_same_on_coming_back(tab, results):
    def named(op, name, error):
        return replace(results[name], op=op, max_ulp=error)

    shown = [named("a1", "dipping", 1), named("a2", "known", 9), named("b", "dipping", 5)]
    visit(tab, write_report([*shown, named("a3", "dipping", 12)], Path("sorted")).parent)
    tab.get_by_role("button", name="planted float16").click()
    assert ops(tab) == ["a3", "a2", "b", "a1"]
    tab.get_by_label("Show").select_option("fail")
    tab.locator("#matrix a", has_text="a3").click()
    tab.wait_for_load_state()
    tab.go_back()
    assert (tab.get_by_label("Show").input_value(), ops(tab)) == ("fail", ["a3", "b", "a1"])


def test_only_regressed_shows_all_that_the_header_counts(tab, report):
    visit(tab, report)
    tab.get_by_label("Show").select_option("regressed")
    assert tab.locator("header .regressed").inner_text() == "2 regressed"
    assert sorted(ops(tab)) == ["abs", "exp"]


@pytest.mark.slow
def test_a_later_run_keeps_the_comparison_and_every_page_names_the_baseline(tab, results):
    def regressions(name):
        visit(tab, Path("new"), name)
        return tab.locator("td .regressed, td .vanished, .card .regressed").count()

    for name, folder in ("accepted", "night"), ("gone", "night"), ("planted", "new"):
        store.save(results[name], Path(folder))
    fpcheck("report", "new", "--baseline", "night")
    store.save(results["known"], Path("new"))
    update_report(Path("new"), ["sqrt"])
    for name, count in ("index", 2), ("op-exp", 1):
        assert regressions(name) == count
        assert "with the baseline in night" in tab.locator("header").inner_text()
    store.save(results["accepted"], Path("new"))
    update_report(Path("new"), ["exp"])
    assert (regressions("index"), regressions("op-exp")) == (1, 0)


@pytest.mark.slow
def test_a_run_names_its_baseline(tab):
    write("k.py", "def f(x): return abs(x)")
    options = "run", "--op", "abs", "--target", "k.py:f", "--dtype", "float16"
    fpcheck(*options, "--out", "<i>old")
    fpcheck(*options, "--baseline", "<i>old")
    for name in "index", "op-abs":
        visit(tab, Path("reports/latest"), name)
        assert "Compared with the baseline in <i>old" in tab.locator("header").inner_text()


def test_a_known_issue_has_its_range_and_bound_and_a_property_its_ranges(tab, report):
    visit(tab, report, "op-sqrt")
    issue = " ".join(tab.locator("dd", has_text="Old.").inner_text().split())
    assert "Covers x at 2.0 0x4000 to 2.5 0x4100 Excuses errors of up to 7.5 ULP" in issue
    assert "2.25 0x4080" in tab.locator(".violations").inner_text()


@pytest.mark.slow
def test_a_baseline_is_drawn_from_what_it_keeps(tab, results):
    line, heat, oldest = (as_baseline(results[name]) for name in ("planted", "sum", "known"))
    oldest = replace(oldest, regions=replace(oldest.regions, max_ulp=[]))
    folder = write_report([line, heat, oldest], Path("baseline")).parent
    visit(tab, folder, "op-exp")
    zoom_to(tab, 10, 11)
    assert re.match(r"x 8 to 12 planted \S+ largest error 20", hover(tab.locator(".line"), 0.5))
    assert "baseline keeps only" in tab.locator(".note").inner_text()
    visit(tab, folder, "op-add")
    assert " ULP" in hover(tab.locator(".heat"), 0.7, 0.7)
    assert "no input checked" not in tab.locator(".plots").inner_text()
    visit(tab, folder, "op-sqrt")
    assert tab.locator(".line").count() == 0
    assert "keeps no data for a plot" in tab.locator(".note").inner_text()


def test_a_heat_map_keeps_true_ticks_and_shows_its_worst_cells_best(tab, report):
    def contrast(colour):
        def brightness(text):
            return sum(bytes.fromhex(text.strip("# ")))

        page = tab.evaluate("getComputedStyle(document.documentElement).getPropertyValue('--page')")
        return abs(brightness(colour) - brightness(page))

    tab.emulate_media(color_scheme="dark")
    visit(tab, report, "op-add")
    whole, narrow = tab.locator(".heat").all()
    assert narrow.locator(".xtick text").all_text_contents()[0] == "1.75"
    assert hover(whole, 0.99, 0.01).startswith("x 32768 to inf and NaN, y -inf to -32768 and NaN")
    scale = [contrast(colour) for _, colour in whole.evaluate("each => each.data[0].colorscale")]
    assert scale == sorted(scale)
    drag(whole, (0.755, 0.285), (0.81, 0.34))
    tab.wait_for_function("document.querySelector('.heat').layout.xaxis.range[0] == 23.5")
    assert whole.locator(".xtick text").all_text_contents() == ["2", "8"]
    assert whole.locator(".ytick text").all_text_contents() == ["-0.4375", "-0.1094"]


def test_a_phone_shows_every_label_and_number_whole(tab, report):
    tab.set_viewport_size(PHONE)
    visit(tab, report, "op-exp")
    plot = tab.locator(".line")
    for share in 0.01, 0.5, 0.99:
        assert hover(plot, share)
        (box,) = boxes(plot.locator(".tooltip"))
        assert 0 <= box["left"] < box["right"] <= PHONE["width"]
    (legend,), (controls,) = boxes(plot.locator(".legend")), boxes(tab.locator(".controls"))
    assert controls["bottom"] <= legend["top"]
    assert tab.locator(".modebar-btn").count() == 0
    assert tab.locator(".histogram .legendtext").count() == 2
    for view in (-1e-5, 1e-5), (-3e38, 3e38), (-1.0001e-10, -1e-10):
        zoom_to(tab, *view)
        ticks = sorted(boxes(plot.locator(".xtick text")), key=lambda box: box["left"])
        assert len(ticks) >= 2
        assert all(left["right"] < right["left"] for left, right in pairwise(ticks))
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    # Each narrowing moves the ends of the lines, so some number would come to lie across one.
    split = tab.evaluate(
        r"""() => {
        const found = [];
        for (let width = 200; width < 366; width += 7) {
          for (const dd of document.querySelectorAll("dd")) {
            dd.style.width = `${width}px`;
            const walker = document.createTreeWalker(dd, NodeFilter.SHOW_TEXT);
            while (walker.nextNode()) {
              for (const number of walker.currentNode.data.matchAll(/-?\d[\w.,+-]*\w/g)) {
                const range = new Range();
                range.setStart(walker.currentNode, number.index);
                range.setEnd(walker.currentNode, number.index + number[0].length);
                if (range.getClientRects().length > 1) found.push(number[0]);
              }
            }
          }
        }
        return found;
        }"""
    )
    assert split == []


@pytest.mark.slow
def test_the_keyboard_reads_and_zooms_every_plot(tab, report):
    def after(*keys):
        for key in keys:
            tab.keyboard.press(key)
        return " ".join(tab.locator(":focus .tooltip").inner_text().split())

    visit(tab, report, "op-exp")
    zoom_to(tab, 10.01, 11.01)
    tab.get_by_role("button", name="All inputs").focus()
    assert after("Tab", "ArrowLeft").startswith("x 10.375 to 10.5 zz")
    assert after("ArrowLeft", "+").startswith("x 10.25 to 10.375 zz")
    assert np.diff(view_of(tab)) == pytest.approx(0.5, abs=0.01)
    assert after("Shift+ArrowRight").startswith("x 11.5 to 11.625")
    assert view_of(tab)[0] < 11.5 < view_of(tab)[1]
    after("0")
    assert view_of(tab)[0] < -100
    assert after("Tab", "Shift+ArrowLeft").startswith("correctly rounded zz (sampled): 29")
    visit(tab, report, "op-add")
    heat = tab.locator(".heat").first
    heat.focus()
    assert after("ArrowUp") != after("ArrowRight")
    after("+", "+")
    assert np.diff(heat.evaluate("each => each.layout.xaxis.range")) <= 9


@pytest.mark.slow
@pytest.mark.usefixtures("any_target_rounds")
def test_a_directed_mode_says_correctly_rounded(tab):
    def up(x):
        return stepped(x, x > 0)  # The sine of such an input is just under it.

    right = check("sin", lambda x: stepped(x, -1), range="1e-20:1.001e-20", rounding="down")
    wrong = replace(check("sin", up, range="1e-20:1.001e-20", rounding="down"), op="cos")
    folder = write_report([right, wrong], Path("directed")).parent
    visit(tab, folder)
    assert tab.locator("td b").all_inner_texts() == ["1", "correctly rounded"]
    visit(tab, folder, "op-sin")
    assert "correctly rounded" in tab.locator(".overview b").inner_text()
    assert "1.000000" not in tab.locator("body").inner_text().split()
