"""What the judge needs of an op, whatever its number of arguments."""

import ctypes
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import Bits, Doubles, Format, Real
from fpcheck.formats.spans import Box
from fpcheck.kernels.records import ESTIMATED, FORMULA_CALL, MAX_ARGUMENTS, WORKSPACE
from fpcheck.native.library import CompileError, Kernels, formula_code, linked
from fpcheck.spec.op import Formula, Op

_FormulaLoop = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


def apply_loop(address: int, *x: Doubles, results: Doubles | None = None) -> Doubles:
    """The rows of `ESTIMATED` that a compiled formula gives. It leaves some of them at 0."""
    given = [np.ascontiguousarray(column) for column in (*x, *[x[0]] * (MAX_ARGUMENTS - len(x)))]
    given.append(given[0] if results is None else np.ascontiguousarray(results))
    found = np.zeros((len(ESTIMATED), len(x[0])))
    call = np.array(tuple(column.ctypes.data for column in (*given, *found)), FORMULA_CALL)
    _FormulaLoop(int(address))(call.ctypes.data, len(x[0]))
    return found.T


class Reference(ABC):
    # The same in two runs only if their op is. It is empty unless `load_reference` has set it.
    identity = ""
    loop_kind: ClassVar[str] = "cpu"  # Of its formulas. See `formula_loops.loop`.

    def __init__(self, op: Op, pieces: NDArray[np.void], kernels: Kernels) -> None:
        self.op, self.pieces, self.kernels = op, pieces, kernels
        # In the places that the pieces know them by.
        self.formulas: list[Callable[..., Any] | None] = (
            [op.formula]
            if op.formula
            else [
                estimate.evaluate if isinstance(estimate, Formula) else None
                for estimate in op.estimates
            ]
        )

    @abstractmethod
    def exact(self, *x: float, thorough: bool = False) -> Real:
        """The exact value at any float64 arguments."""

    def parts(
        self, x: tuple[float, ...], got: tuple[float, ...] = (), thorough: bool = False
    ) -> tuple[Real, ...]:
        """The exact value of each part of the result. A real result has one."""
        return (self.exact(*x, thorough=thorough),)

    @abstractmethod
    def estimate(self, *arguments: Bits) -> NDArray[np.void]:
        """A `records.ESTIMATE` for each input, in a row for each part if the result is complex.

        The arguments are float32 patterns.
        """

    @abstractmethod
    def audit(self, *arguments: Bits) -> None:
        """Compare some inputs' estimates with mpmath at 1,024 bits or more."""

    def is_specified(self, x: tuple[float, ...]) -> bool:
        """Whether the op demands a result at these arguments."""
        low, high = self.op.domain or (-math.inf, math.inf)
        inside = all(
            value != value or (math.isfinite(value) and low <= value <= high) for value in x
        )
        if any(map(self.op.leaves_open, x)):
            return False
        is_listed = any(key == x[0] for key, _ in self.op.special_cases)
        return inside or is_listed or (callable(self.op.special) and not self.op.domain)

    def open_inputs(self, source: Format) -> list[Box]:
        """The inputs at which the op has no one right answer, though a target is still judged."""
        return []

    def code(self, formula: Callable[..., Any], kind: str) -> bytes:
        try:
            return formula_code(formula, self.op.arity, kind)
        except CompileError as error:
            shape = "(value, bound)" if self.op.arity == 1 else "(anchor, remainder, bound)"
            shape += " for each part" * (kind == "complex")
            name = f"formula for the {'GPU' if kind == 'gpu' else 'CPU'}"
            if formula is self.op.formula64:
                shape, name = "(anchor, remainder, bound, exponent)", "formula64"
            cause = re.split(r"^(?=[\w.]+Error|LLVM)", str(error), flags=re.MULTILINE)[-1][:1000]
            raise UsageError(
                f"op {self.op.name}: Numba cannot compile its {name}. "
                f"It must return {shape} from floats, and neither raise nor make an array.\n{cause}"
            ) from None

    @cached_property
    def formula_addresses(self) -> NDArray[np.int64]:
        engines = {
            f: linked(self.code(f, self.loop_kind)) for f in dict.fromkeys(self.formulas) if f
        }
        found = [engines[f].get_function_address("formula") if f else 0 for f in self.formulas]
        return np.array(found, np.int64)

    def new_workspace(self) -> NDArray[np.void]:
        """A `records.WORKSPACE`, as far as estimating needs."""
        work = np.zeros((), WORKSPACE)
        work["pieces_at"], work["piece_count"] = self.pieces.ctypes.data, len(self.pieces)
        work["formulas_at"], work["rotation_piece"] = self.formula_addresses.ctypes.data, -1
        arrays = "x", "y", "z", "w", "got", *ESTIMATED
        work["call"] = tuple(work[name].ctypes.data for name in arrays)
        return work
