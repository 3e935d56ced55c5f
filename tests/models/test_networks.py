"""PyTorch is no dependency, so these stand in for the parts of it that the reader uses."""

import numpy as np
import pytest
from scipy.special import expit, log_softmax

import gsc_cvx as gsc

PROBLEM = gsc.SoftMarginProblem([[0.0, 3], [1, 1], [4, 2], [5, 0]], [1, 1, -1, -1], 1)
EXPECTED = PROBLEM.objective([-1, 2], 3)


class Tensor:
    def __init__(self, values):
        self.values = np.array(values, dtype=float)
        self.tolist, self.new_tensor = self.values.tolist, Tensor

    def detach(self): ...

    def element_size(self):
        return 4


class Module:
    def __init__(self, weight, bias, last=lambda scores: scores, **others):
        self.state = {"net.0.weight": Tensor(weight), "net.0.bias": Tensor(bias), **others}
        self.forward = lambda rows: last(rows.values @ np.transpose(weight) + bias)
        self.training = True

    def __call__(self, rows):
        return Tensor(self.forward(rows) * (0 if self.training else 1))  # as dropout might

    def state_dict(self):
        return self.state

    def modules(self):
        return [self]

    def eval(self):
        self.training = False
        return self


@pytest.mark.parametrize(
    "module",
    [
        Module([[-1, 2]], [3]),
        Module([[-1, 2]], [3], expit),
        Module([[2, 1], [1, 3]], [-1, 2], lambda scores: log_softmax(scores, axis=1)),
    ],
)
def test_one_linear_layer_is_read_from_a_module_or_a_checkpoint(module):
    state = module.state_dict()
    for model in module, state, {"epoch": 3, "model_state_dict": state}:
        assert PROBLEM.objective(model) == EXPECTED
    assert module.training


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (Module([[-1, 2]], [3], np.negative), "not that of its linear layer"),
        (Module([[-1, 2]], [0], lambda scores: scores.clip(0)), "not that of its linear layer"),
        (Module([[1, 2]], [3], **{"net.2.weight": Tensor([[1]])}), "'net.0.bias', 'net.2.weight'"),
        (Module([[1, 2]], [3], mean=Tensor([0, 1])).state_dict(), "'net.0.bias', 'mean'"),
        (Module(np.ones((3, 2)), [1, 2, 3]), "single output, or one for each of two classes"),
    ],
)
def test_anything_else_is_refused_with_its_keys(model, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        PROBLEM.objective(model)
