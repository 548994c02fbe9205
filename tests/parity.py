"""Targets with planted faults, and the comparison that holds the device's judge to the host's."""

import numpy as np
import pytest

from fpcheck.formats.format import FLOAT32
from fpcheck.reference.load import load_reference
from fpcheck.spec.catalogue import find_op
from support import around, bits_of, slow

# Tables, waves of each kind, and formulas.
OPS = ["exp", "log", "silu", "sin", "tan", "j0", "floor", "sinpi", "lgamma"]
OPS += [slow("j1"), slow("digamma")]  # No other quick test needs their tables.
PLACES = [1e-42, 2**-126, -1e-20, 0.5, -8, -16.5, 33, 88.7228, -87.3365, -104, 1e6, 1e30, np.inf]
WITHIN = around(map(bits_of, PLACES), 9000)
PAIRS = [
    ("pow", "float8_e4m3", "*,*"),
    ("multiply", "bfloat16", "0x0c:0x84,0x0:0x4100"),
    ("floor_divide", "int8", "*,*"),
]


def on_device(target):
    """This gives a target on NumPy's arrays the same results, bit for bit, on CuPy's."""

    def apply(*arguments):
        import cupy

        # CuPy cannot copy every format, so only bit patterns travel.
        result = target(*(x.view(f"u{x.itemsize}").get().view(x.dtype) for x in arguments))
        return cupy.asarray(result.view(f"u{result.itemsize}")).view(result.dtype)

    return apply


def on_host(function):
    """This gives the results of one of CuPy's functions to the host's judge."""

    def apply(*arguments):
        import cupy

        return function(*map(cupy.asarray, arguments)).get()

    return apply


def faulty_pairs(op, every):
    """NumPy's function on flushed arguments, with one result in `every` spoilt."""

    def target(x, y):
        unsigned = np.dtype(f"u{x.itemsize}")
        noise = (x.view(unsigned) * np.uint32(40503) + y.view(unsigned)) * np.uint32(
            2654435761
        ) >> 8
        if x.dtype == "bfloat16":
            x = np.where(np.abs(x) < 2.0**-126, x * 0, x).astype(x.dtype)
        z = getattr(np, op)(x, y)
        z.view(unsigned)[:] += (
            noise // every % 40 * (noise % every == 0) * (noise % 3 == 0)
        ).astype(unsigned)
        return z

    return target


def faulty(op, every):
    """Gives the rounded estimate on the host, with every kind of fault at one input in `every`."""
    table = load_reference(find_op(op))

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


def assert_signed_errors_alike(one, other):
    assert one.mean_error == pytest.approx(other.mean_error, abs=1e-5)
    assert (one.buckets and one.buckets.cuts) == (other.buckets and other.buckets.cuts)
    for name in ("lowest", "highest") if one.buckets else ():
        # These are stored in four digits, so a difference of 1e-5 can move the last one.
        ours, theirs = (np.array(getattr(r.buckets, name), float) for r in (one, other))
        np.testing.assert_allclose(ours, theirs, rtol=1.001e-3, atol=1e-5)


def assert_totals_alike(device, host):
    """All but the histogram and the named inputs."""
    for name in "verdict", "counts", "faults", "widest_passing":
        assert getattr(device, name) == getattr(host, name), name
    for name in "checked", "misrounded", "failed", "digest":
        assert getattr(device.regions, name) == getattr(host.regions, name), name
    assert [(r.box, r.faults) for r in device.failing_ranges] == [
        (r.box, r.faults) for r in host.failing_ranges
    ]
    # These two rest on estimates, which the two judges round differently.
    assert device.regions.max_ulp == pytest.approx(host.regions.max_ulp, abs=1e-5, rel=1e-9)
    assert_signed_errors_alike(device, host)
    assert device.max_abs_error == pytest.approx(host.max_abs_error, rel=1e-5)


def assert_alike(device, host):
    assert_totals_alike(device, host)
    for name in "worst", "failures", "known_issues":
        assert getattr(device, name) == getattr(host, name), name
    assert device.histogram.counts == pytest.approx(host.histogram.counts, abs=2, rel=1e-5)


def assemble(ptx):
    """This gives a cubin for sm_90. NVIDIA's assembler is stricter than the emulator's parser."""
    from cuda.bindings import nvjitlink

    link = nvjitlink.create(1, ["-arch=sm_90"])
    nvjitlink.add_data(link, nvjitlink.InputType.PTX, ptx, len(ptx), "kernels")
    nvjitlink.complete(link)
    cubin = bytearray(nvjitlink.get_linked_cubin_size(link))
    nvjitlink.get_linked_cubin(link, cubin)
    assert cubin.startswith(b"\x7fELF")
    return cubin
