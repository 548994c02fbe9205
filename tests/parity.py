"""Holds the device's judge to the host's, on a real GPU and on a simulated one."""

import numpy as np
import pytest

from fpcheck.formats.format import FLOAT32
from fpcheck.reference.table import load_table
from fpcheck.spec.catalogue import find_op
from support import around, bits_of

# Tables, waves of each kind, and formulas.
OPS = ["exp", "log", "silu", "sin", "tan", "j1", "floor", "sinpi", "digamma"]
PLACES = [1e-42, 2**-126, -1e-20, 0.5, -8, -16.5, 33, 88.7228, -87.3365, -104, 1e6, 1e30, np.inf]
WITHIN = around(map(bits_of, PLACES), 9000)


def faulty(op, every):
    """Gives the rounded estimate on the host, with every kind of fault at one input in `every`."""
    table = load_table(find_op(op))

    def target(x):
        estimates = table.estimate(x.view(np.uint32))
        y = np.where(
            estimates["remainder"] == 0,
            estimates["anchor"],
            estimates["anchor"] + estimates["remainder"],
        ).astype(np.float32)
        noise = x.view(np.uint32) * np.uint32(2654435761) >> 8
        kind = np.where(noise % every == 0, noise // every % 8, 9)
        y.view(np.uint32)[kind < 4] += (noise % 5 * 3 ** (noise % 7))[kind < 4]
        return np.select(
            [kind == 4, kind == 5, kind == 6, kind == 7], [np.nan, np.inf, 0, -y], y
        ).astype(FLOAT32.dtype)

    return target


def assert_alike(device, host):
    for name in (
        "verdict",
        "counts",
        "faults",
        "worst",
        "failures",
        "widest_passing",
        "known_issues",
    ):
        assert getattr(device, name) == getattr(host, name), name
    for name in "checked", "misrounded", "failed", "digest":
        assert getattr(device.regions, name) == getattr(host.regions, name), name
    assert [(r.first, r.last, r.faults) for r in device.failing_ranges] == [
        (r.first, r.last, r.faults) for r in host.failing_ranges
    ]
    # These two rest on estimates, which the two judges round differently.
    assert device.regions.max_ulp == pytest.approx(host.regions.max_ulp, abs=1e-5, rel=1e-9)
    assert device.max_abs_error == pytest.approx(host.max_abs_error, rel=1e-5)
    assert device.histogram.counts == pytest.approx(host.histogram.counts, abs=2, rel=1e-5)
