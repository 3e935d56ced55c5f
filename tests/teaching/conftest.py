from pathlib import Path

import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def shown(tmp_path, monkeypatch):
    """Run in an empty folder, with no screen. Holds the figure of each `show`."""
    figures = []
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples" / "lessons")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pyplot, "show", lambda: figures.append(pyplot.gcf()))
    pyplot.switch_backend("agg")
    yield figures
    pyplot.close("all")
