import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fpcheck import __version__
from support import fpcheck, run_json, write


def test_a_result_has_the_documented_shape_and_is_saved():
    (result,) = run_json("--op", "exp", "--target", "libm", "--bits", "0xbbe70000:0xbbe7ffff")
    assert json.loads(Path("reports/latest/exp-float32-libm.json").read_text()) == {
        "format": 1,
        "results": [result],
    }
    wanted = {
        "op": "exp",
        "dtype": "float32",
        "target": "libm",
        "layout": "contiguous",
        "verdict": "pass",
        "exhaustive": False,
    }
    assert wanted.items() <= result.items()
    counts = result["counts"]
    assert counts["inputs"] == counts["checked"] == 65536
    assert {"clamped", "unspecified", "skipped", "failed", "misrounded", "flushed"} < counts.keys()
    assert [*result["faults"]] == ["accuracy", "nan", "overflow", "zero_sign", "flush", "crash"]
    assert result["worst"] == sorted(
        result["worst"], key=lambda worst: (-worst["ulp"], worst["input"])
    )
    assert result["max_ulp"] == result["worst"][0]["ulp"]
    assert result["inputs"]["spans"] == [["0xbbe70000", "0xbbe7ffff"]]


def test_a_run_replaces_its_own_results_and_keeps_the_others():
    write("a/f.py", "from numpy import sqrt")
    write("a_f.py", "from numpy import sqrt")
    run_json("--op", "sqrt", "--target", "a/f.py:sqrt,a_f.py:sqrt,numpy", "--sample", 100)
    run_json("--op", "sqrt", "--sample", 200)
    sizes = [
        json.loads(p.read_text())["results"][0]["counts"]["inputs"]
        for p in Path("reports/latest").glob("*.json")
    ]
    assert sorted(sizes) == [100, 100, 200]


def test_piped_output_is_plain_and_keeps_users_text():
    write(
        "known_issues.yaml",
        "- {op: sqrt, target: numpy, range: [3, 3], reason: '[bold]x[/] :smile:'}",
    )
    output = fpcheck("run", "--op", "sqrt", "--range", "2:4").stdout
    assert "\x1b" not in output
    assert "1: [bold]x[/] :smile: (known_issues.yaml, entry 1)" in output


def test_a_terminal_that_knows_only_ascii():
    write("known_issues.yaml", "- {op: sqrt, target: numpy, range: [3, 3], reason: Zoë}")
    done = fpcheck(
        "run", "--op", "sqrt", "--range", "3:3.001", env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert "Zo\\xeb" in done.stdout


def test_the_table_shows_the_worst_input_three_ways_and_marks_a_sample():
    write(
        "inputs.txt",
        "\ufeff# The worst of glibc's expf\r\n0xBBE7328F\r\n\r\n0  # zero\r\n-inf\r\n0x0p0",
    )
    output = fpcheck("run", "--op", "exp", "--target", "libm", "--inputs", "inputs.txt").stdout
    assert "-0.0070555876 = -0x1.ce651ep-8 = 0xbbe7328f" in output
    assert "3 (a subset)" in output
    assert (
        "pass (sampled)"
        in fpcheck("run", "--op", "sqrt", "--dtype", "float64", "--sample", 99).stdout
    )


def test_a_terminal_shows_progress_with_throughput():
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "fpcheck", "run", "--op", "abs"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        shown = b""
        while b"inputs/s" not in shown:
            shown += os.read(controller, 4096)
        os.close(controller)
    assert b"abs float32 on numpy" in shown


def test_all_means_whatever_the_target_and_profile_have():
    done = fpcheck(
        "run",
        "--op",
        "all",
        "--profile",
        "cuda-fast",
        "--sample",
        300,
        "--target",
        "libm",
        "--json",
    )
    ops = {result["op"] for result in json.loads(done.stdout)["results"]}
    assert {"exp", "sin"} <= ops
    assert re.search(r"libm has no [^;]*\bgelu, ", " ".join(done.stderr.split()))
    assert re.search(r"cuda-fast has no bound for [^;]*\berf, ", " ".join(done.stderr.split()))


def test_fail_fast_skips_the_later_checks():
    results = run_json("--op", "exp,log", "--target", "numpy:negative", "--fail-fast", status=1)
    assert [result["op"] for result in results] == ["exp"]
    assert results[0]["counts"]["skipped"] > 0


def test_a_closed_pipe_does_not_change_the_status():
    command = [sys.executable, "-m", "fpcheck", "run", "--op", "abs", "--sample", "100"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        run.stdout.close()
    assert run.returncode == 0
    assert Path("reports/latest/index.html").exists()


def test_a_wrong_dtype_late_in_one_target_leaves_the_others_their_results():
    write("late.py", "def f(x): return x.astype(float) if x[0] > 1.5 else x")
    results = run_json("--op", "abs", "--range", "1:2", "--target", "late.py:f,libm", status=2)
    assert [result["target"] for result in results] == ["libm"]


def test_explain():
    output = fpcheck(
        "explain", "--op", "exp", "--target", "numpy:abs,libm", "-5.5", "0x1p-3", "0x3f800000"
    ).stdout
    assert "exp(-5.5 = -0x1.6p+2 = 0xc0b00000)" in output
    assert "0.00408677143846406699346470268472" in output
    assert "2.7182817 = 0x1.5bf0a8p+1 = 0x402df854" in output
    assert "0.346233 ULP, right" in output
    assert output.count("accuracy fault (tolerance: 3 ULP)") == 3
    assert "just below 1.0" in fpcheck("explain", "--op", "tanh", "1e38").stdout


@pytest.mark.imports("torch", "jax")
def test_list():
    rows = [line.split() for line in fpcheck("list").stdout.splitlines()]
    assert ["gamma", "tgamma", "1", "scipy.special.gamma", "tgammaf"] in [row[:5] for row in rows]
    assert ["mish", "1", "-", "-"] in [row[:4] for row in rows]
    assert any("torch.nn.functional.mish" in row and "jax.nn.mish" in row for row in rows)
    assert {"bfloat16", "opencl", "libm"} <= {row[0] for row in rows if row}


def test_version():
    assert fpcheck("--version").stdout == f"fpcheck {__version__}\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fpcheck", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "explain" in done.stdout
    assert not {"numpy", "mpmath", "numba"} & set(done.stderr.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--op expp", "unknown op 'expp'; did you mean exp"),
        ("--op sqrt,nope.py:op", "there is no file nope.py"),
        ("--op bad.py:double", "wrap it in fpcheck.Op"),
        ("--op sqrt --range 2:1", "--range 2:1: the range is reversed"),
        ("--op sqrt --range 1", "two ends with a colon"),
        ("--op sqrt --range 1:2 --bits 0x0:0x1", "give only one of"),
        ("--op sqrt --inputs bad.py", "bad.py, line 1: 'def' is not"),
        ("--op sqrt --dtype float33", "did you mean float32"),
        ("--op sqrt --ulp -1", "ulp must be finite and at least 0"),
        ("--op sqrt --profile glibcc", "did you mean glibc"),
        ("--op sqrt --known-issues nope.yaml", "cannot read nope.yaml"),
        ("--op sqrt --known-issues bad.py", "bad.py: expected a list"),
        ("--op sqrt --target numpy,nunpy", "did you mean numpy"),
        ("--op sqrt --target numpy,bad.py:duoble", "did you mean double"),
        ("--op sqrt --target numpy,bad.py:double", "returned float64"),
        ("--op sqrt --target numpy,nope.so:f", "cannot load nope.so:f"),
        ("--op sqrt --target nope:f", "ModuleNotFoundError"),
        ("--op sqrt --target ,", "--target names nothing"),
        ("--op ,", "--op names nothing"),
        ("--op sqrt --require ,", "--require names nothing"),
        ("--op sqrt --shard 3", "--shard needs --shards"),
        ("--op sqrt --shard 3 --shards 3", "there is no shard 3"),
        ("--op sqrt --shards 1000001", "from 1 to 1,000,000"),
        ("--op sqrt --timeout 0", "timeout must be above 0"),
        ("--op sqrt,gelu", "numpy has no gelu"),
        ("--op sqrt --out bad.py/out", "not a writable folder"),
    ],
)
def test_bad_input_gets_one_message_and_touches_nothing(arguments, message):
    write("bad.py", "def double(x): return x.astype(float)")
    earlier = write("reports/latest/sqrt-float32-numpy.json", "earlier")
    done = fpcheck("run", *arguments.split(), status=2)
    assert message in done.stderr.splitlines()[-1]
    assert done.stdout == ""
    assert [file.read_text() for file in earlier.parent.iterdir()] == ["earlier"]
