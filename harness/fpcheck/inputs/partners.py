"""Second arguments for first ones. Uniform pairs are nearly all far apart, so most are related."""

import math

import numpy as np
from numpy.typing import NDArray

from fpcheck.formats.format import Bits, Format
from fpcheck.formats.spans import Span, Spans
from fpcheck.inputs.edges import edge_values
from fpcheck.inputs.strata import LONGEST_STRATUM, noise_of
from fpcheck.kernels.records import PATCH
from fpcheck.native.library import load_kernels

Words = NDArray[np.uint64]
Patches = NDArray[np.void]
_ONE, _ALL = np.uint64(1), np.uint64(2**64 - 1)
_ANYWHERE, _ALL_BUT_EQUAL, _EDGE, _NEAR, _ORDINARY, _SHORT, _TO_A_LIMIT, _BY_RESULT = range(8)
# Of 16 runs, how many are of each kind. For integers, the last five are one kind.
_KINDS = np.repeat(np.arange(8), [2, 2, 1, 3, 2, 2, 2, 2])


class Partners:
    def __init__(self, fmt: Format, axis: Spans) -> None:
        self._fmt, self._edges = fmt, np.array(sorted(edge_values(fmt)), np.uint64)
        self._firsts, self._lasts = np.array(axis, np.uint64).T
        self._fraction = fmt.width - 6 if fmt.is_integer else fmt.precision - 1

    def draw(self, x: Bits, run: int, seed: object) -> Bits:
        """A y for each x. Each run of them lies in one patch, so that they make a long tile."""
        # NumPy keeps a bit generator's stream the same in every release, unlike a Generator's.
        noise = np.random.PCG64(noise_of(seed)).random_raw((5, len(x[::run])))
        return in_patches(self._fmt, x, self._patches(x[run // 2 :: run], x[-1], noise), run)

    def _patches(self, middles: Bits, last: np.unsignedinteger, noise: Words) -> Patches:
        fmt, (seeds, uniform, dice, signs, kinds) = self._fmt, noise
        x, kinds = np.append(middles, last)[: len(seeds)].astype(np.uint64), _KINDS[kinds % 16]
        centres, widths = (self._integers if fmt.is_integer else self._floats)(x, kinds, dice)
        mask = _ALL >> np.uint64(64 - fmt.width)
        flips = np.where(signs & _ONE, np.uint64(0 if fmt.is_integer else fmt.sign_bit), 0)
        centres = (
            np.where(kinds == _EDGE, self._edges[dice % len(self._edges)], centres ^ flips) & mask
        )
        widths = np.where(kinds == _EDGE, 0, widths).astype(np.uint64)

        # A patch that would lie outside the axis lies anywhere inside it instead.
        held = self._lasts.searchsorted(centres) % len(self._lasts)
        is_free = (
            (kinds == _ANYWHERE) | (centres < self._firsts[held]) | (centres > self._lasts[held])
        )
        held = np.where(is_free, (signs >> _ONE) % len(self._lasts), held).astype(np.intp)
        lowest, highest = self._firsts[held], self._lasts[held]
        anywhere = lowest + uniform % np.maximum(highest - lowest + _ONE, highest - lowest)
        centres = np.where(is_free, anywhere, centres)
        low_bits = (_ONE << np.where(is_free, np.uint64(self._fraction), widths)) - _ONE

        follows, is_short = (kinds == _ALL_BUT_EQUAL) & ~is_free, (kinds == _SHORT) & ~is_free
        firsts = np.maximum(centres & ~low_bits, lowest)
        reaches = np.where(follows, low_bits, np.minimum(centres | low_bits, highest) - firsts)
        patches = patches_of(
            np.where(follows, flips - (low_bits + _ONE >> _ONE), firsts), reaches, seeds
        )
        patches["follows"], patches["lowest"], patches["highest"] = follows * _ALL, lowest, highest
        dropped = 0 if fmt.is_integer else (1 << max(self._fraction - 2, 0)) - 1
        patches["kept"] = mask - is_short * np.uint64(dropped)
        return patches

    def _integers(self, x: Words, kinds: Words, dice: Words) -> tuple[Words, Words]:
        """Each patch's centre, and its width in bits. Quotients are of every length."""
        lengths = dice % (self._fmt.width - 1)
        sizes = (dice >> _ONE | _ONE << np.uint64(63)) >> np.uint64(63) - lengths
        centres = np.where(dice >> np.uint64(63), ~sizes, sizes)
        is_equal = kinds == _ALL_BUT_EQUAL
        return np.where(is_equal, x, centres), np.where(
            is_equal, lengths % 8 + 1, lengths.clip(0, self._fraction)
        )

    def _floats(self, x: Words, kinds: Words, dice: Words) -> tuple[Words, Words]:
        """Each patch's centre, and its width in bits."""
        fmt, fraction = self._fmt, self._fraction
        binade, one = 1 << fraction, fmt.round(1.0)
        top, size = fmt.largest_bits / binade, (x % fmt.sign_bit).astype(float) / binade
        either_way, bias = (dice >> np.uint64(11)).astype(float) / 2**52 - 1, one / binade
        # In binades, a pattern is the logarithm of its value, plus the bias, to within 0.09.
        limits = np.array([bias, top, 1, -fraction])[dice % 4] - bias
        to_a_limit = np.where(dice & np.uint64(4), limits + 2 * bias - size, size - limits)
        # With y = t / ln x, a power is ordinary or near the format's limits, however near 1 x is.
        log_x = np.maximum(abs(size - bias), 1 / binade)
        places = {
            _NEAR: size + (fraction + 3) * either_way**3,  # So that their digits overlap.
            _ORDINARY: bias + 8 * either_way,  # As exponents are.
            _SHORT: bias + 1 + 4 * either_way,
            _TO_A_LIMIT: to_a_limit + either_way,  # For a product, or for a quotient.
            _BY_RESULT: bias + _rough_log2(1.1 * (top - bias) * abs(either_way) / log_x),
        }
        chosen = np.select([kinds == kind for kind in places], [*places.values()])
        centres = (chosen.clip(0, math.floor(top)) * binade).astype(np.uint64)
        widths = np.where(kinds == _BY_RESULT, max(fraction - 3, 0), fraction).astype(np.uint64)
        is_equal = kinds == _ALL_BUT_EQUAL
        return np.where(is_equal, x, centres), np.where(is_equal, dice % fraction + 1, widths)


def _rough_log2(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """log2 to within 0.09, by arithmetic that is the same on every machine, unlike NumPy's log."""
    return values.view(np.int64) / 2**52 - 1023


def patches_of(firsts: Words, reaches: Words, seeds: Words) -> Patches:
    """`records.PATCH`es that each have the patterns from a first one to its reach."""
    patches = np.zeros(len(seeds), PATCH)
    patches["seed"], patches["first"], patches["kept"], patches["highest"] = (
        seeds,
        firsts,
        _ALL,
        _ALL,
    )
    patches["size"] = np.minimum(reaches, LONGEST_STRATUM - 1) + _ONE
    return patches


def in_patches(fmt: Format, x: Bits, patches: Patches, run: int) -> Bits:
    """A y for each x, from the patch of its run."""
    x = np.ascontiguousarray(x, fmt.wide.unsigned)
    y = np.empty_like(x)
    arguments = y.ctypes.data, y.itemsize, len(y), x.ctypes.data, patches.ctypes.data, run
    load_kernels()["draw_partners"](*arguments)
    return y.astype(fmt.unsigned, copy=False)


def in_span(fmt: Format, x: Bits, span: Span, seed: object) -> Bits:
    """A y for each x, from all over one span."""
    words = (np.array([n], np.uint64) for n in (span.first, span.size - 1, noise_of(seed)))
    return in_patches(fmt, x, patches_of(*words), len(x))
