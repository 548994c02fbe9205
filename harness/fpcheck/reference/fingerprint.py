"""All that decides an op's reference."""

import mpmath

from fpcheck.description import describe, exact_text
from fpcheck.reference.exact import WORKING_PRECISION, evaluate, special_value
from fpcheck.spec.op import Op

_PROBES = (2.0**-110, 2.0**-20, 0.3, 0.9, 1.7, 5.1, 23.0, 1e4)


def fingerprint(op: Op) -> list[str]:
    """The op's code and all that the code refers to, and its values at a few inputs.

    The values catch what reading cannot follow, such as a coefficient that comes from a file.
    """
    probes = [(x, 3.0)[: op.arguments] for size in _PROBES for x in (size, -size)]
    inputs = (x for x in probes if not op.rational and special_value(op, *x) is None)
    values = [exact_text(evaluate(op, x, WORKING_PRECISION)) for x in inputs]
    return [mpmath.__version__, *values, *describe(op)]
