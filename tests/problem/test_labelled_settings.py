import pandas as pd
import pytest

import gsc_cvx as gsc

RULES = pd.DataFrame([[1, 0], [0, 1]], index=["first", "second"], columns=["a", "b"])
IN_ORDER, REVERSED = pd.Series({"first": 1, "second": 5}), pd.Series({"second": 5, "first": 1})


def test_limits_and_shares_in_another_order_are_refused():
    assert gsc.Constraints(matrix=RULES, lower=IN_ORDER).lower.tolist() == [1, 5]
    with pytest.raises(gsc.InvalidInput, match="lower has the row labels of matrix"):
        gsc.Constraints(matrix=RULES, lower=REVERSED)
    with pytest.raises(gsc.InvalidInput, match="upper has the row labels of lower"):
        gsc.Constraints(matrix=RULES.to_numpy(), lower=IN_ORDER, upper=REVERSED)
    with pytest.raises(gsc.InvalidInput, match="shares has the row labels of values"):
        gsc.Budgets(IN_ORDER, REVERSED)
