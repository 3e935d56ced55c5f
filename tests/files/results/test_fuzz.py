"""Whatever a result file holds, reading it gives a clear error or a true bound.

Set GSC_FUZZ_RUNS for a longer run.
"""

import json
import os
import random
from pathlib import Path

import numpy as np
import pytest

from gsc_cvx import GscError, HardMarginProblem
from gsc_cvx.files import load_result
from gsc_cvx.files.deploy import load_model
from gsc_cvx.files.deploy.json_form import as_json
from gsc_cvx.files.deploy.points import as_points
from gsc_cvx.files.deploy.predictions import Request, predict
from gsc_cvx.files.deploy.sql import as_sql
from gsc_cvx.files.readers.table import Reading
from gsc_cvx.files.results.recheck import rebuild_problem

FIXTURES = Path(__file__).parents[1] / "fixtures"
DATA = {  # of each fixture, unless it holds its own
    "v1-tree": "people.csv",
    "v1-regression": "people.csv",
    "v1-hard": "points.libsvm",
    "v2-audit": None,
    "v2-logistic": None,
    "v2-prices": "people.csv",
    "v2-room": "people.csv",
    "v3-hinge": "people.csv",
    "v3-card": "people.csv",
}
RUNS = int(os.environ.get("GSC_FUZZ_RUNS", "80"))
NUMBERS = [0, 1, -1, 2, 0.5, 2**31 - 1, 2**52, 1e-320, 1e-99, 1e99, 1e308, -1e308]
WORDS = ["", "inf", "-inf", "optimal", "unattained", "sphere", "hard_margin", "stackelberg", "1"]
WORDS += ["indexed", "threshold", "aligned", "libsvm", "excel", "parquet"]
WORDS += ["logistic", "suboptimal", "utf-16", "hex", "\0", "x"]
VALUES = [*NUMBERS, *WORDS, 10**400, None, True, False, [], {}, [[]], [0], [1e308], ["x"]]


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def change_header(rng, parts):
    header, body = parts.pieces()
    for _ in range(rng.choice([1, 1, 2])):
        node, key = rng.choice(list(places(header)))
        if rng.random() < 0.1:
            del node[key]
        else:  # mostly a value of the right type, which gets past the schema
            alike = WORDS if isinstance(node[key], str) else NUMBERS
            node[key] = rng.choice(alike if rng.random() < 0.6 else VALUES)
    return parts.join(header, body)


def change_array(rng, parts):
    name = rng.choice(list(parts.arrays))
    array, kind = parts.arrays[name], rng.random()
    with np.errstate(all="ignore"):
        if kind < 0.6 and array.size:
            index = rng.randrange(array.size)
            near = array.flat[index] * rng.uniform(0.5, 1.5)
            value = rng.choice([near, rng.choice([*NUMBERS, np.nan, np.inf])])
            array.flat[index] = np.float64(value).astype(array.dtype)
        elif kind < 0.8:
            parts.arrays[name] = array.astype(rng.choice(["<f4", "<f8", "<u8", "|i1", "|b1"]))
        else:
            flat = array.ravel()
            shapes = flat[1:], flat[::-1], flat[None], flat[:0], np.tile(flat, 2), np.array(1.0)
            parts.arrays[name] = rng.choice(shapes)
    return parts.join()


def change_bytes(rng, parts):
    header, body = parts.pieces()
    whole = rng.random() < 0.2
    data = bytearray(parts.join() if whole else body)
    start = rng.randrange(len(data))
    data[start : start + rng.choice([1, 1, 4, 10**6])] = rng.randbytes(rng.choice([0, 1, 1, 4]))
    return bytes(data) if whole else parts.join(header, bytes(data))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", DATA)
def test_mutated_files(take_apart, tmp_path, name):
    original, path = FIXTURES / f"{name}.gsc", tmp_path / "result"
    data = DATA[name] and FIXTURES / DATA[name]
    problem = problem_of(load_result(original), data)
    attained = load_result(original).verify(problem).objective
    sense = -1 if isinstance(problem, HardMarginProblem) else 1
    verified = 0
    for seed in range(RUNS):
        rng = random.Random(seed)
        change = rng.choice([change_header, change_header, change_array, change_bytes])
        path.write_bytes(change(rng, take_apart(original)))
        try:
            if saved := or_none(load_result, path):
                if result := or_none(saved.verify, problem):
                    verified += 1
                    assert sense * result.bound <= sense * attained
                if change is change_header or not data:
                    or_none(verify_from_file, saved, data)
                if change is change_header and data:
                    or_none(deploy, path, data)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert 0 < verified < RUNS


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["v3-hinge", "v3-card"])
def test_mutated_exports(tmp_path, name):
    path, refused = tmp_path / "model.json", 0
    for seed in range(RUNS):
        rng, model = random.Random(seed), json.loads((FIXTURES / f"{name}.json").read_text())
        node, key = rng.choice(list(places(model)))
        node[key] = rng.choice(VALUES)
        path.write_text(json.dumps(model))
        refused += or_none(deploy, path, FIXTURES / "people.csv") is None
    assert 0 < refused < RUNS


def problem_of(saved, data):
    return rebuild_problem(saved, data, Reading()).problem if data else saved.problem


def verify_from_file(saved, data):
    return saved.verify(problem_of(saved, data))


def deploy(path, data):
    deployed = load_model(path, data)
    or_none(as_sql, deployed)
    or_none(as_json, deployed)
    or_none(as_points, deployed)
    or_none(predict, deployed, data, Request(reading=Reading(), reasons=2))
    return predict(deployed, data, Request(reading=Reading()))


def or_none(function, *arguments):
    try:
        return function(*arguments)
    except GscError:
        return None
