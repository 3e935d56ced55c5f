"""Run someone's optimiser over known problems, and prove how far it gets."""

import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from gsc_cvx import catalogue
from gsc_cvx.certificate import Status
from gsc_cvx.data import validation as check
from gsc_cvx.driver.audit import certify
from gsc_cvx.driver.solve import make_control, solve_quietly
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import Problem, prepare, require_problem

_FIGURES = "objective", "bound", "gap", "excess"


def benchmark(
    optimizer: Callable[[Any, int], Any],
    instances: str | Iterable[str] | Mapping[str, Problem] = "soft",
    *,
    seeds: int | Iterable[int] = 5,
    data_dir: str | Path | None = None,
    tol: float = 1e-4,
    time_limit: float = 60.0,
) -> Any:
    """A data frame with a row for each instance and seed, which costs one proof per instance.

    Its columns are `instance`, `seed`, an audit's `verdict`, `objective`, `bound`, `gap` and
    `excess`, the optimiser's own `seconds`, and `error`. A run that raises, or whose model is
    refused, stays in the table with the verdict `failed`.

    Args:
        optimizer: Called as `optimizer(problem, seed)`, and returns what `certify` takes.
        instances: A kind of problem, such as `"soft"` or `"performative"`, for the catalogue's
            instances of it on real data (the sphere has only worked cases); names in the
            catalogue; or a mapping from names to problems.
        seeds: How many, or which.
        data_dir: The folder of the data sets that are too large to ship, which adds those.
        tol: As in `certify`.
        time_limit: Seconds for each proof. The optimiser has no limit.
    """
    import pandas as pd

    if not callable(optimizer):
        raise InvalidInput("optimizer must be a function of a problem and a seed")
    if not isinstance(seeds, Iterable):
        seeds = range(check.as_count("seeds", seeds, least=1))
    seeds, records = list(seeds), []
    for name, problem in _problems(instances, data_dir).items():
        proof = None
        for seed in seeds:
            record = {"instance": name, "seed": seed, "verdict": "failed", "error": ""}
            records.append(record)
            began = time.perf_counter()
            try:
                model = optimizer(problem, seed)
            except Exception as error:  # whatever it is, the other runs still count
                record["error"] = f"{type(error).__name__}: {error}"
                continue
            finally:
                record["seconds"] = time.perf_counter() - began
            proof = proof or _prove(problem, tol, time_limit)
            try:
                audit = certify(problem, model, proof=proof, tol=tol, time_limit=time_limit)
            except InvalidInput as error:
                record["error"] = str(error)
                continue
            record |= {"verdict": str(audit.verdict)} | {f: getattr(audit, f) for f in _FIGURES}
    columns = ["instance", "seed", "verdict", *_FIGURES, "seconds", "error"]
    return pd.DataFrame(records, columns=columns)


def _prove(problem: Problem, tol: float, time_limit: float) -> Any:
    control = make_control(problem, tol=tol / 2, time_limit=time_limit)
    result = solve_quietly(prepare(problem), "auto", control)
    if result.status is Status.INTERRUPTED:
        raise KeyboardInterrupt
    return result


def _problems(instances: Any, data_dir: str | Path | None) -> Mapping[str, Problem]:
    if isinstance(instances, Mapping):
        for problem in instances.values():
            require_problem(problem)
        return instances
    if isinstance(instances, str) and instances in catalogue.names(external=True):
        instances = [instances]
    elif isinstance(instances, str):
        real = catalogue.names(instances, real=True, external=data_dir is not None)
        instances = real or catalogue.names(instances)
    return {name: catalogue.load(name, data_dir).problem for name in instances}
