# %% [markdown]
# # 1. From the SVM to the s-margin
#
# **The question.** A support vector machine keeps its boundary as far from the data as it can.
# What should it keep away from when the data can move?
#
# ## The mathematics
#
# A linear classifier gives a point x the *score* w·x + b, and the label +1 or −1 by the score's
# sign. Here each point is a **user**: someone who has a true label y, wants the label z, and will
# move up to a distance ρ, their **budget**, to get it. We meet three kinds of user:
#
# - **Gaming** users all want +1, as all applicants want a loan.
# - **Adversarial** users want the wrong label, z = −y.
# - **Aligned** users want their true label, z = y, as people want fitting recommendations.
#
# The shortest way to the boundary w·x + b = 0 is straight towards it, and a move of length ρ that
# way changes the score by ρ‖w‖. So the label that the user ends with is
#
# > sign(w·x + b + zρ‖w‖).
#
# Each user faces a boundary of their own, shifted by ρ. Their distance from it, counted as
# positive on the right side, is y(w·x + b)/‖w‖ + c, with c = yzρ. The least such distance is the
# strategic margin, or **s-margin**. Levanon and Rosenfeld's paper *Generalized Strategic
# Classification and the Case of Aligned Incentives* maximises it, in its Algorithm 1:
#
# > maximise minᵢ yᵢ(w·xᵢ + b) + cᵢ‖w‖, subject to ‖w‖ = 1.
#
# ## The code
#
# Here are six users, three on each side of a gap of 6. The plain SVM maximises the **margin**, the
# least distance of a point from the boundary. We write it in cvxpy, a library for convex problems.

# %%
import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
from marking import check

import gsc_cvx as gsc
from gsc_cvx import plot

X = np.array([[-3, 2], [-3, -2], [-5, 0], [3, 1], [3, -1], [6, 3]])
y = np.array([-1, -1, -1, 1, 1, 1])

w, b, margin = cp.Variable(2), cp.Variable(), cp.Variable()
scores = cp.multiply(y, X @ w + b)
plain = cp.Problem(cp.Maximize(margin), [scores >= margin, cp.norm(w) <= 1])
plain.solve(solver="CLARABEL")
print(f"plain margin {plain.value:.3f}")

# %% [markdown]
# Now let them move by up to 2. cvxpy accepts a problem only if the rules of disciplined convex
# programming (DCP) show that it is convex. A margin that we push up must be concave. The norm is
# convex, so c‖w‖ is concave when c is negative: when the user wants the wrong label.


# %%
def algorithm_1(z):
    c = y * z * 2.0
    margins = scores + cp.multiply(c, cp.norm(w))
    return cp.Problem(cp.Maximize(margin), [margins >= margin, cp.norm(w) <= 1])


wishes = {"adversarial": -y, "gaming": np.ones(6), "aligned": y}
accepted = {users: algorithm_1(z).is_dcp() for users, z in wishes.items()}
print(accepted)

# %% [markdown]
# DCP refuses as soon as one user's move helps them to the right label. The usual way round is a
# new variable t for ‖w‖, with the convex constraint ‖w‖ ≤ t in place of ‖w‖ = t. That admits more
# points than there are classifiers, and is called a **relaxation**. Its answer counts only if it
# ends with ‖w‖ = t. Beside it we run `gsc.solve`, which proves the best real classifier.

# %%
t = cp.Variable()
relaxed, proven = {}, {}
for users, z in wishes.items():
    constraints = [scores + y * z * 2.0 * t >= margin, cp.norm(w) <= t, t <= 1]
    relaxed[users] = cp.Problem(cp.Maximize(margin), constraints).solve(solver="CLARABEL")
    proven[users] = gsc.solve(gsc.HardMarginProblem(X, y, z, budget=2))
    print(
        f"{users:12} relaxed {relaxed[users]:.3f} with t − ‖w‖ = {t.value - cp.norm(w).value:.0e}, "
        f"proven {proven[users].objective:.3f}"
    )

# %% [markdown]
# It does here, and `gsc.solve` agrees. Adversaries take their budget off the margin of 3, and
# aligned users add theirs. Gaming users cost nothing at all, for a reason that the picture shows.
#
# ## The picture
#
# Everyone wants +1, so everyone faces the dashed boundary, 2 to the left of the real one. That is
# the plain SVM's boundary, and the dotted lines are its margin of 3 each way. The real boundary
# has moved 2 towards the positive class. Those users are nearer to it than before, but could move
# back if they had to. The negative ones are out of reach.
#
# The users on the margin are the **support vectors**: they alone hold the boundary in place, and
# the other users could leave without changing the answer.

# %%
plot.boundary(gsc.HardMarginProblem(X, y, z=1, budget=2), proven["gaming"])
plt.show()
print("support vectors:", X[proven["gaming"].support_vectors].tolist())

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **1a.** What is the least budget with which adversaries leave these six users no s-margin?

# %%
budget = ...
check("1a", budget)

# %% [markdown]
# **1b.** Now everyone wants −1, and has a budget of 1. Write down the best classifier, without a
# solver, as a pair such as `([0, 1], 5)`.

# %%
classifier = ...
check("1b", classifier)
