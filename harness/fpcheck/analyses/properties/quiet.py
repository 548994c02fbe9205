"""A signalling NaN among the arguments never comes back as one."""

from fpcheck.analyses.properties.annex_f import SIGN_OPS, has_exceptions, has_signalling_nan
from fpcheck.analyses.properties.property import Property
from fpcheck.formats import columns, spans
from fpcheck.inputs.batch import Batch
from fpcheck.inputs.source import InputSource
from fpcheck.spec.op import Op
from fpcheck.targets.guard import Outputs


class Quiet(Property):
    name = "quiet"
    counted = "over {:,} signalling NaNs"
    in_all = False

    @classmethod
    def applies(cls, op: Op, inputs: InputSource) -> bool:
        signature = inputs.signature
        gives_nan = op.family not in SIGN_OPS and not signature.result.is_integer
        arguments = zip(signature.arguments, inputs.axes, strict=True)
        nans = (spans.intersection(spans.signalling_nans(fmt), axis) for fmt, axis in arguments)
        return gives_nan and has_exceptions(op, signature) and any(nans)

    def add(self, batch: Batch, outputs: Outputs) -> None:
        signature = self.job.signature
        if signature.arity == 1 and not spans.intersection(
            spans.signalling_nans(signature.source), (batch.rows,)
        ):
            return
        x = batch.columns()
        is_checked = has_signalling_nan(x, signature.arguments)
        if (missing := outputs.missing) is not None:
            is_checked &= ~missing
        results = outputs.bits.copy()
        for places, bits in outputs.by_shape.values():  # As from each lane of a vector.
            is_signalling = has_signalling_nan([bits], [signature.result])
            results[places[is_signalling]] = bits[is_signalling]
        given = [results, *outputs.columns[1:]]
        violated = is_checked & has_signalling_nan(given, signature.results)
        self.count_holding(is_checked & ~violated)
        places = self.count_violated(violated)
        self.record(columns.select(x, places), results[places])

    @classmethod
    def detail(cls, code: int) -> str:
        return "leaves a NaN signalling"
