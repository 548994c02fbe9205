"""The device's judge gives the host's results. These run on a GPU, or else on the emulator."""

import importlib
import re
from contextlib import contextmanager

import numpy as np
import pytest

import gpu_emulator
from fpcheck import Formula, Op
from fpcheck.exceptions import HarnessError, UsageError
from fpcheck.native.library import device_code, formula_code
from fpcheck.spec.catalogue import all_ops, find_op
from fpcheck.targets.gpu import Gpu
from gpu_emulator.machine import the_machine
from parity import (
    OPS,
    PAIRS,
    WITHIN,
    assemble,
    assert_alike,
    faulty,
    faulty_pairs,
    on_device,
    on_host,
)
from support import check, faults

pytestmark = pytest.mark.gpu
LITTLE_MEMORY = 10_000_000


@pytest.fixture
def little_memory(monkeypatch):
    """The GPU claims so little that a task takes several batches."""
    monkeypatch.setattr(Gpu, "free_bytes", lambda self: LITTLE_MEMORY)


@contextmanager
def judged_on_the_device():
    """A target from `on_device` runs no kernel, so the work that the emulator sees is the judge's."""
    if not gpu_emulator.is_active():
        yield
        return
    before = the_machine().instructions_executed
    yield
    assert the_machine().instructions_executed - before > 100_000


def assert_judged_alike(op, target, **options):
    with judged_on_the_device():
        device = check(op, on_device(target), arrays="cupy", **options)
    host = check(op, target, **options)
    assert_alike(device, host)
    return device, host


@pytest.mark.parametrize("every", [1, 997, 2**30])
@pytest.mark.parametrize("op", OPS)
def test_the_device_judge_equals_the_hosts(op, every, little_memory):
    issues = f"""
        - {{op: {op}, target: '*', range: [0.4999, 0.5], reason: r}}
        - {{op: {op}, target: '*', range: [-9, -8], action: expect, max_ulp: 20, faults: nan, reason: r}}
    """
    options = {"within": WITHIN, "ulp": 1.0, "issues": issues, "allow_flush": every == 1}
    assert_judged_alike(op, faulty(op, every), **options)


@pytest.mark.parametrize("every", [1, 997])
@pytest.mark.parametrize(("op", "dtype", "inputs"), PAIRS)
def test_the_device_judges_pairs_as_the_host_does(op, dtype, inputs, every, little_memory):
    issues = f"""
        - {{op: {op}, dtype: {dtype}, target: '*', bits: [[0x10, 0x11], [0x20, 0x50]], reason: r}}
        - {{op: {op}, dtype: {dtype}, target: '*', bits: ['*', [0x70, 0x7f]], action: expect, max_ulp: 20, reason: r}}
    """
    options = {"dtype": dtype, "bits": inputs, "issues": issues, "allow_flush": every == 1}
    device, host = assert_judged_alike(op, faulty_pairs(op, every), steps=1, **options)
    assert device.open_cases == host.open_cases


@pytest.mark.parametrize("op", ["exp", "log", "sin", "floor"])
def test_cupys_own_function_is_judged_as_on_the_host(op, cupy):
    options = {"within": WITHIN, "ulp": 0.6, "allow_flush": True}
    assert_alike(check(op, "cupy", **options), check(op, on_host(getattr(cupy, op)), **options))


@pytest.mark.slow
@pytest.mark.parametrize("op", [op.name for op in all_ops() if op.has_table and op.kind != "cast"])
def test_every_op_of_cupys_is_judged_as_on_the_host(op):
    options = {"within": WITHIN, "ulp": 1.0, "allow_flush": True}
    try:
        device = check(op, "cupy", **options)
    except UsageError as error:
        assert f"cupy has no {op}" in str(error)  # noqa: PT017
        return
    module, _, name = device.environment.function.rpartition(".")
    function = getattr(importlib.import_module(module), name)
    assert_alike(device, check(op, on_host(function), **options))


def test_a_run_that_does_not_fit_takes_several_batches(little_memory):
    lengths = []

    def target(x):
        lengths.append(len(x))
        return np.exp(x).astype(np.float16)

    options = {"range": "1:1.3", "to": "float16", "ulp": 0.5001, "shards": 1}
    result = assert_judged_alike("exp", target, **options)[0]
    assert max(lengths) * (4 + 2) < LITTLE_MEMORY < result.counts.inputs * (4 + 2)


@pytest.mark.emulated_gpu
def test_only_summaries_come_back_from_a_long_run():
    before = the_machine().bytes_copied_to_host
    result = check("exp", "cupy", range="1:2", shards=1)
    assert result.counts.checked == 2**23 + 1
    assert 0 < the_machine().bytes_copied_to_host - before < result.counts.inputs * 4 / 4


def test_formulas_that_touch_each_keep_their_own_inputs():
    halves = [Formula(1, 1.3, lambda x: (x * 2, 0)), Formula(1.3, 2, lambda x: (x * 4, 0))]
    op = Op("kink", lambda x: x * (2 if x <= 1.3 else 4), domain=(1, 2), estimates=halves)
    target = on_device(lambda x: np.where(x <= 1.3, x * 2, x * 4))
    with judged_on_the_device():
        assert check(op, target, arrays="cupy", range="1.29:1.31", steps=0).verdict == "pass"


def test_the_judge_sees_subnormals_though_cupy_flushes_them(cupy):
    options = {"arrays": "cupy", "bits": "0x7f0000:0x7fffff", "steps": 0}
    assert check("negative", on_device(np.negative), **options).counts.misrounded == 0
    assert faults(check("negative", cupy.zeros_like, **options)) == {"flush": 0x10000}


@pytest.mark.parametrize("inputs", [{"range": "1.49:1.51"}, {"listed": ("1", "1.5", "7")}])
def test_a_target_that_raises_is_narrowed_to_its_input(inputs):
    def target(x):
        if (x == 1.5).any():
            raise RuntimeError("planted")
        return np.sqrt(x)

    result = check("sqrt", on_device(target), arrays="cupy", **inputs)
    assert (result.faults["crash"], result.counts.failed, result.counts.skipped) == (1, 1, 0)


@pytest.mark.parametrize("layout", ["reversed", "unaligned", "broadcast"])
def test_layouts_casts_and_properties_on_a_gpu_target(layout):
    options = {"layout": layout, "sample": 3000, "require": "symmetric"}
    assert check("add", "cupy", **options).verdict == "pass"
    assert check("cast", "cupy", to="float16", **options).verdict == "pass"


def assembled(ptx):
    assert b".ftz" not in ptx
    assert not re.search(rb"\.local|\.extern", ptx)
    return assemble(ptx)


def test_the_kernels_assemble_for_sm_90_and_never_flush():
    kernels = re.findall(rb"\.entry (\w+)", device_code())
    cubin = assembled(device_code())
    assert kernels
    assert all(kernel in cubin for kernel in kernels)
    assert b"formula" in assembled(formula_code(find_op("pow").formula, 2, "gpu"))


def test_a_formula_may_take_a_square_root_on_the_device_but_call_no_library():
    assert assembled(formula_code(find_op("hypot").formula, 2, "gpu"))
    with pytest.raises(HarnessError, match="a GPU has no log1p"):
        formula_code(lambda x: (np.log1p(x), 0.0), 1, "gpu")


@pytest.mark.slow
def test_every_formula_assembles_for_sm_90():
    for op in all_ops():
        for formula in [op.formula, *(getattr(e, "evaluate", None) for e in op.estimates)]:
            if formula and op.name != "nextafter":  # Only its variants are compiled.
                assert b"formula" in assembled(formula_code(formula, op.arity, "gpu"))
