# %% [markdown]
# # 6. From the Stackelberg game to the sphere
#
# **The question.** We predict a wine's score from what its maker reports, and every maker wants
# at least a 6. Which regression is best once they respond to it?
#
# ## The mathematics
#
# **The game.** In a *Stackelberg game*, one player commits first and the other responds. We choose
# w and b. A *provider* of data, who has the features Xᵢ and wants the prediction zᵢ, then reports
# the X′ that minimises (w·X′ + b − zᵢ)² + γ‖X′ − Xᵢ‖², where γ is the price of moving. That is a
# quadratic in X′, and its minimiser makes the prediction (αzᵢ + w·Xᵢ + b)/(1 + α), with α = ‖w‖²/γ.
# The larger our weights, the more it pays to lie.
#
# **The fraction.** Treat α as a variable, and our problem is a *quadratic fractional program*, or
# QFP: a ratio of two quadratics, under a quadratic constraint.
#
# > minimise Σ((αzᵢ + w·Xᵢ + b)/(1 + α) − yᵢ)², subject to ‖w‖² = γα.
#
# **The sphere.** Put w̃ = 2w/(√γ(1 + α)) and α̃ = (α − 1)/(α + 1). The constraint becomes
# ‖w̃‖² + α̃² = 1, and the predictions become linear in x = (w̃, α̃). Once centring has removed the
# intercept, what is left is
#
# > minimise f(x) = ‖Lx − r‖², subject to ‖x‖ = 1, with L = [(√γ/2)X, z/2] and r = y − z/2.
#
# ## The code
#
# All three give one number.

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
from marking import check
from scipy.optimize import brentq

import gsc_cvx as gsc
from gsc_cvx import catalogue, plot, qfp

problem = catalogue.load("wine_red-floor6").problem
with warnings.catch_warnings(record=True, action="always") as remarks:
    result = gsc.solve(problem)
w, b = result.coef, result.intercept

sphere = qfp.sphere_problem(problem)
errors = {
    "game": np.sum((problem.respond(w, b) @ w + b - problem.y) ** 2),
    "QFP": qfp.objective(problem, w, w @ w / problem.gamma, b),
    "sphere": sphere.objective(qfp.to_sphere(problem, w)),
}
for form, error in errors.items():
    print(f"{form:7} {error:.6f}")

# %% [markdown]
# `gsc.solve` also warned about this model, and we kept its words.

# %%
print(remarks[0].message)

# %% [markdown]
# The proof is sound, but it is about makers who respond at exactly this γ. Their wish, max(y, 6),
# gives the true score away, so the best model has huge weights that make every maker move to it.
# For makers who stay honest, those weights are useless. A proof does not say that a model is wise.
#
# A sphere is not convex, but this problem can still be solved exactly. Its Lagrangian is
# f(x) + μ(‖x‖² − 1), and the KKT conditions are (LᵀL + μI)x = Lᵀr and ‖x‖ = 1. Many points can
# meet them. Expand the Lagrangian about one of them, x, and every other point x′ of the sphere has
#
# > f(x′) − f(x) = (x′ − x)ᵀ(LᵀL + μI)(x′ − x).
#
# So x is the global minimum if LᵀL + μI is positive semidefinite. The converse holds too: x′ − x
# can lie along any line that is not tangent to the sphere, and those come as near as we like to
# the rest. This is a case of the **S-lemma**: with *one* quadratic constraint that takes both signs
# (Slater's condition), a quadratic problem has no duality gap, convex or not.
#
# With the eigenvalues e₁ ≤ e₂ ≤ … of LᵀL, and q for Lᵀr in its eigenvectors, μ is therefore the
# root above −e₁ of the **secular equation**
#
# > ‖x(μ)‖² = Σ qⱼ²/(eⱼ + μ)² = 1.

# %%
e, Q = np.linalg.eigh(sphere.L.T @ sphere.L)
q = Q.T @ sphere.L.T @ sphere.b
low, high = -e[0] + abs(q[0]), -e[0] + np.linalg.norm(q)
mu = brentq(lambda mu: np.linalg.norm(q / (e + mu)) - 1, low, high)
by_hand, _ = qfp.from_sphere(problem, Q @ (q / (e + mu)))
print(f"μ by hand {mu:.6f}, and in the certificate {result.certificate.multiplier:.6f}")
print(f"the weights differ by {np.abs(by_hand - w).max():.0e}")

# %% [markdown]
# That needs the pole at −e₁, which is missing if q₁ = 0. This is the **hard case**: ‖x(μ)‖ may
# stay below 1. Then μ = −e₁, and the rest of the norm goes along the lowest eigenvector, with
# either sign.

# %%
easy = gsc.SphereProblem(np.diag([1, 3]), [0.5, 1.6])
hard = gsc.SphereProblem(np.diag([1, 3]), [0, 1.6])
hard_result = gsc.solve(hard)
print(f"x = {hard_result.coef.round(6)}, μ = {hard_result.certificate.multiplier:.6f}")

# %% [markdown]
# ## The pictures
#
# Both problems have e₁ = 1. Each crossing of the dotted line meets the KKT conditions, but in the
# grey region, μ < −e₁, the matrix is not semidefinite. On the right the pole is gone, and with it
# the crossing that we need.

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), layout="constrained")
plot.secular(easy, gsc.solve(easy), ax=left).set_title("The easy case: q₁ ≠ 0", pad=48)
plot.secular(hard, hard_result, ax=right).set_title("The hard case: q₁ = 0", pad=48)
plt.show()

# %% [markdown]
# Back to the wine, whose best model *wants* makers to move. The dearer a move is, the larger the
# weights must be to bring it about.

# %%
gammas = np.logspace(-3, 0, 19)
path = gsc.solve_gamma_path(problem, gammas)
plot.path(gammas, path, parameter="γ", names=catalogue.read_table("wine_red").columns[:-1])
plt.show()

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **6a.** Write the report X′ of one provider.


# %%
def report(features, z, w, b, gamma):
    return ...


check("6a", report)

# %% [markdown]
# **6b.** Bisect the QFP, without an intercept. With v = (w, α, 1), its numerator, its denominator
# (1 + α)² and its constraint are quadratic forms, vᵀAv, vᵀBv and vᵀCv. By the S-lemma, a level τ is
# a lower bound exactly when A − τB + μC is positive semidefinite for some μ. Return the highest.


# %%
def bisect(X, y, z, gamma):
    return ...


check("6b", bisect)
