"""fpcheck's catalogue of ops. The tolerance profiles are in `profiles/`."""

from fpcheck_ops import (
    activations,
    arithmetic,
    bessel,
    exponential,
    gamma,
    gaussian,
    hyperbolic,
    trigonometric,
)

OPS = [
    op
    for family in (
        exponential,
        trigonometric,
        hyperbolic,
        gaussian,
        gamma,
        bessel,
        activations,
        arithmetic,
    )
    for op in family.OPS
]
