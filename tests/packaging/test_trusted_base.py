"""A proof rests on the folder `certificate`, NumPy and SciPy, and on nothing else."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import numpy
import scipy

from gsc_cvx import certificate

FOLDER = Path(certificate.__file__).parent


def test_a_copy_of_the_folder_checks_each_kind_where_the_package_is_not_installed(tmp_path):
    shutil.copytree(FOLDER, tmp_path / "certificate")
    shutil.copy(Path(__file__).with_name("standalone.py"), tmp_path)
    for library in (numpy, scipy):
        home = Path(library.__file__).parent
        for part in home.parent.glob(f"{home.name}*"):  # with the compiled libraries beside it
            (tmp_path / part.name).symlink_to(part)
    # These options hide the installed packages and the environment's paths.
    subprocess.run([sys.executable, "-S", "-E", "standalone.py"], cwd=tmp_path, check=True)


def test_the_folder_imports_only_itself_numpy_and_scipy():
    allowed = {"numpy", "scipy", *sys.stdlib_module_names}
    for path in FOLDER.rglob("*.py"):
        parts = path.relative_to(FOLDER).parts
        # The exact checker does not even reach the rest of the folder.
        most_dots = 1 if parts[0] == "exact" else len(parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                assert {name.name.split(".")[0] for name in node.names} <= allowed, path
            elif isinstance(node, ast.ImportFrom) and node.level:
                assert node.level <= most_dots, path
            elif isinstance(node, ast.ImportFrom):
                assert node.module.split(".")[0] in allowed, path
