"""These are the functions of CUDA's runtime and driver, under their own names.

Each takes its C arguments as integers, and fails by raising `CudaError`. All work is done before
the call that asks for it returns, so streams and events have nothing to wait for.
"""

import ctypes
import time
from ctypes import c_float, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

from gpu_emulator import settings
from gpu_emulator.machine import CudaError, Kernel, Machine, Status
from gpu_emulator.ptx import UnsupportedPtx
from gpu_emulator.toolchain import CompileError

_CUDA_VERSION = 13000
_MAX_THREADS = 1024
# Each has its number in cudaDeviceAttr and its name in cudaDeviceProp. Every other one is 0, as for
# a missing feature.
_ATTRIBUTES = {
    1: ("maxThreadsPerBlock", _MAX_THREADS),
    8: ("sharedMemPerBlock", 48 << 10),
    10: ("warpSize", 32),
    16: ("multiProcessorCount", 4),
    39: ("maxThreadsPerMultiProcessor", 2048),
    41: ("unifiedAddressing", 1),
}
_CAPABILITY_ATTRIBUTES = 75, 76  # The major and the minor number.
_HOST_TO_DEVICE, _DEVICE_TO_HOST, _DEVICE_TO_DEVICE = 1, 2, 3
_UNREGISTERED, _PINNED, _ON_DEVICE = 0, 1, 2
_MAX_THREADS_PER_BLOCK = 0  # In CUfunction_attribute.


@dataclass
class Stream:
    flags: int
    priority: int = 0


@dataclass
class Event:
    seconds: float | None = None  # When it was recorded.


class _PointerAttributes(ctypes.Structure):
    _fields_ = (("type", c_int), ("device", c_int), ("on_device", c_void_p), ("on_host", c_void_p))


def _put(address: int, kind: type, value: float) -> None:
    kind.from_address(address).value = value


class Queries:
    """These calls go on working after a kernel has faulted."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    def cuInit(self, flags):
        self.machine.devices()

    def cudaDriverGetVersion(self, version):
        _put(version, c_int, _CUDA_VERSION)

    cudaRuntimeGetVersion = cuDriverGetVersion = cudaDriverGetVersion

    def cudaGetDeviceCount(self, count):
        _put(count, c_int, len(self.machine.devices()))

    cuDeviceGetCount = cudaGetDeviceCount

    def cudaGetDevice(self, device):
        _put(device, c_int, self.machine.current_device)

    cuCtxGetDevice = cudaGetDevice

    def cudaSetDevice(self, device):
        self.machine.current_device = c_int(device).value

    def cuCtxGetCurrent(self, context):
        _put(context, c_void_p, 1 + self.machine.current_device)

    def cudaDeviceGetAttribute(self, value, attribute, device):
        self.machine.place_of(device)
        capability = zip(_CAPABILITY_ATTRIBUTES, settings.compute_capability(), strict=True)
        values = {number: each for number, (_, each) in _ATTRIBUTES.items()} | dict(capability)
        _put(value, c_int, values.get(attribute, 0))

    cuDeviceGetAttribute = cudaDeviceGetAttribute

    def cudaGetDeviceProperties(self, address, device):
        from cuda.bindings.runtime import cudaDeviceProp

        model = settings.device_models()[self.machine.place_of(device)]
        properties, blank = cudaDeviceProp(address), cudaDeviceProp()
        for field in dir(blank):  # The caller's record holds junk.
            if not field.startswith("_") and isinstance(zero := getattr(blank, field), int | list):
                setattr(properties, field, zero)
        properties.name = settings.device_name(model).encode()[:255].ljust(256, b"\0")
        properties.totalGlobalMem = settings.memory_size()
        for field, value in _ATTRIBUTES.values():
            setattr(properties, field, value)
        properties.major, properties.minor = settings.compute_capability()

    def cudaDeviceGetPCIBusId(self, text, size, device):
        """The bus is the device's place in the machine, whatever CUDA_VISIBLE_DEVICES says."""
        bus = f"0000:{self.machine.place_of(device):02x}:00.0\0".encode()[:size]
        ctypes.memmove(text, bus, len(bus))

    def cudaGetLastError(self):
        """Only a fault is remembered. Every other error is reported by the call that failed."""
        if self.machine.fault:
            raise CudaError(self.machine.fault)

    cudaPeekAtLastError = cudaGetLastError

    # A GPU fails these too after a fault, but CuPy's destructors would print each failure.

    def cudaFree(self, address):
        self.machine.devices()
        self.machine.free(address)

    cudaFreeHost = cudaFree

    def cuModuleUnload(self, handle):
        """A handle is never used twice, so there is nothing to release."""

    cudaStreamDestroy = cudaEventDestroy = cuModuleUnload


class Work:
    """Once a kernel has faulted, each of these calls fails with that fault."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    # Memory

    def cudaMalloc(self, address, size):
        _put(address, c_void_p, self.machine.allocate(size))

    def cudaHostAlloc(self, address, size, flags):
        _put(address, c_void_p, self.machine.allocate(size, pinned=True))

    def cudaMemGetInfo(self, free, total):
        _put(free, c_size_t, self.machine.free_bytes())
        _put(total, c_size_t, settings.memory_size())

    def cudaMemcpy(self, destination, source, size, kind):
        if kind in (_HOST_TO_DEVICE, _DEVICE_TO_DEVICE):
            self.machine.check_device_range(destination, size)
        if kind in (_DEVICE_TO_HOST, _DEVICE_TO_DEVICE):
            self.machine.check_device_range(source, size)
        if kind == _DEVICE_TO_HOST:
            self.machine.bytes_copied_to_host += size
        ctypes.memmove(destination, source, size)

    def cudaMemcpyAsync(self, destination, source, size, kind, stream):
        self.cudaStreamSynchronize(stream)
        self.cudaMemcpy(destination, source, size, kind)

    def cudaMemset(self, address, byte, size):
        self.machine.check_device_range(address, size)
        ctypes.memset(address, byte & 0xFF, size)

    def cudaMemsetAsync(self, address, byte, size, stream):
        self.cudaStreamSynchronize(stream)
        self.cudaMemset(address, byte, size)

    def cudaPointerGetAttributes(self, result, address):
        found = _UNREGISTERED, -2, None, address
        for start, (size, device) in self.machine.allocations.copy().items():
            if start <= address < start + size:
                pinned = _PINNED, self.machine.current_device, address, address
                found = pinned if device is None else (_ON_DEVICE, device, address, None)
        _PointerAttributes.from_address(result).__init__(*found)

    # Streams and events

    def cudaDeviceSynchronize(self):
        self.machine.devices()

    cuCtxSynchronize = cudaDeviceSynchronize

    def cudaStreamCreate(self, stream, flags=0, priority=0):
        _put(stream, c_void_p, self.machine.new_handle(Stream(flags, priority)))

    cudaStreamCreateWithFlags = cudaStreamCreateWithPriority = cudaStreamCreate

    def _stream(self, handle: int) -> Stream:
        """The handles 0, 1 and 2 are the default, the legacy and the per-thread stream."""
        return Stream(0) if handle <= 2 else self.machine.look_up(handle, Stream)

    def cudaStreamSynchronize(self, stream):
        self._stream(stream)

    cudaStreamQuery = cuStreamSynchronize = cudaStreamSynchronize

    def cudaStreamGetFlags(self, stream, flags):
        _put(flags, c_int, self._stream(stream).flags)

    def cudaStreamGetPriority(self, stream, priority):
        _put(priority, c_int, self._stream(stream).priority)

    def cudaStreamIsCapturing(self, stream, status):
        _put(status, c_int, 0)

    def cudaStreamWaitEvent(self, stream, event, flags):
        self._stream(stream)
        self.machine.look_up(event, Event)

    def cudaEventCreate(self, event, flags=0):
        _put(event, c_void_p, self.machine.new_handle(Event()))

    cudaEventCreateWithFlags = cudaEventCreate

    def cudaEventRecord(self, event, stream):
        self._stream(stream)
        self.machine.look_up(event, Event).seconds = time.perf_counter()

    def cudaEventSynchronize(self, event):
        self.machine.look_up(event, Event)

    cudaEventQuery = cudaEventSynchronize

    def cudaEventElapsedTime(self, milliseconds, start, end):
        first, last = (self.machine.look_up(event, Event).seconds for event in (start, end))
        if first is None or last is None:
            raise CudaError(Status.INVALID_HANDLE, "an event was never recorded")
        _put(milliseconds, c_float, 1000 * (last - first))

    # Modules and kernels

    def cuModuleLoadData(self, module, image):
        try:
            _put(module, c_void_p, self.machine.new_handle(self.machine.load_module(image)))
        except (UnsupportedPtx, CompileError) as error:
            raise CudaError(Status.INVALID_PTX, str(error)) from None

    def cuModuleLoad(self, module, path):
        image = ctypes.create_string_buffer(Path(ctypes.string_at(path).decode()).read_bytes())
        self.cuModuleLoadData(module, ctypes.addressof(image))

    def cuModuleGetFunction(self, function, module, name):
        library = self.machine.look_up(module, ctypes.CDLL)
        kernel = self.machine.find_kernel(library, ctypes.string_at(name).decode())
        _put(function, c_void_p, self.machine.new_handle(kernel))

    def cuFuncGetAttribute(self, value, attribute, function):
        if attribute != _MAX_THREADS_PER_BLOCK:
            raise CudaError(
                Status.NOT_SUPPORTED, f"the emulator has no kernel attribute {attribute}"
            )
        _put(value, c_int, _MAX_THREADS)

    def cuLaunchKernel(self, function, *arguments):
        *shape, shared_size, stream, parameters, extra = arguments
        if extra:
            raise CudaError(Status.NOT_SUPPORTED, "the emulator takes no packed kernel parameters")
        self._stream(stream)
        self.machine.launch(self.machine.look_up(function, Kernel), shape, shared_size, parameters)
