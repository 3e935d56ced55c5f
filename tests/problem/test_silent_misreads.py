import pandas as pd
import pytest

import gsc_cvx as gsc


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_a_mask_of_columns_chooses_only_the_true_ones(kind):
    assert gsc.NormCost(immutable=kind({"a": False, "b": True})).immutable == ("b",)
    assert gsc.Constraints(nonnegative=kind({"a": True, "b": False})).nonnegative == ("a",)
