"""PyTorch's functions, on the CPU or the GPU."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from typing import Any

from fpcheck.exceptions import UsageError
from fpcheck.formats.format import Format
from fpcheck.spec.target_name import LAYOUTS
from fpcheck.targets.gpu import current_gpu, require
from fpcheck.targets.poison import POISON, PoisonedHeap
from fpcheck.targets.target import (
    Arrays,
    Function,
    Origin,
    Request,
    in_place,
    is_number,
    refuse_broken_gpu,
)

_PATHS = "default", "avx2", "avx512"


class TorchArrays(Arrays):
    layouts = tuple(layout for layout in LAYOUTS if layout != "reversed")  # No stride is negative.

    def __init__(self, on_gpu: bool) -> None:
        self._gpu = current_gpu() if on_gpu else None
        self._torch: Any = require("torch", "torch")
        self._device = "cuda" if on_gpu else "cpu"
        if on_gpu and not self._torch.cuda.is_available():
            raise UsageError(f"torch {self._torch.__version__} cannot use the GPU")
        self.versions = {"torch": str(self._torch.__version__)}

    def paths(self) -> dict[str, dict[str, str]]:
        best = self._torch.backends.cpu.get_cpu_capability().lower().replace("no avx", "default")
        names = _PATHS[: _PATHS.index(best) + 1] if best in _PATHS else ("default", best)
        return {} if self._gpu else {name: {"ATEN_CPU_CAPABILITY": name} for name in names}

    def settings(self, request: Request, poison: int | None) -> AbstractContextManager[Any] | None:
        # The switch also chooses among kernels, so torch's own functions run without it.
        if poison is None or request.target.kind == "library" or self._uses_poisoned_heap:
            return None
        return self._filling_with_nan()

    @cached_property
    def _uses_poisoned_heap(self) -> bool:
        """Say whether torch allocates with `malloc`. On a GPU, and on some CPUs, it does not."""
        if self._gpu:
            return False
        for size in 3 * (8, 1 << 16):
            with PoisonedHeap(POISON):
                fresh = self._torch.empty(size, dtype=self._torch.uint8)
            if (fresh != POISON).any():
                return False
            fresh.zero_()
        return True

    @contextmanager
    def _filling_with_nan(self) -> Iterator[None]:
        """Inside `with`, torch is in its deterministic mode, where `empty` fills with NaN."""
        core = self._torch._C
        enabled = core._get_deterministic_algorithms()
        warn_only = core._get_deterministic_algorithms_warn_only()
        core._set_deterministic_algorithms(True, warn_only=warn_only or not enabled)
        try:
            yield
        finally:
            core._set_deterministic_algorithms(enabled, warn_only=warn_only)

    def wrap(self, bits: Any, fmt: Format) -> Any:
        if fmt.is_complex:
            return self._torch.from_dlpack(bits)
        # The bits go as integers, since DLPack cannot carry bfloat16 or float8 from NumPy.
        integers = self._torch.from_dlpack(bits.view(f"i{bits.itemsize}"))
        return integers.view(getattr(self._torch, fmt.name))

    def unwrap(self, output: Any) -> tuple[str, Any]:
        if not isinstance(output, self._torch.Tensor) or output.device.type != self._device:
            where = getattr(output, "device", "cpu")
            raise UsageError(
                f"it returned a {type(output).__name__} on {where}, not a tensor on {self._device}"
            )
        plain = output.detach().resolve_conj().resolve_neg().contiguous()
        if not plain.is_complex():
            plain = plain.view(getattr(self._torch, f"int{8 * plain.element_size()}"))
        bits = self._gpu.xp.from_dlpack(plain) if self._gpu else plain.numpy()
        return str(output.dtype).removeprefix("torch."), bits

    def load(self, request: Request) -> Function:
        torch = self._torch
        working, result, source = (
            getattr(torch, fmt.name, None)
            for fmt in (request.working, request.result, request.source)
        )
        modules = torch, torch.special, torch.nn.functional
        found = self._renamed().get(request.function_name) or next(
            request.candidates(modules), None
        )
        if not (found and source and result):
            raise request.unavailable()
        name, function = found[0], request.bound(found[1])
        if request.call.is_derivative:
            name, function = f"torch.autograd.grad({name})", self._derivative(function)
        try:
            dtypes = (getattr(torch, fmt.name) for fmt in request.working_inputs)
            ones = [torch.ones(1, dtype=dtype, device=self._device) for dtype in dtypes]
            if not request.is_right_output(function(*ones)):
                raise request.unavailable()
        except (TypeError, RuntimeError) as error:  # This takes in NotImplementedError.
            refuse_broken_gpu(request, error)
            raise request.unavailable() from None
        try:
            in_place(function)(*(one.clone() for one in ones))
            overwrite = in_place(function)
        except (TypeError, RuntimeError):
            overwrite = None

        def apply(*x: Any) -> Any:
            return function(*(a if is_number(a) else a.to(working) for a in x)).to(result)

        origin = Origin(name, profile="torch")
        return Function(apply if request.casts else function, origin, overwrite)

    def _derivative(self, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        torch = self._torch

        def derivative(x: Any) -> Any:
            with torch.enable_grad():
                y = function(x := x.detach().requires_grad_())
                return torch.autograd.grad(y, x, torch.ones_like(y))[0]

        return derivative

    def _renamed(self) -> dict[str, tuple[str, Callable[..., Any]]]:
        """Return the full name and the function of each op that torch knows by another name."""
        torch, gelu = self._torch, self._torch.nn.functional.gelu
        bessel = {
            name: (f"torch.special.bessel_{name}", getattr(torch.special, f"bessel_{name}"))
            for name in ("j0", "j1", "y0", "y1")
        }
        return bessel | {
            "equal": ("torch.eq", torch.eq),
            "trunc_divide": ("torch.div (trunc)", partial(torch.div, rounding_mode="trunc")),
            "rint": ("torch.round", torch.round),
            "gelu_tanh": ("torch.nn.functional.gelu (tanh)", lambda x: gelu(x, approximate="tanh")),
        }
