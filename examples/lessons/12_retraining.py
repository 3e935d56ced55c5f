# %% [markdown]
# # 12. Retraining beside the performative optimum
#
# **The question.** Most teams never model their users. They deploy a model, collect the data that
# follows, and fit again. Does that end, and does it end at the best model?
#
# ## The mathematics
#
# So far a user moved only to change their label. A **performative** user wants a higher score in
# any case, and pays for a move δ by its square. They maximise z·w·δ − ‖δ‖²/2ε, so they move by
#
# > δ = εzw.
#
# The number ε says how easily they are moved. The data now depends on the model, and there are two
# things that one might call a solution.
#
# - A **stable** model is the best fit to the data that it brings about. If retraining settles, it
#   settles there.
# - The **performative optimum** has the least objective once users have responded to it.
#
# They differ because a retraining step treats the moved rows as fixed. It does not see that other
# weights would move them elsewhere. The optimum allows for that, and like the strategic SVM it is
# not a convex problem, so we need a proof before we can say how much retraining loses.
#
# ## The code
#
# Every maker of red wine wants a higher score. The penalty on the intercept matters: exercise 12b
# shows why.

# %%
import matplotlib.pyplot as plt
from marking import check

import gsc_cvx as gsc
from gsc_cvx import catalogue

wine = catalogue.load("wine_red-budget2-noise0").problem
settings = {"cost": gsc.QuadraticCost(), "loss": "logistic"}
penalty = gsc.Penalty(intercept_ridge=0.1)

courses = {}
for epsilon in 0.25, 0.5, 1:
    problem = gsc.SoftMarginProblem(wine.X, wine.y, 1, budget=epsilon, penalty=penalty, **settings)
    courses[epsilon] = gsc.retrain(problem, rounds=40)
    print(f"ε = {epsilon}: {courses[epsilon].message}\n")

# %% [markdown]
# While users are hard to move, retraining settles, a little above the optimum. Beyond that it
# swings between two poor models for ever. Each round is itself solved to a proven optimum, so this
# is no fault of the solver.
#
# ## The picture
#
# Each dot is a round's model, judged once users have responded to it, and the dashed line is the
# proven optimum. The more easily users move, the more each round overcorrects for the last.

# %%
figure, panels = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
for ax, (epsilon, course) in zip(panels, courses.items(), strict=True):
    ax.plot(range(1, len(course) + 1), course.objectives, "o-", color="#0072b2", markersize=4)
    ax.axhline(course.optimum.objective, color="#009e73", linestyle="--")
    ax.set(title=f"ε = {epsilon}: {course.outcome}", xlabel="Round")
    ax.locator_params(axis="x", integer=True)
panels[0].set_ylabel("Objective after users respond")
plt.show()

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **12a.** Return each performative user's margin: their label times their score after the move.


# %%
def performative_margins(X, y, z, w, b, epsilon):
    return ...


check("12a", performative_margins)

# %% [markdown]
# **12b.** Give a `Penalty` under which retraining settles at the optimum within six rounds, for
# these makers at ε = 2. What does a move that everyone makes do to the best weights?

# %%
penalty = ...
check("12b", penalty)
