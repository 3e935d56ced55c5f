"""A proven performative optimum, timed beside scikit-learn's plain logistic fit of the same rows.

python -m benchmarks.performative FOLDER, where the folder holds give_me_some_credit.zip.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression

import gsc_cvx as gsc
from benchmarks.timing import in_turns
from gsc_cvx import catalogue

TURNS = 7


def main() -> None:
    """Print the median times, taken in turns, and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", help="the folder of give_me_some_credit.zip")
    folder = parser.parse_args().data_dir
    warnings.simplefilter("ignore", gsc.ModelWarning)
    print(f"{'instance':<44}{'status':>9}{'nodes':>7}{'ours, ms':>10}{'plain, ms':>11}{'ratio':>7}")
    for name in catalogue.names("performative", external=True):
        if not name.startswith("give_me_some_credit"):
            continue
        problem = catalogue.load(name, folder).problem
        calls = partial(gsc.solve, problem), partial(LogisticRegression().fit, problem.X, problem.y)
        result = gsc.solve(problem)
        ours, plain = 1000 * np.median(in_turns(*calls, turns=TURNS), axis=1)
        figures = f"{result.details['nodes']:>7}{ours:>10.1f}{plain:>11.1f}{ours / plain:>7.1f}"
        print(f"{name:<44}{result.status:>9}{figures}")


if __name__ == "__main__":
    main()
