"""The analysis of `diff`: how a target's results differ from the first target's, bit for bit."""

from functools import reduce
from typing import Any

import numpy as np
from msgspec.structs import replace

from fpcheck.analyses.analysis import Analysis, Scope, Sweep
from fpcheck.analyses.closer_result import CloserResult
from fpcheck.analyses.summary import Part, best, count_failures, entries
from fpcheck.formats import columns
from fpcheck.formats.columns import Columns, Mask, select
from fpcheck.formats.format import Bits, Doubles, Format
from fpcheck.formats.integers import Integers
from fpcheck.inputs.batch import Batch
from fpcheck.kernels.records import FAILURES, PATTERNS
from fpcheck.results import diff_model, model
from fpcheck.results.ranges import MOST_RANGES, bounded, clusters_of, gather
from fpcheck.targets.guard import Outputs

# The upper ends of the bins of steps. Results that are 0 steps apart are the two zeros.
STEP_EDGES = (0, 1, 2, 4, 16, 256, 65536)
_EXAMPLES = 10
_COUNTS = "compared", "clamped", "one_nan", "nan_payloads", "first_nearer", "other_nearer"
_BY_STEPS, _BEYOND_STEPS = 1, 2  # An example's rank. A NaN or no result on one side is furthest.
# Pairs hold the first target's and then the other's. `nearer` is positive if the first is.
_RESULT_FIELDS = "results", "second_results"
_EXAMPLE = np.dtype(
    [
        *(("rank", "i1"), ("steps", "u8"), ("input", *PATTERNS)),
        *((name, "u8", 2) for name in _RESULT_FIELDS),
        *(("absent", "u1", 2), ("nearer", "i1")),
    ]
)


class Difference(Analysis):
    """Any NaN matches any NaN, and a crash matches nothing.

    Where a target may rightly raise, as on division by zero, two exceptions match too.
    """

    name = "difference"

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        self._formats = self.job.signature.results
        self._counts = self.part["counts"]
        self._different = 0
        parts = self.job.parts if self.job.op else []
        self._closer = [CloserResult(part.reference, part.signature) for part in parts]

    @classmethod
    def empty(cls, regions: int, rules: int) -> Part:
        return {
            "counts": np.zeros((), [(name, "i8") for name in _COUNTS]),
            "steps": np.zeros(len(STEP_EDGES) + 1, np.int64),
            "regions": np.zeros(regions, FAILURES),
            "furthest": np.zeros(_EXAMPLES, _EXAMPLE),
        }

    def add(self, batch: Batch, outputs: Outputs) -> None:
        first = self.sweep.against
        assert first
        a, b = _differing_in_any_shape(self._formats[0], first, outputs)
        unequal, absent = reduce(np.logical_or, map(np.not_equal, a, b)), _absent(first, outputs)
        if absent is not None:
            unequal = np.where(absent.any(axis=0), ~absent.all(axis=0), unequal)
        uncompared = columns.either(outputs.left_out, first.skipped, outputs.skipped)
        if (crashed := columns.either(first.crashed, outputs.crashed)) is not None:
            unequal |= crashed
            uncompared = None if uncompared is None else uncompared & ~crashed
        self._counts["compared"] += batch.size
        if uncompared is not None:
            unequal &= ~uncompared
            self._counts["compared"] -= np.count_nonzero(uncompared)
        if outputs.left_out is not None:
            self._counts["clamped"] += np.count_nonzero(outputs.left_out)
        if not unequal.any():
            return
        payloads = reduce(np.logical_and, map(_match, self._formats, a, b), unequal)
        if absent is not None:
            payloads &= ~absent.any(axis=0)
        self._counts["nan_payloads"] += np.count_nonzero(payloads)
        if (places := np.flatnonzero(unequal ^ payloads)).size:
            absent = np.zeros((2, len(places)), bool) if absent is None else absent[:, places]
            self._tally(batch.columns(places), select(a, places), select(b, places), absent)

    def _tally(self, x: Columns, a: Columns, b: Columns, absent: Mask) -> None:
        """Add inputs at which the results differ. The column that is further apart counts."""
        counts, either_absent = self._counts, absent[0] | absent[1]
        self._different += len(x[0])
        count_failures(self.part["regions"], self.job.inputs.region_of(x), x)
        one_nan, apart = either_absent, []
        for fmt, p, q in zip(self._formats, a, b, strict=True):
            p_nan, q_nan = np.isnan(fmt.view(p)), np.isnan(fmt.view(q))
            one_nan = one_nan | (p_nan != q_nan)
            apart.append(_steps_apart(fmt, p, q) * ~(p_nan & q_nan))
        steps, nans = reduce(np.maximum, apart).copy(), np.count_nonzero(one_nan)
        steps[one_nan] = 0
        above: list[Any] = [
            len(steps) - nans,
            *(np.count_nonzero(steps > edge) for edge in STEP_EDGES),
            0,
        ]
        counts["one_nan"] += nans
        self.part["steps"] -= np.diff(above)
        nearer = self._nearer(x, a, b, apart)
        nearer[either_absent] = 0
        counts["first_nearer"] += np.count_nonzero(nearer > 0)
        counts["other_nearer"] += np.count_nonzero(nearer < 0)

        # A task's batches may not rise, so a tie with the last entry is settled by the input.
        last = self.part["furthest"][-1]
        rank = (_BEYOND_STEPS, 0) if nans else (_BY_STEPS, steps.max())
        last_rank = (last["rank"], last["steps"])
        last_input = tuple(last["input"][: len(x)].tolist())
        if rank > last_rank or (rank == last_rank and columns.point_at(x, 0) < last_input):
            top = np.lexsort((~steps, ~one_nan))[:_EXAMPLES]
            found = np.zeros(len(top), _EXAMPLE)
            found["rank"] = np.where(one_nan[top], _BEYOND_STEPS, _BY_STEPS)
            found["steps"], found["input"].T[: len(x)] = steps[top], columns.select(x, top)
            found["absent"] = absent[:, top].T
            for name, p, q in zip(_RESULT_FIELDS, a, b, strict=False):
                found[name] = np.transpose([p[top], q[top]])
            found["nearer"] = 1 * (nearer[top] > 0) - (nearer[top] < 0)
            self.part["furthest"][:] = best(self.part["furthest"], found)

    def _nearer(self, x: Columns, a: Columns, b: Columns, apart: Columns) -> Doubles:
        """`CloserResult.side`. Of two results, the one that is further `apart` decides."""
        nearer = np.zeros(len(x[0]))
        if len(self._closer) == 1:
            return self._closer[0].side(x, a, b)
        if self._closer:
            is_second = _match(self._formats[0], a[0], b[0]) | (apart[1] > apart[0])
            for closer, here, p, q in zip(self._closer, (~is_second, is_second), a, b, strict=True):
                nearer[here] = closer.side(select(x, here), [p[here]], [q[here]])
        return nearer

    def suspicion(self) -> int:
        return self._different

    @classmethod
    def has_failure(cls, part: Part) -> bool:
        return bool(part["regions"]["count"].any())

    @classmethod
    def findings(
        cls, part: Part, scope: Scope, result: diff_model.DiffResult
    ) -> diff_model.DiffResult:
        signature, different = scope.signature, int(part["regions"]["count"].sum())
        counts = dict(zip(_COUNTS, part["counts"].tolist(), strict=True))
        skipped = scope.size - counts["compared"] - counts["clamped"]
        nearer = {"first": counts["first_nearer"], "other": counts["other_nearer"]}
        clusters = gather(signature, clusters_of(part["regions"], signature.arity), MOST_RANGES)
        return replace(
            result,
            exhaustive=scope.info.every_input and not (scope.is_shard or skipped),
            counts={"inputs": scope.size, "different": different}
            | {name: counts[name] for name in ("clamped", "one_nan", "nan_payloads")}
            | {"skipped": skipped},
            steps=model.Histogram(edges=[*STEP_EDGES], counts=part["steps"].tolist()),
            nearer=nearer | {"neither": different - sum(nearer.values())} if result.op else None,
            examples=[_example(scope, result, entry) for entry in entries(part["furthest"])],
            ranges=[
                diff_model.DifferingRange(**bounded(signature, found.box), different=found.failed)
                for found in clusters
            ],
        )


def _example(scope: Scope, result: diff_model.DiffResult, entry: Any) -> diff_model.Difference:
    first, other = (
        None if is_absent else scope.signature.result_hex([entry[f][side] for f in _RESULT_FIELDS])
        for side, is_absent in enumerate(entry["absent"])
    )
    first_side, other_side = result.key.sides
    return diff_model.Difference(
        input=scope.signature.hex(entry["input"]),
        first=first,
        other=other,
        steps=int(entry["steps"]) if entry["rank"] == _BY_STEPS else None,
        nearer={1: first_side.runner, -1: other_side.runner}.get(int(entry["nearer"])),
    )


def _match(fmt: Format, a: Bits, b: Bits) -> Mask:
    return np.asarray((a == b) | (np.isnan(fmt.view(a)) & np.isnan(fmt.view(b))))


def _differing_in_any_shape(fmt: Format, first: Outputs, other: Outputs) -> tuple[Columns, Columns]:
    """Both sides' results. For a pair that met several shapes of broadcast, of one that differs."""
    a, b = first.columns, other.columns
    for shape in sorted({*first.by_shape, *other.by_shape}):
        p, q = first.in_shape(shape), other.in_shape(shape)
        differ = ~_match(fmt, p, q)
        a, b = [np.where(differ, p, a[0])], [np.where(differ, q, b[0])]
    return a, b


def _absent(*sides: Outputs) -> Mask | None:
    """A row for each side, of where it gave no result; None if both gave every one."""
    if not any(
        side.crashed is not None or side.skipped is not None or side.raised.any() for side in sides
    ):
        return None
    absent = np.zeros((len(sides), len(sides[0].bits)), bool)
    for row, side in zip(absent, sides, strict=True):
        row[:] = columns.either(row, side.crashed, side.skipped)
        row[side.isolated[side.raised]] = True
    return absent


def _steps_apart(fmt: Format, a: Bits, b: Bits) -> Bits:
    if isinstance(fmt, Integers):
        return np.where(fmt.numbers(a) > fmt.numbers(b), a - b, b - a)
    a_size, b_size = a & (fmt.sign_bit - 1), b & (fmt.sign_bit - 1)
    apart = np.maximum(a_size, b_size) - np.minimum(a_size, b_size)
    return np.where((a ^ b) & fmt.sign_bit, a_size + b_size, apart)
