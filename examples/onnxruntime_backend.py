"""ONNX Runtime's CPU kernels as one target: `--target 'examples/onnxruntime_backend.py:{op}'`.

Each op is a model of one node, which is built at the first call in each format.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import onnxruntime
from onnx import helper

__version__ = onnxruntime.__version__
__settings__ = {"provider": "CPUExecutionProvider", "opset": 22}

_UNARY = "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Elu Erf Exp Floor Gelu Log Mish Neg"
_UNARY += " Reciprocal Relu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh HardSwish"
_OPERATORS = {name.lower(): name for name in f"{_UNARY} Add Sub Mul Div Pow".split()}
_OPERATORS |= {"rint": "Round", "minimum": "Min", "maximum": "Max"}


@cache
def _session(operator: str, dtype: Any, count: int) -> onnxruntime.InferenceSession:
    kind, names = helper.np_dtype_to_tensor_dtype(dtype), [*"xyz"[:count]]
    *inputs, output = (helper.make_tensor_value_info(n, kind, None) for n in (*names, "out"))
    graph = helper.make_graph([helper.make_node(operator, names, ["out"])], "op", inputs, [output])
    opsets = [helper.make_opsetid("", __settings__["opset"])]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # fpcheck has a worker for each core.
    return onnxruntime.InferenceSession(
        helper.make_model_gen_version(graph, opset_imports=opsets).SerializeToString(),
        options,
        providers=[__settings__["provider"]],
    )


def _run(operator: str, *x: Any) -> Any:
    return _session(operator, x[0].dtype, len(x)).run(None, dict(zip("xyz", x, strict=False)))[0]


def __getattr__(name: str) -> Callable[..., Any]:
    if name not in _OPERATORS:
        raise AttributeError(name)
    return partial(_run, _OPERATORS[name])
