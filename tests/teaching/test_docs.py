"""Every block of code in the manual runs here, unless the line above it says why it cannot."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from gsc_cvx.cli import main

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(
    r"(?P<excuse><!-- not run: [^\n]+ -->\s*)?^ *```(?P<language>\w*)[^\n]*\n(?P<code>.*?)^ *```",
    re.MULTILINE | re.DOTALL,
)
NOT_CODE = {"text", "json", "toml", "csv"}
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text(encoding="utf-8")
    for pattern in ("*.md", "*/README.md", "docs/**/*.md")
    for page in sorted(ROOT.glob(pattern))
}


def code_of(page):
    blocks = BLOCK.finditer(PAGES[page])
    return [block for block in blocks if not block["excuse"] and block["language"] not in NOT_CODE]


def run_command(line):
    """Our own command runs in this process, which saves loading the package each time."""
    expected = int(stated[1]) if (stated := re.search(r"# status (\d)", line)) else 0
    words = shlex.split(line, comments=True)
    if words[:1] == ["gsc-cvx"] and not {">", "|", "&&"} & set(words):
        outcome = CliRunner().invoke(main, words[1:], catch_exceptions=False)
        status, output = outcome.exit_code, outcome.output
    else:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
        process = subprocess.run(line, shell=True, env=environment, capture_output=True, text=True)
        status, output = process.returncode, process.stdout + process.stderr
    assert status == expected, f"{line}\n{output}"


@pytest.mark.filterwarnings("error::gsc_cvx.UnprovenWarning", "error:constrained_layout")
@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)])
def test_the_code_of_a_page_runs_from_top_to_bottom(page):
    for folder in "problems", "examples":
        Path(folder).symlink_to(ROOT / folder)
    names = {"__name__": "__main__"}
    for block in code_of(page):
        code, above = (
            textwrap.dedent(block["code"]),
            PAGES[page].count("\n", 0, block.start("code")),
        )
        where = f"{page}:{above} needs `<!-- not run: REASON -->` above it, or another language"
        assert block["language"] in ("python", "sh"), where
        if block["language"] == "python":
            exec(compile("\n" * above + code, ROOT / page, "exec"), names)
            continue
        assert not re.search(r"(?m)^(pip|make|uv) ", code), where  # they would change the machine
        for line in code.replace("\\\n", "").splitlines():
            run_command(line)


@pytest.mark.parametrize("page", PAGES)
def test_each_script_and_make_target_that_a_page_names_exists(page):
    text, makefile = PAGES[page], (ROOT / "Makefile").read_text(encoding="utf-8")
    modules = re.findall(r"python -m ((?:benchmarks|examples)[\w.]+)", text)
    scripts = re.findall(r"python ([\w/]+\.py)", text)
    scripts += [f"{module.replace('.', '/')}.py" for module in modules]
    assert [script for script in scripts if not (ROOT / script).exists()] == []
    targets = re.findall(r"`make (\w+)`", text)
    assert [target for target in targets if f"\n{target}:" not in makefile] == []
