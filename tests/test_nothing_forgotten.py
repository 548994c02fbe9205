"""What a run has seen counts, and what it did not finish is never green."""

import os
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import fpcheck as api
from fpcheck.exceptions import TargetKilled
from fpcheck.inputs import shards
from fpcheck.results import store
from fpcheck.results.compare import compare
from fpcheck.results.unfinished import load_answers
from fpcheck.workers import gpu_sweeper
from support import bits_of, check, fpcheck, run_json, slow, write

BATCH_SIZE = 2**17
ONE_WORKER = "--op", "sqrt", "--target", "k.py:f", "--range", "1:2", "--workers", 1


def write_once(first, second):
    """A sqrt that misbehaves once on its second block, and once on the block after that."""
    source = f"""
        import os, signal, time, numpy as np
        calls = -1
        def f(x):
            global calls
            calls += len(x) > 1000
            y = np.sqrt(x)
            if calls == 1 and not os.path.exists("happened"):
                {first}
            if calls == 2 and not os.path.exists("happened"):
                open("happened", "w").close()
                {second}
            return y
    """
    write("k.py", source)


KILL = "os.kill(os.getpid(), signal.SIGKILL)"


@pytest.mark.parametrize(
    ("first", "second", "failed"),
    [
        ("y[:] = 0", KILL, BATCH_SIZE),
        ("y[77] *= 1.001", KILL, 1),
        ("y[77] = 0", "time.sleep(99)", 1),
    ],
)
def test_failures_that_were_judged_before_a_worker_died_count(first, second, failed):
    write_once(first, second)
    (result,) = run_json(*ONE_WORKER, "--shards", 1, "--timeout", 2, status=1)
    assert (result["counts"]["failed"], result["counts"]["checked"]) == (failed, 2**23 + 1)
    assert "incidents" not in result


@pytest.mark.gpu
@pytest.mark.slow
def test_failures_that_a_gpu_judged_before_its_worker_died_count(monkeypatch):
    calls = []

    def target(x):
        calls.append(len(x))
        if len(calls) == 3:
            raise TargetKilled("died of SIGKILL")
        return x * (len(calls) != 2)

    monkeypatch.setattr(gpu_sweeper, "_LARGEST_BATCH", BATCH_SIZE)
    monkeypatch.setattr(shards, "_GPU_TASKS", 1)
    result = check("abs", target, arrays="cupy", range="1:1.05", shards=1)
    assert (result.counts.failed, result.counts.skipped, result.incidents) == (BATCH_SIZE, 0, [])


@pytest.mark.parametrize(
    ("statement", "cause"),
    [("os.abort()", "died of SIGABRT"), ("os._exit(0)", "died with status 0")],
)
def test_a_target_that_kills_itself_once_has_failed(statement, cause):
    write_once("pass", statement)
    (result,) = run_json(*ONE_WORKER, status=1)
    assert [incident["cause"] for incident in result["incidents"]] == [cause]
    assert (result["counts"]["failed"], result["crashes"]) == (0, [])
    assert "no one input is to blame" in Path("reports/latest/op-sqrt.html").read_text()


def raising_on_call(number):
    calls = []

    def target(x):
        calls.append(len(x))
        if len(calls) == number:
            raise ValueError("once")
        return np.sqrt(x)

    return target


@pytest.mark.parametrize("call", [1, 9])
def test_a_target_that_raises_once_has_failed_unless_a_known_issue_covers_the_call(call):
    result = check("sqrt", raising_on_call(call), range="1:2")
    assert (result.verdict, result.counts.skipped) == ("fail", 0)
    assert compare(check("sqrt", np.sqrt, range="1:2"), result).status == "regressed"
    entry = "- {{op: sqrt, target: '*', range: [{}], action: expect, faults: [crash], reason: r}}"
    verdicts = [
        check("sqrt", raising_on_call(call), range="1:2", issues=entry.format(ends)).verdict
        for ends in ("1, 2", "1.999, 2")
    ]
    assert verdicts == ["known", "fail"]


@pytest.mark.parametrize("arrays", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_the_very_first_call_is_judged(arrays):
    calls = []

    def target(x):
        calls.append(len(x))
        return x * (len(calls) > 1)

    result = check("abs", target, arrays=arrays, range="1:1.05")
    assert (result.counts.failed, result.counts.checked) == (calls[0], sum(calls))


def test_an_incident_in_one_shard_fails_the_merge():
    write_once("pass", "raise ValueError")
    run_json(*ONE_WORKER, "--shards", 2, "--shard", 1, status=1)
    run_json(*ONE_WORKER, "--shards", 2, "--shard", 0)
    fpcheck("merge", "reports/latest", "--out", "merged", status=1)


@pytest.mark.slow
def test_one_timeout_is_retried_and_a_second_is_a_failure():
    source = """
        import os, time, numpy as np
        def f(x):
            if x[0] in (1.25, 1.5)[: int(os.environ["HANGS"])] and not os.path.exists(str(x[0])):
                open(str(x[0]), "w").close()
                time.sleep(99)
            return np.sqrt(x)
    """
    write("k.py", source)
    (result,) = run_json(*ONE_WORKER, "--timeout", 1, env=os.environ | {"HANGS": "1"})
    assert "hung for over 1 s, but not when tried again" in result["notes"][0]
    Path("1.25").unlink()
    run_json(*ONE_WORKER, "--timeout", 1, env=os.environ | {"HANGS": "2"}, status=1)


def junit_counts(folder, *options):
    fpcheck("report", folder, "--junit", "junit.xml", *options)
    suite = ElementTree.parse("junit.xml").find("testsuite")
    return int(suite.get("tests")), int(suite.get("failures")) + int(suite.get("errors"))


def assert_never_green(folder):
    fpcheck("compare", "old", folder, "--fail-on", "tolerance", status=1)
    assert "cannot be a baseline" in fpcheck("accept", folder, status=2).stderr
    assert "incomplete" in fpcheck("compare", folder, "old", status=2).stderr
    assert 'badge pass"' not in Path(folder, "index.html").read_text()
    assert junit_counts(folder) == (1, 1)


ABS = "run", "--op", "abs", "--target", "k.py:f", "--range", "1:1.02", "--require", "symmetric"


def test_an_incomplete_result_is_never_green():
    write("k.py", "f = abs")
    fpcheck(*ABS, "--out", "old")
    write("k.py", "def f(x):\n    assert (x != -1).all()\n    return abs(x)")
    fpcheck(*ABS, "--out", "new", status=3)
    assert_never_green("new")
    bazel = os.environ | {"TEST_SHARD_INDEX": "0", "TEST_TOTAL_SHARDS": "1"}
    fpcheck(*ABS, "--out", "shard", env=bazel, status=3)
    fpcheck("merge", "shard", "--out", "merged", status=3)


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("f = lambda x: abs(x) if x[0] == 1 or x[0] < 0 else x.astype(float)", 2),
        slow("def f(x:", 2),
        (
            "import os\nf = lambda x: abs(x) if x[0] == 1 or x[0] < 0 else os.kill(os.getppid(), 9)",
            -9,
        ),
    ],
    ids=["an error in the sweep", "an error in loading", "kill -9"],
)
def test_an_older_pass_does_not_stand_for_a_check_that_did_not_finish(source, status):
    write("k.py", "f = abs")
    fpcheck(*ABS, "--out", "new")
    fpcheck("accept", "new", "--out", "old")
    (saved,) = Path("new").glob("*.json")
    earlier = saved.read_bytes()
    write("k.py", source)
    fpcheck(*ABS, "--out", "new", status=status)
    if status < 0:
        fpcheck("report", "new")
    assert_never_green("new")
    assert earlier in [path.read_bytes() for path in Path("new").glob(f"{saved.stem}.*")]
    write("k.py", "f = abs")
    for checkpoint in Path("new").glob(".*"):
        checkpoint.unlink()
    fpcheck(*ABS, "--out", "new", "--resume")
    assert saved.read_bytes() != earlier
    fpcheck("compare", "old", "new")
    assert [path for path in Path("new").iterdir() if saved.stem in path.name] == [saved]


def test_a_mistyped_option_outdates_nothing():
    fpcheck("run", "--op", "abs", "--range", "1:2")
    before = sorted(Path("reports/latest").iterdir())
    fpcheck("run", "--op", "abs", "--range", "2:1", status=2)
    assert sorted(Path("reports/latest").iterdir()) == before


def test_an_error_in_the_api_outdates_its_older_pass_too():
    options = {"range": (1, 1.02), "out": "out", "name": "mine"}
    assert api.check("abs", np.abs, **options)
    with pytest.raises(api.UsageError, match="returned float64"):
        api.check("abs", lambda x: x if x[0] == 1 else x.astype(float), **options)
    assert not store.result_files(Path("out"))
    assert junit_counts("out") == (1, 1)


@pytest.mark.slow
def test_a_shard_that_did_not_finish_stops_the_merge_and_outdates_the_last_one():
    write("k.py", "f = abs")
    shard = *ABS, "--shards", 1, "--shard", 0, "--out", "shards"
    fpcheck(*shard)
    fpcheck("merge", "shards", "--out", "merged")
    write("k.py", "raise ImportError")
    fpcheck(*shard, status=2)
    done = fpcheck("merge", "shards", "--out", "merged", status=2)
    assert "the last run of shard 0 did not finish: cannot load" in done.stderr
    assert junit_counts("merged") == (1, 1)


@pytest.mark.slow
def test_newer_shards_a_lost_folder_and_a_broken_op_each_outdate_an_older_pass():
    write("op.py", "import fpcheck\nop = fpcheck.Op('abs', abs, domain=(1, 2))")
    write("k.py", "f = abs")
    run = "run", "--op", "op.py:op", "--target", "k.py:f", "--range", "1:1.001"
    fpcheck(*run, "--out", "shards")
    for copy in "merged", "op":
        shutil.copytree("shards", copy)
    write("k.py", "f = lambda x: -x")
    fpcheck(*run, "--out", "shards", "--shards", 1, "--shard", 0, status=1)
    fpcheck("merge", "shards", "lost", "--out", "merged", status=2)
    write("op.py", "raise ImportError")
    fpcheck(*run, "--out", "op", status=2)
    for folder in "shards", "merged", "op":
        assert [result.verdict for result in load_answers(Path(folder))] == ["incomplete"]


def test_unwritten_output_on_both_sides_of_a_diff_is_no_match():
    write("k.py", "from numpy import empty_like as f, empty_like as g")
    fpcheck("diff", "--target", "k.py:f,k.py:g", "--range", "1:1.001", status=1)


def test_the_timeout_covers_a_hang_at_import():
    write("k.py", "import time\ntime.sleep(99)")
    for op, target in ("abs", "k.py:f"), ("abs", f"k.py:f@{sys.executable}"), ("k.py:op", "k.py:f"):
        done = fpcheck("run", "--op", op, "--target", target, "--timeout", 0.5, status=2)
        assert "hung for over 0.5 s" in done.stderr


@pytest.mark.parametrize(
    ("statement", "status", "message"),
    [
        ("os.wait() if os.fork() else None", 0, "The target forked"),
        ("os.wait() if os.fork() else sys.exit()", 0, "The target forked"),
        ("sys.stdout.close()", 0, "pass"),
        ("print('.'), sys.stdout.close()", 1, "I/O operation on closed file"),
        ("os.closerange(3, 999)", 2, "closed file descriptors that it did not open"),
        ("len(x) > 1000 and np.empty(2**62, 'u1')", 1, "the target ran out of memory"),
    ],
)
def test_a_target_that_misuses_its_process_gets_one_message_and_no_input_is_blamed(
    statement, status, message
):
    write("k.py", f"import os, sys, numpy as np\ndef f(x):\n    {statement}\n    return np.sqrt(x)")
    done = fpcheck("run", *ONE_WORKER, status=status)
    assert (done.stdout + done.stderr).count(message) == 1
    assert "known_issues.yaml" not in done.stdout


@pytest.mark.slow
def test_memory_that_leaks_away_is_no_inputs_fault_but_an_input_that_needs_too_much_is():
    source = """
        import numpy as np
        calls = 0
        def leaks(x):
            global calls
            if (calls := calls + 1) > 5 or len(x) > 1000:
                raise MemoryError
            return np.sqrt(x)
        def greedy(x):
            return np.empty(2**62, "u1") if (x == 1.5).any() else np.sqrt(x)
    """
    write("k.py", source)
    options = "--op", "sqrt", "--range", "1.49:1.51", "--workers", 1
    leaks, greedy = run_json(*options, "--target", "k.py:leaks,k.py:greedy", status=1)
    assert (leaks["counts"]["failed"], len(leaks["incidents"])) == (0, 1)
    assert [failure["input"] for failure in greedy["failures"]] == [[f"{bits_of(1.5):#x}"]]
    with pytest.raises(api.HarnessError, match="ran out of memory, in this process"):
        api.check("sqrt", lambda x: np.empty(2**62, "u1"), inputs=[1])


@pytest.mark.parametrize("tolerance", [("--ulp", 1), ("--ulp", 1e9)], ids=["failure", "inexact"])
def test_a_fault_outlives_a_death_in_a_propertys_own_call(tolerance):
    source = """
        import os, numpy as np
        def f(x):
            with open("calls", "a") as calls:
                calls.write(".")
            if os.path.getsize("calls") == 2:
                os.kill(os.getpid(), 9)
            return np.abs(x) + np.float16(os.path.getsize("calls") == 1) * (x == 1)
    """
    write("k.py", source)
    options = "--op", "abs", "--dtype", "float16", "--range", "1:2", "--target", "k.py:f"
    (result,) = run_json(*options, *tolerance, "--require", "symmetric,exact", status=1)
    assert result["counts"]["failed"] == (tolerance[1] == 1)
    assert result["properties"]["exact"]["violations"] == 1
