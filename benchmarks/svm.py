"""Time the strategic SVM beside its peers. Run as `python -m benchmarks.svm`.

Our times include validating the data, the certificate and its check, but not compilation. Every
objective in the tables is computed again from the point that a solver returned.
"""

import argparse
import warnings
from pathlib import Path

import gsc_cvx as gsc
from benchmarks import svm_convex, svm_long_searches, svm_losses, svm_proofs
from benchmarks.svm_bench import Bench
from gsc_cvx import catalogue

PARTS = {
    "proofs": svm_proofs.beside_scip,
    "large": svm_proofs.large_instances,
    "points": svm_proofs.time_to_best_known,
    "hard": svm_proofs.hard_margins,
    "other": svm_proofs.other_data,
    "limits": svm_proofs.isotropic_data,
    "open": svm_long_searches.open_instances,
    "resumed": svm_long_searches.resumed,
    "cluster": svm_long_searches.on_a_cluster,
    "convex": svm_convex.beside_cone_solvers,
    "scaling": svm_convex.scaling,
    "losses": svm_losses.beside_scikit_learn,
    "losses-cvxpy": svm_losses.beside_cvxpy,
    "losses-search": svm_losses.loose_instances,
    "paths": svm_convex.paths,
    "startup": svm_convex.startup,
}


def main(arguments: list[str] | None = None) -> Bench:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--data-dir", help="a folder with spambase.csv and credit.csv")
    parser.add_argument("--out", type=Path, default=Path("out"), help="for tables and the plot")
    parser.add_argument("--quick", action="store_true", help="small sizes, to test this script")
    options = parser.parse_args(arguments)
    options.out.mkdir(parents=True, exist_ok=True)
    bench = Bench(options.out, options.data_dir, options.quick)
    gsc.solve(catalogue.load("loose-relaxation").problem)  # compiles, or loads compiled code
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for part in options.only:
            with bench.table(part):
                PARTS[part](bench)
    return bench


if __name__ == "__main__":
    main()
