"""`diff` on the one engine: crashes, shards, resuming, and its place in a folder of results."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, compile_c, fpcheck, slow, timeless, wait_for, write

TARGETS = """
    import os, time, numpy as np

    def right(x):
        return np.sqrt(x)

    def off(x):
        y = np.sqrt(x)
        y.view("u4")[x.view("u4") % 1001 == 0] += 1
        y[x == 1.75] = np.nan
        return y

    def raises(x):
        if (x == 1.5).any():
            raise ValueError("at one and a half")
        return off(x)

    def raises_once(x):
        if not os.path.exists("raised"):
            open("raised", "w").close()
            raise ValueError("once")
        return np.sqrt(x)

    def wrong_once(x):
        y = np.sqrt(x)
        if not os.path.exists("was_wrong"):
            open("was_wrong", "w").close()
            y[100] = 7
        return y

    def killed_once(x):
        if not os.path.exists("killed"):
            open("killed", "w").close()
            os.kill(os.getpid(), 9)
        return np.sqrt(x)

    def unwritten(x):
        return np.sqrt(x, where=x != 1, out=np.empty_like(x))

    def stalls(x):
        with open("calls", "a") as calls:
            calls.write(".")
        while x[0] == 1.875 and os.path.exists("stall"):
            open("stalled", "w").close()
            time.sleep(0.05)
        time.sleep(0.02 * os.path.exists("stall"))
        return off(x)
"""
SQRT = "--op", "sqrt", "--range", "1:2"


@pytest.fixture(autouse=True)
def targets(in_empty_folder):
    write("t.py", TARGETS)


def results(*arguments, status=1):
    return json.loads(fpcheck(*arguments, "--json", status=status).stdout)["results"]


def crashes(result):
    return [(crash["first"], crash["last"], crash["target"]) for crash in result["crashes"]]


def test_a_crash_is_a_difference_that_names_its_input_and_spares_the_other_targets():
    same, off, crashed = results("diff", *SQRT, "--target", "numpy,t.py:right,t.py:off,t.py:raises")
    assert (same["verdict"], same["counts"]["different"], same["crashes"]) == ("pass", 0, [])
    assert crashes(crashed) == [("0x3fc00000", "0x3fc00000", "t.py:raises")]
    assert crashed["counts"]["different"] == off["counts"]["different"] + 1
    assert (crashed["examples"][0]["input"], crashed["examples"][0]["other"]) == (
        ["0x3fc00000"],
        None,
    )


def test_two_targets_that_crash_alike_do_not_match():
    shutil.copy("t.py", "u.py")
    options = "--range", "1.49:1.51", "--target", "t.py:raises,u.py:raises"
    shown = fpcheck("diff", *options, status=1).stdout
    assert "different   1 of" in shown
    assert "1.5 (0x3fc00000): t.py:raises raised ValueError: at one and a half" in shown
    assert "1.5 (0x3fc00000): u.py:raises raised" in shown


@pytest.mark.needs("cc")
@pytest.mark.parametrize("fault", ["*(volatile int *)0 = 0", slow("for (;;)")])
def test_the_first_target_may_die_or_hang_too(fault):
    source = f"#include <math.h>\nfloat f(float x) {{ if (x == 1.5f) {fault}; return sqrtf(x); }}"
    target = f"{compile_c('k', source)}:f"
    options = "--op", "sqrt", "--range", "1.49:1.51", "--timeout", 3
    (found,) = results("diff", *options, "--target", f"{target},libm")
    assert crashes(found) == [("0x3fc00000", "0x3fc00000", target)]
    assert (found["counts"]["different"], found["examples"][0]["first"]) == (1, None)


def test_a_crash_that_does_not_repeat_still_fails_its_own_comparison():
    options = "--op", "sqrt", "--range", "1:1.01", "--target", "numpy,t.py:raises_once,libm"
    crashed, same = results("diff", *options)
    assert (crashed["verdict"], crashed["counts"]["different"]) == ("fail", 0)
    assert [incident["target"] for incident in crashed["incidents"]] == ["t.py:raises_once"]
    assert (same["verdict"], same["incidents"]) == ("pass", [])


def test_a_difference_outlives_another_targets_death_and_notes_stay_with_their_target():
    targets = "numpy,t.py:wrong_once,t.py:killed_once,t.py:unwritten"
    wrong, killed, unwritten = results(
        "diff", "--op", "sqrt", "--range", "1:1.01", "--target", targets
    )
    assert (wrong["counts"]["different"], wrong["notes"]) == (1, [])
    assert (killed["verdict"], len(killed["notes"])) == ("pass", 1)
    assert killed["notes"][0].startswith("t.py:killed_once: A worker died of SIGKILL")
    assert [note[:36] for note in unwritten["notes"]] == ["t.py:unwritten: The target left some"]


def test_shards_merge_into_the_single_run_and_a_missing_one_is_named():
    write("known_issues.yaml", "- {op: sqrt, target: t.py:raises, range: [1.1, 1.2], reason: r}")
    options = "diff", *SQRT, "--target", "numpy,libm,t.py:raises"
    for index in range(2):
        results(*options, "--shards", 2, "--shard", index, "--out", f"s{index}")
    assert "shard 1 of 2 is missing" in fpcheck("merge", "s0", status=2).stderr
    merged, whole = results("merge", "s0", "s1", "--out", "merged"), results(*options)
    assert [*map(timeless, merged)] == [*map(timeless, whole)]
    assert [result["verdict"] for result in merged] == ["known", "fail"]
    assert merged[1]["counts"]["clamped"] > 0 < len(merged[1]["crashes"])
    assert "t.py:raises" in Path("merged/diff-sqrt.html").read_text()


@pytest.mark.slow
def test_resuming_gives_the_uninterrupted_result():
    options = "diff", *SQRT, "--target", "numpy,t.py:stalls", "--workers", "2", "--out", "out"
    write("stall", "")
    with subprocess.Popen([sys.executable, "-m", "fpcheck", *options]) as run:
        wait_for(lambda: Path("stalled").exists() and list(Path().glob("out/diffs/.unfinished*")))
        run.send_signal(signal.SIGKILL)
    Path("stall").unlink(), Path("calls").unlink()
    fpcheck("report", "out")
    assert "did not finish" in Path("out/diff-sqrt.html").read_text()
    assert "the inputs changed" in fpcheck(*options, "--resume", "--sample", 999, status=2).stderr

    (resumed,) = results(*options, "--resume")
    assert len(Path("calls").read_text()) < 60
    assert timeless(resumed) == timeless(results(*options[:-2])[0])
    assert results(*options, "--resume") == [resumed]
    assert len(list(Path("out/diffs").iterdir())) == 1
    assert timeless(results(*options, "--target", "libm", "--resume")[0]) == timeless(resumed)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("t.py", "raise ImportError"),
        ("o.py", "raise ImportError"),
        (
            "known_issues.yaml",
            "- {op: root, target: '*', dtype: float16, range: [1, 2], reason: r}",
        ),
    ],
    ids=["target", "op", "clamp"],
)
@pytest.mark.slow
def test_a_diff_that_cannot_begin_outdates_its_older_matches(file, text):
    write("o.py", "import fpcheck, mpmath\nop = fpcheck.Op('root', mpmath.sqrt, domain=(1, 2))")
    options = "diff", "--op", "o.py:op", "--dtype", "float16", "--range", "1:2", "--out", "out"
    options += "--target", "numpy:sqrt,t.py:right,t.py:stalls"
    write("t.py", "from numpy import sqrt as right, sqrt as stalls")
    fpcheck(*options)
    assert ">same<" in Path("out/index.html").read_text()
    write(file, text)
    assert "did you mean" not in fpcheck(*options, status=2).stderr
    assert ">same<" not in Path("out/index.html").read_text()


def test_without_a_folder_nothing_is_written_and_nothing_can_be_resumed():
    options = "diff", *SQRT, "--target", "numpy,libm"
    fpcheck(*options)
    for more in ["--resume"], ["--shards", 2, "--shard", 0]:
        assert "need --out" in fpcheck(*options, *more, status=2).stderr
    assert [path.name for path in Path().iterdir()] == ["t.py"]


def test_a_diff_of_the_first_release_gets_its_page():
    fpcheck("report", shutil.copytree(ROOT / "tests/fixtures/format-1/diff", "old"))
    assert ">differs<" in Path("old/diff-exp.html").read_text()
