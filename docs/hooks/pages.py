"""MkDocs hooks for the pages whose source is outside docs/.

A lesson is a script in cells. Its page has the cells, and what each printed and drew just now. A
widget appears as its still picture.
"""

import ast
import base64
import contextlib
import gc
import importlib
import io
import os
import re
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import jupytext
from matplotlib import pyplot
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
LESSONS = ROOT / "examples" / "lessons"
PAGE_COLUMNS = 100
BORROWED = {
    "catalogue.md": "problems/README.md",
    "contributing.md": "CONTRIBUTING.md",
    "lessons/solutions.md": "examples/solutions.md",
}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the borrowed pages and the lessons to the site."""
    gc.set_threshold(100_000)  # each full collection walks the objects of every library
    os.environ["GSC_CVX_WAIT_FOR_COMPILER"] = "1"  # or a first build could show a time limit
    pyplot.switch_backend("agg")
    sys.path.append(str(LESSONS))  # as for a script, which finds the marking beside it
    contents = {page: (ROOT / source).read_bytes() for page, source in BORROWED.items()}
    contents = {page: text.replace(b"](docs/", b"](") for page, text in contents.items()}
    for script in sorted(LESSONS.glob("*.py")):
        contents |= {f"lessons/{name}": content for name, content in _run(script).items()}
    for name, content in contents.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Put the reference of a module's public names in the place of `<!-- names of MODULE -->`."""
    return re.sub(r"<!-- names of (\S+) -->", lambda match: _reference(match[1]), markdown)


def _reference(module_name: str) -> str:
    module = importlib.import_module(module_name)
    prefix = "gsc" if module_name == "gsc_cvx" else module_name.rpartition(".")[2]
    members = {name: getattr(module, name) for name in module.__all__}
    return "\n\n".join(_entry(f"{prefix}.{name}", member) for name, member in members.items())


def _entry(heading: str, member: Any) -> str:
    """The heading is the name as a program writes it, which is what people search for."""
    entry = f"::: {member.__module__}.{member.__name__}\n    options:\n      heading: {heading}"
    if is_dataclass(member) and any(field.name[0] == "_" for field in fields(member)):
        entry += "\n      merge_init_into_class: false"  # users get these, and do not make them
    return entry


def _run(script: Path) -> dict[str, bytes]:
    """The lesson's page, its pictures and the reports that it wrote, by file name."""
    made: dict[str, bytes] = {}
    blocks: list[str] = []
    namespace: dict[str, Any] = {"__name__": "__main__"}
    no_screen = mock.patch.object(pyplot, "show", return_value=None)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for cell in jupytext.read(script).cells:
            if cell.cell_type == "markdown":
                blocks.append(_with_site_links(cell.source))
                continue
            printed = io.StringIO()
            with contextlib.redirect_stdout(printed), no_screen:
                value = _execute(cell.source, script.name, namespace)
            blocks.append(f"```python\n{cell.source}\n```")
            if printed.getvalue() and "Not answered yet" not in printed.getvalue():
                blocks.append(f'```text title="Output"\n{_wrapped(printed.getvalue())}\n```')
            for picture in _take_pictures(value):
                name = f"{script.stem}_{len(made) + 1}.png"
                made[name] = picture
                blocks.append(f"![What the code above draws]({name})")
        made |= {report.as_posix(): report.read_bytes() for report in Path().rglob("*.html")}
    blocks.append(
        "`make notebooks` opens the lessons in Jupyter, and "
        f"`python {script.relative_to(ROOT).as_posix()}` runs this one as a script."
    )
    return made | {f"{script.stem}.md": "\n\n".join(blocks).encode()}


def _wrapped(output: str) -> str:
    """Break the lines that are wider than the page, as a notebook does."""
    return "\n".join(textwrap.fill(line, PAGE_COLUMNS) for line in output.rstrip().splitlines())


def _with_site_links(markdown: str) -> str:
    """A lesson's links are written for its notebook, which lies in a folder of the checkout."""
    return markdown.replace("](../docs/", "](../").replace("](../examples/", "](")


def _execute(source: str, name: str, namespace: dict[str, Any]) -> Any:
    """Run a cell and, as a notebook does, return the value of an expression at its end."""
    cell = ast.parse(source)
    last = cell.body.pop().value if isinstance(cell.body[-1], ast.Expr) else None
    exec(compile(cell, name, "exec"), namespace)
    return last and eval(compile(ast.Expression(last), name, "eval"), namespace)


def _take_pictures(value: Any) -> Iterator[bytes]:
    if hasattr(value, "_repr_mimebundle_"):
        yield base64.b64decode(value._repr_mimebundle_()["image/png"])
    for number in pyplot.get_fignums():
        pyplot.figure(number).savefig(file := io.BytesIO(), format="png", dpi=130)
        pyplot.close(number)
        yield file.getvalue()
