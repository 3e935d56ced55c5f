import math
from pathlib import Path

import pytest

from gsc_cvx.files import load_result

LOANS = "age,home town,debt,y\n30,p,5,1\n40,q,3,0\n50,p,1,1\n45,q,4,0\n"


@pytest.fixture
def loans(run):
    Path("d").write_text(LOANS)
    return "svm d --label y --users gaming"


@pytest.mark.parametrize(
    ("flags", "p", "immutable", "scale"),
    [
        ("", 2, (1, 2), None),
        ("--immutable Age --norm inf", math.inf, (0, 1, 2), None),
        ("--movable 'home town'", 2, (0, 3), None),
        ("--movable-text --scale 'home town=5,debt=2'", 2, (), [1, 5, 5, 2]),
    ],
)
def test_costs_follow_the_encoding(run, loans, flags, p, immutable, scale):
    run(f"{loans} {flags} --out r")
    cost = load_result("r").settings["cost"]
    assert (cost.p, cost.immutable) == (p, immutable)
    assert (cost.scale if scale is None else cost.scale.tolist()) == scale


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--immutable agee", "did you mean 'age'"),
        ("--immutable y", "not used as a feature"),
        ("--scale 'home town=2'", "is immutable; add --movable-text"),
        ("--scale 'home town=2' --movable age", "add it to --movable\n"),
        ("--scale 'home town=2' --immutable 'home town'", "out of --immutable"),
    ],
)
def test_faults_in_costs(run, loans, flags, message):
    assert message in run(f"{loans} {flags}", 2).stderr
