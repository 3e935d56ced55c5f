"""The compiler's process, on a family of one small kernel."""

import enum
import os
import sys

import numba
import pytest

from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.control.stopping import Stop
from gsc_cvx.jit import background

SOURCE = """
import os
from gsc_cvx.jit.decorators import kernel

@kernel
def double(x):
    return 2 * x

def compile_kernels():
    double(1)
    if double.compiled.stats.cache_misses:
        with open(__file__ + ".log", "a") as log:
            print(os.getpid(), file=log)
"""


class Toy(enum.Enum):
    FAMILY = "toy_kernels"


def control(seconds=120):
    return Control(Settings(time_limit=seconds))


@pytest.fixture
def restart(tmp_path, monkeypatch):
    """A function that forgets all that a new process would not know."""
    (tmp_path / "toy_kernels.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("GSC_CVX_WAIT_FOR_COMPILER", "NUMBA_CACHE_LOCATOR_CLASSES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "", raising=False)
    monkeypatch.setattr(background, "_folder", background._folder.__wrapped__)
    monkeypatch.setattr(background, "Family", Toy)
    started = []

    def forget():
        started.extend(background._compilers.values())
        monkeypatch.setattr(background, "_compilers", {})
        monkeypatch.setattr(background, "_loaded", set())
        sys.modules.pop("toy_kernels", None)

    monkeypatch.setattr(background, "_compilers", {})
    forget()
    yield forget
    forget()
    for process in filter(None, started):
        process.wait()


def compilers(folder):
    return list(map(int, (folder / "toy_kernels.py.log").read_text().split()))


def test_short_runs_that_start_together_compile_once_and_mend_damage(restart, tmp_path):
    for _ in range(3):
        with pytest.raises(Stop):
            background.wait_for(Toy.FAMILY, control(0))
        restart()
    background.wait_for(Toy.FAMILY, control())
    assert len(compilers(tmp_path)) == 1

    restart()
    assert not background.is_ready(Toy.FAMILY, control(), load=False)
    assert background.is_ready(Toy.FAMILY, control())
    assert not background._compilers

    restart()
    next(tmp_path.rglob("*.nbc")).write_bytes(b"")
    assert not background.is_ready(Toy.FAMILY, control())
    background.wait_for(Toy.FAMILY, control())
    assert len(compilers(tmp_path)) == 2
    assert os.getpid() not in compilers(tmp_path)


def test_the_compiler_outlives_the_working_folder(restart, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("NUMBA_CACHE_DIR", "../cache")
    assert not background.is_ready(Toy.FAMILY, control())
    monkeypatch.chdir(tmp_path / "cache")
    folder.rmdir()
    background.wait_for(Toy.FAMILY, control())
    assert os.getpid() not in compilers(tmp_path)


@pytest.mark.parametrize("fault", ["no folder", "no interpreter"])
def test_without_another_process_it_compiles_here_given_time(restart, tmp_path, monkeypatch, fault):
    if fault == "no folder":
        monkeypatch.setattr(background, "_folder", str)
    else:
        monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert not background.is_ready(Toy.FAMILY, control(5))
    assert background.is_ready(Toy.FAMILY, control())
    assert compilers(tmp_path) == [os.getpid()]
