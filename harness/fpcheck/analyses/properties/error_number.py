"""A C function sets errno for a domain error, a pole or an overflow, and else leaves it alone."""

import errno

import numpy as np

from fpcheck.analyses.properties.annex_f import Exceptions
from fpcheck.analyses.properties.status import Codes, StatusProperty
from fpcheck.formats.columns import Columns, Mask
from fpcheck.inputs.batch import Batch
from fpcheck.targets.fp_status import (
    CAN_READ_FLAGS,
    DIVIDE_BY_ZERO,
    ERRNO_SHIFT,
    INVALID,
    OVERFLOW,
    UNDERFLOW,
)
from fpcheck.targets.guard import Outputs
from fpcheck.targets.target import Origin, Request

_ALONE, _EDOM, _ERANGE = 0, errno.EDOM + 1, errno.ERANGE + 1  # As a status holds them.
_SET_WRONGLY, _NO_EDOM, _NO_ERANGE = 1 << 8, 1 << 9, 1 << 10  # A code has one of these above that.
# C says of these only that an error "may occur", or they are operators, which have no errors.
_NEED_NOT_SET = "logb", "ilogb", "fma", "add", "subtract", "multiply", "divide", "cast"


class Errno(StatusProperty):
    name = "errno"
    counted = "over {:,} inputs"
    kinds = _SET_WRONGLY, _NO_EDOM, _NO_ERANGE

    @classmethod
    def obstacle(cls, request: Request, origin: Origin) -> str | None:
        if origin.errno and CAN_READ_FLAGS:
            return None
        return "it takes a scalar C function that uses this system's C library"

    def violations(
        self, batch: Batch, x: Columns, outputs: Outputs, is_checked: Mask, exceptions: Exceptions
    ) -> Codes:
        found, due, deserved = outputs.status >> ERRNO_SHIFT, exceptions.due, exceptions.deserved
        is_right = (found == _EDOM) & (deserved & INVALID != 0)
        is_right |= (found == _ERANGE) & (deserved & (DIVIDE_BY_ZERO | OVERFLOW | UNDERFLOW) != 0)
        is_wrong = ~is_right & (found != _ALONE)
        is_promised = self.sweep.feeder.target.origin.errno == "promised"
        if is_promised and self.job.definition.family not in _NEED_NOT_SET:
            # An overflow that is rounded to a finite number need not set it, nor need an underflow.
            overflows = (due & OVERFLOW != 0) & np.isinf(
                self.job.signature.result.view(outputs.bits)
            )
            is_wrong |= ~is_right & (overflows | (due & (INVALID | DIVIDE_BY_ZERO) != 0))
        codes, places = np.zeros(len(found), np.uint16), np.flatnonzero(is_wrong)
        unset = np.where(due[places] & INVALID, _NO_EDOM, _NO_ERANGE)
        codes[places] = np.where(found[places] == _ALONE, unset, _SET_WRONGLY | found[places])
        return codes

    @classmethod
    def detail(cls, code: int) -> str:
        if not code & _SET_WRONGLY:
            return f"does not set errno to {'EDOM' if code & _NO_EDOM else 'ERANGE'}"
        number = code - _SET_WRONGLY - 1
        name = errno.errorcode.get(number, number) if number >= 0 else "a wrong value"
        return f"sets errno to {name}"
