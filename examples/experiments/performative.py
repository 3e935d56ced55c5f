"""Perdomo, Zrnic, Mendler-Dünner and Hardt's credit experiment, beside the proven optimum.

Applicants lower their predicted risk through three features. For each ε this sets three models side
by side: the proven optimum, the end of repeated retraining, and that of repeated gradient descent.
"""

from pathlib import Path

import numpy as np
import protocol
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import gsc_cvx as gsc
from gsc_cvx import catalogue, responses
from gsc_cvx.gradient import train

EPSILONS = (0.01, 1, 100, 1000)
ROUNDS, STEPS = 25, 2000  # the rounds are as many as in their notebook
PUBLISHED_ACCURACY = 0.7207  # of their first model, before anyone moves
SETTINGS = {"A free intercept, as in the paper": "", "A penalised intercept": "-ridge"}


def compare(problem: gsc.SoftMarginProblem, steps: int, axes: Axes) -> dict[str, float]:
    """One column of the table. Draws each method's course, as its objective over the optimum's."""
    course = gsc.retrain(problem, ROUNDS)
    best = course.optimum
    descended = train(problem, "repeated-gradient", start=course[0], epochs=steps)
    adam = train(problem, "adam", epochs=steps // 100)
    style = {"color": f"C{EPSILONS.index(problem.budget[0])}"}
    for values, line in (course.objectives, "-o"), (descended.trace, "--"):
        excess = np.maximum(values / best.objective - 1, 1e-10)
        label = f"ε = {problem.budget[0]:g}" if line == "-o" else None
        axes.loglog(1 + np.arange(len(excess)), excess, line, markersize=3, label=label, **style)
    return {
        "proven optimum": best.objective,
        "its gap": best.gap,
        "its accuracy": responses.respond_in(problem, best).accuracy(problem.y),
        "retraining: rounds": len(course),
        "retraining: period (1 settled, 0 not)": course.period,
        "retraining: above the optimum": course.excess,
        "retraining: distance from it": course.distance,
        "retraining: accuracy": responses.respond_in(problem, course[-1]).accuracy(problem.y),
        "repeated descent: above the optimum": problem.objective(descended) / best.objective - 1,
        "Adam on the objective: above the optimum": problem.objective(adam) / best.objective - 1,
    }


def main(arguments: list[str] | None = None) -> dict[str, dict[str, list[float]]]:
    parser = protocol.parser(__doc__, "performative.png", seeds=1)
    parser.add_argument("data_dir", type=Path, help="the folder of give_me_some_credit.zip")
    options = parser.parse_args(arguments)
    epsilons, steps = (EPSILONS[1:2], 100) if options.quick else (EPSILONS, STEPS)
    figure, results = Figure(figsize=(9, 4), layout="constrained"), {}
    for axes, (title, suffix) in zip(figure.subplots(1, 2), SETTINGS.items(), strict=True):
        names = [f"give_me_some_credit-gaming-eps{epsilon}{suffix}" for epsilon in epsilons]
        problems = [catalogue.load(name, options.data_dir).problem for name in names]
        columns = [compare(problem, steps, axes) for problem in problems]
        results[title] = table = {row: [column[row] for column in columns] for row in columns[0]}
        print(f"\n{title}")
        protocol.print_row("ε", epsilons, "11g")
        for row, cells in table.items():
            protocol.print_row(row, cells, "11.6f" if row == "proven optimum" else "11.4g")
        axes.set(title=title, xlabel="deployments: rounds (solid) or gradient steps (dashed)")
    print(f"\nTheir notebook's accuracy is {PUBLISHED_ACCURACY}.")
    print("Their retraining does not converge at ε = 1,000.")
    figure.axes[0].set_ylabel("objective above the proven optimum, relative")
    figure.axes[0].legend()
    protocol.save(figure, options.out)
    return results


if __name__ == "__main__":
    main()
