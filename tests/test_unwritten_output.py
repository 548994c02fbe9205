"""Output that a target leaves unwritten is a crash, whatever its memory held before."""

import importlib
import sys

import numpy as np
import pytest

from fpcheck.targets import poison
from fpcheck.targets.torch_library import TorchArrays
from support import bits_of, check, faults, on_library, run_json, write

# tanh is 1 throughout, so the memory of any earlier result holds the right answer.
SATURATED = {"range": "16:17", "ulp": 0.5}
GAP = bits_of(16.5) - bits_of(16.4) + 1


def with_gap(name):
    library = importlib.import_module(name)

    def tanh(x):
        library.ones_like(x)  # Freed at once, and of the output's size.
        y = library.empty_like(x)
        y[(x < 16.4) | (x > 16.5)] = 1
        return y.reshape(x.shape)

    return tanh


@pytest.mark.parametrize("arrays", ["numpy", on_library("torch")])
def test_every_unwritten_result_is_counted(arrays):
    result = check("tanh", with_gap(arrays), arrays=arrays, **SATURATED)
    assert faults(result) == {"crash": GAP}
    assert "unwritten" in result.notes[0]


@pytest.mark.parametrize("has_glibc", [True, False])
@pytest.mark.parametrize("arrays", ["numpy", on_library("torch")])
def test_short_arrays_and_other_c_libraries(arrays, has_glibc, monkeypatch):
    if not has_glibc:
        monkeypatch.setattr(poison, "_mallopt", None)
        monkeypatch.setattr(poison, "_filling_handler", poison._filling_handler.__wrapped__)
    options = {"arrays": arrays, "ulp": 0.5}
    tails = check("tanh", with_gap(arrays), range="16.4999:16.5001", layout="tail", **options)
    assert tails.counts.failed == bits_of(16.5) - bits_of(16.4999) + 1
    assert check("tanh", with_gap(arrays), range="16:17", **options).counts.failed == GAP
    if arrays == "torch":
        assert not sys.modules[arrays].are_deterministic_algorithms_enabled()


@pytest.mark.imports("torch")
def test_torch_fills_with_nan_where_its_memory_is_its_own(monkeypatch):
    monkeypatch.setattr(TorchArrays, "_uses_poisoned_heap", False)
    assert faults(check("tanh", with_gap("torch"), arrays="torch", **SATURATED)) == {"nan": GAP}


@pytest.mark.only_on("linux")  # Only glibc can be told to fill what malloc returns.
def test_memory_that_compiled_code_allocates():
    source = """
        import ctypes, numpy as np
        c = ctypes.CDLL(None)
        c.malloc.restype, c.free.argtypes = ctypes.c_void_p, [ctypes.c_void_p]
        def f(x):
            y = np.ctypeslib.as_array((ctypes.c_float * len(x)).from_address(c.malloc(x.nbytes)))
            y[x > 16.5] = 1
            copy, y[:] = y.copy(), 1
            c.free(y.ctypes.data)
            return copy
    """
    write("k.py", source)
    options = "--op", "tanh", "--range", "16.4999:16.5001", "--layout", "contiguous,tail"
    results = run_json(*options, "--target", f"k.py:f,k.py:f@{sys.executable}", status=1)
    unwritten = bits_of(16.5) - bits_of(16.4999) + 1
    assert [result["faults"]["crash"] for result in results] == 4 * [unwritten]


def test_a_result_that_is_the_poison_passes_only_if_it_was_written():
    for pattern in "0xda5a5a5a", "0x7fffffff":
        assert check("negative", lambda x: -x, listed=(pattern,)).verdict == "pass"
    assert faults(check("abs", np.empty_like, listed=("0x5a5a5a5a", "nan"))) == {"crash": 2}
    assert faults(check("abs", np.empty_like, dtype="float16", atol=1e9)) == {"crash": 65536}


def test_an_unwritten_temporary_shows_through_a_cast_and_through_clipping():
    def exp(x):
        y = np.empty(x.shape)
        y[x < 89] = np.exp(x[x < 89].astype(float))
        return y.astype("f4")

    assert check("exp", exp, listed=("1", "100")).counts.failed == 1
    clipped = check("tanh", lambda x: with_gap("numpy")(x).clip(-1, 1), **SATURATED)
    assert clipped.counts.failed == GAP


def test_a_second_call_for_the_poison_does_not_replace_the_first():
    calls = []

    def wrong_once(x):
        calls.append(len(x))
        return np.where((x == 1) & (calls.count(2) == 1), 0, x)

    assert faults(check("abs", wrong_once, listed=("1", "0xffffffff"))) == {"accuracy": 1}


def test_a_librarys_loop_that_skips_elements(monkeypatch):
    class Skipping:
        __class__ = np.ufunc

        def __call__(self, x, out=None):
            return np.positive(x * 0 + 1, out=out, where=(x < 16.4) | (x > 16.5))

    monkeypatch.setattr(np, "tanh", Skipping())
    assert check("tanh", "numpy", **SATURATED).counts.failed == GAP
