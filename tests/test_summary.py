"""Results do not depend on how the work was cut up."""

import functools
from itertools import chain

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fpcheck.analyses.analysis import merge_summaries
from fpcheck.analyses.summary import to_lists
from fpcheck.formats import spans
from fpcheck.formats.format import FLOAT32, FLOAT64
from fpcheck.formats.names import FORMATS
from fpcheck.formats.signature import Signature
from fpcheck.inputs.shards import split_into_tasks
from fpcheck.runs.plan import make_plan
from fpcheck.runs.progress import Progress
from fpcheck.runs.selection import Selection
from fpcheck.runs.settings import Settings
from fpcheck.workers import worker
from fpcheck.workers.executors import InlineExecutor
from support import around, bits_of, check, planted, rounded, run_json, slow, stepped, timeless


def erratic(x):
    mixed = x.view(np.uint32) * np.uint32(2654435761)
    y = stepped(rounded(np.sin)(x), (mixed >> 29) * (mixed % 5 == 0))
    return np.where(mixed % 9973 == 0, np.float32(np.nan), y)


@functools.cache
def batch_summaries():
    within = around(map(bits_of, [1e-20, 0.5, 3.14159, -1e9]), 200_000)
    target = planted(erratic)
    settings = Settings(
        ops=["sin"], targets=[target], selection=Selection(within=(within,)), properties=["all"]
    )
    job = make_plan(settings, InlineExecutor(), Progress()).checks[0].job
    count = job.inputs.batch_count
    tasks = [range(count), *(range(index, index + 1) for index in range(count))]
    with np.errstate(all="ignore"):
        whole, *parts = (worker.sweep(job, [task]).summaries[0] for task in tasks)
    return job, [job.empty_summary(), *parts], whole


@given(st.randoms(use_true_random=False))
def test_merging_in_any_order_and_grouping_equals_one_sweep(random):
    job, parts, whole = batch_summaries()
    parts = list(parts)
    while len(parts) > 1:
        a, b = (parts.pop(random.randrange(len(parts))) for _ in range(2))
        parts.append(merge_summaries(job.analyses, a, b))
    assert [kind.has_failure(whole[kind.name]) for kind in job.analyses][:3] == 3 * [True]
    assert to_lists(parts[0]) == to_lists(whole)


@given(st.integers(1, 40_000), st.integers(1, 10**6))
def test_every_batch_is_dealt_once(batches, shards):
    assert sorted(chain.from_iterable(chain.from_iterable(split_into_tasks(batches, shards)))) == [
        *range(batches)
    ]


@pytest.mark.parametrize("inputs", [("--range", "0.4:40"), slow(("--sample", 400_000))])
def test_shards_and_workers_change_nothing(inputs):
    results = [
        run_json(
            "--op", "sin", "--ulp", 0.9, *inputs, "--shards", shards, "--workers", workers, status=1
        )[0]
        for shards, workers in [(1, 1), (7, 3), (4800, 2)]
    ]
    first, *others = map(timeless, results)
    assert others == [first, first]


def test_a_change_with_the_same_statistics_changes_its_regions_digest():
    def off_at(wrong):
        return lambda x: stepped(np.abs(x), x.view(np.uint32) == wrong)

    a, b = (check("abs", off_at(bits_of(1.5) + n), range="1:2", steps=1).regions for n in (1, 2))
    assert msgspec.structs.replace(a, digest=b.digest) == b
    changed = [
        i for i, pair in enumerate(zip(a.digest, b.digest, strict=True)) if pair[0] != pair[1]
    ]
    assert changed == [(bits_of(1.5) >> a.shift) - a.first]


def test_the_largest_absolute_error_and_the_widest_interval():
    result = check("sin", np.positive, range="-1:1", atol=1e-3)
    assert result.max_abs_error == pytest.approx(1 - np.sin(1), rel=1e-9)
    low, high = (
        FLOAT32.value(int(end, 16))
        for end in (result.widest_passing.low, result.widest_passing.high)
    )
    beyond = float(np.nextafter(np.float32(high), np.float32(1)))
    assert low == -high
    assert high - np.sin(high) <= 1e-3 < beyond - np.sin(beyond)


def sample(fmt, within, size, seed=0):
    space = Selection(within=(within,), sample=size, seed=seed).inputs(None, Signature.of(fmt, fmt))
    (found,) = space.all_columns()
    assert len(found) == space.size
    return found


@given(st.integers(0, 60_000), st.integers(0, 5000), st.integers(100, 6000), st.integers(0, 9))
def test_a_sample_has_the_size_asked_for_and_no_repeats(first, more, size, seed):
    found = sample(FORMATS["float16"], (spans.Span(first, first + more),), size, seed)
    assert len(set(found.tolist())) == len(found) == min(size, more + 1)
    assert (found.min(), found.max()) == (first, first + more)


def test_float64_is_sampled_in_every_binade_and_at_the_edges():
    found = sample(FLOAT64, spans.everything(FLOAT64), None)
    assert len(np.unique(found >> np.uint64(52))) == 4096
    edges = np.array([0.0, -0.0, 5e-324, 2.0**-1050, 1.0, -np.inf, np.finfo(float).max, np.nan])
    assert np.isin(edges.view(np.uint64), found).all()
    assert (found == sample(FLOAT64, spans.everything(FLOAT64), None)).all()
    assert (found != sample(FLOAT64, spans.everything(FLOAT64), None, seed=1)).mean() > 0.99
