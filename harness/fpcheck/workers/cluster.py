"""Runs calls on a Dask cluster. Each Dask thread there supervises a worker process of ours."""

import tempfile
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fpcheck.exceptions import HarnessError, UsageError
from fpcheck.spec.user_code import MIRROR_VARIABLE
from fpcheck.targets.gpu import require
from fpcheck.workers.executors import Answer, Executor
from fpcheck.workers.process import WorkerGroup, WorkerProcess

_PATIENCE = 120  # Seconds that the cluster may be without a worker.
_GPU = {"GPU": 1}


@dataclass(frozen=True)
class _UserFiles:
    """The user's files by absolute path, and the working folder."""

    files: Mapping[str, bytes]
    folder: str
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


class _MirroredWorker:
    """One run's worker process for one Dask thread, in a copy of the user's files."""

    def __init__(self, user_files: _UserFiles) -> None:
        self.mirror = tempfile.TemporaryDirectory(prefix="fpcheck-")
        folder = self.mirror.name + user_files.folder
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in user_files.files.items():
            copy = Path(self.mirror.name + name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
        self.process = WorkerProcess(folder)


_workers: dict[tuple[str, int], _MirroredWorker] = {}  # By the run's token and the thread.


def _run_on_node(
    user_files: _UserFiles, group: WorkerGroup, function: Callable[..., Any], *arguments: Any
) -> Any:
    key = user_files.token, threading.get_ident()
    if key not in _workers:
        _workers[key] = _MirroredWorker(user_files)
        # Dask drops a client's data when the client goes away, even by `kill -9`.
        weakref.finalize(user_files, _leave_node, user_files.token)
    variables = {MIRROR_VARIABLE: _workers[key].mirror.name}
    return _workers[key].process.call(group, variables, function, *arguments)


def _leave_node(token: str) -> None:
    """Kill one run's workers on this node, and delete their mirrors."""
    for run, thread in list(_workers):
        if run == token and (worker := _workers.pop((run, thread), None)):
            worker.process.kill()
            worker.mirror.cleanup()


def _itself(thing: Any) -> Any:
    return thing


class ClusterExecutor(Executor):
    def __init__(self, address: str, files: Mapping[str, bytes]) -> None:
        distributed = require("distributed", "cluster")
        try:
            self._client: Any = distributed.Client(address, timeout=10, set_as_default=False)
            self._client.wait_for_workers(1, timeout=_PATIENCE)
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot use the Dask scheduler at {address}: {error}") from None
        self._user_files = _UserFiles(files, str(Path.cwd()))
        self._held: dict[str, Any] = {}
        self._running: list[Future[Any]] = []
        self._last_seen = time.monotonic()

    def _nodes(self) -> list[dict[str, Any]]:
        return list(self._client.scheduler_info(n_workers=-1)["workers"].values())

    def capacity(self, group: WorkerGroup) -> int:
        """Return twice what can run, so that a node always has its next call at hand."""
        nodes = self._nodes()
        if not group.on_gpu:
            return 2 * max(sum(node["nthreads"] for node in nodes), 1)
        if gpus := sum(node["resources"].get("GPU", 0) for node in nodes):
            return 2 * int(gpus)
        raise UsageError("no Dask worker has a GPU; start one with --resources GPU=1")

    def submit(
        self, group: WorkerGroup, function: Callable[..., Answer], *arguments: Any
    ) -> Future[Answer]:
        if group.on_gpu:
            self.capacity(group)  # This raises if no node has a GPU.
        executor = self._client.get_executor(pure=False, resources=_GPU if group.on_gpu else None)
        user_files, *sent = map(self._on_cluster, (self._user_files, *arguments))
        future: Future[Answer] = executor.submit(_run_on_node, user_files, group, function, *sent)
        self._running = [other for other in self._running if not other.done()] + [future]
        return future

    def _on_cluster(self, thing: Any) -> Any:
        """Send a large argument once, as a Dask task, which is redone if its node dies."""
        if token := getattr(thing, "token", None):
            if token not in self._held:
                self._held[token] = self._client.submit(_itself, thing, key=f"fpcheck-{token}")
            return self._held[token]
        return thing

    def check_alive(self) -> None:
        if self._nodes():
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > _PATIENCE:
            raise HarnessError(f"the Dask cluster has had no worker for {_PATIENCE} s")

    def abandon(self) -> None:
        for future in self._running:
            future.cancel()

    def __exit__(self, *_: object) -> None:
        self.abandon()
        try:
            self._client.run(_leave_node, self._user_files.token, on_error="ignore")
        finally:
            self._client.close()
