"""The exercises on margins, losses, the relaxation, certificates and audits."""

import numpy as np

import gsc_cvx as gsc
from gsc_cvx import catalogue, conic
from gsc_cvx.gradient import train
from marking.answers import Wrong, call, clouds, compare, model, numbers, require

SIX_USERS = np.array([[-3, 2], [-3, -2], [-5, 0], [3, 1], [3, -1], [6, 3]])
SIX_LABELS = np.array([-1, -1, -1, 1, 1, 1])


def mark_1a(budget):
    budget = numbers(budget)
    problem = gsc.HardMarginProblem(SIX_USERS, SIX_LABELS, -SIX_LABELS, budget=budget)
    result = gsc.solve(problem)
    require(result.objective < 1e-3, f"an s-margin of {result.objective:.3g} is still left.")
    nearly = gsc.HardMarginProblem(SIX_USERS, SIX_LABELS, -SIX_LABELS, budget=0.999 * budget)
    require(gsc.solve(nearly).objective > 0, "a smaller budget already leaves no margin.")
    return "The adversaries' budget comes straight off the plain margin."


def mark_1b(answer):
    w, b = model(answer, 2)
    problem = gsc.HardMarginProblem(SIX_USERS, SIX_LABELS, z=-1, budget=1)
    audit = gsc.certify(problem, w, b)
    if audit.verdict != "optimal":
        margins = SIX_LABELS * ((SIX_USERS @ w + b) / np.linalg.norm(w) - 1)
        raise Wrong(
            f"your s-margin is {audit.objective:.3g}, and {audit.best.objective:.3g} is possible. "
            f"The user at {SIX_USERS[margins.argmin()].tolist()} has the least."
        )
    return audit.message


def mark_2a(s_hinge):
    X, y = clouds()
    z, w, b = np.tile([1, 1, -1, 1], 10), np.array([0.5, 1.2]), -0.7
    budget, norm = 1.7, 1.3

    def loss(shift, intercept=b):
        return np.maximum(1 - y * (X @ w + intercept) - shift, 0)

    gain = y * z * budget * norm
    slips = {
        "that is the standard hinge, in which nobody moves.": loss(0),
        "a move of length ρ changes the score by ρ‖w‖, not by ρ.": loss(gain / norm),
        "the budget is missing: c is yzρ.": loss(gain / budget),
        "the score includes the intercept.": loss(gain, 0),
        "a move helps the margin only where z = y, so c is yzρ, not zρ.": loss(y * gain),
        "the sign of c is reversed: a user who wants their true label gains margin.": loss(-gain),
        "a loss is never negative.": 1 - y * (X @ w + b) - gain,
    }
    given = call(s_hinge, X, y, z, w, b, budget)
    compare(given, loss(gain), slips, "that is not max(0, 1 − y(w·x + b) − c‖w‖) for each user.")
    return "That is each user's s-hinge."


def mark_2b(algorithm_2):
    X, y = clouds()
    for users, z in ("adversarial", -y), ("gaming", np.ones(len(y))):
        w, b = model(call(algorithm_2, X, y, z, 0.05, 0.5), 2)
        audit = gsc.certify(gsc.SoftMarginProblem(X, y, z, lam=0.05, budget=0.5), w, b)
        require(audit.verdict == "optimal", f"with {users} users: {audit.message}")
    return "The checker proves your models optimal, for adversarial and for gaming users."


def mark_3a(answer):
    x, y = numbers(answer, 2, 3)
    problem = gsc.SoftMarginProblem(x[:, None], y, z=y, lam=0.1, budget=2)
    relaxed = conic.soft_margin_form(problem).program.solve(solver="CLARABEL")
    optimum = gsc.solve(problem).objective
    found = f"gives {relaxed:.4g}, and the optimum is {optimum:.4g}."
    require(relaxed < 0.9 * optimum, f"the relaxation {found} What if no threshold separates them?")
    return f"The relaxation {found}"


def mark_3b(largest_error):
    low, high = np.array([0.1, -0.7, 0.2]), np.array([0.5, 0.1, 0.4])
    squares = (high - low) ** 2
    slips = {
        "at the middle, each of the two factors is half of the side.": squares.sum(),
        "the errors of all the coordinates add up.": squares.max() / 4,
        "the secant is exact at the corners; look inside.": 0.0,
    }
    hint = "in one coordinate the error is (u − l)(h − u). Where is that largest?"
    compare(call(largest_error, low, high), squares.sum() / 4, slips, hint)
    return "Halving every side leaves a quarter of the error."


def _proves(alpha, problem, target):
    alpha = numbers(alpha, 3)
    imbalance = alpha @ problem.y
    # Answers may be rounded. The checker scales the heavier class down, which costs a little.
    is_balanced = abs(imbalance) <= 0.01 * np.abs(alpha).sum()
    require(is_balanced, f"Σαᵢyᵢ is {imbalance:.3g}, so the intercept does not cancel.")
    require(0 <= alpha.min() <= alpha.max() <= 0.334, "each αᵢ must be from 0 to 1/m = 1/3.")
    bound = gsc.verify(problem, gsc.MarginCertificate.from_dual(alpha))
    require(bound >= 0.99 * target, f"your α is valid, but proves only {bound:.4g}.")
    return f"The checker accepts the bound {bound:.4g}."


def mark_4a(alpha):
    y = np.array([-1, -1, 1])
    return _proves(alpha, gsc.SoftMarginProblem([[-4], [-1], [3]], y, -y, lam=0.1, budget=1), 0.1)


def mark_4b(alpha):
    problem = gsc.SoftMarginProblem([[0], [1], [3]], [1, -1, 1], [1, -1, 1], lam=0.1, budget=2)
    optimum = gsc.solve(problem).objective
    return f"{_proves(alpha, problem, 0.025)} No α proves more, yet the optimum is {optimum:.4g}."


def mark_5a(start):
    problem = gsc.SoftMarginProblem([[-1], [1]], [-1, 1], z=[-1, 1], lam=0.1, budget=2)
    w, b = model(start, 1)
    require(max(abs(w[0]), abs(b)) <= 3, "keep w and b from −3 to 3, within Adam's reach.")
    adam = train(problem, "adam", start=(w, b))
    audit = gsc.certify(problem, adam)
    ending = f"Adam ends at w = {adam.coef[0]:.2f}"
    require(audit.excess > 3, f"{ending}, in the optimum's own valley.")
    return f"{ending}. {audit.message}"


def mark_5b(settings):
    require(isinstance(settings, dict), "give the settings as a dict.")
    unknown = settings.keys() - {"learning_rate", "batch_size", "epochs"}
    require(not unknown, "set only learning_rate, batch_size and epochs.")
    problem = catalogue.load("wine_red-budget2-noise10").problem
    adam = train(problem, "adam", **settings)
    audit = gsc.certify(problem, adam, tol=1e-3, stop_early=True)
    late = adam.trace[len(adam.trace) * 3 // 4 :]
    cause = "still bounces" if (np.diff(late) > 1e-4 * late[-1]).any() else "needs to go further"
    require(audit.verdict == "optimal", f"the trace {cause}. {audit.message}")
    return audit.message
