"""GPU targets that misbehave. The GPU's script runs this file, so it imports no framework."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import fpcheck
from fpcheck.exceptions import UnavailableError, UsageError
from fpcheck.formats.format import FLOAT32
from fpcheck.formats.signature import Signature
from fpcheck.spec.target_name import TargetName
from fpcheck.targets.gpu import current_gpu
from fpcheck.targets.jax_library import JaxArrays
from fpcheck.targets.target import Request
from fpcheck.targets.torch_library import TorchArrays
from fpcheck.workers.process import WorkerGroup, WorkerProcess
from support import bits_of, check, write


@pytest.mark.gpu
def test_unwritten_output_does_not_inherit_what_the_pool_held(cupy):
    def tanh(x):
        cupy.ones_like(x)
        y = cupy.empty_like(x)
        cupy.copyto(y, 1, where=(x < 16.4) | (x > 16.5))
        return y

    assert (
        check("tanh", tanh, arrays="cupy", range="16.3:16.6", ulp=0.5).counts.failed
        == bits_of(16.5) - bits_of(16.4) + 1
    )


@pytest.mark.gpu
def test_a_device_fault_names_its_input_and_spares_the_callers_gpu(cupy):
    def faulty(x):
        import cupy

        trap = "if (x == 1.5f) __trap(); y = sqrtf(x)"
        return cupy.ElementwiseKernel("float32 x", "float32 y", trap, "trap_at_one_input")(x)

    result = fpcheck.check("sqrt", faulty, arrays="cupy", range=(1.49999, 1.50001))
    assert [failure.input for failure in result.failures] == [[f"{bits_of(1.5):#x}"]]
    assert "faulted on the GPU" in result.crashes[0].cause
    assert int(cupy.arange(3).get().sum()) == 3


@pytest.mark.gpu
def test_a_device_fault_in_the_callers_own_process_is_one_clear_error():
    script = """
        import cupy, fpcheck
        trap = cupy.ElementwiseKernel("float32 x", "float32 y", "if (x == 1.5f) __trap(); y = sqrtf(x)", "trap_at_one_input")
        try:
            fpcheck.check("sqrt", lambda x: trap(x), arrays="cupy", inputs=[1, 1.5], workers=1)
        except fpcheck.HarnessError as error:
            print(error)
    """
    done = subprocess.run([sys.executable, write("s.py", script)], capture_output=True, text=True)
    assert "faulted on the GPU" in done.stdout, done.stderr
    assert "it must run in a worker" in done.stdout


@pytest.mark.gpu
def test_jax_is_given_only_aligned_buffers(cupy):
    """JAX's own part needs a real GPU, so this sees only what it would be handed."""
    arrays = JaxArrays.__new__(JaxArrays)
    arrays._gpu = current_gpu()
    arrays._jax = SimpleNamespace(numpy=SimpleNamespace(from_dlpack=lambda array: array))
    handed = arrays.wrap(cupy.arange(8, dtype="u4")[3:], FLOAT32)
    assert (handed.data.ptr % 256, handed.get().view("u4").tolist()) == (0, [3, 4, 5, 6, 7])


class ReadWhenUnpickled:
    def __init__(self, variable):
        self.variable = variable

    def __reduce__(self):
        return os.getenv, (self.variable,)


def test_a_workers_variables_are_set_before_a_target_can_import_anything():
    worker, variables = WorkerProcess(), {"CUDA_VISIBLE_DEVICES": "3"}
    try:
        seen = [
            worker.call(
                WorkerGroup((TargetName.parse("jax"),)), variables, str, ReadWhenUnpickled(name)
            )
            for name in ("CUDA_VISIBLE_DEVICES", "JAX_PLATFORMS")
        ]
    finally:
        worker.kill()
    assert seen == ["3", "cpu"]


@pytest.mark.parametrize(
    ("message", "is_missing"),
    [("CUDA error: no kernel image is available", False), ('"exp_cuda" not implemented for', True)],
)
def test_a_cuda_error_in_torch_is_not_a_missing_op(message, is_missing, monkeypatch):
    torch = pytest.importorskip("torch")

    def exp(x):
        raise RuntimeError(message)

    monkeypatch.setattr(torch, "exp", exp)
    request = Request(TargetName.parse("torch-cuda"), "exp", Signature.of(FLOAT32, FLOAT32))
    with pytest.raises(UsageError, match="has no exp" if is_missing else message) as raised:
        TorchArrays(on_gpu=False).load(request)
    assert isinstance(raised.value, UnavailableError) == is_missing
