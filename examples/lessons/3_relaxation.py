# %% [markdown]
# # 3. When the cone relaxation lies
#
# **The question.** Lesson 1 replaced ‖w‖ = t by ‖w‖ ≤ t, and a solver for convex problems did the
# rest. Can we always do that? The points with ‖w‖ ≤ t form a cone, hence the name.
#
# ## The mathematics
#
# The relaxed problem is
#
# > minimise λt² + mean of max(0, 1 − yᵢ(w·xᵢ + b) − cᵢt), subject to ‖w‖ ≤ t.
#
# Where cᵢ is positive, t lowers the loss without any help from w. If most users are aligned, the
# solver can take a large t and w = 0. That is a classifier which every user can cross, and which
# has no boundary to cross. It does not exist.
#
# ## The code
#
# Here are four clouds in which the labels alternate, with aligned users.

# %%
import warnings

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
from marking import check

import gsc_cvx as gsc
from gsc_cvx import conic, plot, responses

rng = np.random.default_rng(3)
centres = np.repeat([[-2.4, -1.2], [-0.6, 1.3], [0.6, -1.3], [2.4, 1.2]], 15, axis=0)
X = centres + rng.normal(size=(60, 2)) * 0.4
y = np.repeat([1, -1, -1, 1], 15)
problem = gsc.SoftMarginProblem(X, y, z=y, lam=0.1, budget=2)

form = conic.soft_margin_form(problem)
relaxation = form.program.solve(solver="CLARABEL")
actual = problem.objective(form.coef.value, form.intercept.value)
print(f"cvxpy says {form.program.status}, with the value {relaxation:.4f}")
print(f"t = {form.reach.value:.4f}, but ‖w‖ = {np.linalg.norm(form.coef.value):.4f}")
print(f"the objective of that w is {actual:.4f}")

# %% [markdown]
# The value is a true lower bound, but the weights are worthless.
#
# The repair starts from one fact: for a *fixed direction* u, with w = tu, the problem is convex in
# t and b. All the difficulty lies in the choice of u. So confine u to a box, l ≤ u ≤ h. There
# (uⱼ − lⱼ)(hⱼ − uⱼ) ≥ 0, which says that the parabola uⱼ² lies below its **secant**,
# (lⱼ + hⱼ)uⱼ − lⱼhⱼ. Sum over j, use ‖u‖ = 1, and multiply by t:
#
# > tl ≤ w ≤ th, and (l + h)·w ≥ (1 + l·h)t.
#
# These constraints are linear, and every classifier whose direction is in the box meets them. With
# them, the relaxation is a **bound on the box**. As the box shrinks, they leave less and less room
# between ‖w‖ and t. Here are boxes about the direction (0.6, −0.8).

# %%
w, t = form.coef, form.reach
box_bounds = []
for half_side in 1, 0.5, 0.25, 0.1, 0.01:
    low, high = np.array([0.6, -0.8]) - half_side, np.array([0.6, -0.8]) + half_side
    box = [t * low <= w, w <= t * high, (low + high) @ w >= (1 + low @ high) * t]
    in_box = cp.Problem(form.program.objective, form.program.constraints + box)
    box_bounds.append(in_box.solve(solver="CLARABEL"))
    ratio = np.linalg.norm(w.value) / t.value
    print(f"half side {half_side:<4}  bound {in_box.value:.4f}  ‖w‖/t = {ratio:.4f}")

# %% [markdown]
# `gsc.solve` covers all directions with such boxes. It drops a box whose bound reaches the best
# classifier so far, and splits the others, until none is left. Lesson 8 follows it step by step.

# %%
with warnings.catch_warnings(record=True, action="always") as remarks:
    result = gsc.solve(problem)
accuracy = responses.respond_in(problem, result.coef, result.intercept).accuracy(y)
print(f"{result.status}: objective {result.objective:.4f}, bound {result.bound:.4f}")
print(f"{result.certificate}, accuracy {accuracy:.0%}")
print(remarks[0].message)

# %% [markdown]
# The last sentences are a warning from `gsc.solve`. This model is right only because every user
# moves, which suits these made-up users and would be rash with real ones. Lesson 10 has the cure.
#
# ## The picture
#
# On the left, no line separates the classes, yet everyone ends up right: the best boundary is one
# that they can cross. On the right is the objective in every direction. It has several
# valleys, so a local method can end in the wrong one. The boxes that the search left are its
# *leaves*. Each stripe, shaded or white, is the range of directions in one leaf, and the green
# step in it is that leaf's bound. No step is below the result, and that is the proof. The stripes
# are narrow only where they have to be, near the optimum.

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
plot.boundary(problem, result, ax=left)
plot.directions(problem, result, ax=right)
right.axhline(relaxation, color="#d55e00", linestyle="--", linewidth=1)
right.annotate("The cone relaxation", (-85, relaxation), color="#d55e00", va="bottom")
plt.show()

# %% [markdown]
# ## Turn the knobs
#
# In a notebook, this picture has controls. Lower the budget, and see how far off the relaxation is.
# Then let the users game, or change the cost, and watch the valleys.

# %%
plot.explore(problem)

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **3a.** Place three aligned users on a line, so that the relaxation is at least 10% below the
# optimum, with λ = 0.1 and a budget of 2. Give their places and labels, as `([0, 1, 2], [1, 1,
# -1])`.

# %%
users = ...
check("3a", users)

# %% [markdown]
# **3b.** By how much, at most, does the sum of the secants exceed ‖u‖² in a box?


# %%
def largest_error(low, high):
    return ...


check("3b", largest_error)
