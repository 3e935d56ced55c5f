from benchmarks import budgets


def test_training_for_the_mixture_beats_a_tuned_threshold_on_wine(capsys):
    scores = budgets.main(["--splits", "1"])["unknown"].iloc[0]
    assert scores["Trained for the mixture"] > scores["Plain, threshold tuned"] > scores["Plain"]
    assert "inf s" not in capsys.readouterr().out
