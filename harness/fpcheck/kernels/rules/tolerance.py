"""The error and the steps that a `records.RULE` allows at an input.

A result passes if it meets any one allowance. An absent one is negative, so nothing meets it.
"""

import math

import numpy as np

from fpcheck.kernels.compiler import Record, inline
from fpcheck.kernels.scalars import choose, larger, smaller


@inline
def _grown(at_zero: float, growth: float, x: float) -> float:
    """An allowance that grows with |x|. An infinite or NaN x counts as 0."""
    size: float = choose(abs(x) < math.inf, abs(x), 0.0)
    return at_zero + growth * size


@inline
def steps(rule: Record, x: float) -> float:
    """The steps that a result may be from the right one, which need not be a whole number."""
    return _grown(rule.steps, rule.steps_growth, x)


@inline
def whole_steps(rule: Record, x: float) -> float:
    return float(np.floor(steps(rule, x)))


@inline
def absolute_error(rule: Record, magnitude: float) -> float:
    """The absolute error that atol and rtol allow, where the exact value has this magnitude."""
    return float(rule.atol + rule.rtol * magnitude)


@inline
def _error_or(rule: Record, x: float, by_atol_and_rtol: float) -> float:
    """The rule's own allowance in ULP, or the one from its atol and rtol if that is larger."""
    return float(larger(_grown(rule.ulp, rule.ulp_growth, x), by_atol_and_rtol))


@inline
def error(rule: Record, x: float, ulp: float, units: float) -> float:
    """The error in ULP that is allowed where the exact magnitude is `units` times `ulp`."""
    return _error_or(rule, x, rule.atol / ulp + rule.rtol * units)


@inline
def excused_error(rule: Record, ulp: float) -> float:
    """The error in ULP that known issues excuse, which is no more where `ulp` is larger."""
    return float(larger(smaller(rule.paired_absolute / ulp, rule.paired_ulp), rule.excused_ulp))


@inline
def least_error(rule: Record, params: Record, first_x: float, ulp: float, least: float) -> float:
    """A lower bound on `error` over a tile, whose rounded magnitudes are at least `least`.

    A `ulp` of 0 says that it varies. Then the values are normal, and so at least 1 / epsilon ULP.
    """
    mixed = absolute_error(rule, least - ulp) / ulp if ulp else rule.rtol / params.epsilon
    return _error_or(rule, first_x, mixed)


@inline
def most_error(rule: Record, params: Record, last_x: float, ulp: float) -> float:
    """An upper bound on `error` over a tile. No finite value is more than 2 / epsilon ULP."""
    by_atol = choose(rule.atol > 0, rule.atol / ulp, 0.0)
    return _error_or(rule, last_x, by_atol + 2 * rule.rtol / params.epsilon)
