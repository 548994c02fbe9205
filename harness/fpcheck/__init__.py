"""Check a math function on every float32 input against mpmath."""

import importlib
from typing import TYPE_CHECKING, Any

from fpcheck.exceptions import FpcheckError, HarnessError, UsageError
from fpcheck.processes.platforms import require_posix

if TYPE_CHECKING:
    from fpcheck.api import CheckResult, assert_conforms, check
    from fpcheck.error_arrays import Errors, errors
    from fpcheck.formats.format import Format
    from fpcheck.kernels import double_double
    from fpcheck.spec.op import Formula, Op, Wave
    from fpcheck.spec.parameters import parametric
    from fpcheck.spec.two_results import two_results

__version__ = "0.4.0"
__all__ = [
    "CheckResult",
    "Errors",
    "Format",
    "Formula",
    "FpcheckError",
    "HarnessError",
    "Op",
    "UsageError",
    "Wave",
    "assert_conforms",
    "check",
    "double_double",
    "errors",
    "parametric",
    "two_results",
]

# Imported on first use, so that `fpcheck --help` does not wait for NumPy.
_HOMES = dict.fromkeys(("Formula", "Op", "Wave"), "fpcheck.spec.op")
_HOMES["Format"] = "fpcheck.formats.format"
_HOMES |= {"parametric": "fpcheck.spec.parameters", "two_results": "fpcheck.spec.two_results"}
_HOMES |= dict.fromkeys(("CheckResult", "assert_conforms", "check"), "fpcheck.api")
_HOMES |= dict.fromkeys(("Errors", "errors"), "fpcheck.error_arrays")


def __getattr__(name: str) -> Any:
    if name == "double_double":
        return importlib.import_module("fpcheck.kernels.double_double")
    if name not in _HOMES:
        raise AttributeError(f"module 'fpcheck' has no attribute {name!r}")
    require_posix()
    return getattr(importlib.import_module(_HOMES[name]), name)
