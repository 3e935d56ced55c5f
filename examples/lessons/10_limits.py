# %% [markdown]
# # 10. Limits, unknown budgets, and when strategic training does not pay
#
# **The question.** Is any of this better than training as usual, and then raising the threshold?
#
# ## The mathematics
#
# Often it is not. If everyone wants +1 and has the same budget ρ, every score rises by the same
# ρ‖w‖. The intercept takes that back, so the strategic SVM is a plain SVM with another threshold.
#
# The argument fails as soon as users differ in what they can gain. Real ones do, in two ways.
#
# **Limits.** Under a `BoxCost`, user i can raise feature j by Uᵢⱼ, or lower it by Dᵢⱼ, and someone
# who is at a limit has no room that way. With w = w⁺ − w⁻, the best score in reach is
#
# > (x + U)·w⁺ − (x − D)·w⁻ + b.
#
# That is linear. All that is not convex is that one of each pair w⁺ⱼ, w⁻ⱼ is 0, so the search
# branches on the weights' signs.
#
# **Unknown budgets.** With `Budgets([0, 0.5, 1])`, the loss is the mean over three copies of each
# user. A threshold that stops those who try hard now rejects those who do not try. The way out is
# to trust the features that are easy to change less, and that changes w itself.
#
# ## The code
#
# Makers of red wine want it to be called good, and can shift each measurement by up to one standard
# deviation, within the range that wines span. Every third wine is held out, and the two classes get
# the same weight.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from marking import check

import gsc_cvx as gsc
from gsc_cvx import catalogue

wine = catalogue.load("wine_red-budget2-noise0").problem
held_out = np.arange(len(wine.y)) % 3 == 0
X, y, X_new, y_new = wine.X[~held_out], wine.y[~held_out], wine.X[held_out], wine.y[held_out]
weights = np.where(y > 0, 1 / np.mean(y > 0), 1 / np.mean(y < 0))
box = gsc.BoxCost(up=1, down=1, lower=X.min(axis=0), upper=X.max(axis=0))


def fit(budget):
    settings = {"loss": "logistic", "lam": 1e-3, "sample_weight": weights}
    return gsc.solve(gsc.SoftMarginProblem(X, y, 1, budget=budget, cost=box, **settings))


def tuned(model, budget):
    options = {"budget": budget, "cost": box, "sample_weight": weights}
    return model.coef, gsc.tune_threshold(model, X, y, 1, **options)


def accuracy(model, budget):
    return gsc.evaluate(model, X_new, y_new, 1, budget=budget, cost=box).after.balanced_accuracy


plain, table = fit(0), {}
for world, budget in ("One budget", 1), ("A mixture", gsc.Budgets([0, 0.5, 1])):
    models = {"Plain": plain, "Plain, tuned": tuned(plain, budget), "Strategic": fit(budget)}
    table[world] = {name: accuracy(model, budget) for name, model in models.items()}
print(pd.DataFrame(table).map("{:.1%}".format))

# %% [markdown]
# With one known budget, a new threshold does all that strategic training does. Always compare with
# that baseline. With the mixture, training gains a few points on it.
#
# ## The picture
#
# On the left, a model that is fitted for one budget is good at that budget alone. The one for the
# mixture gives up a little of the peak, and holds over the range. On the right is how: it drops the
# features that say little, since each of them is one more way to raise a score.

# %%
models = {"Plain": plain, "For a budget of 1": fit(1), "For the mixture": models["Strategic"]}
colours = "#d55e00", "#009e73", "#0072b2"
budgets = np.linspace(0, 1.5, 16)
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for (name, model), colour in zip(models.items(), colours, strict=True):
    left.plot(budgets, [accuracy(model, budget) for budget in budgets], color=colour, label=name)
left.set(xlabel="Everyone's real budget", ylabel="Balanced accuracy, held out")
left.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
names = catalogue.read_table("wine_red").columns[:-1]
coefs = pd.DataFrame({name: model.coef for name, model in models.items()}, names)
coefs.plot.barh(ax=right, color=colours, xlabel="Weight", legend=False)
plt.show()

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **10a.** A user at x can move each feature by up to `room` either way, but must stay from `lower`
# to `upper`. Return the highest score that they can reach.


# %%
def best_score(x, w, b, room, lower, upper):
    return ...


check("10a", best_score)

# %% [markdown]
# **10b.** The real budget is the same for everyone, but all you know is that it is from 0 to 1.
# Give a budget to fit for, whose model keeps a balanced accuracy of 64% at each of them. Why is
# `Budgets.between(0, 1)`, the worst case, so cautious?

# %%
budget = ...
check("10b", budget)
