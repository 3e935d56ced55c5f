import os

import numpy as np
import pandas as pd
import pytest

from gsc_cvx.cli.job import Job


@pytest.fixture
def line(run):
    """A search of some thousands of nodes."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(100, 6))).add_prefix("x")
    frame.assign(y=rng.integers(2, size=100)).to_csv("d", index=False)
    return "svm d --label y --users aligned --budget 2 --threads 1 --json"


def test_a_run_that_dies_goes_on_from_its_checkpoint(run, line, monkeypatch):
    optimum, save = run(line).json["objective"], Job.save

    def save_and_die(*arguments):
        save(*arguments)
        raise SystemExit(9)

    with monkeypatch.context() as patch:
        patch.setattr(Job, "save", save_and_die)
        assert run(f"{line} --out r --checkpoint-interval 1e-9", 9).stdout == ""
    assert run("verify r d --json", 3).json["bound"] < optimum
    assert "other data or settings" in run(f"{line} --resume r --lam 1", 2).stderr
    assert run(f"{line} --resume r --out r").json["objective"] == pytest.approx(optimum, rel=1e-4)
    run("verify r d")


def test_a_checkpoint_that_fails_does_not_end_the_search(run, line, monkeypatch):
    failures, fsync = [OSError(28, "No space left on device")], os.fsync

    def fail_once(descriptor):
        if failures:
            raise failures.pop()
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", fail_once)
    assert "the search goes on" in run(f"{line} --out r --checkpoint-interval 1e-9").stderr
    run("verify r d")


def test_a_cluster_gives_a_proof_that_verifies(run, line):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        run(f"{line} --scheduler {cluster.scheduler_address} --out r")
        assert cluster.scheduler.n_tasks > 0
    assert run("verify r d --json").json["status"] == "optimal"


def test_a_cluster_that_does_not_answer(run, line, monkeypatch):
    def refuse(*_, **__):
        raise OSError("timed out")

    monkeypatch.setattr(pytest.importorskip("distributed"), "Client", refuse)
    assert "cannot be reached: timed out" in run(f"{line} --scheduler mocked", 2).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--checkpoint-interval 1", "checkpoints are saved to --out"),
        ("--resume base.csv --method adam", "needs --method auto"),
        ("--resume base.csv", "not a gsc-cvx result file"),
        ("--resume base.csv --report base.csv", "overwrite"),
    ],
)
def test_faults(run, line, flags, message):
    assert message in run(f"{line} {flags}", 2).stderr
