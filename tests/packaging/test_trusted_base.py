import tomllib
from pathlib import Path

import grimp

ROOT = Path(__file__).parents[2]


def test_the_contract_lists_all_that_the_checker_imports():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    contracts = settings["tool"]["importlinter"]["contracts"]
    (listed,) = (each["source_modules"] for each in contracts if "trusted base" in each["name"])
    graph = grimp.build_graph("gsc_cvx", cache_dir=None)
    imported = graph.find_upstream_modules("gsc_cvx.certificate", as_package=True)
    strays = {
        name for name in imported if not f"{name}.".startswith(tuple(f"{x}." for x in listed))
    }
    assert strays == {"gsc_cvx.problem"}  # its __init__.py, which only names the others
