"""The kernels that `torch.compile` generates, as one target.

    fpcheck run --op exp,tanh,gelu --target 'examples/torch_compile_backend.py:{op}' --arrays torch

Compiling needs a C++ compiler, and takes some seconds for each op.
"""

from collections.abc import Callable
from typing import Any

import torch

__version__ = torch.__version__
__settings__ = {"backend": "inductor"}

_HOMES = torch, torch.special, torch.nn.functional
# torch's round takes halves to even, which is fpcheck's rint.
_OTHER_NAMES = {"rint": "round", "round": ""}


def __getattr__(name: str) -> Callable[..., Any]:
    candidates = (getattr(home, _OTHER_NAMES.get(name, name), None) for home in _HOMES)
    eager = next(filter(callable, candidates), None)
    if not eager or name.startswith("_"):
        raise AttributeError(name)

    def kernel(*x: Any, **parameters: float) -> Any:
        return eager(*x, **parameters)

    # torch compiles one piece of code only a few times, so each op gets a copy of its own.
    kernel.__code__ = kernel.__code__.replace(co_name=name)
    # Without fullgraph, torch would silently run its eager kernel where it could not compile one.
    return torch.compile(kernel, backend=__settings__["backend"], fullgraph=True, dynamic=True)
