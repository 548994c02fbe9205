"""Finds the inputs at which an op's expression changes from one branch to another.

A comparison that has different outcomes at two nodes is bisected. One that has the same outcome at
every node may still change twice between two of them, as `(x - a)**2 < 1e-9` does. So the gap
between its two operands is interpolated, like the op itself, and must keep clear of zero.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import mpmath
import numpy as np
from mpmath.libmp import mpf_sub
from numpy.polynomial import chebyshev

from fpcheck.formats.format import Doubles
from fpcheck.formats.spans import Span
from fpcheck.kernels.records import TERMS
from fpcheck.reference.curves import chebyshev_series, nodes
from fpcheck.reference.exact import Point, Value, evaluate
from fpcheck.reference.pieces import audit_precision
from fpcheck.spec.comparisons import Comparison, Recorder, Site, Trace
from fpcheck.spec.op import Op

# A comparison that changes its outcome more often than this among the nodes is erratic.
_MOST_CHANGES = 2
# An operand that varies by more bits than this among the nodes is looked at by its logarithm too.
_STEEP_BITS = 16
# A survey has no limit on fits to end it, so its cuts have one.
_MOST_CUTS = 64
_MAX_EXPONENT = 2**900  # Exponents are clamped to this, so that a float64 holds them.
_SQUARES = np.arange(TERMS) ** 2


class TracedValue(NamedTuple):
    value: Value
    trace: Trace


class Survey(NamedTuple):
    inputs: list[int]  # The ends and the middle of each branch in a span; none if it has only one.
    unresolved: list[Span]  # The parts that may have more branches, when the cuts ran out.


class Branches:
    """Evaluates an op along a line of bit patterns, and says where a span of them must be cut."""

    def __init__(self, op: Op, recorder: Recorder, point_of: Callable[[int], Point]) -> None:
        self._op, self._recorder, self._point_of = op, recorder, point_of
        self._samples: dict[tuple[int, int], TracedValue] = {}

    def sample(self, bits: int, precision: int) -> TracedValue:
        """The op's value at an input, with the comparisons that it made. Both are cached."""
        if (bits, precision) not in self._samples:
            trace: Trace = {}
            traced = self._recorder.tracing(self._op.exact, trace)
            value = evaluate(self._op, self._point_of(bits), precision, traced)
            self._samples[bits, precision] = TracedValue(value, trace)
        return self._samples[bits, precision]

    def find_cut(self, points: list[int], precision: int, declared: bool = False) -> int | None:
        """The input after which to cut a span, given its nodes; None if it has just one branch.

        An erratic comparison is followed until the span is short enough to resolve it. It is passed
        over where it may be noise, as in the test of an iteration's last step, and in a `declared`
        span, which a Wave or a Formula covers just because the op is erratic there.
        """
        traces = [self.sample(bits, precision).trace for bits in points]
        in_doubt = False
        for site, first in traces[0].items():
            comparisons = [trace[site] for trace in traces if site in trace]
            if len(comparisons) < len(points):
                continue  # An earlier comparison has sent some nodes elsewhere.
            lenient = declared or first.may_be_noise
            outcomes = [comparison.outcome for comparison in comparisons]
            changes = [i for i, (a, b) in enumerate(pairwise(outcomes)) if a != b]
            if changes:
                if lenient and len(changes) > _MOST_CHANGES:
                    continue
                if not self._depends_on_precision(site, points, precision):
                    i = changes[len(changes) // 2]
                    return self._bisect(site, points[i], points[i + 1], precision)
            elif not in_doubt and _may_change_between(points, comparisons, lenient):
                in_doubt = not self._depends_on_precision(site, points, precision)
        return (points[0] + points[-1]) // 2 if in_doubt else None

    def inputs_to_audit(self, span: Span, precision: int) -> list[int]:
        """The inputs to audit in a declared span, as far as its branches are found."""
        return self.survey(span, precision, declared=True).inputs

    def survey(self, span: Span, precision: int, declared: bool) -> Survey:
        if not self.sample(span.first, precision).trace:  # Then no input makes a comparison.
            return Survey([], [])
        parts, branches, unresolved = [span], [], []
        for part in parts:  # The list grows as parts are cut.
            may_cut = len(parts) < 2 * _MOST_CUTS
            unresolved += [] if may_cut else [part]
            last = (
                self.find_cut(nodes(part), precision, declared)
                if may_cut and part.size > 1
                else None
            )
            if last is None:
                branches.append(part)
            else:
                parts += Span(part.first, last), Span(last + 1, part.last)
        inputs = {bits for a, b in branches for bits in (a, (a + b) // 2, b)}
        return Survey(sorted(inputs) if branches[1:] else [], unresolved)

    def _bisect(self, site: Site, low: int, high: int, precision: int) -> int:
        def outcome(bits: int) -> int | None:
            comparison = self.sample(bits, precision).trace.get(site)
            return None if comparison is None else comparison.outcome

        return bisect_change(low, high, outcome)

    def _depends_on_precision(self, site: Site, points: Sequence[int], precision: int) -> bool:
        """Whether a comparison is with rounding noise or with `mp.eps`, and so is no branch."""

        def moves(bits: int) -> bool:
            rough = self.sample(bits, precision).trace[site]
            fine = self.sample(bits, audit_precision(precision)).trace.get(site)
            if fine is None:
                return True
            operands = (rough.left, fine.left), (rough.right, fine.right)
            return any(abs(a - b) > mpmath.ldexp(abs(b), -20) for a, b in operands)

        # Noise can vanish at a single node, as it does at a power of two.
        return sum(map(moves, (points[0], points[len(points) // 2], points[-1]))) >= 2


def bisect_change(low: int, high: int, kind: Callable[[int], Any]) -> int:
    """An input of the same kind as `low` whose successor is not. `high` must be of another."""
    expected = kind(low)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if kind(middle) == expected else (low, middle)
    return low


def _may_change_between(points: list[int], comparisons: list[Comparison], lenient: bool) -> bool:
    """Whether a comparison that has one outcome at every node may have another between two."""
    if all(c.is_of_argument and c.right._mpf_ == comparisons[0].right._mpf_ for c in comparisons):
        return False  # The commonest kind, x against a constant.
    if len({(c.left._mpf_, c.right._mpf_) for c in comparisons}) == 1:
        return False  # Two constants, as under sqrt(2).
    gaps = _WideFloats.of([mpf_sub(c.left._mpf_, c.right._mpf_, 53) for c in comparisons])
    if not gaps.fractions.any():  # An infinity or a NaN counts as 0 here.
        return False
    margins, steep = gaps.scaled(), False
    lefts = _WideFloats.of([c.left._mpf_ for c in comparisons])
    rights = _WideFloats.of([c.right._mpf_ for c in comparisons])
    if (lefts.fractions * rights.fractions > 0).all():
        log_ratios = lefts.logarithms() - rights.logarithms()
        steep = bool(np.ptp(log_ratios) > _STEEP_BITS)
        # The logarithm of their ratio shows a narrow peak whose flanks the gap would not.
        if steep:
            if (turns := _turns_at_zero(points, log_ratios)) is not None:
                return turns
            margins = log_ratios
    turns = _turns_at_zero(points, gaps.scaled())
    if turns is False and not steep:
        return False
    if gaps.fractions.all() and not steep:
        logarithms = gaps.logarithms()
        if _converged_series(points, logarithms - logarithms.mean()):
            return False  # The exponential of something smooth has no zero.
    if turns or lenient:
        return bool(turns)
    # The nodes do not resolve the gap. Steps, as of floor(x), and a slight ripple are harmless.
    steps = np.diff(margins)
    monotonic = (steps >= 0).all() or (steps <= 0).all()
    return not (monotonic or 4 * np.ptp(margins) < np.abs(margins).min())


class _WideFloats(NamedTuple):
    """Numbers of any size, as fraction * 2^exponent."""

    fractions: Doubles
    exponents: Doubles

    @classmethod
    def of(cls, numbers: Sequence[tuple[int, int, int, int]]) -> "_WideFloats":
        """Convert mpmath's tuples of sign, mantissa, exponent and length."""
        fractions, exponents = [], []
        for sign, mantissa, exponent, length in numbers:
            fractions.append((-1) ** sign * int(mantissa) / (1 << length) if mantissa else 0.0)
            exponents.append(float(max(-_MAX_EXPONENT, min(exponent + length, _MAX_EXPONENT))))
        return cls(np.array(fractions), np.array(exponents))

    def scaled(self) -> Doubles:
        """The numbers as float64, scaled by a power of two so that the largest is about 1."""
        top = self.exponents[self.fractions != 0].max()
        shifts = (self.exponents - top).clip(-1000, 0).astype(int)
        return np.asarray(np.ldexp(self.fractions, shifts))

    def logarithms(self) -> Doubles:
        return np.asarray(np.log2(np.abs(self.fractions)) + self.exponents)


def _converged_series(points: Sequence[int], values: Doubles) -> tuple[Doubles, float] | None:
    """The Chebyshev series through the values, and its error; None if over 2^-20 of them."""
    series, size = chebyshev_series(points, values), np.abs(values).max()
    error = 2 * np.abs(series[-2:]).sum() + size * 2.0**-46
    return (series, error) if error <= size * 2.0**-20 else None


def _turns_at_zero(points: Sequence[int], gaps: Doubles) -> bool | None:
    """Whether gaps of one sign have an extremum at or past zero; None if the nodes cannot tell."""
    if (resolved := _converged_series(points, gaps)) is None:
        return None
    series, error = resolved
    sizes = np.abs(series)
    # On [-1, 1], the k-th polynomial is at most 1, and its slope at most k^2.
    if sizes[0] > sizes[1:].sum() + error or sizes[1] >= sizes[2:] @ _SQUARES[2 : len(sizes)]:
        return False
    roots = chebyshev.chebroots(chebyshev.chebder(chebyshev.chebtrim(series, error / TERMS)))
    turns = roots.real[(np.abs(roots.imag) < 1e-6) & (np.abs(roots.real) < 1)]
    return bool((np.sign(gaps.sum()) * chebyshev.chebval(turns, series) <= error).any())
