import re
import runpy
import sys
from pathlib import Path

import pytest

DEMO = Path(__file__).parents[2] / "examples" / "demo.py"


def test_the_demo_proves_saves_and_verifies_three_results(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(sys, "argv", [str(DEMO), "--out", str(tmp_path)])
    runpy.run_path(str(DEMO), run_name="__main__")
    output = capfd.readouterr().out
    objectives = [float(value) for value in re.findall(r"objective +(\S+)", output)]
    assert objectives == pytest.approx([0.5503913742, 0.2147825932, 562.45018367], rel=1e-4)
    assert len(re.findall("verified +optimal", output)) == len(list(tmp_path.iterdir())) == 3
