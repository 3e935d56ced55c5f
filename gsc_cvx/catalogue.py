"""Ready-made problems with known answers, for lessons, tests and benchmarks."""

import difflib
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from gsc_cvx.certificate import Status
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import (
    HardMarginProblem,
    Penalty,
    Problem,
    QuadraticCost,
    SoftMarginProblem,
    SphereProblem,
    StackelbergProblem,
)

__all__ = ["Instance", "data_path", "load", "names", "read_table"]

_KINDS = {
    "soft": SoftMarginProblem,
    "performative": SoftMarginProblem,
    "hard": HardMarginProblem,
    "stackelberg": StackelbergProblem,
    "sphere": SphereProblem,
}


@dataclass(frozen=True, eq=False, kw_only=True)
class Instance:
    """A problem and what is known about it. What is not known is `None`.

    Attributes:
        name: Its name in the catalogue.
        problem: The problem, ready to solve.
        source: The credit for its data, or what a hand-worked case shows.
        best_known: The objective of the best known model; for `unattained`, the infimum.
        status: What a finished solve proves.
        relaxation: The value of the cone relaxation, to about 1e-6 relative.
        relaxation_exact: Whether that value is the optimum.
        adam_median: The median objective of five runs of Adam with the paper's settings.
        coef: The optimal weights of a hand-worked case, where they are unique.
        intercept: Likewise its intercept.
    """

    name: str
    problem: Problem
    source: str
    best_known: float
    status: Status | None = None
    relaxation: float | None = None
    relaxation_exact: bool | None = None
    adam_median: float | None = None
    coef: list[float] | None = None
    intercept: float | None = None


def names(
    kind: str | None = None, *, real: bool | None = None, external: bool = False
) -> list[str]:
    """The names that `load` takes.

    Args:
        kind: Only `"soft"`, `"performative"`, `"hard"`, `"stackelberg"` or `"sphere"` problems.
        real: Only those on real data (True), or only those worked by hand (False).
        external: Also those whose data is too large to ship, and so need a `data_dir`.
    """
    if kind is not None:
        _look_up("kind of problem", kind, _KINDS)
    return [
        name
        for name, entry in _catalogue()["instance"].items()
        if kind in (None, entry["kind"])
        and real in (None, "data" in entry)
        and (external or "data" not in entry or not _data_set(entry["data"]).get("external"))
    ]


def load(name: str, data_dir: str | Path | None = None) -> Instance:
    """Build an instance.

    Args:
        name: One of `names()`.
        data_dir: The folder of the data sets that are too large to ship.
    """
    entry = _look_up("instance", name, _catalogue()["instance"])
    arrays = _prepare(entry, data_dir) if "data" in entry else {}
    answer = dict(entry["answer"])
    return Instance(
        name=name,
        problem=_KINDS[entry["kind"]](**arrays, **entry["options"]),
        source=entry.get("source") or _data_set(entry["data"])["source"],
        status=Status(answer.pop("status")) if "status" in answer else None,
        **answer,
    )


def data_path(data: str, data_dir: str | Path | None = None) -> Path:
    """The file of a data set.

    Args:
        data: Its name, such as `"wine_red"`.
        data_dir: The folder of the data sets that are too large to ship.
    """
    entry = _data_set(data)
    if not entry.get("external"):
        return _folder() / "data" / entry["file"]
    if data_dir is None:
        raise InvalidInput(
            f"the data set {data!r} is too large to ship; "
            f"pass data_dir, a folder that holds {entry['file']}"
        )
    path = Path(data_dir, entry["file"])
    if not path.is_file():
        raise InvalidInput(f"data_dir has no {entry['file']}: there is no file {path}")
    return path


def read_table(data: str, data_dir: str | Path | None = None) -> Any:
    """A data set as it stands in its file, as a pandas data frame.

    Args:
        data: Its name, such as `"wine_red"`.
        data_dir: The folder of the data sets that are too large to ship.
    """
    import pandas as pd

    entry, path = _data_set(data), data_path(data, data_dir)
    if entry.get("format") != "libsvm":
        return pd.read_csv(path, sep=entry.get("separator", ","), index_col=entry.get("index"))
    from sklearn.datasets import load_svmlight_file

    X, labels = load_svmlight_file(path)
    table = pd.DataFrame(X.toarray(), columns=[f"x{j + 1}" for j in range(X.shape[1])])
    return table.assign(**{entry["label"]: labels})


def _prepare(entry: Mapping[str, Any], data_dir: str | Path | None) -> dict[str, Any]:
    data, table = _data_set(entry["data"]), read_table(entry["data"], data_dir)
    if data["label"] not in table:
        raise InvalidInput(f"{data['file']} needs a column of labels named {data['label']!r}")
    if data.get("drop_incomplete"):
        table = table.dropna()
    labels = table.pop(data["label"]).to_numpy(float)
    X = np.ascontiguousarray(table.to_numpy(float)[:, : entry.get("features")])
    if entry["kind"] == "stackelberg":
        spread = np.ptp(X, axis=0)
        z = np.maximum(labels + entry.get("shift", 0), entry.get("floor", -math.inf))
        return {"X": (X - X.min(axis=0)) / np.where(spread, spread, 1), "y": labels, "z": z}
    y = np.where(labels >= data["threshold"], 1.0, -1.0)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    if "negatives" in data:
        rows = np.append(np.flatnonzero(y > 0), np.flatnonzero(y < 0)[: data["negatives"]])
        X, y = X[rows], y[rows]
    mistaken = np.arange(len(y)) % 10 < round(10 * entry.get("noise", 0))
    arguments = {"X": X, "y": y, "z": entry.get("wants", np.where(mistaken, -y, y))}
    if entry["kind"] == "performative":
        immutable = np.delete(np.arange(X.shape[1]), entry["movable"])
        arguments["cost"] = QuadraticCost(immutable=immutable)
        arguments["penalty"] = Penalty(intercept_ridge=entry.get("intercept_ridge", 0))
    return arguments


def _data_set(data: str) -> Mapping[str, Any]:
    return _look_up("data set", data, _catalogue()["data"])


def _look_up(what: str, name: str, entries: Mapping[str, Any]) -> Any:
    if name not in entries:
        nearest = difflib.get_close_matches(str(name), entries, n=4, cutoff=0)
        raise InvalidInput(f"there is no {what} {name!r}; the nearest are {', '.join(nearest)}")
    return entries[name]


@cache
def _catalogue() -> dict[str, Any]:
    return tomllib.loads((_folder() / "catalogue.toml").read_text(encoding="utf-8"))


def _folder() -> Path:
    return Path(str(resources.files("gsc_cvx.problems")))
