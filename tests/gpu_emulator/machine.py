"""The state of one process's emulated devices: their memory, their modules, and their launches."""

import ctypes
import os
import threading
from ctypes import c_int, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from gpu_emulator import settings
from gpu_emulator.counts import Launch, log_launch
from gpu_emulator.toolchain import machine_library, module_library

# New memory holds this byte, so that reading it before it is written shows. Filling all of a
# large allocation would cost more than most tests do.
_JUNK, _MOST_JUNK = 0xCD, 1 << 22


class Status(IntEnum):
    """These are CUDA's own numbers, which its driver and its runtime share."""

    SUCCESS = 0
    INVALID_VALUE = 1
    OUT_OF_MEMORY = 2
    NO_DEVICE = 100
    INVALID_DEVICE = 101
    INVALID_IMAGE = 200
    INVALID_PTX = 218
    INVALID_HANDLE = 400
    NOT_FOUND = 500
    ILLEGAL_ADDRESS = 700
    LAUNCH_TIMEOUT = 702
    FAILED_ASSERTION = 710
    MISALIGNED_ADDRESS = 716
    INVALID_PC = 718
    LAUNCH_FAILURE = 719
    NOT_SUPPORTED = 801
    UNKNOWN = 999


class CudaError(Exception):
    """A call fails with this status. The explanation replaces CUDA's usual text for it."""

    def __init__(self, status: Status, explanation: str = "") -> None:
        super().__init__(explanation)
        self.status, self.explanation = status, explanation


class Allocation(NamedTuple):
    size: int
    device: int | None  # This is None for pinned memory on the host.


class Kernel(NamedTuple):
    name: str
    record: int  # The address of its `struct kernel`.


class Machine:
    def __init__(self) -> None:
        self.fault: Status | None = None  # As on a GPU, it lasts for the rest of the process.
        self.allocations: dict[int, Allocation] = {}
        self.ptx_of_cubin: dict[bytes, str] = {}
        # A test can tell from these two where the work was done.
        self.instructions_executed = self.bytes_copied_to_host = 0
        self._objects: list[object] = [None] * 3  # CUDA reserves the first handles for streams.
        self._visible: str | None = None
        self._has_started = False
        self._thread = threading.local()
        # The C side serves one thread at a time. A collection may free memory during any call.
        self._lock = threading.RLock()
        self._c = library = machine_library()
        library.allocate.argtypes, library.allocate.restype = [c_uint64], c_void_p
        library.release.argtypes = library.is_allocated.argtypes = [c_void_p, c_uint64]
        library.launch.argtypes, library.launch.restype = (
            [c_void_p, c_void_p, c_uint32, c_void_p],
            c_int,
        )

    def devices(self) -> list[int]:
        """This gives the visible devices' places in the machine.

        Like the driver, it reads CUDA_VISIBLE_DEVICES only once, and up to its first bad entry.
        """
        present = [str(index) for index in range(len(settings.device_models()))]
        if present and not self._has_started:
            self._has_started, self._visible = True, os.environ.get("CUDA_VISIBLE_DEVICES")
        visible = []
        for entry in present if self._visible is None else self._visible.split(","):
            if entry.strip() not in present:
                break
            visible.append(int(entry))
        if not visible:
            raise CudaError(Status.NO_DEVICE)
        return visible

    def place_of(self, device: int) -> int:
        if not 0 <= device < len(self.devices()):
            raise CudaError(Status.INVALID_DEVICE)
        return self.devices()[device]

    @property
    def current_device(self) -> int:
        self.devices()
        return getattr(self._thread, "device", 0)

    @current_device.setter
    def current_device(self, device: int) -> None:
        self.place_of(device)
        self._thread.device = device

    def new_handle(self, thing: object) -> int:
        with self._lock:
            self._objects.append(thing)
            return len(self._objects) - 1

    def look_up(self, handle: int, kind: type):
        if not (0 <= handle < len(self._objects) and isinstance(self._objects[handle], kind)):
            raise CudaError(Status.INVALID_HANDLE)
        return self._objects[handle]

    def free_bytes(self) -> int:
        device = self.current_device
        used = sum(each.size for each in self.allocations.copy().values() if each.device == device)
        return max(settings.memory_size() - used, 0)

    def allocate(self, size: int, pinned: bool = False) -> int:
        with self._lock:
            address = self._c.allocate(size) if pinned or size <= self.free_bytes() else None
            if not address:
                raise CudaError(Status.OUT_OF_MEMORY)
            self.allocations[address] = Allocation(size, None if pinned else self.current_device)
        ctypes.memset(address, _JUNK, min(size, _MOST_JUNK))
        return address

    def free(self, address: int) -> None:
        with self._lock:
            if address in self.allocations:
                self._c.release(address, self.allocations.pop(address).size)
            elif address:
                raise CudaError(Status.INVALID_VALUE, f"{address:#x} was not allocated")

    def check_device_range(self, address: int, size: int) -> None:
        if size and not self._c.is_allocated(address, size):
            raise CudaError(Status.INVALID_VALUE, f"{size} bytes at {address:#x} are not allocated")

    def load_module(self, image: int) -> ctypes.CDLL:
        """A cubin stands for the PTX that NVRTC made it from, since the emulator runs only PTX."""
        text = ctypes.string_at(image)
        if not text.startswith(b"\x7fELF"):
            return module_library(text.decode())
        for cubin, ptx in self.ptx_of_cubin.items():
            # The ELF header fixes the size, so once that matches the rest can be read.
            if all(ctypes.string_at(image, size) == cubin[:size] for size in (64, len(cubin))):
                return module_library(ptx)
        raise CudaError(
            Status.INVALID_IMAGE, "the emulator runs no cubin but this process's NVRTC's"
        )

    def find_kernel(self, module: ctypes.CDLL, name: str) -> Kernel:
        try:
            return Kernel(name, ctypes.addressof(c_int.in_dll(module, f"kernel_{name}")))
        except ValueError:
            raise CudaError(Status.NOT_FOUND, f"the module has no kernel {name}") from None

    def launch(self, kernel: Kernel, shape: list[int], shared_size: int, parameters: int) -> None:
        """The kernel runs at once, but as on a GPU only a later call reports its fault."""
        with self._lock:
            sizes = (c_uint32 * 6)(*shape)
            status = Status(self._c.launch(kernel.record, sizes, shared_size, parameters))
            launch = Launch(kernel.name, *(c_uint64 * 2).in_dll(self._c, "machine"))
            self.instructions_executed += launch.instructions
            log_launch(launch)
        if status == Status.INVALID_VALUE:
            raise CudaError(status, f"{kernel.name} cannot have the grid and block {shape}")
        if status != Status.SUCCESS:
            self.fault = status


@cache
def the_machine() -> Machine:
    """A process has one machine, as it has one driver."""
    return Machine()
