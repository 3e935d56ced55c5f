# %% [markdown]
# # 5. Auditing a gradient-trained model
#
# **The question.** Adam's loss has stopped falling. Is the model as good as it can be?
#
# ## The mathematics
#
# A trace that no longer falls shows that the method has stopped making progress, and nothing else.
# At the optimum some users sit on the s-hinge's kink, where the KKT conditions hold for a mix of
# the slopes on either side, and for neither slope alone. So no gradient vanishes, and a fixed step
# size bounces for ever. With aligned users there are local minima too.
# A verdict needs a second model and a proven bound:
#
# > bound ≤ optimum ≤ objective of the best model found ≤ objective of the audited model.
#
# If the last is within the tolerance of the first, the model is **optimal**. If the best model
# beats it by more than the tolerance, it is **suboptimal**. Otherwise the audit is **undecided**.
#
# ## The code
#
# Train on the red wine data with the settings of Levanon and Rosenfeld, and audit the outcome.

# %%
import matplotlib.pyplot as plt
from marking import check

import gsc_cvx as gsc
from gsc_cvx import catalogue, plot, responses
from gsc_cvx.gradient import train

problem = catalogue.load("wine_red-budget2-noise10").problem
adam = train(problem, "adam", seed=0)
audit = gsc.certify(problem, adam)
print(audit.message)

# %% [markdown]
# `certify` takes arrays, a scikit-learn model or a PyTorch layer in the same way. An excess in the
# objective need not be one in accuracy, so look at both.

# %%
for name, model in ("Adam", adam), ("best", audit.best):
    accuracy = responses.respond_in(problem, model.coef, model.intercept).accuracy(problem.y)
    print(f"{name}: accuracy {accuracy:.1%}")

# %% [markdown]
# A smaller step gets nearer. Only the audit can say how near, and the better model passes it.

# %%
patient = train(problem, "adam", learning_rate=0.002, seed=0)
second_audit = gsc.certify(problem, patient)
print(f"a smaller step: {second_audit.verdict}, by {second_audit.excess:.2%}")
last_audit = gsc.certify(problem, audit.best)
print(f"the best model: {last_audit.verdict}")

# %% [markdown]
# ## The picture
#
# On the left, the published step falls within a few epochs, and then bounces about a level well
# above the bound. The smaller step seems to reach the bound. On the right is the gap, on a log
# scale: the smaller step bounces too, only lower. `plot.trace` takes your own optimiser's
# objectives or iterates in the same way.

# %%
runs = {"Step 0.05": adam, "Step 0.002": patient}
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
plot.trace(runs, audit.best, ax=left)
plot.trace(runs, audit.best, gap=True, ax=right)
plt.show()

# %% [markdown]
# ## Exercises
#
# Put your answer in the place of `...`, and run the cell. `check` says what is wrong with it.
# There are [worked solutions](../examples/solutions.md).
#
# **5a.** Two aligned users are at x = −1 and 1, with y = −1 and +1, a budget of 2 and λ = 0.1.
# Find a start, such as `([0.5], 0)`, from which Adam ends in the wrong valley.

# %%
start = ...
check("5a", start)

# %% [markdown]
# **5b.** Find a `learning_rate`, `batch_size` and `epochs` with which Adam passes an audit on the
# wine, at a tolerance of 0.1%. Give them as a dict. Where does the bouncing come from?

# %%
settings = ...
check("5b", settings)
