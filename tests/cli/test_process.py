"""What only a real process shows: imports, signals, terminals and pipes."""

import json
import os
import pkgutil
import re
import signal
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

COMMAND = [sys.executable, "-m", "gsc_cvx"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")


def test_verify_loads_no_solver(run, base):
    run(f"{base} --out r")
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "verify", "r", "base.csv"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "gsc_cvx.certificate" in loaded
    assert not loaded & {"numba", "cvxpy", "sklearn", "matplotlib", "python_calamine", "rich"}


def test_a_name_that_the_output_cannot_encode(run):
    Path("d").write_text("收入,y,z\n0,1,2\n1,3,0\n2,4,6\n", encoding="utf-8")
    command = [*COMMAND, "regress", "d", "--label", "y", "--target", "z", "--gamma", "1"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert b"\\u6536" in subprocess.check_output(command, env=environment)


@posix
def test_a_closed_pipe_is_no_error(run):
    run("regress exact.csv --label y --gamma 0.1 --target z --out r")
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "predict", "r", "exact.csv"]
    process = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


@pytest.fixture
def endless(run):
    """A command whose search does not finish: isotropic data in 30 dimensions."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 30))).add_prefix("x")
    frame.assign(y=rng.integers(2, size=400)).to_csv("d", index=False)
    return "svm d --label y --users aligned --budget 2 --time-limit 100 --threads 1 --out r --json"


def frames(screen):
    """What a terminal is sent, until the program closes it."""
    with open(screen, "rb", buffering=0) as file, suppress(OSError):  # Linux's end of file
        yield from iter(lambda: file.read(4096), b"")


@posix
def test_a_terminal_shows_progress_and_ctrl_c_saves_the_best_result(run, endless):
    screen, terminal = os.openpty()
    with (
        open("stdout", "wb") as stdout,
        subprocess.Popen(
            [*COMMAND, *endless.split()],
            stdout=stdout,
            stderr=terminal,
            env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
    ):
        os.close(terminal)
        shown, was_sent = b"", False
        for frame in frames(screen):  # read to the end, or a full terminal would block the program
            shown += frame
            if not was_sent and re.search(rb"gap [\d.]+%, [1-9][\d,]* nodes", shown):
                process.send_signal(signal.SIGINT)
                was_sent = True
    assert process.returncode == 3, shown[-2000:]
    result, checked = json.loads(Path("stdout").read_text()), run("verify r d --json", 3).json
    assert result["status"] == checked["status"] == "interrupted"
    assert checked["bound"] == pytest.approx(result["bound"])


@posix
def test_a_terminal_that_closes_loses_no_work(run, endless):
    screen, terminal = os.openpty()
    with subprocess.Popen(
        [*COMMAND, *endless.split()],
        stdout=terminal,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        with closing(frames(screen)) as shown:
            assert any(b"best" in frame for frame in shown)
        process.send_signal(signal.SIGHUP)
    assert run("verify r d --json", 3).json["status"] == "interrupted"


@pytest.fixture(params=["SIGINT", "SIGTERM", "SIGHUP"])
def send(request, monkeypatch):
    """Send this process a signal whenever the function of this name is called."""
    if not (number := getattr(signal, request.param, None)):
        pytest.skip("no such signal here")

    def send_in(name):
        function = pkgutil.resolve_name(name)

        def signalled(*arguments, **keywords):
            signal.raise_signal(number)
            return function(*arguments, **keywords)

        monkeypatch.setattr(name, signalled)

    send_in.number, handler = number, signal.signal(number, signal.SIG_DFL)
    yield send_in
    signal.signal(number, handler)


def test_a_signal_during_the_search_saves_the_best_model(run, endless, send):
    send("gsc_cvx.control.limits.Control.report")
    if send.number != signal.SIGINT:  # it may well come twice
        send("os.fsync")
    assert run(endless, 3).json["status"] == "interrupted"
    assert signal.getsignal(send.number) is signal.SIG_DFL
    assert run("verify r d --json", 3).json["verified"]


def test_a_signal_lets_a_save_finish(run, base, send):
    send("os.fsync")
    run(f"{base} --out r")
    run("verify r base.csv")


@pytest.mark.parametrize("place", ["os.fsync", "gsc_cvx.cli.delivery.render"])
def test_a_signal_after_the_search_abandons_the_report_only(run, base, send, place):
    send(place)
    run(f"{base} --out r --report page.html", 130)
    assert not Path("page.html").exists()
    run("verify r base.csv")


def test_an_ignored_signal_stays_ignored(run, base, send):
    signal.signal(send.number, signal.SIG_IGN)
    send("gsc_cvx.cli.fit.solve")
    run(base)


@pytest.fixture
def swallow_ctrl_c(monkeypatch):
    """Press Ctrl-C inside a function that, like a library that is loading, does not pass it on."""

    def swallow_in(name, instead=None):
        function = pkgutil.resolve_name(name)

        def deaf(*arguments, **keywords):
            with suppress(KeyboardInterrupt):
                signal.raise_signal(signal.SIGINT)
            if instead:
                raise instead
            return function(*arguments, **keywords)

        monkeypatch.setattr(name, deaf)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield swallow_in
    signal.signal(signal.SIGINT, handler)


def test_a_swallowed_ctrl_c_still_ends_the_search(run, endless, swallow_ctrl_c):
    swallow_ctrl_c("gsc_cvx.cli.fit.solve")
    assert run(endless, 3).json["status"] == "interrupted"
    assert run("verify r d --json", 3).json["verified"]


@pytest.mark.parametrize("instead", [None, SystemError])
def test_a_swallowed_ctrl_c_while_reading_writes_nothing(run, base, swallow_ctrl_c, instead):
    run(f"{base} --out r")
    swallow_ctrl_c("gsc_cvx.files.readers.read.read_delimited", instead)
    for line in f"{base} --out new", "predict r base.csv --out new", "verify r base.csv":
        assert run(line, 130).output == "Interrupted.\n"
    assert not Path("new").exists()
