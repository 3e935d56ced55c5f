"""Faults that the checker's tests must notice. `make mutants` puts each into a copy of the package.

Most of them only drop an allowance for rounding, which no ordinary test would miss.
"""

import shutil
import subprocess
import sys
import tempfile
from importlib.util import cache_from_source
from pathlib import Path

ROOT = Path(__file__).parents[2]
_LIKELIEST = "test_allowances", "test_other_problems", "test_rounding", "test_statements"
# By file of the checker: some of its text, and what to put in its place.
MUTANTS = {
    "margin/duals.py": [
        ("SUM_ERROR = 200", "SUM_ERROR = 100"),
        ("least / mass, 0)", "1, 0)"),
        ("least >= TINY * np.maximum(most, 1)", "least > 0"),
        ("alpha *= alpha >= TINY", "pass"),
        ("- np.abs(beta), 0)", "- beta, 0)"),
        ("+= np.abs(conjugates) @ in_class", "+= 0"),
        ("(beta**2 + TINY**2) @", "(0 * beta) @"),
    ],
    "margin/check.py": [
        ("(3 * cost.width + 16)", "0"),
        ("1 - _WEIGHT_DEPTH * EPS", "1"),
        ("(1 + 8 * EPS)", "1"),
        ("if certificate.radius.size:", "if False:"),
        ("mixed, -1).T).max()", "mixed, -1).T).min()"),
    ],
    "margin/costs.py": [
        ("self.distortion + leaves.skew", "leaves.skew"),
        ("(axes + 4) ** 2 * EPS * mu", "0"),
        ("- leaves.mu * radius**2 - rounding", "- rounding"),
        ("(lower, upper, vertex)", "(lower, upper)"),
        ("kappa -= 2 * leaves.skew * np.abs(kappa)", "pass"),
        ("(spare / self.reach).min", "(spare / self.reach).max"),
        ("error @ np.abs(leaves.basis)", "error"),
    ],
    "margin/features.py": [
        ("weights.max(axis=0) != 0", "weights[0] != 0"),
        ("absolute(rows) @ np.abs(coef)", "np.abs(rows @ coef)"),
    ],
    "margin/shifts.py": [
        ("< x.shape[0], limits, 0.0)", "<= x.shape[0], limits, 0.0)"),
        ("np.where(z > 0, fall, rise)", "fall"),
    ],
    "margin/scorecard.py": [
        ("np.inf).argmin(axis=1)", "-np.inf).argmax(axis=1)"),
        ("budgets >= column.price", "budgets > column.price"),
        ('side="right"', 'side="left"'),
    ],
    "margin/rows.py": [("shares / total(shares.T)[:, None]", "shares")],
    "sphere/check.py": [
        ("* (1 - 4 * ROUNDING) - drift, 0.0)", ", 0.0)"),
        ("mu + abs(mu) * (3 * form.distortion + 2 * ROUNDING)", "mu - 1e-9 * abs(mu)"),
        (" + (radius + norm(point)) * slope_error", ""),
        (" - projected**2 - 2 * decrease", " - decrease"),
    ],
    "sphere/curvature.py": [
        ("at.value + mu * length", "at.value + mu"),
        ("1.01 * max(neglected.max(), skew.max())", "0"),
    ],
    "mixture/check.py": [
        ("math.inf if form.movable else 0.0", "starts[-1]"),
        ("np.concatenate([[0.0], knots, edges])", "np.concatenate([knots, edges])"),
    ],
}


def survives(copy, file, text, replacement):
    """Whether the tests of a file's folder pass with one fault in it."""
    path = copy / "gsc_cvx" / "certificate" / file
    source = path.read_text(encoding="utf-8")
    path.write_text(source.replace(text, replacement), encoding="utf-8")
    folder = (copy / "tests" / "certificate" / file).parent
    tests = sorted(folder.glob("test_*.py"), key=lambda path: path.stem not in _LIKELIEST)
    command = [sys.executable, "-m", "pytest", "-qx", "--tb=no", *tests]
    status = subprocess.run(command, cwd=copy, capture_output=True, check=False).returncode
    Path(cache_from_source(path)).unlink(True)  # Python tells sources apart by size and second only
    path.write_text(source, encoding="utf-8")
    return status != 1  # pytest's status for a failed test


def main(wanted):
    """Run the mutants whose file or text contains one of `wanted`, or all of them."""
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in "gsc_cvx", "tests", "problems", "benchmarks":
            shutil.copytree(ROOT / name, copy / name)
        shutil.copy(ROOT / "pyproject.toml", copy)
        for file, mutants in MUTANTS.items():
            for text, replacement in mutants:
                if wanted and not any(part in f"{file}: {text}" for part in wanted):
                    continue
                is_alive = survives(copy, file, text, replacement)
                survivors += is_alive
                print("SURVIVED" if is_alive else "noticed ", f"{file}: {text}", flush=True)
    return survivors


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
