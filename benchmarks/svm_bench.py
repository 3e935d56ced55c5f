"""What the parts of the SVM benchmark share: the clock, the tables and the verdict on a peer."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gsc_cvx as gsc
from benchmarks.svm_peers import Run

TOLERANCE = 1e-4


class Bench:
    """Prints each row as it comes, and writes each part's rows as a Markdown table."""

    def __init__(self, out: Path, data_dir: str | None, quick: bool) -> None:
        self.out, self.data_dir, self.quick = out, data_dir, quick
        self.time_limit = 0.2 if quick else 60.0
        self.tables: dict[str, list[dict[str, Any]]] = {}
        self._rows: list[dict[str, Any]] = []

    @contextmanager
    def table(self, name: str) -> Iterator[None]:
        print(f"\n{name}")
        self._rows = self.tables[name] = []
        yield
        columns = list(dict.fromkeys(column for row in self._rows for column in row))
        lines = [columns, ["---"] * len(columns)]
        lines += [[_shown(row.get(column, "")) for column in columns] for row in self._rows]
        text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
        (self.out / f"svm-{name}.md").write_text(text, encoding="utf-8")

    def add(self, row: dict[str, Any]) -> None:
        self._rows.append(row)
        print(", ".join(f"{key}: {_shown(value)}" for key, value in row.items()), flush=True)

    def time(self, work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
        """The best of some runs; one is enough if it takes over three seconds."""
        times: list[float] = []
        while len(times) < (1 if self.quick else repeats) and min(times, default=0) < 3:
            began = time.perf_counter()
            outcome = work()
            times.append(time.perf_counter() - began)
        return min(times), outcome


def judge(run: Run, problem: gsc.SoftMarginProblem, ours: gsc.Result) -> dict[str, Any]:
    """A peer's row: how far its point is above our proven bound, and whether it claimed better."""
    row = {"solver": run.solver, "seconds": run.seconds}
    if run.coef is None:
        return row | {"status": "failed"}
    objective = problem.objective(run.coef, run.intercept)
    is_false = run.claims_optimal and objective > ours.objective * (1 + 2 * TOLERANCE)
    return row | {
        "status": "claims optimal" if run.claims_optimal else "stopped",
        "above bound": objective / ours.bound - 1,
        "false claim": "YES" if is_false else "no",
    }


def _shown(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
