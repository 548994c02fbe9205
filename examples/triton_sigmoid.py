import torch
import triton
import triton.language as tl


@triton.jit
def _kernel(source, result, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(source + index, mask=index < count)
    tl.store(result + index, 1 / (1 + tl.exp(-x)), mask=index < count)


def sigmoid(x: torch.Tensor) -> torch.Tensor:
    result = torch.empty_like(x)
    _kernel[(triton.cdiv(len(x), 1024),)](x, result, len(x), BLOCK=1024)
    return result
