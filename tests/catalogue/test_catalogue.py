import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx import catalogue


def test_the_catalogue_has_every_family():
    counts = {
        kind: len(catalogue.names(kind, real=True, external=True))
        for kind in ("soft", "performative", "hard", "stackelberg", "sphere")
    }
    assert counts == {"soft": 36, "performative": 14, "hard": 4, "stackelberg": 8, "sphere": 0}
    assert len(catalogue.names("soft", real=True)) == 24
    assert len(catalogue.names(real=False)) == 17


@pytest.mark.parametrize("name", catalogue.names())
def test_every_shipped_instance_loads_with_a_consistent_answer(name):
    instance = catalogue.load(name)
    assert instance.source
    if instance.relaxation is not None:
        exact = instance.relaxation == pytest.approx(instance.best_known, rel=2e-6)
        assert exact == instance.relaxation_exact
    if instance.coef is not None:
        model = [instance.coef] + ([] if instance.intercept is None else [instance.intercept])
        assert instance.problem.objective(*model) == pytest.approx(instance.best_known)


def test_margin_data_is_standardised_and_the_first_rows_of_every_ten_are_mistaken():
    problem = catalogue.load("wine_red-budget0.5-noise30").problem
    assert problem.X.shape == (1599, 11)
    assert np.allclose(problem.X.mean(axis=0), 0)
    assert np.allclose(problem.X.std(axis=0), 1)
    assert (problem.y == 1).sum() == 855
    assert list(np.flatnonzero(problem.z != problem.y)[:5]) == [0, 1, 2, 10, 11]
    assert (problem.budget == 0.5).all()


def test_regression_data_leaves_out_the_second_output():
    problem = catalogue.load("building-plus20").problem
    assert problem.X.shape == (372, 107)
    assert (problem.X.min(), problem.X.max()) == (0, 1)
    assert (problem.z == problem.y + 20).all()


@pytest.mark.parametrize(
    ("data", "shape"),
    [("heart", (270, 14)), ("german", (1000, 30)), ("wine_red_original", (1599, 12))],
)
def test_tables_are_read_in_their_own_formats(data, shape):
    assert catalogue.read_table(data).shape == shape


def test_external_data_comes_from_the_callers_folder(tmp_path):
    name = "credit-budget2-noise0"
    with pytest.raises(gsc.InvalidInput, match="pass data_dir"):
        catalogue.load(name)
    with pytest.raises(gsc.InvalidInput, match=r"no credit\.csv"):
        catalogue.load(name, tmp_path)
    (tmp_path / "credit.csv").write_text("a,spam\n1,0\n5,1\n")
    with pytest.raises(gsc.InvalidInput, match="default_next_month"):
        catalogue.load(name, tmp_path)
    (tmp_path / "credit.csv").write_text("a,default_next_month\n1,0\n5,1\n")
    assert catalogue.load(name, tmp_path).problem.X.tolist() == [[-1], [1]]


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(gsc.InvalidInput, match="nearest are base-soft"):
        catalogue.load("base_soft")


def test_a_benchmark_judges_retraining_on_a_performative_instance():
    name = "wine_red-gaming-eps1-ridge"
    table = gsc.benchmark(lambda problem, seed: gsc.retrain(problem)[-1], name, seeds=1)
    assert table.verdict.tolist() == ["suboptimal"]
    assert table.bound[0] == pytest.approx(catalogue.load(name).best_known, rel=1e-6)


def test_perdomo_et_als_rows_are_standardised_before_they_are_chosen(tmp_path):
    table = pd.DataFrame(np.tile(np.c_[[0, 9, 2, 4.0]], 10)).assign(SeriousDlqin2yrs=[0, 1, 1, 0])
    table.iloc[1, 3] = np.nan
    table.to_csv(tmp_path / "give_me_some_credit.zip")
    problem = catalogue.load("give_me_some_credit-gaming-eps1", tmp_path).problem
    assert problem.X[:, 9] == pytest.approx(np.array([0, -1, 1]) * 1.5**0.5)
    assert (problem.y.tolist(), problem.z.tolist()) == ([1, -1, -1], [-1, -1, -1])
