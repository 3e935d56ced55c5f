"""The notebooks that `make notebooks` writes."""

import os
import re
from pathlib import Path

import nbformat
import pytest

from examples.make_notebooks import LESSONS, write_notebooks

ROOT = LESSONS.parents[1]


@pytest.fixture
def notebooks():
    write_notebooks(Path("notebooks"))
    return {path.stem: nbformat.read(path, 4) for path in Path("notebooks").glob("*.ipynb")}


def test_each_lesson_is_a_notebook(notebooks):
    for script in LESSONS.glob("*.py"):
        cells = notebooks[script.stem].cells
        assert len(cells) == script.read_text(encoding="utf-8").count("# %%")
        assert cells[0].source.startswith(f"# {script.stem.split('_')[0]}. ")


def test_each_link_leads_to_a_file_of_the_checkout_or_to_the_report_that_its_lesson_writes(
    notebooks,
):
    for name, notebook in notebooks.items():
        text = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
        links = set(re.findall(r"\]\(([^)#]+)", text))
        assert "../examples/solutions.md" in links, name
        for link in links - {"out/lender.html"}:  # which lesson 7's own test opens
            assert Path(os.path.normpath(ROOT / "notebooks" / link)).is_file(), (name, link)


def test_a_notebook_with_answers_is_left_alone(notebooks):
    Path("notebooks/1_margin.ipynb").write_text("mine", encoding="utf-8")
    write_notebooks(Path("notebooks"))
    assert Path("notebooks/1_margin.ipynb").read_text(encoding="utf-8") == "mine"
