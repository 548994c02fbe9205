"""fpcheck's catalogue of ops. The tolerance profiles are in `profiles/`."""

from fpcheck_ops import (
    activations,
    arithmetic,
    bessel,
    exponential,
    gamma,
    gaussian,
    hyperbolic,
    integers,
    powers,
    trigonometric,
    two_arguments,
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
        two_arguments,
        powers,
        integers,
    )
    for op in family.OPS
]
