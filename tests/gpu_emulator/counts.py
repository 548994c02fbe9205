"""Each launch can log how many PTX instructions its threads executed, for a benchmark to read.

An instruction counts once for each thread whose guard lets it run. It counts as float64 too if it
names that type, unless it is `mov`, `selp`, `neg`, `abs` or `copysign`.
"""

import os
from pathlib import Path
from typing import NamedTuple

from gpu_emulator import settings


class Launch(NamedTuple):
    kernel: str
    instructions: int
    float64: int  # These are among the instructions.


def log_launch(launch: Launch) -> None:
    if path := os.environ.get(settings.COUNTS):
        with Path(path).open("a") as log:
            log.write(" ".join(map(str, launch)) + "\n")


def read_launches(path: Path) -> list[Launch]:
    """This gives the launches of every process that had the file as GPU_EMULATOR_COUNTS."""
    lines = path.read_text().splitlines() if path.exists() else []
    return [
        Launch(name, int(total), int(float64)) for name, total, float64 in map(str.split, lines)
    ]
