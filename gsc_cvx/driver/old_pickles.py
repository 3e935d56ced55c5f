"""Pickles name a class by its module, so the modules of released layouts stay importable."""

import sys
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Where the names of each former module are now. None marks what a problem derives from its data:
# it is dropped on loading, and derived again.
_MOVED = {
    "attempt": "control.settings",
    "gamma_path": "driver.gamma_path",
    "result": "driver.result",
    "verdict": "driver.verdict",
    "files.claims": "files.results.claims",
    "files.result_file": "files.results.result_file",
    "files.statement": "files.results.statement",
    "files.categories": "files.prepare.categories",
    "files.classes": "files.prepare.classes",
    "files.features": "files.prepare.features",
    "files.preparation": "files.prepare.preparation",
    "files.read": "files.readers.read",
    "files.table": "files.readers.table",
    "problem.experience": "responses.experience",
    "problem.misinformed": "responses.misinformed",
    "problem.moves": "responses.scene",
    "problem.preferences": "responses.preferences",
    "problem.response": "responses.response",
    "problem.operator": "data.operator",
    "problem.data": "data",
    "problem.data.chunked_rows": "data.chunked_rows",
    "problem.validation": "data.validation",
    "problem.cost": "problem.costs.norm",
    "problem.box_cost": "problem.costs.box",
    "responses.moves": "problem.costs.moves",
    "responses.box_moves": "problem.costs.box_moves",
    "problem.data.operator": "data.operator",
    **{f"problem.{name}": None for name in ("centred", "chunked", "design", "stored")},
    **{f"problem.{name}": None for name in ("curvature", "free", "scls")},
    **{f"problem.data.{name}": None for name in ("chunked", "design", "stored")},
    **{f"problem.reduction.{name}": None for name in ("base", "curvature", "deadline", "free")},
}


class Dropped:
    """Stands in for an object that is not needed."""


class _Forwarder(Loader):
    """An import hook that is asked only for modules that have no file."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        is_moved = name.startswith("gsc_cvx.") and name.removeprefix("gsc_cvx.") in _MOVED
        return ModuleSpec(name, self, is_package=True) if is_moved else None

    def exec_module(self, module: ModuleType) -> None:
        home = _MOVED[module.__name__.removeprefix("gsc_cvx.")]

        def find(name: str) -> Any:
            if name.startswith("__"):
                raise AttributeError(name)
            return getattr(import_module(f"gsc_cvx.{home}"), name) if home else Dropped

        vars(module)["__getattr__"] = find


def forward_old_modules() -> None:
    """Let the pickles of released commits load."""
    sys.meta_path.append(_Forwarder())
