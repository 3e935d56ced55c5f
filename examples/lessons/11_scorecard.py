# %% [markdown]
# # 11. A scorecard under gaming
#
# **The question.** Lenders rarely score with a line. They cut each column into *bins*, give each
# bin some points, and add the points up. That is a **scorecard**, and anyone who reads it knows
# what to change. Can we find the best card for people who will?
#
# ## The mathematics
#
# Give a column the edges τ₁ < τ₂ < …, and a weight wₖ for each. Its part of the score is
#
# > Σₖ wₖ·[x ≥ τₖ],
#
# where the bracket is 1 if it holds, and 0 if not. So each weight is a **step** from one bin to the
# next. A penalty λ‖w‖² on the steps keeps the shape smooth, and the score is still linear in the
# weights.
#
# A user's best move depends on the card, unless the column is **monotone**. If every step is up,
# a user who wants approval raises x as far as they can, whatever the steps' sizes. If every step is
# down, they lower it. So once each column that can move has a **direction**, we know where everyone
# ends, and fitting the card to those moved rows is a convex problem.
#
# What is left is the choice of directions, and k columns have 2ᵏ choices. The branch and bound of
# lesson 8 searches them. Its relaxation lets a column use a rising and a falling shape at once, at
# the price λ(‖rising‖ + ‖falling‖)², which is the true penalty whenever one of the two is 0.
#
# ## The code
#
# Makers of red wine want it to be called good. They can add sulphates and sugar, and take out
# volatile acid and sulphur dioxide, but can do nothing about the rest. A third of them try fully, a
# third try half as hard, and a third do nothing. A card takes the columns as they are, so the room
# to move is in the columns' own units. Every third wine is held out.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from marking import check

import gsc_cvx as gsc
from gsc_cvx import catalogue

wines = catalogue.read_table("wine_red")
is_good = (wines.pop("quality") >= 6).astype(int)
held_out = wines.index % 3 == 0
room = gsc.BoxCost(
    up={"sulphates": 0.3, "residual_sugar": 2},
    down={"volatile_acidity": 0.3, "total_sulfur_dioxide": 60},
    lower=0,
)
users = {"z": 1, "budget": gsc.Budgets([0, 0.5, 1]), "cost": room}

problem = gsc.ScorecardProblem(wines[~held_out], is_good[~held_out], bins=6, **users)
result = gsc.solve(problem)
card = problem.scorecard(result)
print(result.message)
table = card.to_frame()
print(table[table.column.isin(["alcohol", "sulphates"])].round(1).to_string(index=False))

# %% [markdown]
# Points are scores on the lenders' usual scale, where 20 more points double the odds of being good.
#
# The plain card is the best one for makers who do not move. We judge both on the held-out wines,
# by the **AUC**: the chance that a good wine outscores a bad one. Unlike accuracy, it does not
# depend on where the threshold is, so tuning that as in lesson 10 would not help the plain card.

# %%
plain_problem = problem.replace(budget=0)
cards = {"Plain": plain_problem.scorecard(gsc.solve(plain_problem)), "Strategic": card}
auc = {}
for name, each in cards.items():
    outcome = gsc.evaluate(each, wines[held_out], is_good[held_out], **users)
    auc[name] = {"if nobody moves": outcome.before.auc, "after moving": outcome.after.auc}
print(pd.DataFrame(auc).map("{:.1%}".format))

# %% [markdown]
# ## The picture
#
# The strategic card gives up a little where nobody moves, and keeps more once they do. It is
# flatter where a maker's room can carry a wine across, and it leans more on alcohol, which they
# cannot change.

# %%
figure, panels = plt.subplots(1, 4, figsize=(11, 3.4), layout="constrained", sharey=True)
shown = "sulphates", "volatile_acidity", "total_sulfur_dioxide", "alcohol"
for ax, column in zip(panels, shown, strict=True):
    values = np.linspace(*wines[column].quantile([0.01, 0.95]), 300)
    rows = wines.iloc[[0] * len(values)].assign(**{column: values})
    for (name, each), colour in zip(cards.items(), ("#d55e00", "#0072b2"), strict=True):
        points = each.points(rows)
        ax.plot(values, points - points.min(), color=colour, label=name)
    ax.set_xlabel(column.replace("_", " "))
panels[0].set_ylabel("Points")
panels[0].legend(frameon=False)
plt.show()

# %% [markdown]
# A card on paper has whole points. The rounded card is not optimal, and an audit says by how much.

# %%
audit = gsc.certify(problem, card.rounded(), proof=result)
print(f"whole points make the objective {audit.excess:.3%} worse")

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **11a.** A column has rising `edges`, and `points` for each of its bins, which need not be
# monotone. A user at x can reach any value from x − `down` to x + `up`. Return the most points that
# they can get. A value on an edge belongs to the bin above it.


# %%
def best_points(x, down, up, edges, points):
    return ...


check("11a", best_points)

# %% [markdown]
# **11b.** Everyone has a budget of 1, and can only raise `sulphates`. Choose how far, so that the
# best card has no use for that column: its points must differ by less than 1. Look at the edges in
# `card.edges`.

# %%
room_to_rise = ...
check("11b", room_to_rise)
