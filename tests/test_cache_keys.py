"""What a cache key covers, and what happens when it meets something that it cannot describe."""

import array
import ctypes
import dataclasses
import functools
import math
import os
import shutil
import subprocess
import sys
import types
from collections import namedtuple
from fractions import Fraction
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest

from fpcheck import Op, storage
from fpcheck.code_fingerprint import describe
from fpcheck.formats.format import FLOAT32, FLOAT64
from fpcheck.native import library
from fpcheck.reference.fingerprint import fingerprint
from fpcheck.reference.load import load_reference
from fpcheck.spec.catalogue import all_ops, find_op
from fpcheck.storage import CacheEntry
from support import check, write


class Slotted:
    __slots__ = ("edge",)


class Plain:
    pass


@dataclasses.dataclass
class Settings:
    edge: float = 0.0


def a_function():
    pass


HOLDERS = {
    "namespace": types.SimpleNamespace,
    "slots": Slotted,
    "instance": Plain,
    "dataclass": Settings,
    "class": lambda: Plain,
    "function": lambda: a_function,
    "module": lambda: types.ModuleType("settings"),
    "standard module": lambda: math,
    "mpmath": lambda: mp,
    "context": lambda: mp.mp,
    "standard class": lambda: Fraction,
}


@pytest.mark.parametrize("kind", HOLDERS)
def test_a_setting_is_part_of_the_description_whatever_holds_it(kind, monkeypatch):
    holder = HOLDERS[kind]()

    def edge_of(settings):
        return settings.edge

    def described(edge):
        monkeypatch.setattr(holder, "edge", edge, raising=False)
        return describe(lambda x: x > edge_of(holder))

    assert None is not described(2.0) == described(2.0) != described(3.0)


Point = namedtuple("Point", "x y")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (mp.sin, mp.cos),
        (mp.besselj, mp.besseli),
        (mp.pi, mp.e),
        (mp.mpc(1, 2), mp.mpc(1, 3)),
        (mp.autoprec(mp.sin), mp.autoprec(mp.cos)),
        (functools.wraps(mp.sin)(lambda x: 1), functools.wraps(mp.sin)(lambda x: 2)),
        ({"a": 1}.get, {"a": 2}.get),
        (math.sin, np.sin),
        ([[1], 2], [[1, 2]]),
        ([a_function, Plain, a_function], [a_function, Plain, Plain]),
        (np.float32(0.5), np.float64(0.5)),
        (np.zeros(2000), np.eye(1, 2000, 1000)[0]),
        (math.nan, -math.nan),
        (Point(1, 2), Point(1, 3)),
        (Fraction(1, 3), Fraction(1, 4)),
    ],
    ids=lambda thing: type(thing).__name__,
)
def test_things_that_differ_are_described_differently(a, b):
    assert None is not describe(a) != describe(b) is not None


def imports_as_it_runs(x):
    import settings

    return settings.edge


@pytest.mark.parametrize(
    "thing",
    [
        ctypes.c_double(2),
        array.array("d", [2]),
        iter([1, 2]),
        functools.cache(a_function),
        np.random.default_rng(0),
        lambda x: float(Path("edge").read_text()),
        lambda x: float(open("edge").read()),  # noqa: PTH123, SIM115
        lambda x: np.loadtxt("edge"),
        functools.partial(np.loadtxt, "edge"),
        lambda x: float(os.environ["EDGE"]),
        lambda x: getattr(math, "ed" + "ge"),
        lambda x: mp.rand(),
        lambda x: mp.mp.rand(),
        lambda x: math.__dict__["edge"],
        imports_as_it_runs,
    ],
    ids=lambda thing: type(thing).__name__,
)
def test_what_may_hide_its_state_has_no_description(thing):
    assert describe(thing) is None
    assert describe(lambda x: [thing]) is None


def test_every_op_of_the_catalogue_can_be_cached():
    for op in *all_ops(), *map(find_op, ("pow(y=2.5)", "divide(y=13)", "softplus(beta=2)")):
        assert fingerprint(op.between(FLOAT32, FLOAT32)), op.name
        assert describe([op.formula, *op.estimates]), op.name


def test_a_fixed_value_is_part_of_the_key():
    third, fifth = (find_op(f"divide(y={y})").between(FLOAT32, FLOAT32) for y in (3, 5))
    assert describe(third.estimates) != describe(fifth.estimates)


def test_a_description_is_the_same_in_another_process():
    script = "from fpcheck.spec.catalogue import *; from fpcheck.reference.load import *\n"
    script += "print([checksum(fingerprint(find_op(op))) for op in ('gelu', 'digamma', 'pow')])"
    printed = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    }
    assert len(printed) == 1


def shrink(x):
    """None of the values in a fingerprint lies between the edges that the tests use."""
    return x if x > float(Path("edge").read_text()) else 0


def test_an_op_that_reads_a_file_is_built_anew_each_time():
    op, verdicts = Op("shrink", shrink, domain=(2, 4)), []
    for edge in "2.5", "3":
        write("edge", edge)
        verdicts.append(check(op, lambda x: x * (x > 2.5), sample=2000, range="2:4").verdict)
    assert verdicts == ["pass", "fail"]


def test_such_an_op_is_the_same_as_before_only_if_its_table_shows_that():
    def identity(edge, op, source=FLOAT32):
        write("edge", edge)
        return load_reference(op, source).identity

    op = Op("shrink", shrink, domain=(2, 4))
    assert identity("2.5", op) == identity("2.5", op) != identity("2.500001", op)
    assert identity("2.5", op) != identity("2.5", dataclasses.replace(op, rising=[(2, 4)]))
    # No table stands for float64 inputs, for pairs, or for inputs that it does not fit.
    assert identity("2.5", op, FLOAT64) != identity("2.5", op, FLOAT64)
    pair = Op("shrink", lambda x, y: shrink(x) * y, arguments=2)
    assert identity("2.5", pair) != identity("2.5", pair)
    erratic = Op("shrink", lambda x: mp.sin(1e9 * shrink(x)), domain=(2.5, 2.6))
    assert identity("2.5", erratic) != identity("2.5", erratic)


@pytest.fixture
def compilations(monkeypatch):
    """Counts the runs of the compiler, which is replaced, with an empty cache."""
    runs = []

    def run(command, **options):
        runs.append(command)
        return subprocess.CompletedProcess(command, 0, b"code")

    monkeypatch.setenv("FPCHECK_CACHE", "cache")
    monkeypatch.setattr(library.subprocess, "run", run)
    yield runs
    library._engine.cache_clear()


def test_a_formula_is_cached_only_if_it_can_be_described(compilations):
    for held, expected in ([2.0], 1), (array.array("d", [2]), 2):
        compilations.clear()
        for _ in range(2):
            library.formula_code(lambda x, held=held: (x * held[0], 0.0), 1, "cpu")
        assert len(compilations) == expected


def test_the_kernels_are_compiled_again_for_another_numba_or_llvmlite(compilations, monkeypatch):
    def count():
        library._engine.cache_clear()
        library.device_code()
        return len(compilations)

    assert count() == count() == 1
    monkeypatch.setattr(library.llvmlite, "__version__", "99")
    assert count() == 2
    monkeypatch.delitem(sys.modules, "numba", raising=False)
    write("site/numba/__init__.py", "raise AssertionError('imported')")
    monkeypatch.syspath_prepend(Path("site").absolute())
    for version, expected in ("1", 3), ("2", 4), ("1", 4):
        write("site/numba/_version.py", f"version = {version}")
        assert count() == expected


def test_the_kernels_are_compiled_again_after_an_edit_in_a_subpackage(compilations, monkeypatch):
    def count():
        library._engine.cache_clear()
        library.device_code()
        return len(compilations)

    shutil.copytree(Path(storage.__file__).with_name("kernels"), "copy/kernels")
    monkeypatch.setattr(storage, "__file__", "copy/storage.py")
    assert count() == count() == 1
    with Path("copy/kernels/rules/classify.py").open("a") as source:
        source.write("MAX_ERROR = 1.0\n")
    assert count() == 2


def test_the_cache_forgets_what_was_used_longest_ago_and_nothing_else(monkeypatch, tmp_path):
    monkeypatch.setenv("FPCHECK_CACHE", str(tmp_path))
    monkeypatch.setattr("fpcheck.storage.MOST_CACHED_BYTES", 3500)
    mine = tmp_path / f"notes-{32 * 'a'}"
    mine.write_bytes(bytes(9000))
    entries = [
        CacheEntry(kind, []) for kind in ("table", "doubles", "formula-float64", "kernels-cpu")
    ]
    for age, entry in enumerate(entries[:3]):
        entry.write(bytes(1000))
        os.utime(entry.path, (age, age))
    assert entries[0].read()
    entries[3].write(bytes(1000))
    assert [entry.read() is not None for entry in entries] == [True, False, True, True]
    assert mine.exists()


def test_code_with_a_constant_slice_is_described():
    assert None is not describe(lambda x: x[:1]) != describe(lambda x: x[:2])
