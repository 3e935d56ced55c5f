# %% [markdown]
# # 7. A lender's case, from file to report
#
# **The question.** A lender scores applicants, who will learn the rule and adjust what they can.
# Nobody can change their past, but anyone can ask for a shorter loan. Which rule holds up?
#
# ## The mathematics
#
# Split the weights into those of the movable features, v, and of the immutable ones. A move can
# change only the first part of the score. If one unit of feature j costs sⱼ, a budget ρ buys
#
# > ρt more score, where t = ‖v/s‖.
#
# So t takes the place of ‖w‖ in the s-hinge. Every applicant wants the loan, z = +1, and all have
# one budget, so the lender can raise the threshold by exactly ρt. The problem is then convex.
#
# ## The code
#
# The file is the German credit data, with 1,000 applicants. We leave out sex, marital status and
# origin. Five features can move, and `--standardize` measures moves in standard deviations. One
# in the loan's amount costs three times as much as one in the others.

# %%
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np  # noqa: F401 (for the exercises)
import pandas as pd
from marking import check

from gsc_cvx import catalogue

folder = Path("out")
folder.mkdir(exist_ok=True)
shutil.copyfile(catalogue.data_path("german"), folder / "loans.csv")


def gsc_cvx(arguments):
    """Run `gsc-cvx ARGUMENTS` in that folder, and return what it prints."""
    command = [sys.executable, "-m", "gsc_cvx", *shlex.split(arguments)]
    process = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    print(process.stderr, end="")  # its notes and warnings
    process.check_returncode()
    return process.stdout


settings = """
    svm loans.csv --label GoodCustomer --positive 1 --users gaming --standardize
    --drop Gender,Single,ForeignWorker --scale LoanAmount=3
    --movable LoanDuration,LoanAmount,LoanRateAsPercentOfIncome,HasTelephone,HasGuarantor
"""
summary = gsc_cvx(f"{settings} --budget 2 --out strategic.gsc --report lender.html")
print(summary[: summary.index("  Feature ")].rstrip())  # the weights follow

# %% [markdown]
# The two warnings say that movers end with half a telephone, or more than one: a norm knows no
# limits. Lesson 10 gives moves their limits.
#
# The verdict follows them. A *plain model* is fitted as if nobody moved, and the comparison gives
# each model its best threshold, or *cut-off*. It finds no clear gain, just as the mathematics says:
# with one known budget, a higher threshold is all that strategic training brings.
#
# The command wrote [a report](out/lender.html) for people, and a result file for auditors. Anyone
# who has the data can check the result file, without a solver. The check repeats the warnings.

# %%
checked = json.loads(gsc_cvx("verify strategic.gsc loans.csv --json"))
print({name: checked[name] for name in ("verified", "status", "objective", "bound")})

# %% [markdown]
# What would a lender lose by ignoring the moves, and keeping the old threshold? Fit that *naive*
# rule with a budget of 0, and let the same applicants respond to both rules.

# %%
gsc_cvx(f"{settings} --budget 0 --out naive.gsc")
granted = {}
for rule in "naive", "strategic":
    gsc_cvx(f"predict {rule}.gsc loans.csv --budget 2 --keep GoodCustomer --out {rule}.csv")
    decisions = pd.read_csv(folder / f"{rule}.csv")
    shares = (decisions[["label", "label_after"]] == 1).groupby(decisions.GoodCustomer).mean()
    granted[f"{rule},\nif nobody moved"] = shares.label
    granted[f"{rule},\nafter moving"] = shares.label_after
granted = pd.DataFrame(granted).rename({-1: "Bad risks", 1: "Good risks"}).T
print(granted.rename(lambda name: name.replace("\n", " ")).round(2))

# %% [markdown]
# ## The picture
#
# Once applicants respond, the naive rule lets far more bad risks through. The strategic rule ends
# with the very decisions that the naive one was meant to make. It has a price that the objective
# does not count: some good risks must now move to get the loan that they would have had anyway.

# %%
figure, ax = plt.subplots(figsize=(7.2, 3.8), layout="constrained")
granted.plot.bar(ax=ax, rot=0, color=["#d55e00", "#0072b2"], ylabel="Share who get the loan")
ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
plt.show()

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **7a.** By how much must the lender raise the threshold? `scale` holds each feature's cost, and
# `movable` is true or false for each.


# %%
def increase(w, scale, movable, budget):
    return ...


check("7a", increase)

# %% [markdown]
# **7b.** An applicant needs `gain` more score. Which move of all the features costs least?


# %%
def cheapest_move(w, scale, gain):
    return ...


check("7b", cheapest_move)
