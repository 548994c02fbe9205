"""An op of one argument that has two results, such as sincos."""

import math

from fpcheck.exceptions import UsageError
from fpcheck.spec.op import Expression, Op


def two_results(name: str, first: Op | Expression, second: Op | Expression) -> Op:
    """The op that gives the results of two others. Either may be a bare mpmath expression."""
    parts = [
        part if isinstance(part, Op) else Op(f"{name}[{place}]", part)
        for place, part in enumerate((first, second))
    ]
    if any(part.arity > 1 or part.parts or part.kind != "function" for part in parts):
        raise UsageError(f"op {name}: each of its results must be a function of one real argument")
    lows, highs = zip(*(part.domain or (-math.inf, math.inf) for part in parts), strict=True)
    return Op(
        name,
        lambda x: tuple(part.exact(x) for part in parts),
        parts=parts,
        domain=(max(lows), min(highs)) if any(part.domain for part in parts) else None,
        unspecified=[x for part in parts for x in part.unspecified],
        signed_zeros=all(part.signed_zeros or part.integers for part in parts),
        correctly_rounded=all(part.correctly_rounded or part.integers for part in parts),
    )
