"""`fpcheck.errors`: each result of a target, with its exact value and its signed error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from fpcheck.analyses.accuracy.buckets import has_signed_errors
from fpcheck.analyses.summary import Records
from fpcheck.api_options import TargetLike, executor_for, settings_for, validated
from fpcheck.exceptions import TargetError, UsageError
from fpcheck.formats.format import Doubles, Format
from fpcheck.formats.signature import Signature
from fpcheck.fp_mode import default_mode
from fpcheck.options import Options
from fpcheck.runs.check import Check
from fpcheck.runs.plan import RunPlanner
from fpcheck.runs.progress import Progress
from fpcheck.runs.settings import Settings
from fpcheck.spec.op import Op
from fpcheck.spec.user_code import forget_files
from fpcheck.workers.executors import Executor
from fpcheck.workers.traces import trace

# More inputs than the first would take gigabytes, so by default the second is sampled from them.
_MOST_INPUTS, _SAMPLE = 20_000_000, 1 << 20
_BATCHES_IN_A_CALL = 8
_FOR_VERDICTS = "search", "require", "fail_fast", "shards", "out", "baseline", "only_regressions"


@dataclass(frozen=True, eq=False)
class Errors:
    """Arrays with an element for each input, by rising value.

    For an op of several arguments, `inputs` is a tuple with an array for each. For one of two
    results, the other arrays have a column for each.
    """

    inputs: Any  # These two have their formats' own dtypes.
    got: NDArray[Any]
    exact: Doubles  # Good to 1e-5 ULP, and infinite where it is beyond the result's format.
    # Positive where the result is above the exact value. It is NaN where `max_ulp` leaves it out.
    ulp: Doubles


def errors(op: str | Op, target: TargetLike = "numpy", **options: Unpack[Options]) -> Errors:
    """Each result of one op on one target, with its exact value and its signed error in ULP.

    The options are those of `check`. Unless they ask for a sample, more than 20 million inputs are
    replaced by a sample of 2^20.
    """
    options = validated(op, options)
    for name in filter(options.get, _FOR_VERDICTS):
        raise UsageError(f"fpcheck.errors gives no verdict, so it takes no `{name}`; use check")
    forget_files()
    with default_mode() as callers_mode:
        settings = _of_bounded_size(settings_for(op, target, options, callers_mode))
        with executor_for(settings, options) as executor:
            planner = RunPlanner(settings, executor, Progress(), makes_first_calls=False)
            (check,) = planner.plan().checks
            return _arrays(check, executor)


def _of_bounded_size(settings: Settings) -> Settings:
    """The settings without a search, and with a sample if they have too many inputs."""
    selection, case = replace(settings.selection, search=0), settings.cases()[0]
    if not has_signed_errors(case.signature):
        formats = " and ".join(fmt.name for fmt in case.signature.outputs)
        raise UsageError(f"fpcheck.errors needs results that are real floats, not {formats}")
    inputs = selection.inputs(case.op, case.signature, settings.layouts)
    most = _SAMPLE if inputs.kind == "sample" else _MOST_INPUTS
    if inputs.size > most and inputs.kind != "list" and not selection.sample:
        selection = replace(selection, sample=_SAMPLE)
    return replace(settings, selection=selection)


def _arrays(check: Check, executor: Executor) -> Errors:
    job, batches, parts = check.job, range(check.job.inputs.batch_count), []
    for start in batches[::_BATCHES_IN_A_CALL]:
        try:
            traces = executor.call(check.group, trace, job, batches[start:][:_BATCHES_IN_A_CALL])
        except TargetError as error:
            raise TargetError(
                f"{check.title}: the target {error}; fpcheck.check finds the inputs to blame"
            ) from error
        parts.append(_columns(job.signature, traces))
    *x, got, exact, ulp = map(np.concatenate, zip(*parts, strict=True))
    with np.errstate(invalid="ignore"):  # For signalling NaNs.
        order = np.lexsort([argument.astype(np.float64) for argument in x[::-1]])
    inputs = tuple(argument[order] for argument in x)
    return Errors(inputs if inputs[1:] else inputs[0], got[order], exact[order], ulp[order])


def _columns(signature: Signature, traces: Sequence[Records]) -> list[NDArray[Any]]:
    """An array for each argument, and then those of the results, exact values and errors."""
    patterns = zip(signature.arguments, traces[0]["named"]["input"].T, strict=False)
    x = [bits.astype(fmt.unsigned).view(fmt.dtype) for fmt, bits in patterns]
    by_result = (
        (_results(fmt, each["named"]["result"]), each["exact"].copy(), each["error"].copy())
        for fmt, each in zip(signature.outputs, traces, strict=True)
    )
    found = zip(*by_result, strict=True)
    return x + [np.stack(arrays, axis=1) if arrays[1:] else arrays[0] for arrays in found]


def _results(fmt: Format, wide_patterns: NDArray[np.uint64]) -> NDArray[Any]:
    with np.errstate(invalid="ignore"):
        return fmt.wide.view(wide_patterns.astype(fmt.wide.unsigned)).astype(fmt.dtype)
