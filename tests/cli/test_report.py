import hashlib
import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

NAME = "</td><img src=x onerror=alert(1)><script>document.title=1</script>&amp; $^$ {{7*7}} 年"
# Loads the report in a frame as wide as a phone, and writes what the browser made of it.
INSPECTOR = """<!DOCTYPE html><meta charset="utf-8"><iframe src="report.html" width="390"></iframe>
<script>onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)];
  const width = page.documentElement.clientWidth;
  const isCut = word =>
    word.getClientRects().length != 1 || word.getBoundingClientRect().right > width;
  document.body.textContent = JSON.stringify({
    title: page.title,
    names: all("#weights th bdi").map(cell => cell.textContent),
    tables: all("table.numbers").map(table => table.id),
    cut: all(".numbers td span").filter(isCut).map(word => word.textContent),
    pictures: all("img").map(image => image.naturalWidth),
    outside: all("script, link, [href], [src]:not([src^='data:'])").length,
    overflow: page.documentElement.scrollWidth - width,
  });
};</script>"""


@pytest.fixture
def chromium():
    names = "chromium", "chromium-browser", "google-chrome"
    if browser := next(filter(None, map(shutil.which, names)), None):
        return browser
    (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no Chromium on PATH")


def inspect(browser):
    Path("inspector.html").write_text(INSPECTOR)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        f"--user-data-dir={Path('profile').resolve()}",
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    command = [browser, *flags, "--dump-dom", Path("inspector.html").resolve().as_uri()]
    dom = subprocess.run(command, check=True, capture_output=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))


def text_of(element):
    page = Path("report.html").read_text(encoding="utf-8")
    inside = re.search(rf'<(\w+)[^>]* id="{element}">(.*?)</\1>', page, re.DOTALL)[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", inside)).split())


def test_a_phone_shows_every_number_whole_and_names_as_text(run, chromium):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({NAME: rng.normal(size=200) * 1e6, "<i>": rng.normal(size=200)})
    people["y"] = people[NAME] / 5e5 + rng.normal(size=200) > 0
    people["sex"] = np.where(people["<i>"] > 0, "<b>", "m")
    people.to_csv("a&amp;b.csv", index=False)
    Path("m").write_text('{"coef": [7.95e-7, -7.95e-05], "intercept": 0}')
    run(
        "certify m svm a&amp;b.csv --label y --positive True --users gaming --up 0.5sd "
        "--immutable <i> --standardize --loss logistic --group sex --report report.html",
        status=1,
    )
    seen = inspect(chromium)
    assert seen.pop("title").endswith(": a&amp;b.csv")
    assert {"comparison", "changes", "groups", "calibration", "weights"} < set(seen.pop("tables"))
    assert seen.pop("pictures") == [pytest.approx(920, abs=2)]  # as matplotlib rounds it
    assert seen == {
        "names": [NAME, "<i> (immutable)", "(intercept)"],
        "cut": [],
        "outside": 0,
        "overflow": 0,
    }


@pytest.mark.usefixtures("no_pictures")
def test_the_terminal_and_the_page_open_with_one_verdict(run):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"x": rng.normal(size=400), "secret": rng.normal(size=400), "note": "a"})
    people.assign(y=people["secret"] > 0).to_csv("d", index=False)
    Path("m").write_text('{"coef": {"secret": 1}, "intercept": 0}')
    line = "svm d --label y --positive True --users gaming --budget 0.1 --features x --holdout 0.5"
    printed = " ".join(run(f"{line} --against m --report report.html").stdout.split())
    assert text_of("headline") == "Worse than the model in production"
    assert printed.startswith(f"{text_of('headline')}. {text_of('lead')}")
    digest = hashlib.sha256(Path("d").read_bytes()).hexdigest()
    assert f"d SHA-256 {digest}" in text_of("data")
    assert text_of("data").endswith("Columns left out secret, note")


def test_the_report_has_the_answer_and_a_command_that_verifies_it(run, base):
    run(f"{base} --lam 0.1 --out './-my result.gsc' --encoding latin-1 --report report.html")
    assert text_of("verdict") == "Optimal"
    assert (
        text_of("weights")
        == "Feature Per unit Per std. dev. x 0.222222 1.482 (intercept) -0.555556"
    )
    assert text_of("command").startswith(f"gsc-cvx {base} --lam 0.1")
    assert run(f"{text_of('verify').replace('gsc-cvx verify', 'verify --json')}").json["verified"]


@pytest.mark.usefixtures("no_pictures")
def test_a_report_names_no_folder(run):
    home = Path("home", "ada").resolve()
    home.mkdir(parents=True)
    rows = "".join(f"{k}.5,{k % 2},{'pq'[k > 0]}\n" for k in range(40))
    (home / "d.csv").write_text(f"x,y,team\n{rows}")
    (home / "t.csv").write_text(f"x,y,team\n{rows}50,1,p\n")
    (home / "m").write_text('{"coef": [1], "intercept": 0}')
    line = f"certify {home}/m svm {home}/d.csv --label y --users aligned --budget 0 --group team"
    run(f"{line} --test={home}/./t.csv --out {home}/r --report {home}/../../report.html", 1)
    assert "ada" not in Path("report.html").read_text(encoding="utf-8")
    assert text_of("verify") == "gsc-cvx verify r d.csv"


def test_an_audit_sets_the_two_models_side_by_side(run, base):
    Path("model.json").write_text('{"coef": [3], "intercept": 1}')
    run(f"certify model.json {base} --lam 0.1 --standardize --report report.html", status=1)
    assert text_of("verdict") == "Suboptimal"
    assert re.search(r"Audited.* x 3 .* \(intercept\) 1 ", text_of("weights"))


@pytest.mark.parametrize("more", ["", "--immutable x"])
def test_a_regression_has_a_report(run, more):
    fit = run(
        f"regress exact.csv --label y --target z --gamma 1 --report report.html --json {more}"
    )
    assert f" {fit.json['coef']['x']:.6g} " in text_of("weights")
    assert "--out result.gsc" in Path("report.html").read_text(encoding="utf-8")


def test_a_report_on_many_budgets_does_little_once_the_time_is_up(run, monkeypatch):
    from gsc_cvx.evaluation.sample import Sample
    from gsc_cvx.report import alternatives, rays

    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(300, 3)), columns=list("abc"))
    rows.assign(y=(rows["a"] + random.normal(size=300) > 0) * 1).to_csv("d", index=False)
    seconds, curves = [], []
    fit, labels_under = alternatives._plain_weights, Sample.labels_under

    def counted_fit(problem, columns, control):
        seconds.append(control.settings.time_limit)
        return fit(problem, columns, control)

    def counted_labels(sample, budgets):
        curves.append(len(budgets))
        return labels_under(sample, budgets)

    monkeypatch.setattr(alternatives, "_plain_weights", counted_fit)
    monkeypatch.setattr(Sample, "labels_under", counted_labels)
    # A fit in each of 361 directions, on a copy of the rows for each budget, has no time limit.
    monkeypatch.setattr(rays, "_rows", lambda *_: pytest.fail("the report solves directions"))
    budgets = ",".join(str(k / 10) for k in range(1, 31))
    line = f"svm d --label y --users aligned --movable a,b --budget {budgets}"
    run(f"{line} --time-limit 0 --report report.html", status=3)
    assert text_of("verdict") == "Time limit"
    assert seconds == [alternatives._LEAST_SECONDS] * 2  # for each alternative, not each budget
    assert len(curves) == 3  # one for each model
    assert max(curves) <= 13 + 10  # even steps, and every third budget


def test_a_result_without_a_proof_says_so(run, base):
    run(f"{base} --method subgradient --time-limit 0 --report report.html", status=3)
    assert text_of("verdict") == "Time limit"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--report base.csv", "--report base.csv would overwrite an input file"),
        ("--report nowhere/a.html", "is not a folder"),
        ("--report a --out ./a", "--out and --report both name a"),
    ],
)
def test_a_report_that_cannot_be_written_is_refused_before_the_work(run, base, flags, cause):
    outcome = run(f"{base} {flags}", status=2)
    assert cause in outcome.stderr
    assert not outcome.stdout


@pytest.mark.usefixtures("no_pictures")
def test_a_full_disk_leaves_the_old_report(run, base, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    Path("report.html").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    outcome = run(f"{base} --report report.html", status=2)
    assert "report.html: No space left" in outcome.stderr
    assert "optimal" in outcome.stdout
    assert Path("report.html").read_text() == "old"


def test_without_matplotlib_the_extra_is_named_before_the_work(run, base, monkeypatch):
    for module in "page", "sections", "canvas":
        monkeypatch.delitem(sys.modules, f"gsc_cvx.report.{module}", raising=False)
        monkeypatch.delattr(f"gsc_cvx.report.{module}", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib.axes", None)
    outcome = run(f"{base} --report report.html", status=2)
    assert 'pip install ".[plot]"' in outcome.stderr
    assert not outcome.stdout
