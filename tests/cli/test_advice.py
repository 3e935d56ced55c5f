WINE = "DATA/wine_red.csv --label quality --threshold 6 --users aligned --budget 2 --standardize"


def test_a_search_that_is_cut_short_names_the_flag(run):
    outcome = run(f"svm {WINE} --time-limit 0 --json", status=3)
    assert outcome.json["status"] == "time_limit"
    assert "--time-limit" in outcome.json["message"]


def test_a_method_that_does_not_fit_in_memory_names_the_flags(run):
    line = "regress exact.csv --label y --gamma 0.1 --target z --method eigen --max-memory 1e-9"
    assert "--method krylov, or raise --max-memory" in run(line, status=2).stderr
