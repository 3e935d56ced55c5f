import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FOLDER = Path(__file__).parents[2] / "examples" / "experiments"


def test_the_experiment_runs_on_a_table_of_the_papers_shape(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 10)))
    table["SeriousDlqin2yrs"] = (table[0] + table[1] + 2 * random.normal(size=200) > 0) * 1
    table.to_csv(tmp_path / "give_me_some_credit.zip")
    monkeypatch.syspath_prepend(FOLDER)
    main = runpy.run_path(str(FOLDER / "performative.py"))["main"]
    free, penalised = main([str(tmp_path), "--quick", "--out", str(tmp_path / "a.png")]).values()
    assert free["retraining: rounds"] == [3]
    assert free["retraining: above the optimum"] == pytest.approx([0], abs=1e-8)
    assert penalised["proven optimum"][0] > free["proven optimum"][0]
