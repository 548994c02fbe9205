"""The errors that fpcheck reports without a traceback, each with its exit status."""

import difflib
from collections.abc import Iterable


class FpcheckError(Exception):
    """Base of every error that fpcheck raises on purpose."""

    exit_status = 3


class UsageError(FpcheckError):
    """Bad usage or configuration."""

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

    position = -1  # What the worker had last said it was doing; negative if nothing.
    side = 0  # Which of the job's targets it was calling.
    saved: bytes | None = None  # What the worker had judged by then, if any of it failed.


class TargetRaised(TargetError):
    """It raised an exception, and can be called again."""


class TargetHung(TargetError):
    """One call took longer than the timeout."""


class TargetKilled(TargetError):
    """Its process got one of the signals that an operator, a scheduler or the kernel sends."""


class OutOfMemory(TargetError):
    """Its process could not allocate memory, which need not be the current input's fault."""


class DeviceFault(TargetError):
    """It left the GPU unusable for the rest of its process."""


class AuditError(HarnessError):
    """An estimate disagreed with mpmath, so nothing that rests on it can be trusted."""


class Interrupted(BaseException):
    """Ctrl-C or SIGTERM. Not an Exception, so that nothing takes it for a fault in users' code."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a misspelt name, with the nearest known ones."""
    names = sorted(known)
    close = difflib.get_close_matches(name.lower(), names, n=3)
    if close:
        hint = f"did you mean {' or '.join(close)}?"
    elif len(names) <= 16:
        hint = f"choose from {', '.join(names)}"
    else:
        hint = "`fpcheck list` shows the choices"
    return UsageError(f"unknown {kind} {name!r}; {hint}")
