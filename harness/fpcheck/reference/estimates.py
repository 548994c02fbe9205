"""Whether an estimate that a formula gives is true of an exact value."""

import math
from fractions import Fraction

from fpcheck.formats.format import Real

# A remainder this small beside its anchor may be given as any other of its sign.
_UNSEEN = Fraction(2) ** -150


def agrees(
    exact: Real,
    signed: bool,
    estimate: tuple[float, float, float],
    unit: Fraction,
    alike_beyond: tuple[int, int],
) -> bool:
    """The estimate is an anchor, a remainder and a finite bound, each to be multiplied by `unit`.

    Two values agree if both are beyond one of the binary exponents in `alike_beyond`.
    """
    anchor, remainder, bound = estimate
    head = anchor + remainder if remainder else anchor
    if isinstance(exact, float) or not (math.isfinite(anchor) and math.isfinite(remainder)):
        same_sign = math.copysign(1, head) == math.copysign(1, exact) if exact == 0 else True
        alike = head == exact and (same_sign or not signed)
        return alike or (head != head and exact != exact) or abs(head) <= bound > 0 == exact
    exact, total = exact / unit, Fraction(anchor) + Fraction(remainder)
    tiny, huge = (Fraction(2) ** exponent / unit for exponent in alike_beyond)
    sizes = abs(exact), abs(total)
    if exact * total > 0 and (min(sizes) >= huge or max(sizes) <= tiny):
        return True
    beside = exact - Fraction(anchor)
    on_its_side = (beside > 0, beside < 0) == (remainder > 0, remainder < 0)
    near = abs(exact - total) <= Fraction(bound) + abs(total) * _UNSEEN
    return near and (on_its_side or bound > abs(remainder))
