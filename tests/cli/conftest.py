import json
import shlex

import pytest
from click.testing import CliRunner

from gsc_cvx import catalogue
from gsc_cvx.cli import main

FILES = {
    # With lam 0.1 and budget 2: w = 2/9, b = −5/9 and the objective is 0.4/81; the margin is 4.5.
    "base.csv": "x,y,z\n-7,deny,deny\n-4,deny,grant\n6,grant,grant\n9,grant,deny\n",
    # w = 1, b = 0 and gamma = 1 predict (z + x)/2, which is y.
    "exact.csv": "x,y,z\n0,1,2\n1,0.5,0\n2,4,6\n3,2,1\n5,3,1\n",
}


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in a folder that holds FILES, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    data = shlex.quote(str(catalogue.data_path("wine_red").parent))

    def run(line, status=0):
        arguments = shlex.split(line.replace("DATA", data))
        outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert outcome.exit_code == status, outcome.output
        if "--json" in arguments and outcome.stdout:
            outcome.json = json.loads(outcome.stdout, parse_constant=_refuse_constant)
        return outcome

    return run


@pytest.fixture
def no_pictures(monkeypatch):
    """For a test of where a report goes. Drawing is most of a report's time."""
    monkeypatch.setattr("gsc_cvx.report.sections.as_image", lambda *_, **__: "")


@pytest.fixture
def base():
    return "svm base.csv --label y --positive grant --side z --budget 2"
