"""The errors that fpcheck reports without a traceback, each with its exit status."""

import difflib
from collections.abc import Iterable


class FpcheckError(Exception):
    """The base of every error that fpcheck raises on purpose."""

    exit_status = 3


class UsageError(FpcheckError):
    """The command, an option or a configuration file is wrong."""

    exit_status = 2


class UnavailableError(UsageError):
    """A library lacks an op, or a profile has no bound for it."""


class InexpressibleError(UnavailableError):
    """A target has the op, but cannot run it in this layout or rounding mode."""


class NothingToCheckError(UsageError):
    """Every input is clamped or unspecified."""


class HarnessError(FpcheckError):
    """The run could not be finished, so it has no verdict."""


class WriteError(HarnessError):
    """A file could not be written, as on a full disk."""


class TargetError(HarnessError):
    """The function under test raised, died or hung."""

    position = -1  # Where in its inputs the failed call was; negative if that is not known.
    side = 0  # Which of the job's targets failed.
    saved: bytes | None = None  # The worker's last save in its journal, if it made one.


class TargetRaised(TargetError):
    """The target raised an exception, and can be called again."""


class TargetHung(TargetError):
    """One call took longer than the timeout."""


class TargetKilled(TargetError):
    """The target's process got a signal that an operator, a scheduler or the kernel sends."""


class OutOfMemory(TargetError):
    """The target's process ran out of memory, which need not be the current input's fault."""


class DeviceFault(TargetError):
    """The target left the GPU unusable for the rest of its process."""


class AuditError(HarnessError):
    """An estimate disagreed with mpmath, so nothing that rests on it can be trusted."""


class Interrupted(BaseException):
    """Ctrl-C or SIGTERM came. This is no Exception, so nothing takes it for a target's fault."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """Return the error for a misspelt name, with the nearest known ones."""
    names = sorted(known)
    close = difflib.get_close_matches(name.lower(), names, n=3)
    if close:
        hint = f"did you mean {' or '.join(close)}?"
    elif len(names) <= 16:
        hint = f"choose from {', '.join(names)}"
    else:
        hint = "`fpcheck list` shows the choices"
    return UsageError(f"unknown {kind} {name!r}; {hint}")
