"""Where the search's jobs run: on this machine's threads, or on a Dask cluster."""

import math
import warnings
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gsc_cvx.control.executor import Executor
from gsc_cvx.data.validation import Array
from gsc_cvx.search.solver import Expansion, Goal, SubtreeSolver, Worker
from gsc_cvx.search.subtree import Subtree
from gsc_cvx.search.tightening import tightened
from gsc_cvx.search.tree import Path

_JOBS_PER_THREAD = 3  # of a cluster, so that none waits for its next
_POLL_SECONDS = 0.05
_BEFORE_TIGHTENING = 0.25  # of the flops that one box takes from a cold start
_ANY_FLOPS = 2**60
RECOUNT_SECONDS = 2.0  # between two looks at how many workers a cluster has


@dataclass(frozen=True)
class Job:
    """A subtree to expand. With `guesses` of its slabs' levels, its box may be tightened first."""

    tree: Subtree
    goal: Goal
    guesses: Array | None = None

    def run(self, solver: SubtreeSolver, worker: Worker) -> Expansion:
        """Do the job."""
        if self.guesses is None:
            return worker.expand(self.tree, self.goal)
        before, goal = worker.flops, self.goal
        # An easy box reaches the target in less time than tightening it would take.
        brief = max(_BEFORE_TIGHTENING * solver.solve_flops, solver.least_flops)
        done = worker.expand(self.tree, replace(goal, flops=int(min(brief, goal.flops))))
        reached = float(done.tree.bounds.min())
        if reached >= goal.target or done.distance <= 0:
            return done
        tree, levels = tightened(solver, worker, self.tree, goal.cutoff, self.guesses)
        # The new tree must prove as much as the one that it replaces.
        done = worker.expand(tree, replace(goal, target=reached, flops=_ANY_FLOPS))
        return replace(done, flops=worker.flops - before, levels=levels)


class ThreadPool:
    """Jobs are sized in flops and taken up in their order, so timing cannot change the tree."""

    least_flops, most_flops = 0.0, 4e8  # of a job

    def __init__(self, solver: SubtreeSolver, executor: Executor) -> None:
        self._solver, self._executor = solver, executor
        self.slots = 8 if solver.is_shareable else 1  # jobs under way, however many threads
        self.running: dict[Path, tuple[Future[Expansion], Worker]] = {}
        self._idle: list[Worker] = []
        self._sizes: dict[Worker, int] = {}

    @property
    def nbytes(self) -> int:
        """The workers' memory, as it was after their last jobs."""
        return sum(self._sizes.values())

    def submit(self, path: Path, job: Job) -> None:
        """Start a job on the subtree at `path`."""
        solver, executor = self._solver, self._executor
        worker = self._idle.pop() if self._idle else solver.worker(executor.control.stop_flag)
        future: Future[Expansion]
        if solver.is_shareable:
            future = executor.submit(lambda own: job.run(solver, own), worker)
        else:
            future = Future()
            future.set_result(job.run(solver, worker))
        self.running[path] = future, worker

    def collect(self) -> tuple[Path, Expansion]:
        """Wait for the oldest job."""
        future, worker = self.running.pop(path := next(iter(self.running)))
        done = self._executor.result(future)
        self._idle.append(worker)
        self._sizes[worker] = worker.nbytes
        return path, done

    def close(self) -> None:
        """Drop the jobs that have not begun."""
        for future, _ in self.running.values():
            future.cancel()


class ClusterError(Exception):
    """The cluster cannot be used any longer."""


class NoWorkers(ClusterError):
    """The cluster cannot be used for now."""


class ClusterPool:
    """A job needs only its arguments, so Dask runs it again if its worker dies."""

    least_flops, most_flops = 2e8, 2e9
    nbytes = 0

    def __init__(self, solver: SubtreeSolver, executor: Executor, client: Any) -> None:
        self._control, self._client = executor.control, client
        self.running: dict[Future[Expansion], Path] = {}
        self._threads, self._counted_at = 0, -math.inf
        self._count_threads()
        with _as_cluster_error():
            self._remote = client.get_executor(pure=False)
            self._solver = client.submit(_RemoteSolver, solver, pure=False)

    @property
    def slots(self) -> int:
        """How many jobs to have under way."""
        return _JOBS_PER_THREAD * self._count_threads()

    def submit(self, path: Path, job: Job) -> None:
        """Start a job on the subtree at `path`."""
        with _as_cluster_error():
            self.running[self._remote.submit(_run_remotely, self._solver, job)] = path

    def collect(self) -> tuple[Path, Expansion]:
        """Wait for any job."""
        while True:
            self._control.check()
            if done := wait(self.running, _POLL_SECONDS, FIRST_COMPLETED).done:
                with _as_cluster_error():
                    return self.running.pop(future := done.pop()), future.result()
            self._count_threads()

    def close(self) -> None:
        """Leave nothing on the cluster."""
        with suppress(Exception):  # it may be gone
            self._remote.shutdown(wait=False)
            self._solver.cancel()

    def _count_threads(self) -> int:
        """Workers may come and go. Raises `NoWorkers` if there are none."""
        if self._control.elapsed > self._counted_at + RECOUNT_SECONDS:
            with _as_cluster_error():
                self._threads = sum(self._client.nthreads().values())
            self._counted_at = self._control.elapsed
        if not self._threads:
            raise NoWorkers
        return self._threads


class _RemoteSolver:
    """A solver on one of the cluster's machines, whose workers stay warm from job to job."""

    def __init__(self, solver: SubtreeSolver) -> None:
        self.solver = solver
        self.idle: list[Worker] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return _RemoteSolver, (self.solver,)


def _run_remotely(remote: _RemoteSolver, job: Job) -> Expansion:
    remote.solver.load_kernels()
    try:
        worker = remote.idle.pop()
    except IndexError:  # other threads take from the list too, so it cannot be looked at first
        worker = remote.solver.worker(np.zeros(1, np.int8))
    done = job.run(remote.solver, worker)
    remote.idle.append(worker)
    return done


@contextmanager
def _as_cluster_error() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # Unlike scattered data, which Dask would advise, a task can be run again.
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    except Exception as error:
        raise ClusterError(f"{type(error).__name__}: {error}") from error
