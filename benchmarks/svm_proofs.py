"""The parts of the SVM benchmark where the relaxation is not exact."""

import importlib.util
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

import gsc_cvx as gsc
from benchmarks import svm_peers
from benchmarks.svm_bench import TOLERANCE, Bench, judge
from benchmarks.svm_peers import Run
from gsc_cvx import catalogue

_FEW_FEATURES = 13
_AMPLE_SECONDS = 60.0  # in quick mode too, so that no verdict depends on the machine


def beside_scip(bench: Bench) -> None:
    """The loose instances with few features, beside SCIP and the cone solvers."""
    instances, curves = list(_loose(bench, few_features=True)), {}
    scip_runs = _run_scip([instance.problem for instance in instances], bench.time_limit)
    for instance, scip in zip(instances, scip_runs, strict=True):
        problem, name, history = instance.problem, {"instance": instance.name}, []
        ours = gsc.solve(problem, callback=history.append)
        bench.add(name | {"solver": "gsc-cvx"} | _proof_row(bench, problem, 3, _AMPLE_SECONDS))
        for solver in svm_peers.cone_solvers():
            run = svm_peers.through_cvxpy(problem, solver, _AMPLE_SECONDS)
            bench.add(name | judge(run, problem, ours))
        bench.add(name | judge(scip, problem, ours) | _race(bench, problem, scip))
        ends = [(now.seconds, now.gap) for now in (*history, ours)]
        curves[instance.name] = {"gsc-cvx": ends, "SCIP": scip.history}
    _plot_gaps(bench, curves)


def large_instances(bench: Bench) -> None:
    """The loose instances with more features, which need `--data-dir`."""
    for instance in _loose(bench, few_features=False):
        row = _proof_row(bench, instance.problem, repeats=1)
        bench.add({"instance": instance.name} | row | {"best known": instance.best_known})


def time_to_best_known(bench: Bench) -> None:
    """How soon the search holds a point as good as the best known."""
    for instance in _soft(bench):
        goal, reached = instance.best_known * (1 + TOLERANCE), []

        def watch(now: gsc.Progress, goal: float = goal, reached: list = reached) -> bool:
            reached += [now.seconds] * (now.objective <= goal)
            return bool(reached)

        gsc.solve(instance.problem, time_limit=bench.time_limit, callback=watch)
        bench.add({"instance": instance.name, "seconds": reached[0] if reached else "never"})


def hard_margins(bench: Bench) -> None:
    """The hard-margin instances, and their data with all features."""
    names = catalogue.names("hard", real=True)[: 1 if bench.quick else None]
    for name in names:
        bench.add({"instance": name} | _proof_row(bench, catalogue.load(name).problem))
    for data in dict.fromkeys(name.split("-")[0] for name in names):
        soft = catalogue.load(f"{data}-budget2-noise0").problem
        problem = gsc.HardMarginProblem(soft.X, soft.y, soft.z)
        bench.add({"instance": f"{data}, all features"} | _proof_row(bench, problem))


def other_data(bench: Bench) -> None:
    """Problems of the same sizes on which nothing was tuned."""
    for name, problem in list(variants().items())[: 1 if bench.quick else None]:
        bench.add({"instance": name} | _proof_row(bench, problem, repeats=1))


def variants() -> dict[str, gsc.SoftMarginProblem]:
    """The catalogue's data with other columns as the label."""
    generator, problems = np.random.default_rng(0), {}
    for data in ("heart", "wine_red", "wine_white"):
        source = catalogue.load(f"{data}-budget2-noise0").problem
        table = np.column_stack([source.X, (source.y - source.y.mean()) / source.y.std()])
        for label, budget, noise in ((0, 2, 0), (3, 0.5, 0), (7, 1, 0.05)):
            y = np.where(table[:, label] > np.median(table[:, label]), 1, -1)
            z = np.where(generator.random(len(y)) < noise, -y, y)
            name = f"{data}, column {label} as label, budget {budget}, noise {noise}"
            problems[name] = gsc.SoftMarginProblem(np.delete(table, label, 1), y, z, budget=budget)
    return problems


def isotropic_data(bench: Bench) -> None:
    """The worst spectrum: standard normal features, with labels that they barely predict."""
    for features in (3,) if bench.quick else (6, 9, 12, 15, 30):
        generator = np.random.default_rng(features)
        X = generator.normal(size=(1000, features))
        y = np.where(0.2 * X[:, 0] + generator.normal(size=len(X)) > 0, 1, -1)
        row = _proof_row(bench, gsc.SoftMarginProblem(X, y, y), 1, bench.time_limit / 6)
        bench.add({"instance": f"1,000 × {features}"} | row)


def _soft(bench: Bench) -> Iterator[catalogue.Instance]:
    names = catalogue.names("soft", real=True, external=bench.data_dir is not None)
    return (catalogue.load(name, bench.data_dir) for name in names[: 1 if bench.quick else None])


def _loose(bench: Bench, few_features: bool) -> Iterator[catalogue.Instance]:
    for instance in _soft(bench):
        has_few = instance.problem.X.shape[1] <= _FEW_FEATURES
        if not instance.relaxation_exact and has_few == few_features:
            yield instance


def _proof_row(
    bench: Bench, problem: Any, repeats: int = 3, time_limit: float | None = None
) -> dict[str, Any]:
    solve = partial(gsc.solve, problem, time_limit=time_limit or bench.time_limit)
    seconds, result = bench.time(solve, repeats)
    return {
        "seconds": seconds,
        "status": str(result.status),
        "objective": f"{problem.objective(result.coef, result.intercept):.7g}",
        "gap": result.gap,
        "nodes": result.details["nodes"],
        "verify": bench.time(partial(gsc.verify, problem, result.certificate), 1)[0],
    }


def _run_scip(problems: list[gsc.SoftMarginProblem], time_limit: float) -> list[Run]:
    """SCIP uses one core, so two problems run at a time, each in a process that may crash."""

    def run(problem: gsc.SoftMarginProblem, start: gsc.Result) -> Run:
        for nlp in (True, False) if importlib.util.find_spec("pyscipopt") else ():
            arguments = (problem, time_limit, (start.coef, start.intercept), nlp)
            with (
                suppress(BrokenProcessPool),
                ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
            ):
                return process.submit(svm_peers.scip, *arguments).result()
        return Run("scip", np.nan, None)

    starts = [gsc.solve(problem) for problem in problems]
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(run, problems, starts))


def _race(bench: Bench, problem: gsc.SoftMarginProblem, run: Run) -> dict[str, Any]:
    """Our time, from nothing, to a checked gap as small as SCIP's last."""
    if not run.history:
        return {}
    gap = min(max(run.history[-1][1], TOLERANCE), 0.999)
    seconds, result = bench.time(partial(gsc.solve, problem, tol=gap))
    sooner = run.seconds / seconds if result.status == "optimal" else "never"
    return {"gap": run.history[-1][1], "our time to that gap": seconds, "times sooner": sooner}


def _plot_gaps(bench: Bench, curves: dict[str, dict[str, list]]) -> None:
    from matplotlib.figure import Figure

    columns = min(4, len(curves))
    rows = -(-len(curves) // columns)
    figure = Figure((2.9 * columns, 2.2 * rows), layout="constrained")
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    for panel, (name, solvers) in zip(panels.flat, curves.items(), strict=False):
        for solver, history in solvers.items():
            seconds, gaps = np.reshape(history, (-1, 2)).T
            gaps = np.clip(gaps, TOLERANCE, 1)
            # The dot at the end also shows a run that reported only once.
            panel.step(seconds, gaps, "o-", where="post", markevery=[-1], label=solver)
        panel.set(xscale="log", yscale="log")
        panel.set_title(name, fontsize="medium")
    panels[0, 0].legend()
    figure.supxlabel("seconds")
    figure.supylabel("relative gap")
    figure.savefig(bench.out / "svm-gaps.png", dpi=80)
