"""Opens a target's shared library, after compiling it if it is source."""

import ctypes
import hashlib
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from fpcheck.exceptions import UsageError
from fpcheck.processes import system
from fpcheck.spec.target_name import TargetName
from fpcheck.spec.user_code import local_path

# By ELF's e_machine.
_MACHINES = {
    3: "32-bit x86",
    8: "MIPS",
    20: "PowerPC",
    21: "PowerPC64",
    22: "s390",
    40: "32-bit Arm",
}
_MACHINES |= {62: "x86-64", 183: "aarch64", 190: "CUDA", 243: "RISC-V", 258: "LoongArch"}
_OTHER_SYSTEMS = {b"\xcf\xfa\xed\xfe": "macOS", b"\xca\xfe\xba\xbe": "macOS", b"MZ": "Windows"}
_MOST_COMPILER_OUTPUT = 2000


@dataclass(frozen=True)
class SharedLibrary:
    handle: ctypes.CDLL
    place: str  # Its path, or the name by which the loader found it.
    settings: dict[str, str] = field(default_factory=dict)  # How it was compiled, if it was here.
    build: str | None = None  # A checksum of what the compiler made.

    def home_of(self, symbol: str) -> Path | None:
        """Return the file that defines a symbol, which may be one that this library links to."""
        function = getattr(self.handle, symbol, None)
        return system.file_that_defines(function) if function else None

    def own(self, symbol: str) -> Any:
        """Return a function that this library defines itself, or None."""
        if not (home := self.home_of(symbol)):
            return None
        with suppress(OSError):
            if self.place in (home.name, str(home)) or home.samefile(home.parent / self.place):
                return getattr(self.handle, symbol)
        return None


def open_target(target: TargetName) -> SharedLibrary:
    place = str(local_path(target.place)) if "/" in target.place else target.place
    try:
        if target.is_c_source:
            return _compiled(Path(place), target.cflags)
        return SharedLibrary(system.open_library(Path(place)), place)
    except OSError as error:
        reason = _foreign_build(Path(place)) or error
        raise UsageError(f"cannot load {target}: {reason}") from None


@cache
def _compiled(source: Path, flags: tuple[str, ...]) -> SharedLibrary:
    """Compile and load a file. Each process does so anew, since flags can name any other file."""
    if not source.is_file():
        raise OSError(f"there is no file {source}")
    variable, default = ("CC", "cc") if source.suffix == ".c" else ("CXX", "c++")
    compiler, flags = shlex.split(os.environ.get(variable) or default), flags or ("-O2",)
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder, f"{source.stem}.so")
        _output_of([*compiler, "-shared", "-fPIC", source, *flags, "-o", built, "-lm"])
        version = _output_of([*compiler, "--version"]).partition("\n")[0]
        return SharedLibrary(
            system.open_library(built),
            str(built),
            {variable: version, f"{variable.replace('CC', 'C')}FLAGS": shlex.join(flags)},
            hashlib.sha256(built.read_bytes()).hexdigest()[:16],
        )


def _output_of(command: list[Any]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise OSError(f"it does not compile:\n{done.stderr[:_MOST_COMPILER_OUTPUT].rstrip()}")
    return done.stdout


def _foreign_build(path: Path) -> str | None:
    """Say so if a file is for another machine. The loader would say that there is no such file."""
    theirs, ours = _built_for(path), _built_for(Path(sys.executable))
    if not (theirs and ours) or theirs == ours:
        return None
    return f"it is built for {theirs}, and this Python runs on {ours}; run fpcheck there"


def _built_for(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        header = file.read(20)
        if header.startswith(b"\x7fELF"):
            machine = int.from_bytes(header[18:], "big" if header[5:6] == b"\2" else "little")
            return _MACHINES.get(machine, f"ELF machine {machine}")
        return next((n for magic, n in _OTHER_SYSTEMS.items() if header.startswith(magic)), None)
    return None
