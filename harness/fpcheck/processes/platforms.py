"""Which systems fpcheck can run on. Unlike `system.py`, this can be imported on any of them."""

import sys

from fpcheck.exceptions import UsageError


def require_posix() -> None:
    """Raise UsageError on Windows, before an import of what it lacks gives a traceback."""
    if sys.platform == "win32":
        raise UsageError("Windows is not supported, so run fpcheck under WSL (`wsl --install`).")
