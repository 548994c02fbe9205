"""The emulator's runtime and driver. The tests marked `gpu` hold a real GPU to the same answers."""

import os
import subprocess
import sys

import numpy as np
import pytest

from gpu_emulator import settings
from gpu_emulator.counts import Launch, read_launches
from support import ROOT, check, write

PTX_HEADER = ".version 8.0\n.target sm_90\n.address_size 64\n"


def ptx_kernel(cupy, body):
    """This loads a kernel called `k`, whose one parameter is in %address."""
    path = write(
        "k.ptx",
        f"""{PTX_HEADER}.visible .entry k(.param .u64 pointer) {{
            .reg .b64 %address; .reg .b32 %r<4>; .reg .f64 %d<2>; .reg .pred %p;
            ld.param.u64 %address, [pointer];
            {body}
            ret;
        }}""",
    )
    return cupy.RawModule(path=str(path.resolve())).get_function("k")


def python(program, **variables):
    command = [sys.executable, "-c", f"import cupy\n{program}"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


# These are the largest errors of CUDA's logf and erff in an exhaustive run on a V100, as published
# in cuda/fullCheckAll.log at github.com/VinInn/ctest. Each range holds the worst input.
@pytest.mark.gpu
@pytest.mark.parametrize(
    ("op", "inputs", "max_ulp"),
    [
        ("log", "0.639:0.64", 0.865),
        pytest.param("log", "0.5:2", 0.865, marks=pytest.mark.slow),
        pytest.param("erf", "0.5:2", 1.14, marks=pytest.mark.slow),
    ],
)
def test_cupy_has_cudas_published_largest_errors(op, inputs, max_ulp):
    assert max_ulp - 0.005 < check(op, "cupy", range=inputs).max_ulp <= max_ulp


@pytest.mark.gpu
def test_cupys_own_reduction_and_scan(cupy):
    values = np.arange(5000) % 97
    on_device = cupy.asarray(values)
    assert int(on_device.sum()) == values.sum()
    assert (on_device.cumsum().get() == values.cumsum()).all()


@pytest.mark.gpu
def test_streams_events_and_pinned_memory(cupy):
    import cupyx

    sent, received = cupyx.empty_pinned(999, np.int32), cupyx.empty_pinned(999, np.int32)
    sent[:] = np.arange(999)
    first, second = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream()
    on_device, start = cupy.empty(999, np.int32), first.record()
    on_device.set(sent, stream=first)
    second.wait_event(first.record())
    with second:
        (on_device + on_device).get(out=received, blocking=False)
    (end := second.record()).synchronize()
    assert (received == 2 * sent).all()
    assert end.done
    assert second.done
    assert cupy.cuda.get_elapsed_time(start, end) > 0


@pytest.mark.emulated_gpu
def test_memory_runs_out_and_comes_back(cupy, monkeypatch):
    cupy.get_default_memory_pool().free_all_blocks()
    free, total = cupy.cuda.Device().mem_info
    monkeypatch.setenv(settings.MEMORY, str(total - free + 3_000_000))
    held = cupy.empty(2_000_000, np.uint8)
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        cupy.empty(2_000_000, np.uint8)
    del held
    assert cupy.empty(2_900_000, np.uint8).size


@pytest.mark.emulated_gpu
def test_each_device_says_that_it_is_no_gpu():
    program = """for i in range(cupy.cuda.runtime.getDeviceCount()):
        print(cupy.cuda.runtime.getDeviceProperties(i)["name"].decode(), cupy.cuda.Device(i).pci_bus_id)"""
    assert python(program, GPU_EMULATOR_DEVICES="A,B,C", CUDA_VISIBLE_DEVICES="2,0,7,1") == [
        "PTX emulator, not a GPU (model C) 0000:02:00.0",
        "PTX emulator, not a GPU (model A) 0000:00:00.0",
    ]


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("__trap()", "cudaErrorLaunchFailure"),
        ("*(int *)(p + 2) = 1", "cudaErrorMisalignedAddress"),
        ("p[1ll << 34] = 1", "cudaErrorIllegalAddress"),
    ],
)
def test_a_fault_is_reported_late_and_lasts(statement, error):
    program = f"""if True:
        kernel = cupy.RawKernel('extern "C" __global__ void k(char *p) {{ {statement}; }}', "k")
        array = cupy.empty(64, "u1")
        kernel((1,), (1,), (array,))
        for action in cupy.cuda.Device().synchronize, array.get:
            try:
                action()
            except cupy.cuda.runtime.CUDARuntimeError as error:
                print(str(error).partition(":")[0], flush=True)
        import os
        os._exit(0)  # On a GPU, CuPy's destructors would complain too.
    """
    assert python(program) == [error, error]


@pytest.mark.emulated_gpu
@pytest.mark.parametrize(
    ("statement", "unknown"),
    [
        ("dp4a.u32.u32 %r0, %r1, %r2, %r3;", "the instruction dp4a"),
        ("max.relu.s32 %r0, %r1, %r2;", "the modifier .relu"),
        ("mov.u32 %r0, %clock;", "the operand %clock"),
    ],
)
def test_unknown_ptx_is_an_error_that_quotes_it(statement, unknown, cupy):
    with pytest.raises(cupy.cuda.driver.CUDADriverError, match=f"{unknown}, in `{statement[:-1]}`"):
        ptx_kernel(cupy, statement)


@pytest.mark.emulated_gpu
def test_a_missing_call_is_an_error_that_names_it(cupy):
    with pytest.raises(cupy.cuda.runtime.CUDARuntimeError, match="has no cudaMallocManaged"):
        cupy.cuda.runtime.mallocManaged(8)


@pytest.mark.emulated_gpu
def test_instructions_are_counted_where_their_guards_let_them_run(cupy, monkeypatch, tmp_path):
    body = """
        mov.u32 %r0, %tid.x;
        setp.lt.u32 %p, %r0, 3;
        mov.f64 %d0, 0d3FF0000000000000;
        @%p add.rn.f64 %d1, %d0, %d0;
    """
    monkeypatch.setenv(settings.COUNTS, str(tmp_path / "counts"))
    ptx_kernel(cupy, body)((2,), (10,), (np.uint64(0),))
    assert read_launches(tmp_path / "counts") == [Launch("k", 2 * (10 * 5 + 3), 2 * 3)]


@pytest.mark.emulated_gpu
def test_the_launcher_gives_a_command_a_gpu(monkeypatch):
    monkeypatch.delenv(settings.DEVICES)
    program = [sys.executable, "-c", "from fpcheck.targets import gpu; print(gpu.driver_problem())"]
    assert "no NVIDIA driver" in subprocess.check_output(program, text=True)
    launcher = [sys.executable, ROOT / "tests/gpu_emulator"]
    assert subprocess.check_output([*launcher, *program], text=True) == "None\n"
