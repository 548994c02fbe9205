"""The list of the analyses."""

from fpcheck.analyses.accuracy.analysis import Accuracy
from fpcheck.analyses.difference import Difference
from fpcheck.analyses.integer_casts import IntegerCast
from fpcheck.analyses.integer_division import IntegerDivision
from fpcheck.analyses.properties.bounded import Bounded
from fpcheck.analyses.properties.error_number import Errno
from fpcheck.analyses.properties.exact import Exact
from fpcheck.analyses.properties.flags import Flags
from fpcheck.analyses.properties.monotonic import Monotonic
from fpcheck.analyses.properties.property import Property
from fpcheck.analyses.properties.quiet import Quiet
from fpcheck.analyses.properties.symmetric import Symmetric
from fpcheck.spec.op import Op

# Those that --require can name, in the order of a result's `properties`.
PROPERTIES: dict[str, type[Property]] = {
    kind.name: kind for kind in (Monotonic, Symmetric, Bounded, Exact, Flags, Errno, Quiet)
}
_OF_EVERY_INPUT = Accuracy, IntegerDivision, IntegerCast, Difference
ANALYSES = {kind.name: kind for kind in _OF_EVERY_INPUT} | PROPERTIES


def accuracy_of(op: Op) -> type[Accuracy]:
    """The analysis that judges an op's results."""
    if op.kind == "cast" and "result" in op.integers:
        return IntegerCast
    return IntegerDivision if op.kind == "integer division" else Accuracy
