"""This puts the emulator beneath cuda.bindings, through which CuPy and fpcheck both call CUDA.

The modules `cyruntime`, `cydriver` and `cynvrtc` offer their C functions to other Cython modules in
a table, `__pyx_capi__`. An importer copies the pointers as it loads, so each table is changed
just after its own module has loaded. CuPy itself is left as it is.
"""

import ctypes
import sys
import traceback
from collections.abc import Callable
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_void_p, py_object, pythonapi
from functools import cache
from types import ModuleType

from gpu_emulator.cuda_api import Queries, Work
from gpu_emulator.machine import CudaError, Machine, Status, the_machine

# CuPy tells errors apart by their numbers. Their names and texts are for people.
_ERRORS = {
    Status.SUCCESS: ("cudaSuccess", "no error"),
    Status.INVALID_VALUE: ("cudaErrorInvalidValue", "invalid argument"),
    Status.OUT_OF_MEMORY: ("cudaErrorMemoryAllocation", "out of memory"),
    Status.NO_DEVICE: ("cudaErrorNoDevice", "no CUDA-capable device is detected"),
    Status.INVALID_DEVICE: ("cudaErrorInvalidDevice", "invalid device ordinal"),
    Status.INVALID_IMAGE: ("cudaErrorInvalidKernelImage", "device kernel image is invalid"),
    Status.INVALID_PTX: ("cudaErrorInvalidPtx", "a PTX JIT compilation failed"),
    Status.INVALID_HANDLE: ("cudaErrorInvalidResourceHandle", "invalid resource handle"),
    Status.NOT_FOUND: ("cudaErrorSymbolNotFound", "named symbol not found"),
    Status.ILLEGAL_ADDRESS: ("cudaErrorIllegalAddress", "an illegal memory access was encountered"),
    Status.LAUNCH_TIMEOUT: ("cudaErrorLaunchTimeout", "the threads of a block are deadlocked"),
    Status.FAILED_ASSERTION: ("cudaErrorAssert", "device-side assert triggered"),
    Status.MISALIGNED_ADDRESS: ("cudaErrorMisalignedAddress", "misaligned address"),
    Status.INVALID_PC: ("cudaErrorInvalidPc", "invalid program counter"),
    Status.LAUNCH_FAILURE: ("cudaErrorLaunchFailure", "unspecified launch failure"),
    Status.NOT_SUPPORTED: ("cudaErrorNotSupported", "operation not supported"),
    Status.UNKNOWN: ("cudaErrorUnknown", "unknown error"),
}
_WIDE_ARGUMENTS = (
    "*",
    "size_t",
    "Stream_t",
    "Event_t",
    "CUstream",
    "CUmodule",
    "CUfunction",
    "Program",
)

_explanations: dict[int, str] = {}  # Of the last failure with each status.


def _python_function(name: str, result: type, *arguments: type) -> Callable:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, pythonapi))


_new_capsule = _python_function("PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)
_capsule_name = _python_function("PyCapsule_GetName", c_char_p, py_object)
_capsule_pointer = _python_function("PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
# C keeps pointers to callbacks and strings, and uses them even while Python shuts down.
_keep_forever = _python_function("Py_IncRef", None, py_object)


def interpose(module: ModuleType) -> None:
    table = module.__pyx_capi__
    if module.__name__.endswith("cynvrtc"):
        _remember_ptx_of_cubins(table)
        return
    queries, work = Queries(the_machine()), Work(the_machine())
    for name in [*table]:
        if name in _DESCRIPTIONS:
            _replace(table, name, _DESCRIPTIONS[name], c_size_t)
        elif function := getattr(queries, name, None):
            _replace(table, name, _returning_status(function, None))
        elif function := getattr(work, name, None):
            _replace(table, name, _returning_status(function, work.machine))
        else:
            _replace(table, name, _returning_status(_missing(name), None), takes_arguments=False)


def _replace(
    table: dict, name: str, function: Callable, result=c_int, takes_arguments=True
) -> None:
    """A capsule's name is its C signature, such as `cudaError_t (void **, size_t)`."""
    signature = _capsule_name(table[name])
    declared = signature.decode().partition("(")[2].removesuffix(")").split(", ")
    arguments = [
        c_size_t if any(word in text for word in _WIDE_ARGUMENTS) else c_uint32
        for text in declared
        if takes_arguments and text != "void"
    ]
    callback = ctypes.CFUNCTYPE(result, *arguments)(function)
    _keep_forever((callback, signature))
    table[name] = _new_capsule(ctypes.cast(callback, c_void_p), signature, None)


def _returning_status(function: Callable, machine: Machine | None) -> Callable:
    """With a machine, the call fails if that has faulted. No exception can pass through C."""
    is_finalizing = sys.is_finalizing

    def call(*arguments: int) -> int:
        if is_finalizing():
            return 0
        try:
            if machine and machine.fault:
                raise CudaError(machine.fault)
            function(*arguments)
        except CudaError as error:
            _explanations[error.status] = error.explanation
            return error.status
        except BaseException:
            _explanations[Status.UNKNOWN] = f"the emulator failed:\n{traceback.format_exc()}"
            return Status.UNKNOWN
        return Status.SUCCESS

    return call


def _missing(name: str) -> Callable:
    def refuse() -> None:
        raise CudaError(Status.NOT_SUPPORTED, f"the emulator has no {name}; add it to cuda_api.py")

    return refuse


@cache
def _c_string(text: str) -> int:
    buffer = ctypes.create_string_buffer(text.encode())
    _keep_forever(buffer)
    return ctypes.addressof(buffer)


def _error_name(status: int) -> int:
    return _c_string(_ERRORS.get(status, _ERRORS[Status.UNKNOWN])[0])


def _error_text(status: int) -> int:
    return _c_string(_explanations.get(status) or _ERRORS.get(status, _ERRORS[Status.UNKNOWN])[1])


def _through_pointer(describe: Callable[[int], int]) -> Callable[[int, int], int]:
    def call(status: int, result: int) -> int:
        c_void_p.from_address(result).value = describe(status)
        return Status.SUCCESS

    return call


_DESCRIPTIONS = {
    "cudaGetErrorName": _error_name,
    "cudaGetErrorString": _error_text,
    "cuGetErrorName": _through_pointer(_error_name),
    "cuGetErrorString": _through_pointer(_error_text),
}


def _remember_ptx_of_cubins(table: dict) -> None:
    """NVRTC stays real. When it is asked for a cubin, this keeps the same program's PTX."""
    real = {
        name: ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)(
            _capsule_pointer(table[name], _capsule_name(table[name]))
        )
        for name in ("nvrtcGetCUBIN", "nvrtcGetCUBINSize", "nvrtcGetPTX", "nvrtcGetPTXSize")
    }

    def fetch(name: str, program: int) -> bytes:
        size = c_size_t()
        real[f"{name}Size"](program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        real[name](program, buffer)
        return buffer.raw

    def get_cubin(program: int, buffer: int) -> int:
        if cubin := fetch("nvrtcGetCUBIN", program):
            the_machine().ptx_of_cubin[cubin] = fetch("nvrtcGetPTX", program).rstrip(b"\0").decode()
        return real["nvrtcGetCUBIN"](program, buffer)

    _replace(table, "nvrtcGetCUBIN", get_cubin)
