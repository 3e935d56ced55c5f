# %% [markdown]
# # 2. The s-hinge against the naive hinge
#
# **The question.** Real classes overlap, so we need a loss. Why not let the users move, and then
# apply the ordinary hinge?
#
# ## The mathematics
#
# The hinge max(0, 1 − y(w·x + b)) rewards a point for being far from the boundary. But users move
# no further than they must, so every mover stops *on* the boundary. The **naive hinge** charges
# them all exactly 1, whether they end right or wrong, and has no slope there to learn from.
#
# The **s-hinge** measures the distance to the user's own shifted boundary from lesson 1, which is
# where their final label changes. Algorithm 2 of Levanon and Rosenfeld minimises
#
# > λ‖w‖² + mean of max(0, 1 − yᵢ(w·xᵢ + b) − cᵢ‖w‖), with cᵢ = yᵢzᵢρ.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
from marking import check

import gsc_cvx as gsc
from gsc_cvx import plot, responses
from gsc_cvx.gradient import train

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
plot.losses(aligned=True, ax=left)
plot.losses(aligned=False, ax=right)
plt.show()

# %% [markdown]
# On the left, the naive hinge punishes users who end up right. On the right, it is no higher for
# a user who is nearly out of reach of the wrong label than for one who is next to it.
#
# ## The code
#
# Take two clouds of users, with a budget of 1. Adversaries want the wrong label, z = −y. Then
# every c is −1, and Algorithm 2 is convex as it stands.

# %%
rng = np.random.default_rng(0)
y = np.tile([-1, 1], 5000)
X = rng.normal(size=(10_000, 2)) * [1.3, 2] + np.outer(y, [2, 0])
X, X_new, y, y_new = X[:100], X[100:], y[:100], y[100:]

w, b = cp.Variable(2), cp.Variable()
s_hinge = cp.pos(1 - cp.multiply(y, X @ w + b) + cp.norm(w))
algorithm_2 = cp.Problem(cp.Minimize(0.01 * cp.sum_squares(w) + cp.mean(s_hinge)))
algorithm_2.solve(solver="CLARABEL")

wishes = {"gaming": 1, "adversarial": -y, "aligned": y}
problems = {users: gsc.SoftMarginProblem(X, y, z, budget=1) for users, z in wishes.items()}
results = {users: gsc.solve(problem) for users, problem in problems.items()}
print(f"cvxpy {algorithm_2.value:.6f}, gsc.solve {results['adversarial'].objective:.6f}")

# %% [markdown]
# Now train on each loss, and count the labels that are right once new users have responded.
# The standard hinge is the same problem with a budget of 0.

# %%
standard = gsc.solve(gsc.SoftMarginProblem(X, y, 1, budget=0))
new_wishes = {"gaming": 1, "adversarial": -y_new, "aligned": y_new}
accuracy = {}
for users, problem in problems.items():
    models = standard, train(problem, "naive-hinge"), results[users]
    accuracy[users] = [
        responses.respond(X_new, m.coef, m.intercept, new_wishes[users], budget=1).accuracy(y_new)
        for m in models
    ]
    print("{:12} standard {:.1%}, naive {:.1%}, s-hinge {:.1%}".format(users, *accuracy[users]))

# %% [markdown]
# Gaming users all want +1, and the s-hinge takes back what they gain by shifting the boundary.
# Adversaries pull both ways, so no shift helps, and those near the boundary are lost to any
# model. Aligned users want their true label, and repair the classifier's mistakes themselves.
#
# ## The picture
#
# Each dashed line is the shifted boundary of the users who want one label, and each dotted line is
# where a class's s-hinge starts. Adversaries push the dotted lines apart, and aligned users pull
# them together, or even past each other.

# %%
figure, panels = plt.subplots(1, 3, figsize=(11, 4.6), layout="constrained")
for ax, users in zip(panels, wishes, strict=True):
    plot.boundary(problems[users], results[users], ax=ax).get_legend().remove()
    ax.set_title(f"{users.capitalize()} users")
figure.legend(*panels[1].get_legend_handles_labels(), loc="outside lower center", ncols=5)
plt.show()

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **2a.** Write the s-hinge in NumPy. Return one loss for each user.


# %%
def s_hinges(X, y, z, w, b, budget):
    return ...


check("2a", s_hinges)

# %% [markdown]
# **2b.** Write Algorithm 2 in cvxpy so that it takes gaming users too, with the variable t of
# lesson 1. Return the pair `(w, b)`. The checker audits your models on data of its own.


# %%
def fit(X, y, z, lam, budget):
    return ...


check("2b", fit)
