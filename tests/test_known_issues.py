from pathlib import Path

import numpy as np
import pytest

from fpcheck.exceptions import UsageError
from fpcheck.spec.known_issues import load_known_issues
from support import ROOT, bits_of, check, faults, fpcheck, rounded, run_json, stepped, write

exp = rounded(np.exp)


def entry(**fields):
    fields = {"op": "exp", "target": "'*'", "reason": "Because."} | fields
    return "- " + "\n  ".join(f"{key}: {value}" for key, value in fields.items() if value) + "\n"


@pytest.mark.parametrize("inputs", [{"range": "1.2:1.6"}, {"sample": 100_000}])
def test_clamped_inputs_never_reach_the_target(inputs):
    def fussy(x):
        assert not ((x >= 1.25) & (x <= 1.5)).any()
        return exp(x)

    result = check("exp", fussy, issues=entry(range="[1.25, 1.5]"), **inputs)
    assert result.verdict == "known"
    assert result.counts.clamped == result.counts.inputs - result.counts.checked > 0
    assert (result.known_issues[0].inputs, result.known_issues[0].reason) == (
        result.counts.clamped,
        "Because.",
    )
    if "range" in inputs:
        assert result.counts.clamped == 2**21 + 1


def test_a_clamp_that_holds_zero_uses_another_stand_in():
    def fussy(x):
        assert not (np.abs(x) <= 1).any()
        return exp(x)

    assert check("exp", fussy, issues=entry(range="[-1, 1]"), sample=9000).verdict == "known"


def test_zero_is_no_stand_in_for_a_run_that_does_not_check_it():
    def fussy(x):
        assert (x > 0).all()
        return exp(x)

    assert (
        check("exp", fussy, issues=entry(range="[1.0005, 1.0005]"), range="1:1.001").verdict
        == "known"
    )


def test_clamping_everything_is_an_error():
    with pytest.raises(UsageError, match="would check no input"):
        check("exp", exp, issues=entry(range="[0, 5]"), range="1:2")


def test_an_entry_that_is_not_needed_does_not_taint_a_pass():
    issues = entry(range="[5, 6]") + entry(range="[1, 2]", action="expect", max_ulp=9)
    result = check("exp", exp, issues=issues, range="1:2")
    assert (result.verdict, result.known_issues) == ("pass", [])


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"range": "[1, 2]", "action": "expect", "max_ulp": 10, "faults": "[nan]"}, "known"),
        ({"range": "[1, 2]", "action": "expect", "faults": "[accuracy, NaN]"}, "known"),
        ({"range": "[1, 2]", "action": "expect", "max_ulp": 10}, "fail"),
        ({"range": "[1, 2]", "action": "expect", "max_ulp": 9, "faults": "[nan]"}, "fail"),
        (
            {"range": "[1, 2]", "action": "expect", "max_ulp": 9, "faults": "[nan, accuracy]"},
            "fail",
        ),
        ({"range": "[1, 1.9]", "action": "expect", "max_ulp": 10, "faults": "[nan]"}, "fail"),
        ({"action": "broken"}, "known"),
        ({"action": "broken", "dtype": "float16"}, "fail"),
        ({"action": "broken", "target": "libm"}, "fail"),
        ({"action": "broken", "op": "exp2"}, "fail"),
        ({"action": "broken", "versions": ">=2"}, "known"),
        ({"action": "broken", "versions": "<2"}, "fail"),
    ],
)
def test_an_entry_excuses_only_what_it_names(fields, verdict):
    def faulty(x):
        return np.where(x == 1.5, np.float32(np.nan), stepped(exp(x), -9))

    if "versions" in fields:
        fields = fields | {"versions": repr(fields["versions"])}
    result = check("exp", faulty, issues=entry(**fields), range="1:2")
    assert result.verdict == verdict
    assert faults(result) == {"accuracy": 2**23, "nan": 1}


FAULTY = """
    import numpy as np

    def exp(x):
        y = np.exp(x.astype(float)).astype("f4")
        y.view("u4")[(x >= 2) & (x <= 3) & (x.view("u4") % 8 == 0)] -= 20
        y[x == 10] = np.nan
        y[x > 88] = np.inf
        return y
"""


def test_suggested_entries_are_tight_and_expire():
    write("my kernels/k.py", FAULTY)
    run = "--op", "exp", "--target", "my kernels/k.py:exp", "--range", "1:100"
    run_json(*run, status=1)
    suggested = fpcheck("issues", "suggest", "reports/latest").stdout
    found = load_known_issues(write("known_issues.yaml", suggested))
    assert [(*issue.inputs, issue.max_ulp, issue.faults) for issue in found] == [
        (((bits_of(2), bits_of(3)),), 20.6, ()),
        (((bits_of(10), bits_of(10)),), None, ("nan",)),
        (((bits_of(88) + 1, 0x42B17217),), None, ("overflow",)),
    ]
    assert run_json(*run)[0]["verdict"] == "known"
    assert fpcheck("issues", "check").stdout.count("needed") == 3
    assert run_json(*run, "--no-known-issues", status=1)[0]["counts"]["excused"] == 0

    write(
        "my kernels/k.py",
        FAULTY.replace("x == 10", "x == -1").replace("x <= 3", "x <= 2.5").replace("-= 20", "-= 9"),
    )
    lines = fpcheck("issues", "check", status=1).stdout.splitlines()
    assert "too wide" in lines[1]
    assert "bits [0x40000000, 0x40200000] would do; max_ulp 9.5" in lines[1]
    assert "stale" in lines[2]
    assert "needed" in lines[3]


@pytest.mark.slow
def test_clamps_and_broken_ops_expire_too():
    write(
        "dies.py",
        "import os, numpy\ndef f(x): return os.abort() if (x == 1.5).any() else numpy.exp(x)",
    )
    text = entry(range="[1, 2]", target="numpy") + entry(op="abs", dtype="float16", action="broken")
    text += entry(range="[1.5, 1.5]", target="dies.py:f") + entry(
        range="[1, 2]", target="libm", versions="'<1'"
    )
    text += entry(range="[1, 2]", target="gone.py:f") + entry(
        range="[1.5, 1.5]", target="dies.py:f"
    )
    write("known_issues.yaml", text)
    lines = fpcheck("issues", "check", status=1).stdout.splitlines()[1:]
    for line, state in zip(
        lines, ["stale", "stale", "needed", "not checked", "stale", "stale"], strict=True
    ):
        assert state in line


@pytest.mark.parametrize(
    "text",
    [
        "- {op: asin, target: numpy, range: [1e-3, inf], reason: r}",
        "- {op: ARCSIN, target: NumPy, range: [0.001, .INF], reason: r, action: Clamp, dtype: Float32}",
        "- {Op: asinf, target: numpy, range: [0x1.0624dep-10, +Infinity], reason: r, link: ''}",
        "\ufeff# Notes\r\n---\r\n- op: asin\r\n  target: numpy\r\n  bits: [0x3A83126F, 0X7F800000]\r\n  reason: r\r\n",
    ],
)
def test_files_as_people_type_them(text):
    Path("typed.yaml").write_bytes(text.encode())
    (issue,) = load_known_issues(Path("typed.yaml"))
    assert (issue.op, str(issue.target), issue.action) == ("asin", "numpy", "clamp")
    assert issue.inputs == (((0x3A83126F, 0x7F800000),),)


@pytest.mark.parametrize("text", ["", "# Nothing yet.\n", "[]", "---\n", "\ufeff"])
def test_a_file_with_no_entries(text):
    assert load_known_issues(write("empty.yaml", text)) == ()


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"resaon": "x"}, "unknown key 'resaon'; did you mean reason"),
        ({"op": "expp"}, "unknown op 'expp'; did you mean exp"),
        ({"target": "nunpy"}, "unknown target 'nunpy'; did you mean numpy"),
        ({"reason": None}, "`reason` is missing"),
        ({"reason": "' '"}, "`reason` is empty"),
        ({"target": None}, "`target` is missing"),
        ({"range": "[2, 1]"}, "the range is reversed"),
        ({"range": None, "bits": "[0x2, 0x1]"}, "the range 0x00000002 to 0x00000001 is reversed"),
        ({"range": None}, "give either"),
        ({"range": "[0x3f800000, 2]"}, "'0x3f800000' looks like a bit pattern"),
        ({"range": "[1]"}, "give either `bits"),
        ({"action": "expect"}, "an `expect` entry must say what it excuses"),
        ({"action": "broken"}, "`broken` covers the whole op"),
        ({"max_ulp": 3}, "max_ulp and faults belong to `action: expect`"),
        ({"max_abs_error": 3}, "max_abs_error and faults belong to `action: expect`"),
        ({"action": "expect", "max_abs_error": "0"}, "max_abs_error must be above 0"),
        ({"action": "expect", "max_abs_error": "1,5e-7"}, "'1,5e-7' is not a number"),
        ({"action": "expect", "faults": "[overflows]"}, "unknown fault 'overflows'"),
        ({"versions": "2.4"}, "versions '2.4' is not a range"),
    ],
)
def test_a_bad_entry_is_named(fields, message):
    path = write("bad.yaml", entry(range="[1, 2]") + entry(**{"range": "[1, 2]"} | fields))
    with pytest.raises(UsageError, match=rf"bad.yaml, line \d+, entry 2: {message}"):
        load_known_issues(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- op: exp\n  target: *\n", "line 2: .*in quotes"),
        ("- op: exp\n  reason: a\n  op: log\n", "line 3: the key 'op' is given twice"),
        ("[" * 100, "nested over 16 deep"),
        (
            "- &a0 [x, x]\n" + "".join(f"- &a{i + 1} [*a{i}, *a{i}, *a{i}]\n" for i in range(30)),
            "more than 50,000 values",
        ),
        pytest.param("#" * (2**20 + 1), "over the limit of 1 MiB", id="large"),
        ("op: exp", "expected a list of entries"),
        ("- !!python/object/apply:os.getcwd []", "line 1: could not determine a constructor"),
    ],
)
def test_bad_yaml_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        load_known_issues(write("bad.yaml", text))


def test_the_repositorys_own_file_hides_no_input():
    assert {issue.action for issue in load_known_issues(ROOT / "known_issues.yaml")} == {"expect"}
