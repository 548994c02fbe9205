"""The analysis of `diff`: how a target's results differ from the first target's, bit for bit."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from fpcheck.analyses.analysis import Analysis, Scope, Sweep
from fpcheck.analyses.closer_result import CloserResult
from fpcheck.analyses.summary import Part, best, count_failures, entries
from fpcheck.formats import columns
from fpcheck.formats.columns import Columns, Mask
from fpcheck.formats.format import Bits, Format
from fpcheck.formats.integers import Integers
from fpcheck.inputs.batch import Batch
from fpcheck.kernels.records import FAILURES, PATTERNS
from fpcheck.results import model
from fpcheck.results.ranges import MOST_RANGES, bounded, clusters_of, gather
from fpcheck.targets.guard import Outputs

# The upper ends of the bins of steps. Results that are 0 steps apart are the two zeros.
STEP_EDGES = (0, 1, 2, 4, 16, 256, 65536)
_EXAMPLES = 10
_COUNTS = "compared", "clamped", "one_nan", "nan_payloads", "first_nearer", "other_nearer"
_BY_STEPS, _BEYOND_STEPS = 1, 2  # An example's rank. A NaN or no result on one side is furthest.
# Pairs hold the first target's and then the other's. `nearer` is positive if the first is.
_EXAMPLE = np.dtype(
    [
        *(("rank", "i1"), ("steps", "u8"), ("input", *PATTERNS)),
        *(("results", "u8", 2), ("absent", "u1", 2), ("nearer", "i1")),
    ]
)


class Difference(Analysis):
    """Any NaN matches any NaN, and a crash matches nothing.

    Where a target may rightly raise, as on division by zero, two exceptions match too.
    """

    name = "difference"

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        self._format = self.job.signature.result
        self._counts = self.part["counts"]
        self._different = 0
        self._closer = CloserResult(self.job.reference, self.job.signature) if self.job.op else None

    @classmethod
    def empty(cls, regions: int, rules: int) -> Part:
        return {
            "counts": np.zeros((), [(name, "i8") for name in _COUNTS]),
            "steps": np.zeros(len(STEP_EDGES) + 1, np.int64),
            "regions": np.zeros(regions, FAILURES),
            "furthest": np.zeros(_EXAMPLES, _EXAMPLE),
        }

    def add(self, batch: Batch, outputs: Outputs) -> None:
        first, fmt = self.sweep.against, self._format
        assert first
        a, b = _differing_in_any_shape(fmt, first, outputs)
        unequal, absent = a != b, _absent(first, outputs)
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
        payloads = unequal & np.isnan(fmt.view(a)) & np.isnan(fmt.view(b))
        if absent is not None:
            payloads &= ~absent.any(axis=0)
        self._counts["nan_payloads"] += np.count_nonzero(payloads)
        if (places := np.flatnonzero(unequal ^ payloads)).size:
            absent = np.zeros((2, len(places)), bool) if absent is None else absent[:, places]
            self._tally(batch.columns(places), a[places], b[places], absent)

    def _tally(self, x: Columns, a: Bits, b: Bits, absent: Mask) -> None:
        """Add inputs at which the results differ."""
        fmt, counts, either_absent = self._format, self._counts, absent[0] | absent[1]
        self._different += len(a)
        count_failures(self.part["regions"], self.job.inputs.region_of(x), x)
        one_nan = np.isnan(fmt.view(a)) | np.isnan(fmt.view(b)) | either_absent
        steps, nans = _steps_apart(fmt, a, b), np.count_nonzero(one_nan)
        steps[one_nan] = 0
        above: list[Any] = [
            len(steps) - nans,
            *(np.count_nonzero(steps > edge) for edge in STEP_EDGES),
            0,
        ]
        counts["one_nan"] += nans
        self.part["steps"] -= np.diff(above)
        nearer = self._closer.side(x, a, b) if self._closer else np.zeros(len(a))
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
            found["results"], found["absent"] = np.transpose([a[top], b[top]]), absent[:, top].T
            found["nearer"] = 1 * (nearer[top] > 0) - (nearer[top] < 0)
            self.part["furthest"][:] = best(self.part["furthest"], found)

    def suspicion(self) -> int:
        return self._different

    @classmethod
    def has_failure(cls, part: Part) -> bool:
        return bool(part["regions"]["count"].any())

    @classmethod
    def findings(cls, part: Part, scope: Scope, result: model.DiffResult) -> model.DiffResult:
        signature, different = scope.signature, int(part["regions"]["count"].sum())
        counts = dict(zip(_COUNTS, part["counts"].tolist(), strict=True))
        skipped = scope.size - counts["compared"] - counts["clamped"]
        nearer = {"first": counts["first_nearer"], "other": counts["other_nearer"]}
        clusters = gather(
            signature.source, clusters_of(part["regions"], signature.arity), MOST_RANGES
        )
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
                model.DifferingRange(**bounded(signature.source, found.box), different=found.failed)
                for found in clusters
            ],
        )


def _example(scope: Scope, result: model.DiffResult, entry: Any) -> model.Difference:
    first, other = (
        None if is_absent else scope.signature.result.hex(bits)
        for bits, is_absent in zip(entry["results"].tolist(), entry["absent"], strict=True)
    )
    first_side, other_side = result.key.sides
    return model.Difference(
        input=scope.signature.hex(entry["input"]),
        first=first,
        other=other,
        steps=int(entry["steps"]) if entry["rank"] == _BY_STEPS else None,
        nearer={1: first_side.runner, -1: other_side.runner}.get(int(entry["nearer"])),
    )


def _differing_in_any_shape(fmt: Format, first: Outputs, other: Outputs) -> tuple[Bits, Bits]:
    """Both sides' results. For a pair that met several shapes of broadcast, of one that differs."""
    a, b = first.bits, other.bits
    for shape in sorted({*first.by_shape, *other.by_shape}):
        p, q = first.in_shape(shape), other.in_shape(shape)
        differ = (p != q) & ~(np.isnan(fmt.view(p)) & np.isnan(fmt.view(q)))
        a, b = np.where(differ, p, a), np.where(differ, q, b)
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
