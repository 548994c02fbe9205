"""A file that a person typed means what it says, or is refused by its line."""

from pathlib import Path

import numpy as np
import pytest

import fpcheck
from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats.names import FORMATS
from fpcheck.formats.signature import Signature
from fpcheck.formats.text import parse_input
from fpcheck.results.suggest import suggest_entries
from fpcheck.runs.plan import make_plan
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import Settings
from fpcheck.spec.known_issues import load_known_issues
from fpcheck.spec.profiles import load_profile
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.versions import has_version, parse_versions
from fpcheck.workers.executors import InlineExecutor
from support import check, write

ISSUE = """\
# A comment.
- {op: abs, target: numpy, action: broken, reason: r}

- op: exp
  target: numpy
  reason: r
  range: [1, 2]
"""


def refusal(load, name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(UsageError) as refused:
        load(Path(name))
    assert not isinstance(refused.value, UnavailableError)  # Which would only leave an op out.
    return str(refused.value)


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("  link:", "'link' has no value; give it one, or delete the key"),
        ("  versions: ~", "'versions' has no value"),
        ("  versions: ''", "is not a range"),
        ("  versions: '>=2.5, <2.4'", "no version lies in"),
        ("  to: ''", "unknown dtype"),
        ("  dtype: flaot16", "unknown dtype"),
        ("  layout: []", "`layout` names nothing"),
        ("  rounding: sideways", "unknown rounding"),
        ("  action: ignore", "unknown action"),
        ("  max_ulp: 3,5", "'3,5' is not a number"),
        ("  max_ulp: [3]", "Expected `str"),
        ("  max_ulp: !!int three", "'three' is no int"),
        ("  faults: [nans]", "unknown fault"),
        ("  Range: [3, 4]", "given twice"),
        ("  maxulp: 3", "unknown key"),
        ("  link: see: this", "put quotes around"),
        ("\tlink: x", "spaces, not tabs"),
        ("  link: \x07", "special characters"),
        ("---\n- {op: log}", "delete this line's ---"),
        ("-", "expected keys such as op"),
        ("- {op: log, target: '*', action: broken}", "`reason` is missing"),
        ("- {op: log, target: '*', range: [1, 2], reason: r, action:expect}", "'action: expect'"),
        ("- {op: log, target: '*', range: [1, 2], action: expect, max_ulp: 2,5}", "with a point"),
        ("- {op: log, target: '*', range: [1, 2], reason: slow, and wrong}", "needs quotes"),
        ("- {op: log, target: '*', range: [1,5, 2], reason: r}", "with a point"),
        ("- {op: log, target: '*', range: [], action: broken, reason: r}", "takes no range"),
        ("- {op: log, target: '*', range: [1e39, 1e40], reason: r}", "float32 has no value from"),
        ("- {op: pow, target: '*', range: [1, 2], reason: r}", "a range for each"),
        ("- {op: log, target: k.so:f, versions: '<2', action: broken, reason: r}", "no version"),
    ],
)
def test_an_error_in_known_issues_names_its_line(added, message):
    found = refusal(load_known_issues, "i.yaml", ISSUE + added + "\n")
    assert found.startswith("i.yaml, line 8")
    assert message in found


def test_bytes_that_are_not_utf_8_are_named_by_line():
    text = (ISSUE + "  link: café\n").encode("cp1252")
    assert refusal(load_known_issues, "i.yaml", text).startswith("i.yaml, line 8: ")


def test_merged_keys_may_be_overridden_and_keep_their_own_lines():
    text = "- &a {op: exp, target: numpy, reason: r, range: [1, 2]}\n- &b\n  <<: *a\n  op: log\n"
    issues = load_known_issues(write("i.yaml", text + "- {<<: *b, op: sin}"))
    assert [issue.op for issue in issues] == ["exp", "log", "sin"]
    assert "line 4" in refusal(load_known_issues, "i.yaml", text.replace("log", "lgo"))


@pytest.mark.parametrize(
    ("dtype", "ends", "spans"),
    [
        ("float16", "[65504, 1e6]", [(0x7BFF, 0x7BFF)]),
        ("float16", "[65504, inf]", [(0x7BFF, 0x7C00)]),
        ("float16", "[1e-12, 6e-8]", [(1, 1)]),
        ("float16", "[0, 6e-8]", [(0, 1), (0x8000, 0x8000)]),
        ("float16", "[0.1, 0.1]", [(0x2E66, 0x2E66)]),
        ("float8_e4m3fn", "[448, inf]", [(0x7E, 0x7E)]),
        ("int8", "[0.4, 2.6]", [(1, 2)]),
    ],
)
def test_a_known_issue_takes_in_no_infinity_or_zero_that_it_does_not_name(dtype, ends, spans):
    text = f"- {{op: exp, target: '*', dtype: {dtype}, range: {ends}, reason: r}}"
    (issue,) = load_known_issues(write("i.yaml", text))
    assert issue.inputs == (tuple(spans),)


@pytest.mark.parametrize("inputs", ["1e5:1e6", "1e-12:1e-11"])
def test_a_range_beyond_the_format_is_not_passed_on_an_infinity_or_a_zero(inputs):
    with pytest.raises(UsageError, match="float16 has no value in this range"):
        check("abs", np.abs, dtype="float16", range=inputs)


@pytest.mark.parametrize(
    ("text", "version"),
    [
        (">2.4,<2.4.1", "2.4.0.1"),
        ("==2.4.*,!=2.4.0", "2.4.1"),
        (">=2.4,!=2.4.*", "2.5"),
        ("<0.1", "0.0.3"),
        (">1.0a1,<1.0a3", "1.0a2"),
    ],
)
def test_a_narrow_range_of_versions_is_taken(text, version):
    assert has_version(parse_versions(text), version)
    assert not has_version(text, "unknown")


PROFILE = "source: s\nbounds:\n  - {ops: [exp, log], ulp: 4}\n"


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("  - {ops: [sin], atol: 3,6e-7}", "a comma cuts '6e-7' off"),
        ("  - {ops: [sin], ulp: 1, dtype:float16}", "needs a space after its colon"),
        ("  - {ops: sin, cos, ulp: 1}", "needs quotes or [ ]"),
        ("  - {ops: [], ulp: 1}", "`ops` names nothing"),
        ("  - {ops: sin, dtype: '', ulp: 1}", "`dtype` names nothing"),
        ("  - {ops: sin, ulp: 1e999}", "must be finite"),
        ("flush:", "has no value"),
        ("flush: maybe", "expected true, false or a list of formats"),
        ("signed_zeros: nope", "expected true or false"),
        ("extends: cudda", "unknown profile"),
        ("extends: ''", "unknown profile"),
        ("division_by_zero: [nan]", "unknown outcome"),
        ("versions: '>=2'", "expected keys such as bounds"),
        ("versions: {bounds: '==1,==2'}", "no version lies in"),
        ("special: {pow: {nan: 0}}", "for ops of one argument"),
        ("special: {exp: {0.1: 0}}", "a zero, an infinity or nan"),
        ("special: {exp: {0: 1, 0.0: 2}}", "given twice"),
        ("finite_only: [maximun]", "unknown op"),
    ],
)
def test_an_error_in_a_profile_names_its_line(added, message):
    found = refusal(lambda path: load_profile(str(path)), "p.yaml", PROFILE + added + "\n")
    assert found.startswith("p.yaml, line 4")
    assert message in found


def test_a_profile_whose_bounds_are_missing_is_refused():
    found = refusal(lambda path: load_profile(str(path)), "p.yaml", "source: s\nbounds:\n")
    assert found.startswith("p.yaml, line 2")


@pytest.mark.parametrize(
    "added", ["{ops: [exp, sin], ulp: 1}", "{ops: exp, ulp: 4}", "{ops: '*', ulp: 9}"]
)
def test_an_entry_that_is_partly_covered_or_only_repeated_is_taken(added):
    assert len(load_profile(str(write("p.yaml", f"{PROFILE}  - {added}"))).entries) == 2


def inputs_of(path, count=1):
    return Selection(file=path).points(Signature.of(FORMATS["float32"], FORMATS["float32"], count))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("#N/A,2", "#N/A stands for a number that is missing"),
        *((row, "stands for a number") for row in ("#n/a,2", "#Num!,2", "#N/A inf", "#DIV/0! .5")),
        ("#DIV/0!", "#DIV/0! stands for"),
        ("#NAME?;2", "#NAME? stands for"),
        ("#¡VALOR!", "stands for"),
        ("2\t#NUM!", "#NUM! stands for"),
        ("######,2", "stands for"),
        ("-1.#INF00", "#INF stands for"),
        ("1,5", "write a decimal with a point"),
        ("1.5 2.5", "is one value"),
        ("1,5;2", "is one value"),
        ("1.5,", "has an empty value"),
        ("1,2,3", "is one value"),
        ("0x3c00", "write 0x00003c00 if you mean"),
        ("0x000000003f800000", "not as wide as a float32 pattern"),
        ("1e39", "would become inf"),
        ("-1e999999999", "would become -inf"),
        ("1e-46", "would become 0.0"),
    ],
)
def test_a_row_of_inputs_is_refused_by_its_line(row, message):
    found = refusal(inputs_of, "x.txt", f"# Hard cases.\n1\n{row}\n2\n")
    assert found.startswith("x.txt, line 3: ")
    assert message in found


def test_comments_stay_comments():
    text = "#Hard cases!\n########\n#TODO\n#2.5\n#NAN next\n# #N/A\n1#one\n2. # N/A\n0x0\n"
    assert inputs_of(write("x.txt", text)) == [(0x3F800000,), (0x40000000,), (0,)]


def test_only_a_list_that_is_plainly_for_other_ops_leaves_an_op_out():
    assert "with a point" in refusal(inputs_of, "x.txt", "1,5\n-2,25e-3\n")
    assert "line 2" in refusal(lambda path: inputs_of(path, 2), "x.txt", "1,5\n2\n")
    for text, count in ("1.5,2\n1,5\n", 1), ("1\n2\n", 2):
        with pytest.raises(UnavailableError):
            inputs_of(write("x.txt", text), count)


@pytest.mark.parametrize("fmt", FORMATS.values(), ids=FORMATS)
def test_printed_patterns_read_back_and_no_narrower_formats_do(fmt):
    for bits in 0, 1, fmt.sign_bit, (1 << fmt.width) - 1:
        assert parse_input(fmt, fmt.hex(bits)) == bits
    if fmt.width > 8 and not fmt.is_integer:
        with pytest.raises(UsageError, match="not as wide"):
            parse_input(fmt, "0x38")


def test_the_apis_list_is_read_as_a_file_is():
    with pytest.raises(UsageError, match="not as wide as a float64 pattern"):
        fpcheck.check("exp", dtype="float64", inputs=["0x3f800000"])
    with pytest.raises(UsageError, match="float8_e4m3fn cannot hold 500, which would become nan"):
        fpcheck.check("exp", dtype="float8_e4m3fn", inputs=[500])


@pytest.mark.parametrize(
    ("typed", "run", "covered"),
    [
        ("k.py:f", "k.py:f", False),
        ("k.py:f", "vendor/k.py:f", True),
        ("../k.py:f", "k.py:f", True),
        ("k.so:f", "k.so:f", False),
        ("kernels:f", "kernels:f", True),
        ("numpy@env", "numpy@env", False),
        ("numpy@../env", "numpy@env", True),
        ("numpy[avx2]", "numpy[avx2]", True),
        ("numpy[avx2]", "numpy", False),
    ],
)
def test_a_known_issues_target_is_taken_from_its_folder(typed, run, covered):
    for folder in "env", "vendor/env":
        Path(folder).mkdir(parents=True)
    text = f"- {{op: abs, target: '{typed}', action: broken, reason: r}}"
    (issue,) = load_known_issues(write("vendor/i.yaml", text))
    write("k.so", "")  # Or else it would be a name for the system's loader.
    assert issue.is_about(TargetName.parse(run), "baseline", None) == covered


def test_an_entry_for_a_namesake_is_left_out_aloud():
    write("namesake.py", "def f(x): return abs(x)")
    text = "- {op: abs, target: 'namesake.py:f', action: broken, reason: r}"
    settings = Settings(
        ops=["abs"],
        targets=[TargetName.parse("namesake.py:f")],
        issues=load_known_issues(write("vendor/i.yaml", text)),
    )
    plan = make_plan(settings, InlineExecutor(), Progress())
    assert plan.checks[0].job.rules.all_issues == []
    assert str(Path("vendor/namesake.py").resolve()) in plan.left_out[0]


@pytest.mark.parametrize("name", [None, "k.py:f", "my kernel, v2", "NumPy"])
def test_suggested_entries_match_a_label_from_any_folder(name):
    def run(name, **options):
        return fpcheck.check("abs", np.negative, inputs=[1, 2], name=name, **options)

    issues = write("ci/i.yaml", "\n".join(suggest_entries(run(name))))
    assert run(name, known_issues=issues).verdict == "known"
    assert not name or run("another", known_issues=issues).verdict == "fail"
