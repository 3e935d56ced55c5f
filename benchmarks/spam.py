"""Wide text on which only spammers move, beside scikit-learn's plain logistic regression.

Run `python -m benchmarks.spam [--real] [--memory]`. Times are in seconds of the processor, and
include stating the problem and checking its proof.
"""

import argparse
import re
import time
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import gsc_cvx as gsc
from benchmarks.sparse import make_data, peak_bytes

ROWS, WORDS = 8000, 20_000
COSTS = {  # with a spammer's budget and λ, at which the best model is far from constant
    "p = 1": (gsc.NormCost(1), 1.0, 1e-2),
    "box": (gsc.BoxCost(1, 1), 3e-4, 1e-4),
    "box, lower=0": (gsc.BoxCost(1, 1, lower=0), 2e-2, 1e-4),
}
PACKAGES = {"scipy": 1.0, "pandas": -1.0, "sklearn": 1.0, "matplotlib": -1.0}


def docstrings() -> tuple[Any, np.ndarray]:
    """Real text: the tf-idf of four installed packages' docstrings, labelled by their package."""
    texts: list[str] = []
    labels: list[float] = []
    each = ROWS // len(PACKAGES)
    for package, label in PACKAGES.items():
        files = sorted(Path(import_module(package).__path__[0]).rglob("*.py"))
        sources = [path.read_text("utf-8", "ignore") for path in files if "tests" not in path.parts]
        found = [text for source in sources for text in re.findall(r'(?s)"""(.*?)"""', source)]
        found = [text for text in found if len(text) > 150]
        found = found[:: max(1, len(found) // each)][:each]
        texts, labels = texts + found, labels + [label] * len(found)
    return sp.csr_array(TfidfVectorizer(max_features=WORDS).fit_transform(texts)), np.array(labels)


def solve(X: Any, y: np.ndarray, name: str, loss: str) -> gsc.Result:
    cost, budget, lam = COSTS[name]
    problem = gsc.SoftMarginProblem(X, y, 1, budget=budget * (y < 0), cost=cost, lam=lam, loss=loss)
    return gsc.solve(problem, time_limit=15)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", action="store_true", help="docstrings, not generated words")
    parser.add_argument("--memory", action="store_true", help="solve again, to trace the memory")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    X, y = docstrings() if options.real else make_data(ROWS, WORDS, 50, zipf=True)
    began = time.process_time()
    LogisticRegression().fit(X, y)
    peer = time.process_time() - began
    print(f"{X.shape[0]:,} × {X.shape[1]:,}, {X.nnz:,} nonzeros; scikit-learn: {peer:.2f} s")
    for name in COSTS:
        for loss in ("logistic", "squared_hinge", "hinge"):
            began = time.process_time()
            result = solve(X, y, name, loss)
            seconds = time.process_time() - began
            line = f"{name}, {loss}: {seconds:.2f} s, {seconds / peer:.0f} × scikit-learn"
            line += f", {result.status}, objective {result.objective:.5f}, gap {result.gap:.0e}"
            if options.memory:
                line += f", peak {peak_bytes(partial(solve, X, y, name, loss)) / 1e6:.0f} MB"
            print(line, flush=True)


if __name__ == "__main__":
    main()
