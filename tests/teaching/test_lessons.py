import re
import runpy
import subprocess
import warnings
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.svm import SVC

import gsc_cvx as gsc
from gsc_cvx import catalogue
from gsc_cvx.cli import main

LESSONS = Path(__file__).parents[2] / "examples" / "lessons"
SOLUTIONS = (LESSONS.parent / "solutions.md").read_text(encoding="utf-8")


@pytest.fixture
def take(shown, capsys):
    """Run a lesson and then its worked solutions, which must answer each of its exercises."""

    def marks(verdict):
        printed, errors = capsys.readouterr()
        assert not errors
        found = re.findall(r"(?m)^(\d+[a-c])\. (.*)", printed)
        assert all(text.startswith(verdict) for _, text in found), printed
        return [exercise for exercise, _ in found]

    def take(number):
        (script,) = LESSONS.glob(f"{number}_*.py")
        with warnings.catch_warnings():
            # A notebook would show it in red, as if it were an error.
            warnings.simplefilter("error", UserWarning)
            names = runpy.run_path(str(script))
        assert shown
        assert all(ax.has_data() for figure in shown for ax in figure.axes)
        exercises, scope = marks("Not answered yet."), dict(names)
        section = SOLUTIONS.split(f"## Lesson {number}\n")[1].split("\n## ")[0]
        for block in re.findall(r"(?s)```python\n(.*?)```", section):
            exec(block, scope)
        assert marks("Right.") == exercises
        assert len(exercises) in (2, 3)
        return SimpleNamespace(**names)

    return take


def test_budgets_come_off_the_margin_or_add_to_it(take):
    lesson = take(1)
    margins = {"adversarial": 3 - 2, "gaming": 3, "aligned": 3 + 2}
    assert lesson.accepted == {"adversarial": True, "gaming": False, "aligned": False}
    assert lesson.plain.value == pytest.approx(3)
    assert lesson.relaxed == pytest.approx(margins)
    assert {key: value.objective for key, value in lesson.proven.items()} == pytest.approx(margins)
    assert lesson.proven["gaming"].intercept == pytest.approx(-2, abs=1e-4)
    assert lesson.proven["gaming"].support_vectors.tolist() == [0, 1, 3, 4]


def test_the_s_hinge_takes_back_what_gaming_gains(take):
    lesson = take(2)
    assert lesson.results["adversarial"].objective == pytest.approx(lesson.algorithm_2.value)
    svm = SVC(kernel="linear", C=1 / (2 * 0.01 * 100), tol=1e-10).fit(lesson.X, lesson.y)
    standard, naive, s_hinge = lesson.accuracy["gaming"]
    assert s_hinge == pytest.approx(svm.score(lesson.X_new, lesson.y_new), abs=0.002)
    assert s_hinge > max(standard, naive) + 0.03
    assert lesson.accuracy["adversarial"][2] < s_hinge < lesson.accuracy["aligned"][2]
    hopeless = gsc.SoftMarginProblem(lesson.X, lesson.y, -lesson.y, budget=3)
    assert gsc.solve(hopeless).coef == pytest.approx(0, abs=1e-6)


def test_the_relaxation_lies_and_the_search_does_not(take):
    lesson = take(3)
    # With w = 0 and t = 1/2 no hinge is left, and λt² = 0.025.
    assert (lesson.relaxation, lesson.actual) == pytest.approx((0.025, 1), abs=1e-4)
    angles = np.linspace(0, 2 * np.pi, 100_000)
    margins = lesson.y[:, None] * (lesson.X @ [np.cos(angles), np.sin(angles)]) + 2
    widest = (margins[lesson.y > 0].min(axis=0) + margins[lesson.y < 0].min(axis=0)).max() / 2
    assert lesson.result.status == "optimal"
    assert 4 * lesson.relaxation < lesson.result.objective <= 0.1 / widest**2
    assert lesson.accuracy == 1
    assert (np.diff([lesson.relaxation, *lesson.box_bounds]) > -1e-6).all()
    assert lesson.box_bounds[-1] > lesson.result.bound


def test_ten_lines_prove_the_optimum(take):
    lesson = take(4)
    known = catalogue.load("wine_red-budget2-noise30").best_known
    assert lesson.bound_from(lesson.alpha) == pytest.approx(known)
    assert lesson.bound_from(lesson.shuffled) < known / 2
    assert "exceeds" in lesson.refusal


def test_adam_is_suboptimal(take):
    lesson = take(5)
    known = catalogue.load("wine_red-budget2-noise10").best_known
    assert lesson.audit.best.objective == pytest.approx(known, rel=1e-4)
    assert (lesson.audit.verdict, lesson.last_audit.verdict) == ("suboptimal", "optimal")
    assert 0 < lesson.second_audit.excess < lesson.audit.excess


def test_the_game_the_qfp_and_the_sphere_agree(take):
    lesson = take(6)
    known = catalogue.load("wine_red-floor6").best_known
    assert list(lesson.errors.values()) == pytest.approx([known] * 3)
    assert lesson.by_hand == pytest.approx(lesson.w)
    assert np.abs(lesson.hard_result.coef) == pytest.approx([0.8, 0.6])
    assert (np.diff([np.linalg.norm(result.coef) for result in lesson.path]) > 0).all()
    honest = gsc.StackelbergProblem(lesson.problem.X, lesson.problem.y, lesson.problem.y)
    assert gsc.solve(honest).status == "unattained"


def test_the_lender_keeps_the_decisions_that_were_meant(take, monkeypatch):
    def run_here(command, run=subprocess.run, **options):
        """The site's build runs the lesson's five commands as processes."""
        if command[1:3] != ["-m", "gsc_cvx"]:
            return run(command, **options)
        with chdir(options["cwd"]):
            outcome = CliRunner().invoke(main, command[3:], catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
        return subprocess.CompletedProcess(command, 0, outcome.stdout, outcome.stderr)

    monkeypatch.setattr(subprocess, "run", run_here)
    lesson = take(7)
    assert (lesson.checked["verified"], lesson.checked["status"]) == (True, "optimal")
    meant, gamed, unmoved, kept = lesson.granted[["Bad risks", "Good risks"]].to_numpy()
    assert kept == pytest.approx(meant, abs=0.004)
    assert gamed[0] > meant[0] + 0.15
    assert unmoved[1] < meant[1]
    assert "LoanAmount" in Path("out/lender.html").read_text(encoding="utf-8")


def test_the_plain_search_closes_in_on_a_checked_optimum(take):
    lesson = take(8)
    bounds, incumbents, _ = zip(*lesson.history, strict=True)
    assert list(bounds) == sorted(bounds)
    assert bounds[0] == pytest.approx(0.025, abs=1e-4)  # lesson 3's relaxation
    optimum = gsc.solve(lesson.problem).objective
    assert [lesson.proven, bounds[-1], incumbents[-1]] == pytest.approx([optimum] * 3, rel=2e-4)
    assert not any(is_open for *_, is_open in lesson.history[-1][2])


def test_only_the_global_search_finds_the_better_valley(take):
    lesson = take(9)
    w, b = lesson.global_model
    hinges = np.maximum(1 - lesson.y * (lesson.X @ w + b) - 2 * np.linalg.norm(w), 0)
    assert lesson.found.objective == pytest.approx(0.1 * w @ w + np.sort(hinges)[-6:].mean(), 1e-5)
    assert 2 * lesson.relaxed < lesson.found.objective < 0.97 * lesson.local
    assert w @ lesson.local_model[0] < 0


def test_strategic_training_pays_only_under_the_mixture(take):
    known, mixed = take(10).table.values()
    assert known["Strategic"] == pytest.approx(known["Plain, tuned"], abs=0.015)
    assert mixed["Strategic"] > mixed["Plain, tuned"] + 0.02 > mixed["Plain"] + 0.04


def test_the_strategic_card_keeps_more_of_its_auc(take):
    lesson = take(11)
    plain, strategic = lesson.auc.values()
    assert lesson.result.status == "optimal"
    assert strategic["after moving"] > plain["after moving"] + 0.01
    assert plain["if nobody moves"] > plain["after moving"] + 0.02
    assert 0 < lesson.audit.excess < 1e-3


def test_retraining_ends_above_the_optimum_or_not_at_all(take):
    courses = take(12).courses
    assert [course.outcome for course in courses.values()] == ["settled", "settled", "cycles"]
    assert all(course.optimum.status == "optimal" for course in courses.values())
    assert 0 < courses[0.25].excess < courses[0.5].excess < courses[1].excess
