import subprocess
import sys

from tests.packaging import public_api


def test_the_public_names_are_as_promised():
    promised = set(public_api.FIXTURE.read_text(encoding="utf-8").splitlines())
    present = set(public_api.listing())
    assert not present ^ promised, "if these are meant to be public for ever, run `make api`"


def test_importing_the_package_loads_no_heavy_library():
    command = [sys.executable, "-c", "import sys, gsc_cvx; print(*sys.modules)"]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    heavy = {"cvxpy", "numba", "sklearn", "pandas", "matplotlib", "scipy.optimize", "scipy.special"}
    assert not heavy & set(loaded)
