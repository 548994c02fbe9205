"""The GPU path without a GPU: its kernels compile, and run on the host one thread at a time."""

import functools
import os
import re
import time

import numba
import numpy as np
import pytest

from fpcheck import Formula, Op
from fpcheck.errors import HarnessError, UsageError
from fpcheck.formats.format import FLOAT32, FLOAT64
from fpcheck.kernels import device
from fpcheck.kernels.formula import loops
from fpcheck.native.library import device_code, formula_code
from fpcheck.reference import base
from fpcheck.spec.catalogue import all_ops, find_op
from fpcheck.spec.target_name import TargetName
from fpcheck.sweep import executors
from fpcheck.sweep.process import Lane
from fpcheck.targets import gpu, runner
from fpcheck.targets.cuda_source import compile_function
from fpcheck.targets.numpy_library import NumpyArrays
from fpcheck.targets.target import Request
from parity import OPS, PAIRS, WITHIN, assert_alike, faulty, faulty_pairs
from support import ROOT, check, fpcheck, write


@numba.njit
def _run_threads(judge, batch, threads):
    # Backwards, since a GPU promises no order.
    for thread in range(threads - 1, -1, -1):
        if judge:
            device.judge_strips(batch, thread)
        else:
            device.fill_strips(batch, thread)


@functools.cache
def _formula_threads(formula, arguments):
    thread = numba.njit(loops(formula, arguments)["gpu"])

    @numba.njit
    def run(call, threads):
        for number in range(threads - 1, -1, -1):
            thread(call, number)

    return run


class SimulatedGpu:
    xp, name = np, "simulated"
    copied = launches = 0

    def free_bytes(self):
        return 64 * 150_000  # So that a task takes several batches.

    def address(self, array):
        return array.ctypes.data

    def to_host(self, array):
        self.copied += array.nbytes
        return array.copy()

    def synchronize(self):
        pass

    def launch(self, code, kernel, groups, threads, record):
        self.launches += 1
        if kernel == "formula":
            assert b".entry formula" in code
            _formula_threads(*self.formulas[code])(record.ctypes.data, groups * threads)
        else:
            _run_threads(kernel == "judge_strips", record.ctypes.data, groups * threads)


@pytest.fixture
def simulated(monkeypatch):
    found = SimulatedGpu()
    monkeypatch.setattr(gpu, "current_gpu", lambda: found)
    monkeypatch.setitem(runner.ARRAYS, "cupy", NumpyArrays)
    found.formulas = {}

    def remembered(formula, arguments, kind):
        code = formula_code(formula, arguments, kind)
        found.formulas[code] = formula, arguments
        return code

    monkeypatch.setattr(base, "formula_code", remembered)
    return found


@pytest.mark.parametrize("every", [1, 997, 2**30])
@pytest.mark.parametrize("op", OPS)
def test_the_device_judge_equals_the_hosts(op, every, simulated):
    issues = f"""
        - {{op: {op}, target: '*', range: [0.4999, 0.5], reason: r}}
        - {{op: {op}, target: '*', range: [-9, -8], action: expect, max_ulp: 20, faults: nan, reason: r}}
    """
    options = {"within": WITHIN, "ulp": 1.0, "issues": issues, "allow_flush": every == 1}
    target = faulty(op, every)
    assert_alike(check(op, target, arrays="cupy", **options), check(op, target, **options))
    assert simulated.launches > 1


def test_only_summaries_come_back_from_a_long_run(simulated):
    def target(x):
        assert len(x) <= 150_000
        return np.exp(x).astype(np.float16)

    options = {"range": "1:4", "to": "float16", "ulp": 0.5001}
    result = check("exp", target, arrays="cupy", **options)
    assert_alike(result, check("exp", target, **options))
    assert simulated.launches > 2 * result.counts.inputs / 150_000
    simulated.copied, simulated.free_bytes = 0, lambda: 2**40
    check("exp", lambda x: np.exp(x).astype(np.float16), arrays="cupy", **options)
    assert simulated.copied < result.counts.inputs * 2 / 4


def test_formulas_that_touch_each_keep_their_own_inputs(simulated):
    halves = [Formula(1, 1.3, lambda x: (x * 2, 0)), Formula(1.3, 2, lambda x: (x * 4, 0))]
    op = Op("kink", lambda x: x * (2 if x <= 1.3 else 4), domain=(1, 2), estimates=halves)
    result = check(
        op, lambda x: np.where(x <= 1.3, x * 2, x * 4), arrays="cupy", range="1:1.5", steps=0
    )
    assert result.verdict == "pass"


def test_samples_and_crashes_on_a_gpu_target(simulated):
    def target(x):
        if (x == 1.5).any():
            raise RuntimeError("illegal address")
        return np.sqrt(x)

    for inputs in {"range": "1:2"}, {"listed": ("1", "1.5", "7")}:
        result = check("sqrt", target, arrays="cupy", **inputs)
        assert (result.faults["crash"], result.counts.failed, result.counts.skipped) == (1, 1, 0)
        assert result.environment.gpu == "simulated"


def test_each_gpu_gets_one_process(monkeypatch):
    def where():
        time.sleep(0.3)
        return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]

    monkeypatch.setattr(executors.LocalExecutor, "_gpus", ["3", "5"])
    lane = Lane((TargetName.parse("cupy"),))
    with executors.LocalExecutor(8) as executor:
        assert executor.capacity(lane) == 2
        seen = {
            f.result() for _ in range(2) for f in [executor.submit(lane, where) for _ in range(2)]
        }
    assert sorted(device for _, device in seen) == ["3", "5"]


def assembled(ptx):
    from cuda.bindings import nvjitlink

    assert b".ftz" not in ptx
    assert not re.search(rb"\.local|\.extern", ptx)
    link = nvjitlink.create(1, ["-arch=sm_90"])
    nvjitlink.add_data(link, nvjitlink.InputType.PTX, ptx, len(ptx), "kernels")
    nvjitlink.complete(link)
    cubin = bytearray(nvjitlink.get_linked_cubin_size(link))
    nvjitlink.get_linked_cubin(link, cubin)
    assert cubin.startswith(b"\x7fELF")
    return cubin


def test_the_kernels_compile_for_sm_90_and_never_flush():
    assert b"cvt.f64.f32" in device_code()
    assert b"judge_strips" in assembled(device_code())
    assert b"formula" in assembled(formula_code(find_op("pow").formula, 2, "gpu"))


def compiled(spelling, *flags, result=FLOAT32):
    return compile_function(
        Request(TargetName.parse(spelling, nvrtc_flags=flags), (), FLOAT32, result), "sm_90"
    )


def test_a_users_cuda_function_gets_the_users_flags_and_no_others():
    write("scale.h", "#define SCALE 3")
    write("k.cu", '#include "scale.h"\n__device__ float f(float x) { return expf(x) * SCALE / x; }')
    cubin, plain = compiled("k.cu:f")
    assert cubin.startswith(b"\x7fELF")
    assert "div.rn.f32" in plain
    assert "div.approx.ftz.f32" in compiled("k.cu:f", "--use_fast_math")[1]
    assert "ex2.approx" in compiled(f"{ROOT}/examples/fast_exp.cu:fast_exp")[1]


def test_cuda_errors_are_bad_usage():
    write("k.cu", "__device__ float f(float x) { return x; }")
    with pytest.raises(UsageError, match='"g" is undefined'):
        compiled("k.cu:g")
    with pytest.raises(UsageError, match="must return double"):
        compiled("k.cu:f", result=FLOAT64)


@pytest.mark.parametrize(
    "target", ["cupy", "torch-cuda", "jax-cuda", "k.cu:f", "numpy:exp --arrays cupy"]
)
def test_nothing_falls_back_to_the_cpu_under_a_gpus_name(target, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    done = fpcheck("run", "--op", "exp", "--target", *target.split(), status=2)
    assert re.search("needs a working GPU: (no NVIDIA driver|CuPy cannot use the GPU)", done.stderr)


def test_the_default_run_says_that_it_checked_no_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert fpcheck("run", "--op", "exp", "--sample", 100).stdout.count("No GPU was checked") == 1


@pytest.mark.parametrize("every", [1, 997])
@pytest.mark.parametrize(("op", "dtype", "inputs"), PAIRS)
def test_the_device_judges_pairs_as_the_host_does(op, dtype, inputs, every, simulated):
    issues = f"""
        - {{op: {op}, dtype: {dtype}, target: '*', bits: [[0x10, 0x11], [0x20, 0x50]], reason: r}}
        - {{op: {op}, dtype: {dtype}, target: '*', bits: ['*', [0x70, 0x7f]], action: expect, max_ulp: 20, reason: r}}
    """
    options = {
        "dtype": dtype,
        "bits": inputs,
        "issues": issues,
        "steps": 1,
        "allow_flush": every == 1,
    }
    target = faulty_pairs(op, every)
    device, host = check(op, target, arrays="cupy", **options), check(op, target, **options)
    assert_alike(device, host)
    assert device.open_cases == host.open_cases
    assert simulated.launches > 1


@pytest.mark.parametrize("layout", ["reversed", "unaligned", "broadcast"])
def test_layouts_casts_and_properties_on_a_gpu_target(layout, simulated):
    options = {"arrays": "cupy", "layout": layout, "sample": 3000, "require": "symmetric"}
    assert check("add", np.add, **options).verdict == "pass"
    assert check("cast", lambda x: x.astype(np.float16), to="float16", **options).verdict == "pass"


def test_a_formula_may_take_a_square_root_on_the_device_but_call_no_library():
    assert assembled(formula_code(find_op("hypot").formula, 2, "gpu"))
    with pytest.raises(HarnessError, match="a GPU has no log1p"):
        formula_code(lambda x: (np.log1p(x), 0.0), 1, "gpu")


@pytest.mark.slow
def test_every_formula_assembles_for_sm_90():
    for op in all_ops():
        for formula in [op.formula, *(getattr(e, "evaluate", None) for e in op.estimates)]:
            if formula and op.name != "nextafter":  # Only its variants are compiled.
                assert b"formula" in assembled(formula_code(formula, op.arguments, "gpu"))
