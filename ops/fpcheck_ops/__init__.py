"""fpcheck's catalogue of ops. The tolerance profiles are in `profiles/`."""

from fpcheck_ops import (
    activation_derivatives,
    activations,
    arithmetic,
    bessel,
    derivatives,
    exponential,
    gamma,
    gaussian,
    hyperbolic,
    integers,
    polygamma,
    powers,
    rectifiers,
    special_derivatives,
    trigonometric,
    two_arguments,
)

OPS = [
    *exponential.OPS,
    *trigonometric.OPS,
    *hyperbolic.OPS,
    *gaussian.OPS,
    *gamma.OPS,
    *polygamma.OPS,
    *bessel.OPS,
    *activations.OPS,
    *rectifiers.OPS,
    *arithmetic.OPS,
    *derivatives.OPS,
    *special_derivatives.OPS,
    *activation_derivatives.OPS,
    *two_arguments.OPS,
    *powers.OPS,
    *integers.OPS,
]
