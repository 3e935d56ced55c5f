"""Train a classifier with the package strategic-ml, and audit it on its own objective.

gsc-cvx needs neither that package nor PyTorch. To run this: pip install strategic-ml matplotlib
"""

import logging
import warnings

import pytorch_lightning as lightning
import strategic_ml as sml
import torch
from torch.utils.data import DataLoader, TensorDataset

import gsc_cvx as gsc
from gsc_cvx import catalogue

LAM = 0.01


class AlignedUsers(sml.LinearAdvDelta):
    """Users who want their true label. The package has only gaming and adversarial ones."""

    def get_z(self, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return y


def train(X: torch.Tensor, y: torch.Tensor, users: type) -> tuple[torch.nn.Linear, float]:
    """The layer that the package trains, and the value that it gives its own objective."""
    lightning.seed_everything(0, verbose=False)
    model = sml.LinearModel(X.shape[1])
    delta = users(cost=sml.CostNormL2(dim=1), strategic_model=model)
    loss = sml.StrategicHingeLoss(model, delta)
    regulariser = sml.LinearL2Regularization(LAM)
    batches = DataLoader(TensorDataset(X, y), batch_size=16, shuffle=True)
    suit = sml.ModelSuit(
        model=model,
        delta=delta,
        loss_fn=loss,
        linear_regularization=[regulariser],
        train_loader=batches,
        validation_loader=batches,
        test_loader=batches,
        training_params={"optimizer_class": torch.optim.Adam, "optimizer_params": {"lr": 0.05}},
    )
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    lightning.Trainer(
        max_epochs=200, accelerator="cpu", limit_val_batches=0, enable_checkpointing=False, **quiet
    ).fit(suit)
    return model.model, (loss(X, y) + regulariser(model)).item()


def main() -> None:
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="pytorch_lightning")
    heart = catalogue.load("heart-budget2-noise0").problem
    X, y = torch.tensor(heart.X).float(), torch.tensor(heart.y).float()[:, None]
    # The package's L2 term is λ(‖w‖ + |b|), and its budget is 2.
    penalty = gsc.Penalty(norm=LAM, intercept_lasso=LAM)
    for title, z, users in [
        ("Gaming users", 1, sml.LinearStrategicDelta),
        ("Adversarial users", -heart.y, sml.LinearAdvDelta),
        ("Aligned users", heart.y, AlignedUsers),
    ]:
        layer, their_objective = train(X, y, users)
        audit = gsc.certify(
            gsc.SoftMarginProblem(heart.X, heart.y, z, lam=0, penalty=penalty), layer
        )
        print(f"{title}: its objective is {their_objective:.6g}, ours {audit.objective:.6g}.")
        print(f"  {audit.message}")


if __name__ == "__main__":
    main()
