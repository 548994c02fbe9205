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
    *exponential.OPS,
    *trigonometric.OPS,
    *hyperbolic.OPS,
    *gaussian.OPS,
    *gamma.OPS,
    *bessel.OPS,
    *activations.OPS,
    *arithmetic.OPS,
    *two_arguments.OPS,
    *powers.OPS,
    *integers.OPS,
]
