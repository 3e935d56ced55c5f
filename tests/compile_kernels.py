"""Fill numba's cache on disk, by running each family of kernels once."""

import gsc_cvx as gsc
from gsc_cvx import catalogue
from gsc_cvx.gradient import train

problem = catalogue.load("banknote-budget2-noise0").problem
gsc.solve(problem)
train(problem, "adam", epochs=1)
train(problem, "subgradient", epochs=1)
gsc.solve_lam_path(
    catalogue.load("banknote-budget2-noise30").problem, [0.05, 0.04, 0.03, 0.02, 0.01]
)
