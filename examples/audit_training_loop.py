"""Audit a PyTorch training loop after each epoch, and stop it once its gap is proven small.

gsc-cvx does not need PyTorch. To run this: pip install torch
"""

import torch

import gsc_cvx as gsc
from gsc_cvx import catalogue

LAM, BUDGET = 0.01, 0.5
GOOD_ENOUGH = 1e-3  # the relative gap at which to stop
MOST_EPOCHS = 60


def objective(
    layer: torch.nn.Linear, X: torch.Tensor, y: torch.Tensor, z: torch.Tensor
) -> torch.Tensor:
    """λ‖w‖² plus the mean logistic loss, where each user moves the score by ρ‖w‖ towards z."""
    norm = layer.weight.norm()
    margins = y * (layer(X)[:, 0] + z * BUDGET * norm)
    return LAM * norm**2 + torch.nn.functional.softplus(-margins).mean()


def main() -> None:
    wine = catalogue.load("wine_red-budget2-noise30").problem
    problem = gsc.SoftMarginProblem(wine.X, wine.y, wine.z, lam=LAM, budget=BUDGET, loss="logistic")
    # One search proves a bound. Each audit after it only sets the model against that bound.
    proof = gsc.solve(problem)

    torch.manual_seed(0)
    X, y, z = (torch.tensor(values).float() for values in (wine.X, wine.y, wine.z))
    layer = torch.nn.Linear(X.shape[1], 1)
    model = torch.nn.Sequential(layer, torch.nn.Sigmoid())
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.9)

    print("Epoch  Objective  Proven gap  Excess at its best scale")
    for epoch in range(1, MOST_EPOCHS + 1):
        for batch in torch.randperm(len(y)).split(200):
            optimizer.zero_grad()
            objective(layer, X[batch], y[batch], z[batch]).backward()
            optimizer.step()
        schedule.step()
        audit = gsc.certify(problem, model, proof=proof, tol=GOOD_ENOUGH)
        figures = f"{audit.objective:9.5f}  {audit.gap:10.3%}  {audit.excess_at_best_scale:24.3%}"
        print(f"{epoch:5}  {figures}")
        if audit.verdict == "optimal":
            break
    print(audit.message)
    print(f"PyTorch's own value of the objective is {objective(layer, X, y, z).item():.5f}.")


if __name__ == "__main__":
    main()
