"""The code that runs is the code that was named, and a result is tied to all of it."""

import json
import os
import platform
import sys
from pathlib import Path

import numpy as np
import pytest

import fpcheck as api
from fpcheck.exceptions import UsageError
from support import check, compile_c, fpcheck, run_json, slow, write

pytestmark = pytest.mark.needs("cc")
FEW = "--range", "1:1.001"


def linked(folder, expression):
    """A library whose function is in another one, which has the same name in every build."""
    if sys.platform != "linux":
        pytest.skip("it links with GNU ld's options")
    compile_c(f"{folder}/libinner", f"float inner(float x) {{ return {expression}; }}")
    source = "float inner(float); float f(float x) { return inner(x); }"
    flags = "-Wl,--no-as-needed", f"-L{folder}", "-linner", "-Wl,-rpath,$ORIGIN"
    return f"{compile_c(f'{folder}/libouter', source, *flags)}:f"


def test_two_builds_that_link_a_library_of_one_name_stay_apart():
    right, wrong = linked("a", "x"), linked("b", "x + 1")
    done = fpcheck("diff", "--target", f"{right},{wrong}", *FEW, "--json", status=1)
    (counts,) = (result["counts"] for result in json.loads(done.stdout)["results"])
    assert counts["different"] == counts["inputs"]
    for options in {}, {"workers": 1}:
        found = [api.check("abs", target, inputs=[2], **options) for target in (right, wrong)]
        assert [result.verdict for result in found] == ["pass", "fail"]


def test_a_file_that_patches_numpy_changes_neither_the_other_side_nor_the_caller():
    write("k.py", "import numpy\nnumpy.abs = numpy.fabs = numpy.negative\ndef f(x): return -x")
    fpcheck("diff", "--op", "abs", "--target", "k.py:f,numpy", *FEW, status=1)
    assert api.check("abs", "k.py:f", inputs=[2]).verdict == "fail"
    assert np.abs(2) == 2


def test_a_target_gets_its_own_helper_in_a_worker_that_has_imported_the_ops():
    write("mine.py", "import fpcheck, helper\nop = fpcheck.Op('twice', helper.f, domain=(1, 2))")
    write("helper.py", "def f(x): return 2 * x")
    write("kernels/k.py", "def f(x):\n import helper\n return helper.f(x)")
    write("kernels/helper.py", "def f(x): return 3 * x")
    fpcheck("run", "--op", "mine:op", "--target", "kernels/k.py:f", *FEW, status=1)


@pytest.mark.parametrize("source", ["from helper import f", "f = __import__('hel' + 'per').f"])
def test_a_helper_beside_a_target_wins_over_a_namesake_on_the_path(source, monkeypatch):
    write("elsewhere/helper.py", "def f(x): return x")
    monkeypatch.syspath_prepend("elsewhere")
    write("kernels/helper.py", "def f(x): return 3 * x")
    write("kernels/k.py", source)
    assert api.check("abs", "kernels/k.py:f", range=(1, 1.001)).verdict == "fail"


def with_linked_library(factor):
    return linked("k", f"x * {factor}")


def with_library_loaded_late(factor):
    compile_c("libfactor", f"int factor(void) {{ return {factor}; }}")
    source = "import ctypes\nf = lambda x: x * ctypes.CDLL('./libfactor.so').factor() "
    return f"{write('k.py', source)}:f"


def with_data_file(factor):
    write("factor.txt", str(factor))
    write("k.py", "n = int(open('factor.txt').read())\nf = lambda x: x * n")
    return "k.py:f"


def with_module_loaded_by_path(factor):
    write("build/impl.py", f"def f(x): return x * {factor}")
    write("t/k.py", "import runpy\nf = runpy.run_path('build/impl.py')['f']")
    return "t/k.py:f"


def with_installed_package(factor):
    write("site-packages/kernels/__init__.py", "__version__ = '1'\nfrom .core import f")
    write("site-packages/kernels/core.py", f"def f(x): return x * {factor}")
    return "kernels:f"


@pytest.mark.parametrize(
    "build",
    [
        with_linked_library,
        slow(with_library_loaded_late),
        with_data_file,
        slow(with_module_loaded_by_path),
        slow(with_installed_package),
    ],
)
def test_resuming_and_merging_notice_a_change_in_anything_that_was_loaded(build, monkeypatch):
    if build is with_installed_package:
        monkeypatch.setenv("PYTHONPATH", "site-packages", prepend=os.pathsep)
    run = "run", "--op", "abs", "--target", build(1), "--range", "1:1.03", "--workers", 1
    first, second = ((*run, "--shards", 2, "--shard", index) for index in range(2))
    fpcheck(*first)
    fpcheck(*first, "--resume")
    build(20)
    fpcheck(*second, status=1)
    assert "differ in the target's code" in fpcheck("merge", "reports/latest", status=2).stderr
    assert "the target's code" in fpcheck(*first, "--resume", status=2).stderr


def test_a_library_that_is_rebuilt_during_a_run_is_not_blended():
    compile_c("libfactor", "int factor(void) { return 1; }")
    compile_c("next", "int factor(void) { return 1; } int other;")
    source = """
        import ctypes, os, signal
        factor = ctypes.CDLL("./libfactor.so").factor
        def f(x):
            if x[0] == 1.5 and os.path.exists("next.so"):
                os.replace("next.so", "libfactor.so")
                os.kill(os.getpid(), signal.SIGKILL)
            return x * factor()
    """
    run = "run", "--op", "abs", "--target", f"{write('k.py', source)}:f", "--range", "1:2"
    assert "different builds of libfactor.so" in fpcheck(*run, status=2).stderr


def test_an_ops_file_is_read_again_with_its_data():
    source = "import fpcheck\nn = int(open('n.txt').read())\nop = fpcheck.Op('times', lambda x: n * x, domain=(1, 2))"
    write("op.py", source)
    for factor in 1, 2:
        write("n.txt", str(factor))
        assert bool(api.check("op.py:op", np.abs, inputs=[1.5])) == (factor == 1)


def test_a_result_names_no_folder_that_it_need_not():
    (result,) = run_json("--op", "abs", "--target", linked("k", "x"), *FEW)
    assert {"k/libinner.so", "k/libouter.so"} <= result["identity"]["files"].keys()
    assert str(Path.cwd()) not in json.dumps(result)
    assert not any(
        name.startswith(sys.base_prefix + "/lib/python") and "site-packages" not in name
        for name in result["identity"]["files"]
    )


KINDS = """
    #include <math.h>
    void arrays(const float *x, float *y, unsigned long n) { while (n--) y[n] = 42; }
    void guarded(const float *x, float *y, unsigned long n) { while (x && n--) y[n] = 42; }
    void integers(const int *x, const int *y, int *out, unsigned long n) { while (n--) out[n] = 4; }
    float by_reference(const float *x) { return *x; }
    float scalar(float x) { return fabsf(x); }
    double wide(double x) { return x * x + 1; }
    long double longer(long double x) { return -x; }
    float sum(float x, float y) { return x + y; }
"""


def test_a_c_function_of_another_kind_is_refused_with_the_right_spelling():
    compile_c("k", KINDS)
    for op, symbol, options, message in [
        ("relu", "arrays", {}, r"name it as k.so:arrays\[\]"),
        ("relu", "guarded", {}, r"name it as k.so:guarded\[\]"),
        ("fmod", "integers", {"dtype": "int32"}, r"name it as k.so:integers\[\]"),
        ("relu", "by_reference", {}, "takes pointers"),
        ("abs", "scalar[]", {}, "name it as k.so:scalar$"),
        ("abs", "wide", {}, "give --dtype float64"),
        *[("abs", "longer", {}, "returns a long double")] * (platform.machine() == "x86_64"),
        ("abs", "sum", {}, "takes two arguments"),
    ]:
        with pytest.raises(UsageError, match=message):
            check(op, f"k.so:{symbol}", range="1:2", sample=300, **options)
    assert check("abs", "k.so:scalar", sample=300).verdict == "pass"
    assert check("add", "k.so:sum", sample=3000).verdict == "pass"
    done = fpcheck("diff", "--target", "k.so:scalar,k.so:arrays", *FEW, status=2)
    assert "name it as k.so:arrays[]" in done.stderr
