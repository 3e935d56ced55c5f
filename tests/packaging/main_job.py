"""Use an installed gsc-cvx that has none of the extras. `.ci/package` runs this."""

import argparse
import importlib
import json
import math
import pkgutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import gsc_cvx as gsc
from gsc_cvx import catalogue

PACKAGE = Path(gsc.__file__).parent
SOURCE = Path(__file__).parents[2]
WINE = catalogue.data_path("wine_red")


def command(*arguments, status=0):
    program = Path(sys.executable).with_name("gsc-cvx")
    done = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done


def everything_ships():
    assert PACKAGE.is_relative_to(sys.prefix)
    assert metadata.version("gsc-cvx") == gsc.__version__
    assert (PACKAGE / "py.typed").is_file()
    for source, installed in ("gsc_cvx", PACKAGE), ("problems", PACKAGE / "problems"):
        for file in (SOURCE / source).rglob("*"):
            assert (installed / file.relative_to(SOURCE / source)).exists(), f"{file} is missing"


def every_module_imports_or_names_its_extra():
    lacking = {}
    for module in pkgutil.walk_packages(gsc.__path__, "gsc_cvx."):
        try:
            if module.name != "gsc_cvx.__main__":
                importlib.import_module(module.name)
        except gsc.MissingExtra as error:
            lacking[module.name] = str(error)
    assert ".[plot]" in lacking["gsc_cvx.plot"]
    assert all(name.startswith(("gsc_cvx.plot", "gsc_cvx.report.")) for name in lacking)


def the_command_names_a_missing_extra():
    fit = "svm", WINE, "--label=quality", "--threshold=6", "--users=gaming", "--budget=2"
    assert ".[plot]" in command(*fit, "--report=report.html", status=2).stderr
    assert ".[ecos]" in command(*fit, "--method=ecos", status=2).stderr


def the_command_fits_and_verifies(users):
    """Aligned users are the catalogue's instance without noise, whose relaxation is not exact."""
    options = "--label=quality", "--threshold=6", f"--users={users}", "--standardize", "--budget=2"
    fit = json.loads(command("svm", WINE, *options, "--out=wine.gsc", "--json").stdout)
    checked = json.loads(command("verify", "wine.gsc", WINE, "--json").stdout)
    assert (checked["verified"], checked["status"]) == (True, "optimal")
    assert len(command("predict", "wine.gsc", WINE).stdout.splitlines()) == 1 + 1599
    if users == "aligned":
        known = catalogue.load("wine_red-budget2-noise0").best_known
        assert math.isclose(fit["objective"], known, rel_tol=1e-4)


def the_library_solves(*names):
    for name in names:
        instance = catalogue.load(name)
        result = gsc.solve(instance.problem)
        assert result.status == "optimal"
        assert math.isclose(result.objective, instance.best_known, rel_tol=1e-6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--imports-only", action="store_true")
    parser.add_argument("--convex-only", action="store_true", help="do not compile the search")
    options = parser.parse_args()
    every_module_imports_or_names_its_extra()
    if options.imports_only:
        return
    everything_ships()
    the_command_names_a_missing_extra()
    the_command_fits_and_verifies("gaming" if options.convex_only else "aligned")
    the_library_solves("wine_red-budget2-noise30", "wine_red-floor6")
    print("The main job works.")


if __name__ == "__main__":
    main()
