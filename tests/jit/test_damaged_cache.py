"""Each `Kernel` of one function stands for a new process that meets the same cache."""

import importlib.util
import signal

import numba
import pytest

from gsc_cvx.jit.decorators import Kernel


@pytest.fixture
def double(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "", raising=False)
    (tmp_path / "toy.py").write_text("def double(x):\n    return 2 * x\n")
    spec = importlib.util.spec_from_file_location("gsc_cvx.errors", tmp_path / "toy.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.double


@pytest.fixture
def fill_the_disk():
    resource = pytest.importorskip("resource")
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.getsignal(signal.SIGXFSZ)

    def call(kernel, argument, room):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            return kernel(argument)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)

    return call


def damage(folder, suffix, share):
    paths = list(folder.rglob(f"*.{suffix}"))
    assert paths
    for path in paths:
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_file_is_replaced(double, tmp_path, suffix, share):
    Kernel(double)(1)
    damage(tmp_path, suffix, share)
    assert Kernel(double)(2) == 4
    later = Kernel(double)
    assert later(3) == 6
    assert later.compiled.stats.cache_hits


def test_new_types_may_meet_the_damage(double, tmp_path):
    kernel = Kernel(double)
    kernel(1)
    damage(tmp_path, "nbi", 0)
    assert kernel(1.25) == 2.5


@pytest.mark.parametrize("room", [0, 2000], ids=["no index", "no code"])
def test_a_cache_that_cannot_be_written_costs_no_result(double, tmp_path, fill_the_disk, room):
    assert fill_the_disk(Kernel(double), 2, room) == 4
    assert not list(tmp_path.rglob("*.nbc"))


def test_nor_does_one_that_cannot_be_mended(double, tmp_path, fill_the_disk):
    Kernel(double)(1)
    damage(tmp_path, "nbi", 0.5)
    assert fill_the_disk(Kernel(double), 2, 0) == 4
