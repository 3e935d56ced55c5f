"""Write the lessons as Jupyter notebooks, in the folder `notebooks` of the checkout.

A notebook that is already there may hold someone's answers, so it is left alone.
"""

import shutil
from pathlib import Path

import jupytext

LESSONS = Path(__file__).parent / "lessons"
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_notebooks(folder: Path) -> None:
    """The lessons' links lead from `folder` to the checkout's other folders."""
    shutil.copytree(LESSONS / "marking", folder / "marking", dirs_exist_ok=True)
    for script in LESSONS.glob("*.py"):
        notebook, path = jupytext.read(script), folder / f"{script.stem}.ipynb"
        notebook.metadata = {"kernelspec": KERNEL}
        if not path.exists():
            jupytext.write(notebook, path)


if __name__ == "__main__":
    write_notebooks(LESSONS.parents[1] / "notebooks")
