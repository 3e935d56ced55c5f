"""What a path gains from its compiled corrector, over solves that only start from the last model.

python -m benchmarks.svm_corrector
"""

import time
from unittest import mock

import numpy as np

import gsc_cvx as gsc
from benchmarks.svm_convex import mixed_users
from gsc_cvx.margin.relaxation.continuation import Continuation

PATHS = {
    "lam": (gsc.solve_lam_path, np.geomspace(0.1, 0.001, 20)),
    "budget": (gsc.solve_budget_path, np.linspace(0.1, 1, 20)),
}


def seconds_for(name: str, problem: gsc.SoftMarginProblem) -> float:
    path, values = PATHS[name]
    began = time.process_time()
    assert all(result.status == "optimal" for result in path(problem, values))
    return time.process_time() - began


def main() -> None:
    for rows in (1000, 10_000, 100_000):
        problem = mixed_users(rows, 0.5)()
        for name in PATHS:
            turns = []
            for _ in range(2):  # the first also loads the kernel
                corrected = seconds_for(name, problem)
                with mock.patch.object(Continuation, "attempts", return_value=[]):
                    turns.append((corrected, seconds_for(name, problem)))
            corrected, plain = np.min(turns, axis=0)
            ratio = plain / corrected
            print(f"{rows:>8,} rows, {name:<7}{corrected:6.2f} s; without it {ratio:.1f} times")


if __name__ == "__main__":
    main()
