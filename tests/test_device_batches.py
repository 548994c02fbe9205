"""A GPU's batches: their size when memory is short, the memory they leave, and their order."""

import numpy as np
import pytest

from fpcheck.analyses.accuracy.gpu.findings import Findings
from fpcheck.analyses.accuracy.gpu.judge import DeviceJudge
from fpcheck.exceptions import HarnessError, TargetError
from fpcheck.inputs import shards
from fpcheck.kernels.records import BATCH_SIZE
from fpcheck.targets.gpu import Gpu
from fpcheck.workers import gpu_sweeper
from parity import assert_alike, on_device
from support import around, bits_of, check, rounded, stepped

pytestmark = pytest.mark.gpu

# A task has every eighth block, and so three or four of these.
OPTIONS = {"within": around([bits_of(0.3)], 13 * BATCH_SIZE), "ulp": 1.0, "shards": 1}


def faulty_exp(x):
    return stepped(rounded(np.exp)(x), 3 * (x.view(np.uint32) % 1009 == 5))


class OutOfMemoryError(RuntimeError):
    """torch's has this name and this base."""


def allocate_too_much():
    import cupy

    cupy.empty(1 << 50, np.uint8)


def raise_as_torch():
    raise OutOfMemoryError("Tried to allocate 2.00 GiB")


def raise_as_jax():
    raise RuntimeError("RESOURCE_EXHAUSTED: Failed to allocate request for 2.00GiB")


@pytest.fixture
def pool(cupy):
    found = cupy.get_default_memory_pool()
    found.free_all_blocks()
    yield found
    found.set_limit(0)


@pytest.mark.parametrize("run_out", [allocate_too_much, raise_as_torch, raise_as_jax])
def test_a_target_that_runs_out_of_memory_gets_smaller_batches(run_out, monkeypatch):
    """It fails in the middle of a task, while an earlier batch's findings wait to be added."""
    monkeypatch.setattr(gpu_sweeper, "_LARGEST_BATCH", 2 * BATCH_SIZE)
    lengths = []

    def target(x):
        if len(x) >= BATCH_SIZE:
            lengths.append(len(x))
        if len(lengths) > 1 and len(x) > BATCH_SIZE:
            run_out()
        return faulty_exp(x)

    result = check("exp", on_device(target), arrays="cupy", **OPTIONS)
    assert lengths[:4] == [BATCH_SIZE + 1, 2 * BATCH_SIZE, BATCH_SIZE, BATCH_SIZE]
    assert max(lengths[2:]) == BATCH_SIZE
    assert_alike(result, check("exp", faulty_exp, **OPTIONS))
    assert result.counts.checked == result.counts.inputs
    assert not result.notes


def test_batches_shrink_until_the_judges_own_arrays_fit(pool):
    lengths = []

    def target(x):
        lengths.append(len(x))
        return faulty_exp(x)

    pool.set_limit(pool.total_bytes() + 48 * BATCH_SIZE)
    result = check("exp", on_device(target), arrays="cupy", **OPTIONS)
    assert lengths.count(BATCH_SIZE) > 13
    assert_alike(result, check("exp", faulty_exp, **OPTIONS))


def test_the_memory_of_a_failed_call_is_free_for_the_next(pool, cupy):
    hoard, held = 200 * BATCH_SIZE * 4, []

    def target(x):
        held.append(pool.total_bytes())
        if len(x) > 2 * BATCH_SIZE:
            cycle = [cupy.empty(hoard, np.uint8)]
            cycle.append(cycle)
            raise_as_torch()
        return faulty_exp(x)

    check("exp", on_device(target), arrays="cupy", **OPTIONS)
    assert max(held) < hoard


def test_one_block_that_does_not_fit_is_an_error_that_blames_no_input():
    def target(x):
        if len(x) >= BATCH_SIZE:
            raise_as_jax()
        return faulty_exp(x)

    message = "too little free memory to check even 131,072 inputs .*RESOURCE_EXHAUSTED"
    with pytest.raises(HarnessError, match=message) as caught:
        check("exp", on_device(target), arrays="cupy", **OPTIONS)
    assert not isinstance(caught.value, TargetError)


def test_a_check_leaves_nothing_in_the_pool(pool):
    before = pool.total_bytes()
    check("exp", on_device(faulty_exp), arrays="cupy", **OPTIONS)
    assert pool.total_bytes() <= before


def test_the_pool_is_emptied_before_a_target_runs(pool, cupy):
    hoard, held = 200 * BATCH_SIZE * 4, []
    cupy.empty(hoard, np.uint8)
    assert pool.free_bytes() >= hoard

    def target(x):
        held.append(pool.total_bytes())
        return faulty_exp(x)

    check("exp", on_device(target), arrays="cupy", range="1:1.01", ulp=1.0)
    assert held[-1] < hoard


def test_known_issues_that_lie_apart_cut_only_their_own_rows(monkeypatch):
    """One grid for all of them would have more than 4 * 40^2 strips."""
    counts, start_filling = [], DeviceJudge.start_filling

    def counted(self, batch):
        counts.append(len(batch.strips))
        start_filling(self, batch)

    def target(x, y):
        return x * y * x.dtype.type(1.1)

    monkeypatch.setattr(DeviceJudge, "start_filling", counted)
    issues = "".join(
        f"- {{op: multiply, dtype: bfloat16, target: '*', bits: [[{k:#x}, {k:#x}], [{k:#x}, {k + 1:#x}]], "
        f"action: {'clamp' if k % 2 else 'expect, max_ulp: 99'}, reason: r}}\n"
        for k in range(0x3F01, 0x3F01 + 40 * 5, 5)
    )
    options = {"dtype": "bfloat16", "bits": "0x3f00:0x3fff,0x3f00:0x3fff", "issues": issues}
    device = check("multiply", on_device(target), arrays="cupy", steps=1, **options)
    assert_alike(device, check("multiply", target, steps=1, **options))
    assert (device.counts.clamped, device.counts.excused) == (40, 40)
    assert sum(counts) < 4000


def test_the_host_works_while_kernels_run_and_the_target_never_does(monkeypatch):
    """A target may use any stream, so no kernel may be under way when it is called."""
    events = []

    def log(owner, name, wanted=lambda _: True):
        method = getattr(owner, name)

        def logged(self, *arguments):
            if wanted(self):
                events.append(name)
            return method(self, *arguments)

        monkeypatch.setattr(owner, name, logged)

    def target(x):
        events.append("target")
        return faulty_exp(x)

    monkeypatch.setattr(Gpu, "free_bytes", lambda _: 0)
    monkeypatch.setattr(shards, "_GPU_TASKS", 1)  # A task's first failures are added at once.
    for name in "launch", "synchronize", "to_host":
        log(Gpu, name)
    log(Findings, "judge_copied_strips", lambda findings: findings._copied)
    log(Findings, "add_other_strips", lambda findings: findings._tallied)
    check("exp", on_device(target), arrays="cupy", **OPTIONS)

    during_kernels, running = set(), False
    for event in events:
        running = event == "launch" or (running and event != "synchronize")
        during_kernels |= {event} if running else set()
    assert during_kernels == {"launch", "judge_copied_strips", "add_other_strips"}
