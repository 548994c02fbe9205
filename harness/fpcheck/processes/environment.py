"""The role of this process, and the environment variables of its children."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from fpcheck.processes.system import malloc_variables

# Each is set to 1, since there is a worker for each core already. The last is XLA's.
_THREAD_COUNTS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC"


@dataclass
class ThisProcess:
    # A worker judges. A guest only runs a target, for a worker or for the API's caller.
    role: Literal["caller", "worker", "guest"] = "caller"
    # Whether it will only ever load one target, so that no other's libraries can stand in.
    has_one_target: bool = False


THIS_PROCESS = ThisProcess()


def child_environment(for_users_code: bool = False) -> dict[str, str]:
    """Return this process's variables, with those that a worker or a guest needs."""
    # Poisoning small blocks slows mpmath a little, so it is done only for a user's target.
    malloc = malloc_variables(poisons_small_blocks=for_users_code)
    return os.environ | dict.fromkeys(_THREAD_COUNTS, "1") | malloc


def library_variables(arrays: Collection[str]) -> dict[str, str]:
    """Return the variables for a process whose targets take the arrays of these libraries."""
    # Otherwise JAX starts CUDA wherever its plugin is installed.
    return {"JAX_PLATFORMS": "cpu"} if "jax" in arrays and "jax-cuda" not in arrays else {}
