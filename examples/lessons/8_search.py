# %% [markdown]
# # 8. Branch and bound, step by step
#
# **The question.** Lesson 3 bounded one box of directions. How does a search choose its boxes, and
# how does it know when to stop?
#
# ## The mathematics
#
# **Branch and bound** keeps a set of boxes that cover all directions, and the best classifier that
# it has seen, the **incumbent**. At every moment,
#
# > least bound of any box ≤ optimum ≤ objective of the incumbent.
#
# A step takes the box of least bound, since no other can raise the left side, and cuts it in two.
# Each half gets its own bound, and its solution, stretched until ‖w‖ = t, may be a better
# incumbent. A box is **pruned** once its bound is within the tolerance of the incumbent. When all
# are, the search is over. It must end, as the secant's error shrinks with the square of the side.
#
# Each box's convex problem has Lagrange multipliers: an α as in lesson 4, and a μ for the secant.
# By weak duality they prove that box's bound, so the tree with its multipliers is a certificate.
#
# ## The code
#
# `gsc.solve` runs its search to the end. Here we drive it by hand, one split at a time, on lesson
# 3's users. `StepwiseSearch` is internal: read it, but do not build on it.

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
from marking import check

import gsc_cvx as gsc
from gsc_cvx.margin.stepwise import StepwiseSearch

warnings.simplefilter("ignore", gsc.ModelWarning)  # the one that lesson 3 explains

rng = np.random.default_rng(3)
centres = np.repeat([[-2.4, -1.2], [-0.6, 1.3], [0.6, -1.3], [2.4, 1.2]], 15, axis=0)
X = centres + rng.normal(size=(60, 2)) * 0.4
y = np.repeat([1, -1, -1, 1], 15)
problem = gsc.SoftMarginProblem(X, y, z=y, lam=0.1, budget=2)


search, history = StepwiseSearch(problem), []
while not history or search.step():
    history.append((search.bound, search.objective, search.leaves()))
    print(f"step {len(history) - 1:2}: {search.bound:.5f} ≤ optimum ≤ {search.objective:.5f}")

# %% [markdown]
# The incumbent is found early, and most of the work goes into proving it. That is usual. The
# checker knows nothing of the search, and gets the same bound from the finished tree.

# %%
certificate = search.certificate()
proven = gsc.verify(problem, certificate)
best = gsc.solve(problem)
print(f"{certificate} proves {proven:.5f}, and gsc.solve finds {best.objective:.5f}")

# %% [markdown]
# ## The picture
#
# The circle holds the directions u, along the axes that the search chose. Orange boxes are still
# open, and grey ones are pruned. At the end, the smallest boxes are those around the optimum, which
# is the star. Each feature adds a dimension to this picture, which is why the search can take
# exponential time.

# %%
figure, panels = plt.subplots(1, 4, figsize=(11, 3.3), layout="constrained", sharey=True)
angles = np.linspace(0, 2 * np.pi, 200)
optimum = best.coef @ certificate.basis / np.linalg.norm(best.coef)
for ax, step in zip(panels, [1, 3, 7, len(history) - 1], strict=True):
    bound, incumbent, boxes = history[step]
    for lower, upper, is_open in boxes:
        colour = "#f6c9a6" if is_open else "#ececec"
        ax.add_patch(plt.Rectangle(lower, *(upper - lower), fc=colour, ec="grey"))
    ax.plot(np.cos(angles), np.sin(angles), color="#0072b2")
    ax.plot(*optimum, marker="*", markersize=13, color="black")
    ax.set(title=f"Step {step}: gap {1 - bound / incumbent:.2%}", aspect="equal", xlabel="u₁")
panels[0].set_ylabel("u₂")
plt.show()

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **8a.** Given the boxes' bounds, the incumbent's objective and a relative tolerance, return true
# for each box that must still be cut.


# %%
def still_open(bounds, incumbent, tol):
    return ...


check("8a", still_open)

# %% [markdown]
# **8b.** Write a branching rule: from a box's two corners, return an axis and the value at which to
# cut it. The search runs with your rule for up to 60 steps, and the checker judges its tree.


# %%
def rule(low, high):
    return ...


check("8b", (rule, problem))
