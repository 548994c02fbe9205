"""pytest's options and fixture. Every pytest run imports this, so it imports nothing heavy."""

import os
import re
from collections.abc import Callable
from itertools import count
from typing import Any

import pytest

_SAMPLE, _MPMATH_SAMPLE = 1 << 20, 1 << 12
_GATE = "fpcheck-gate"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("fpcheck")
    group.addoption(
        "--fpcheck-exhaustive", action="store_true", help="check every input, not a sample"
    )
    group.addoption(
        "--fpcheck-report", metavar="DIR", help="write results and the HTML report here"
    )
    group.addoption(
        "--fpcheck-baseline", metavar="DIR", help="fail only on what is worse than these results"
    )
    group.addoption(
        "--fpcheck-accept",
        action="store_true",
        help="write the results to --fpcheck-baseline (reports/baseline by default)",
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("fpcheck_accept") or config.getoption("fpcheck_baseline") is not None:
        from fpcheck import UsageError
        from fpcheck.pytest_plugin.gate import Gate

        try:
            config.pluginmanager.register(Gate(config), _GATE)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None


def id_of_test(nodeid: str) -> str:
    """A test's id without the group that pytest-xdist's `--dist loadgroup` appends to it."""
    return re.sub(r"@[^\[\]/:]*$", "", nodeid)


@pytest.fixture
def assert_conforms(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """`fpcheck.assert_conforms` on a sample, or on every input under --fpcheck-exhaustive."""
    import fpcheck
    from fpcheck.api_options import dtype_name
    from fpcheck.formats.format import FLOAT64
    from fpcheck.formats.names import find_format
    from fpcheck.processes.system import usable_cores
    from fpcheck.reference.load import is_quick
    from fpcheck.spec.catalogue import find_op

    config, calls, test = request.config, count(1), id_of_test(request.node.nodeid)
    gate: Any = config.pluginmanager.get_plugin(_GATE)

    def run(op: Any, target: Any = "numpy", **options: Any) -> Any:
        __tracebackhide__ = True
        source = find_format(dtype_name(options.get("dtype") or "float32"))
        result = find_format(dtype_name(options.get("to") or source.name))
        found = find_op(op).variant_for(source, result)
        is_slow = not is_quick(found, source, result)
        if config.getoption("fpcheck_exhaustive"):
            # What is too large to enumerate keeps its sample.
            if result != FLOAT64 and found.signature(source, result).input_bits <= 32:
                options.pop("sample", None)
        elif options.get("inputs") is None:
            options.setdefault("sample", _MPMATH_SAMPLE if is_slow else _SAMPLE)
        if (processes := os.environ.get("PYTEST_XDIST_WORKER_COUNT")) and "sample" not in options:
            options.setdefault("workers", max(usable_cores() // int(processes), 1))
        if folder := config.getoption("fpcheck_report"):
            options.setdefault("out", config.invocation_params.dir / folder)
        if folder or gate:
            number = next(calls)
            options.setdefault("name", test + f" ({number})" * (number > 1))
        try:
            if gate:
                return gate.check(test, op, target, **options)
            return fpcheck.assert_conforms(op, target, **options)
        except fpcheck.UsageError as error:  # Its message says all there is to say.
            raise error.with_traceback(None) from None

    return run
