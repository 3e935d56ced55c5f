"""A table in each form in which it is published gives its tidy CSV's result, and is read again."""

import gzip
import re
from pathlib import Path

import pytest

from gsc_cvx.cli import reading

FIXTURES = Path(__file__).parents[1] / "files" / "fixtures"
HEADER = "debt,town,months,bad\n"
ROWS = "12.5,Ely,36,1\n3.25,Bath,60,0\n40,Ely,12,1\n7,Bath,36,1\n1.125,Ely,24,0\n9,Bath,60,0\n"
ARFF = """@relation loans
@attribute debt real
@attribute town {Ely,Bath}
@attribute months integer
@attribute bad {0,1}
@data
"""
UNITS = re.sub(r"(?m)^(.*,\d\d),", r"$\1 months,", ROWS)
FORMS = {
    "no-header.data": ("# loans\n" + ROWS, "--no-header --label 4"),
    "spaces.data": (ROWS.replace(",", "  "), "--names debt,town --names months,bad --label bad"),
    "two-headers.csv": ("X1,X2,X3,Y\n" + HEADER + ROWS, "--label Y"),
    "loans.arff.gz": (gzip.compress((ARFF + ROWS).encode()), "--label bad"),
    "units.csv": (HEADER + UNITS, "--label bad"),
    "loans.xls": ((FIXTURES / "loans.xls").read_bytes(), "--label Y"),
    "loans.ods": ((FIXTURES / "loans.ods").read_bytes(), "--label bad"),
}
FIT = "--users gaming --positive 1 --budget 0.5 --standardize --json --out r"


def predictions(run, name):
    return [line.split(",", 1)[1] for line in run(f"predict r {name}").stdout.splitlines()]


@pytest.mark.parametrize("name", FORMS)
def test_published_forms(run, name):
    content, options = FORMS[name]
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    Path("tidy.csv").write_text(HEADER + ROWS)
    tidy = run(f"svm tidy.csv --label bad {FIT}").json
    expected = predictions(run, "tidy.csv")
    result = run(f"svm {name} {options} {FIT}").json
    assert list(result["coef"].values()) == list(tidy["coef"].values())
    assert run(f"verify r {name} --json").json["objective"] == pytest.approx(tidy["objective"])
    assert predictions(run, name) == predictions(run, "tidy.csv") == expected


def test_filling_is_stored_and_its_features_are_fixed(run):
    Path("gaps.csv").write_text(HEADER + ROWS.replace("40,", "-9,").replace("9,Bath", "9,"))
    by_hand = "debt,gap,town,months,bad\n" + re.sub(r"(?m)^([^,]+),", r"\1,0,", ROWS)
    Path("filled.csv").write_text(by_hand.replace("40,0", "7,1").replace("9,0,Bath", "9,0,z"))
    filled = run(f"svm filled.csv --label bad --immutable gap {FIT}").json
    expected = predictions(run, "filled.csv")
    result = run(f"svm gaps.csv --label bad --fill-missing --missing -9 {FIT}").json
    assert list(result["coef"].values()) == list(filled["coef"].values())
    assert predictions(run, "gaps.csv") == expected
    run("verify r gaps.csv")


def test_the_options_can_be_typed_again():
    options = dict.fromkeys(("format", "sheet", "encoding", "decimal", "separator"))
    options |= {"header": False, "names": (), "missing": ("-9", "a=0,?")}
    assert reading.reading_flags(options) == ["--no-header", "--missing=-9,a=0,?"]
