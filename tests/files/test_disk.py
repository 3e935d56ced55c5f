import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gsc_cvx.files import disk

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, links and resource limits")
FIXTURE = Path(__file__).parent / "fixtures" / "v1-tree.gsc"
SAVE_AGAIN = """
import os, resource, signal, sys
from pathlib import Path
from gsc_cvx.files.results import container
from gsc_cvx.files.results.result_file import Content
content, arrays = container.read(Path(sys.argv[1]), Content)
{mishap}
container.write(Path(sys.argv[2]), content, arrays)
"""


@pytest.fixture
def old(tmp_path):
    (tmp_path / "result").write_bytes(b"old")
    return tmp_path / "result"


def save_with(mishap, path):
    command = [sys.executable, "-B", "-c", SAVE_AGAIN.format(mishap=mishap), FIXTURE, path]
    return subprocess.run(command, capture_output=True, text=True)


@posix
def test_a_kill_during_a_save_leaves_the_old_file(old):
    run = save_with("os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)", old)
    assert (run.returncode, old.read_bytes()) == (-signal.SIGKILL, b"old")


@posix
def test_running_out_of_space_leaves_the_old_file_and_nothing_else(old):
    run = save_with("resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))", old)
    assert run.stderr.endswith(f"File too large: '{old}'\n")
    assert (list(old.parent.iterdir()), old.read_bytes()) == ([old], b"old")


def test_an_interrupted_save_leaves_the_old_file_and_nothing_else(old):
    def save():
        with disk.replacing(old) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        save()
    assert (list(old.parent.iterdir()), old.read_bytes()) == ([old], b"old")


@posix
def test_links_and_permissions_survive(old):
    old.chmod(0o600)
    (link := old.with_name("link")).symlink_to(old)
    with disk.replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), old.read_bytes(), old.stat().st_mode & 0o777) == (
        True,
        b"new",
        0o600,
    )
