"""Asks workers what the targets can do, and keeps account of what they cannot."""

from collections.abc import Iterator
from contextlib import contextmanager

from fpcheck.exceptions import InexpressibleError, TargetError, UnavailableError, UsageError
from fpcheck.runs.settings import Settings
from fpcheck.spec.target_name import TargetName
from fpcheck.targets.remote import simd_paths
from fpcheck.targets.target import Origin, Request
from fpcheck.workers import worker
from fpcheck.workers.executors import Executor
from fpcheck.workers.process import WorkerGroup


@contextmanager
def _loading(target: TargetName) -> Iterator[None]:
    try:
        yield
    except TargetError as error:
        raise UsageError(f"cannot load {target}: its process {error}") from None
    except UnavailableError:
        raise
    except UsageError as error:
        if target.on_gpu and str(target) not in str(error):
            raise UsageError(f"{target} needs a working GPU: {error}") from None
        raise


def describe(request: Request, executor: Executor, group: WorkerGroup) -> Origin:
    with _loading(request.target):
        return executor.call(group, worker.describe, request)


def gpu_problem(executor: Executor) -> str | None:
    """Why the `cupy` target cannot run, if it cannot."""
    try:
        executor.capacity(WorkerGroup((TargetName.parse("cupy"),)))
    except (UsageError, TargetError) as error:
        return str(error)
    return None


def paths_of(target: TargetName, executor: Executor) -> list[str]:
    with _loading(target):
        return executor.call(WorkerGroup((target,)), simd_paths, target)


def dispatched_targets(settings: Settings, executor: Executor) -> list[TargetName]:
    """The targets, each once for each SIMD path of --dispatch, unless it names a path itself."""
    free = [target for target in settings.targets if target.has_simd_paths and not target.dispatch]
    if settings.dispatch and not free:
        raise UsageError("--dispatch needs a numpy or torch target that names no path of its own")
    found = []
    for target in settings.targets:
        if target not in free or not settings.dispatch:
            found.append(target)
        elif "all" in map(str.lower, settings.dispatch):
            found += map(target.with_simd_path, paths_of(target, executor))
        else:
            found += map(target.with_simd_path, settings.dispatch)
    return list(dict.fromkeys(found))


class LeftOut:
    """Why parts of a run are left out."""

    def __init__(self) -> None:
        self.reasons: list[str] = []

    @contextmanager
    def unless(self, required: bool) -> Iterator[list[UnavailableError]]:
        """Leave out what is unavailable, unless it is required. A layout or a mode never is.

        It gives a list, to which it adds the error if it leaves something out.
        """
        caught: list[UnavailableError] = []
        try:
            yield caught
        except UnavailableError as error:
            if required and not isinstance(error, InexpressibleError):
                raise
            caught.append(error)
            self.add(str(error))

    def add(self, reason: str) -> None:
        if reason not in self.reasons:
            self.reasons.append(reason)

    def nothing(self, what: str) -> UsageError:
        why = self.reasons[-1] if self.reasons else "no op suits these formats"
        return UsageError(f"nothing to {what}: {why}")
