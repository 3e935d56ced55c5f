import dataclasses
from xml.etree import ElementTree

import numpy as np
import pandas as pd

import gsc_cvx as gsc

NAME = "<img src=x onerror=alert(1)> &amp; $x$"


def cells(shown):
    page = ElementTree.fromstring(f"<div>{shown._repr_html_()}</div>")
    assert {element.tag for element in page.iter()} <= {"div", "table", "tr", "th", "td"}
    return {row[0].text: [cell.text for cell in row[1:]] for row in page.iter("tr")}


def test_a_result_is_a_table_in_which_names_are_text():
    problem = gsc.SoftMarginProblem([[-7], [-4], [6], [9]], [-1, -1, 1, 1], [-1, 1, 1, -1], lam=0.1)
    result = dataclasses.replace(gsc.solve(problem), feature_names=(NAME,))
    rows = cells(result)
    assert (rows["status"], rows[NAME]) == (["optimal"], ["0.222222"])
    wide = cells(dataclasses.replace(result, coef=np.arange(1000.0), feature_names=None))
    assert (wide["x999"], wide["and 988 more"]) == (["999"], [])


def test_an_audit_and_an_evaluation_are_tables_too():
    X, y = pd.DataFrame({NAME: [-4, -1, 1, 4]}), ["<b>", "<b>", "<i>", "<i>"]
    problem = gsc.SoftMarginProblem(X, y, "<i>")
    rows = cells(gsc.certify(problem, [3]))
    assert (rows["verdict"], rows[NAME][0]) == (["suboptimal"], "3")
    rows = cells(gsc.evaluate([3], X, y, "<i>", groups=["<u>"] * 4, budget=2, smallest_group=1))
    assert rows["Accuracy"] == ["100.0%", "75.0%"]  # the user at −1 crosses
    assert all(any(text in row for row in rows if row) for text in (NAME, "<i>", "<u>"))
