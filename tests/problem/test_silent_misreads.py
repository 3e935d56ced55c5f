import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gsc_cvx as gsc


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_a_mask_of_columns_chooses_only_the_true_ones(kind):
    assert gsc.NormCost(immutable=kind({"a": False, "b": True})).immutable == ("b",)
    assert gsc.Constraints(nonnegative=kind({"a": True, "b": False})).nonnegative == ("a",)


def test_a_pipeline_warns_unless_the_problem_is_known_to_be_on_its_columns():
    X, y = 100 + np.c_[[0.0, 1, 2, 3]], [0, 1, 0, 1]
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    for call in gsc.certify, gsc.SoftMarginProblem.objective:
        with pytest.warns(gsc.ModelWarning, match="last step"):
            call(gsc.SoftMarginProblem(X, y, 1), pipeline)
        with warnings.catch_warnings(action="error"):
            call(gsc.problem_like(pipeline, X, y, 1, budget=0), pipeline)
