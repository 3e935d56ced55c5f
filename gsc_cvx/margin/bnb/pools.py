"""Where the search's jobs run: on this machine's threads, or on a Dask cluster."""

import copy
import math
import warnings
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.jit.background import Family, wait_for
from gsc_cvx.margin.bnb.tree import Path
from gsc_cvx.margin.bnb.worker import Expansion, Job, Worker
from gsc_cvx.margin.qp.arrays import PackedProgram, aligned_copy

_JOBS_PER_THREAD = 3  # of a cluster, so that none waits for its next
_RECOUNT_SECONDS = 2.0


class ThreadPool:
    """Jobs are sized in flops and taken up in their order, so timing cannot change the tree."""

    slots = 8  # jobs under way, whatever the number of threads
    least_flops, most_flops = 4e6, 4e8  # of a job

    def __init__(self, packed: PackedProgram, executor: Executor) -> None:
        self._packed, self._executor = packed, executor
        self._idle: list[Worker] = []
        self.running: dict[Path, tuple[Future[Expansion], Worker]] = {}
        self._sizes: dict[Worker, int] = {}

    @property
    def nbytes(self) -> int:
        """The workers' memory, as it was after their last jobs."""
        return sum(self._sizes.values())

    def submit(self, path: Path, job: Job) -> None:
        """Start a job on the subtree at `path`."""
        stop = self._executor.control.stop_flag
        worker = self._idle.pop() if self._idle else Worker(self._packed, stop)
        self.running[path] = self._executor.submit(worker.run, job), worker

    def collect(self) -> tuple[Path, Expansion]:
        """Wait for the oldest job."""
        future, worker = self.running.pop(path := next(iter(self.running)))
        done = self._executor.first_done([future]).result()
        self._idle.append(worker)
        self._sizes[worker] = worker.nbytes
        return path, done


class ClusterError(Exception):
    """The cluster cannot be used any longer."""


class ClusterPool:
    """A job needs only its arguments, so Dask runs it again if its worker dies."""

    least_flops, most_flops = 5e7, 2e9
    nbytes = 0

    def __init__(self, packed: PackedProgram, executor: Executor, client: Any) -> None:
        self._executor, self._client = executor, client
        self.running: dict[Future[Expansion], Path] = {}
        self._threads, self._counted = 1, -math.inf
        with _as_cluster_error():
            self._remote = client.get_executor(pure=False)
            self._program = client.submit(copy.copy, _RemoteProgram(packed), pure=False)

    @property
    def slots(self) -> int:
        """Jobs under way. Workers may come and go."""
        if (now := self._executor.control.elapsed) > self._counted + _RECOUNT_SECONDS:
            with _as_cluster_error():
                self._threads, self._counted = max(sum(self._client.nthreads().values()), 1), now
        return _JOBS_PER_THREAD * self._threads

    def submit(self, path: Path, job: Job) -> None:
        """Start a job on the subtree at `path`."""
        with _as_cluster_error():
            self.running[self._remote.submit(_run_remotely, self._program, job)] = path

    def collect(self) -> tuple[Path, Expansion]:
        """Wait for any job."""
        future = self._executor.first_done(list(self.running))
        with _as_cluster_error():
            return self.running.pop(future), future.result()

    def close(self) -> None:
        """Leave nothing on the cluster."""
        with suppress(Exception):  # it may be gone
            self._remote.shutdown(wait=False)
            self._program.cancel()


class _RemoteProgram:
    """Arrays that have crossed a network are neither aligned nor writable, as kernels need them."""

    def __init__(self, packed: PackedProgram) -> None:
        self.packed = packed

    def __setstate__(self, state: dict[str, PackedProgram]) -> None:
        self.packed = PackedProgram(*map(_own_copy, state["packed"]))


def _own_copy(field: Any) -> Any:
    if not isinstance(field, np.ndarray):
        return field
    return aligned_copy(field) if field.dtype == float else field.copy()


def _run_remotely(program: _RemoteProgram, job: Job) -> Expansion:
    control = Control(Settings(time_limit=math.inf))
    wait_for(Family.SEARCH, control)
    return Worker(program.packed, control.stop_flag).run(job)


@contextmanager
def _as_cluster_error() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # Unlike scattered data, which Dask would advise, a task can be run again.
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    except Exception as error:
        raise ClusterError(f"{type(error).__name__}: {error}") from error
