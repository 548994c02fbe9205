"""What the properties share: counting violations, excusing them, and reporting them."""

import math
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from fpcheck.analyses.analysis import Analysis, Scope, Sweep
from fpcheck.analyses.summary import Part, best, count_failures, entries
from fpcheck.formats import columns
from fpcheck.formats.columns import Columns, Mask, Places
from fpcheck.formats.format import Bits
from fpcheck.formats.spans import Axes, Spans
from fpcheck.inputs.source import InputSource
from fpcheck.kernels.records import EXAMPLE, EXAMPLES, FAILURES, MAX_ARGUMENTS, PATTERNS
from fpcheck.results import model
from fpcheck.results.ranges import clusters_of, failing_range
from fpcheck.spec.op import Op
from fpcheck.targets.guard import Outputs
from fpcheck.targets.target import Origin, Request

# An input at which a property is violated, with the one whose result it was held against.
_WITNESS = np.dtype([*EXAMPLE.descr, ("other_input", *PATTERNS), ("other_result", "u8")])
_REPORTED = ["input", "result", "other_input", "other_result"]


class Property(Analysis):
    """An analysis that --require names, and whose violations a known issue can excuse."""

    counted: ClassVar[str] = "over {:,} results"  # How a report words the number of comparisons.
    has_other_input: ClassVar[bool] = False  # Whether a violation involves a second input.
    needs_exact_values: ClassVar[bool] = False  # Whether the judge must list what misses them.
    needs_neighbour: ClassVar[bool] = False  # Whether a violation shows only if the check has both.
    needs_status: ClassVar[bool] = False  # Whether each call's flags and errno must be recorded.
    in_all: ClassVar[bool] = True  # Whether --require all takes it.

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep)
        self._excusing_rules, self._violations = self.job.rules.excusing(self.name), 0

    @classmethod
    @abstractmethod
    def applies(cls, op: Op, inputs: InputSource) -> bool:
        """Whether the op declares the property, for some of these inputs and their formats."""

    @classmethod
    def obstacle(cls, request: Request, origin: Origin) -> str | None:
        """Why it cannot be checked on a target, if it cannot."""
        return None

    @classmethod
    def detail(cls, code: int) -> str:
        """What is wrong at a witness, where its result does not show that. See `record`."""
        return ""

    @classmethod
    def covered(cls, op: Op, inputs: InputSource) -> Spans | None:
        """The inputs at which it is checked, if those are not all."""
        return None

    @classmethod
    def inputs_to_check(cls, axes: Axes, sign_bit: int) -> Axes:
        """The inputs that a check needs, to find the violations that count within `axes`."""
        return axes

    @classmethod
    def empty(cls, regions: int, rules: int) -> Part:
        return {
            "comparisons": np.zeros((), np.uint64),
            # These two have a row for the unexcused and a row for the excused.
            "violations": np.zeros((2, 1 << MAX_ARGUMENTS), FAILURES),  # By the arguments' signs.
            "witnesses": np.zeros((2, EXAMPLES), _WITNESS),
            "excused_by_rule": np.zeros(rules, np.uint64),
        }

    @classmethod
    def has_failure(cls, part: Part) -> bool:
        return bool(part["violations"]["count"][0].any())

    def suspicion(self) -> int:
        return self._violations

    def values(self, outputs: Outputs) -> NDArray[Any]:
        """The results as numbers, with a NaN wherever there is no result."""
        values = self.job.signature.result.view(outputs.bits)
        missing = outputs.missing
        return values if missing is None else np.where(missing, values.dtype.type(math.nan), values)

    def count_holding(self, holds: Mask) -> bool:
        """Count the comparisons that hold, and say whether all do."""
        held = np.count_nonzero(holds)
        self.part["comparisons"] += np.uint64(held)
        return bool(held == len(holds))

    def count_violated(self, violated: Mask) -> Places:
        """Count the comparisons that fail, and return their places.

        One with a NaN neither holds nor fails, since the judge has said whether the NaN is right.
        """
        places = np.flatnonzero(violated)
        self.part["comparisons"] += np.uint64(len(places))
        return places

    def is_excused(self, x: Columns) -> Mask:
        """At which inputs a known issue would excuse a violation."""
        return self._excusing_rules[self.job.rules.index_of(x)]

    def record(
        self,
        x: Columns,
        results: Bits,
        other: tuple[Columns, Bits] | None = None,
        codes: NDArray[np.integer[Any]] | None = None,
    ) -> None:
        """Record violations at rising inputs.

        `other` is what each was held against. Without that, each may have a code for `detail`.
        """
        if not len(results):
            return
        self._violations += len(results)
        rules = self.job.rules.index_of(x)
        is_excused = self._excusing_rules[rules]
        np.add.at(self.part["excused_by_rule"], rules[is_excused], 1)
        signs = np.zeros(len(results), np.uint8)
        for bits, fmt in zip(x, self.job.signature.arguments, strict=True):
            signs = 2 * signs + (bits >= fmt.sign_bit)
        for row, chosen in enumerate(map(np.flatnonzero, (~is_excused, is_excused))):
            if not chosen.size:
                continue
            count_failures(self.part["violations"][row], signs[chosen], columns.select(x, chosen))
            first = chosen[:EXAMPLES]
            witnesses = np.zeros(len(first), _WITNESS)
            witnesses["rank"], witnesses["result"] = 1, self._stored(results[first])
            witnesses["input"].T[: len(x)] = columns.select(x, first)
            if other:
                witnesses["other_input"].T[: len(x)] = columns.select(other[0], first)
                witnesses["other_result"] = other[1][first]
            elif codes is not None:
                witnesses["other_result"] = codes[first]
            self.part["witnesses"][row] = best(self.part["witnesses"][row], witnesses)

    def _stored(self, results: Bits) -> Any:
        """The patterns to store for some results that `record` was given."""
        return results

    @classmethod
    def findings(cls, part: Part, scope: Scope, result: model.Result) -> model.Result:
        signature, counts = scope.signature, part["violations"]["count"]
        found = model.Property(
            violations=int(counts.sum()),
            excused=int(counts[1].sum()),
            comparisons=int(part["comparisons"]) if scope.info.counts_comparisons else None,
            spans=scope.info.property_spans.get(cls.name),
            ranges=[
                failing_range(signature, cluster._replace(faults=(cls.name,)), bool(row))
                for row, by_signs in enumerate(part["violations"])
                for cluster in clusters_of(by_signs, signature.arity)
            ],
            examples=[
                model.Witness(
                    input=signature.hex(x),
                    got=signature.result.hex(got),
                    other_input=signature.hex(other) if cls.has_other_input else None,
                    other_got=signature.result.hex(other_got) if cls.has_other_input else None,
                    excused=bool(row),
                    detail=cls.detail(other_got),
                )
                for row, witnesses in enumerate(part["witnesses"])
                for x, got, other, other_got in entries(witnesses)[_REPORTED].tolist()
            ],
        )
        return replace(
            result,
            properties=result.properties | {cls.name: found},
            known_issues=scope.info.counting(result.known_issues, part["excused_by_rule"].tolist()),
        )
