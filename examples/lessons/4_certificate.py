# %% [markdown]
# # 4. Reading a certificate
#
# **The question.** A solver says that no classifier beats its own. Can we check that without
# trusting the solver, and without repeating its work?
#
# ## The mathematics
#
# Write the loss of each of the m users as a slack ξᵢ ≥ 0, with the constraint ξᵢ ≥ 1 − marginᵢ,
# and give that constraint a multiplier αᵢ ≥ 0. For a classifier w = tu, with ‖u‖ = 1, the
# **Lagrangian** is
#
# > λt² + Σξᵢ(1/m − αᵢ) + Σαᵢ − bΣαᵢyᵢ − t(c·α + g·u), where g = Σαᵢyᵢxᵢ.
#
# It is never above the objective. If each αᵢ is at most 1/m, the slacks cannot lower it, and if
# both classes have the same total α, the intercept cancels. If σ is any number with σ ≥ c·α + g·u,
# what remains is at least a parabola in t ≥ 0, whose lowest point gives
#
# > objective ≥ Σαᵢ − max(σ, 0)²/4λ.
#
# This is **weak duality**. *Any* such α proves a bound, so it does not matter where α came from.
# The value σ = c·α + ‖g‖ serves every direction at once.
#
# How good is the best α? This bound is also the dual of lesson 3's relaxation. That is convex, and
# meets **Slater's condition**, since large t and ξ satisfy every constraint strictly. So **strong
# duality** holds: the best α proves the relaxation's value, no less and no more.
#
# ## The code
#
# Take the red wine data, with 30% of the makers mistaken about their wine. Its certificate holds
# one α, and ten lines of NumPy check it.

# %%
import matplotlib.pyplot as plt
import numpy as np
from marking import check

import gsc_cvx as gsc
from gsc_cvx import catalogue

problem = catalogue.load("wine_red-budget2-noise30").problem
result = gsc.solve(problem)
alpha = np.zeros(len(problem.y))
alpha[result.certificate.rows] = result.certificate.values


def bound_from(alpha):
    X, y, c = problem.X, problem.y, problem.y * problem.z * problem.budget
    alpha = np.clip(alpha, 0, 1 / len(y))
    positive, negative = alpha[y > 0].sum(), alpha[y < 0].sum()
    alpha *= min(positive, negative) / np.where(y > 0, positive, negative)
    g = (alpha * y) @ X
    sigma = c @ alpha + np.linalg.norm(g)
    return alpha.sum() - max(sigma, 0) ** 2 / (4 * problem.lam)


print(f"objective   {problem.objective(result.coef, result.intercept):.10f}")
print(f"our bound   {bound_from(alpha):.10f}")
print(f"gsc.verify  {gsc.verify(problem, result.certificate):.10f}")

# %% [markdown]
# A real classifier meets the bound, so both are the optimum. `gsc.verify` does the same sums, and
# also allows for its own rounding.
#
# A forger gets nowhere. A changed α proves less, and one that breaks the rules is refused.

# %%
shuffled = np.random.default_rng(0).permutation(alpha)
print(f"shuffled α proves only {bound_from(shuffled):.4f}")
try:
    gsc.verify(problem, gsc.MarginCertificate.from_dual(2 * alpha))
except gsc.InvalidCertificate as error:
    refusal = str(error)
    print(f"doubled α is refused: {refusal}")

# %% [markdown]
# ## The picture
#
# Why is this α so good? A classifier and an α meet exactly when they satisfy the
# **Karush–Kuhn–Tucker (KKT) conditions**. Beside feasibility, there are two. *Stationarity* says
# that w points along g, with t = σ/2λ. **Complementary slackness** says that αᵢ is 0 for a user
# beyond the margin, and 1/m for one who has a loss. Only users on the hinge's kink are free, as
# the picture shows. Those on or left of it are `result.support_vectors`.

# %%
shifts = problem.z * problem.budget * np.linalg.norm(result.coef)
margins = problem.y * (problem.X @ result.coef + result.intercept + shifts)

figure, ax = plt.subplots(figsize=(7.2, 3.6), layout="constrained")
ax.axvline(1, color="grey", linestyle=":")
ax.scatter(margins, len(alpha) * alpha, s=14, color="#0072b2", alpha=0.5, linewidths=0)
ax.set(xlabel="Margin y(w·x + b) + c‖w‖; the kink is at 1", ylabel="α times m")
plt.show()

# %% [markdown]
# Where the relaxation lies, as in lesson 3, no single α is enough. The certificate then has an α
# for each leaf, with a σ that need hold only for that leaf's directions, and it proves the bound
# of its worst leaf. [The specification](../docs/certificates.md) has that σ.

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **4a.** Three adversaries are at x = −4, −1 and 3, with y = −1, −1 and +1, a budget of 1 and
# λ = 0.1. Give three multipliers which prove that no classifier has an objective below 0.1.

# %%
multipliers = ...
check("4a", multipliers)

# %% [markdown]
# **4b.** Three aligned users are at x = 0, 1 and 3, with y = +1, −1 and +1, a budget of 2 and
# λ = 0.1. Give the multipliers that prove the most. Which g makes σ least?

# %%
multipliers = ...
check("4b", multipliers)
