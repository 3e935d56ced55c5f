# %% [markdown]
# # 9. Changing a form, and solving it globally
#
# **The question.** Our loss is a mean, so it will give up a few users to please the many. Suppose
# that we care for those who fare worst. No option does that. Must we write a new solver?
#
# ## The mathematics
#
# Replace the mean s-hinge by the mean of its largest tenth, the *conditional value at risk*. That
# is convex in the margins, so once t stands for ‖w‖, the only thing that is not convex is again ‖w‖
# = t. There are three ways to treat it:
#
# - **Relax** it to ‖w‖ ≤ t. The value is a lower bound, and the weights may be worthless.
# - **Linearise** it: add u·w ≥ t for the last direction u, solve, and repeat. This convex–concave
#   procedure gives a real classifier, but only one that meets the KKT conditions of lesson 4. Where
#   a problem is not convex, those do not make a point the optimum.
# - **Branch** on the direction, as in lesson 8. Nothing there depended on the loss.
#
# ## The code
#
# Here is the new objective on lesson 3's users, and its relaxation.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
from marking import check

import gsc_cvx as gsc
from gsc_cvx import conic, plot

rng = np.random.default_rng(3)
centres = np.repeat([[-2.4, -1.2], [-0.6, 1.3], [0.6, -1.3], [2.4, 1.2]], 15, axis=0)
X = centres + rng.normal(size=(60, 2)) * 0.4
y = np.repeat([1, -1, -1, 1], 15)
problem = gsc.SoftMarginProblem(X, y, z=y, lam=0.1, budget=2)

w, b, t = cp.Variable(2), cp.Variable(), cp.Variable()
hinges = cp.pos(1 - cp.multiply(y, X @ w + b) - 2 * t)
objective = cp.Minimize(0.1 * t**2 + cp.sum_largest(hinges, 6) / 6)
program = cp.Problem(objective, [cp.norm(w) <= t])
relaxed = program.solve(solver="CLARABEL")
print(f"relaxed {relaxed:.4f}, with t = {t.value:.2f} and ‖w‖ = {np.linalg.norm(w.value):.2f}")

# %% [markdown]
# Now the local method, from the direction (0, −1). With ‖w‖ ≤ t, the constraint u·w ≥ t would hold
# w to the direction u for ever, so it gets a slack, at a price that rises.

# %%
u, price, slack = (
    cp.Parameter(2, value=[0, -1]),
    cp.Parameter(nonneg=True),
    cp.Variable(nonneg=True),
)
linearised = cp.Problem(
    cp.Minimize(objective.expr + price * slack), [cp.norm(w) <= t, u @ w + slack >= t]
)
for price.value in np.geomspace(1, 1000, 30):
    linearised.solve(solver="CLARABEL")
    u.value = w.value / np.linalg.norm(w.value)
local, local_model = objective.value, (w.value, b.value)
print(f"local {local:.4f}")

# %% [markdown]
# `conic.solve_globally` takes the relaxed program as it stands, with the w and t that must agree,
# and leaves the best point in the variables.

# %%
found = conic.solve_globally(program, w, t)
global_model = w.value, b.value
print(f"{found.status}: {found.message}")

# %% [markdown]
# It says `converged`, and never `optimal`. The checker knows our losses and not yours, so this
# bound rests on the cone solver's word.
#
# ## The picture
#
# Both are real classifiers, and nothing near either of them is better. They face opposite ways,
# so no sequence of small improvements leads from one to the other.

# %%
figure, panels = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
titles = f"Local: {local:.4f}", f"Global: {found.objective:.4f}"
for ax, model, title in zip(panels, (local_model, global_model), titles, strict=True):
    plot.boundary(problem, model, ax=ax).get_legend().remove()
    ax.set_title(title)
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
plt.show()

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **9a.** `conic.soft_margin_form(problem)` has `program`, `coef`, `intercept` and `reach`, which is
# t. Add the rule that the first weight is not positive, and return the best `(w, b)`. The checker
# knows that rule, and audits your answer.


# %%
def with_rule(problem):
    return ...


check("9a", with_rule)

# %% [markdown]
# **9b.** The constant t = 1 works too. Return the unit vector u that minimises ‖Xu‖₁: the normal of
# the line that fits the rows best, whatever the outliers.


# %%
def robust_normal(X):
    return ...


check("9b", robust_normal)
