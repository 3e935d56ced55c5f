import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_manual_lists_each_command_with_its_options():
    hook = runpy.run_path(DOCS / "hooks" / "commands.py")["on_page_markdown"]
    page = hook((DOCS / "commands.md").read_text(encoding="utf-8"))
    audit = page.split("## gsc-cvx certify MODEL svm\n")[1].split("\n## ")[0]
    assert "| <code>--stop-early</code> | Stop once the verdict is known. |" in audit
    assert "--norm [1&#124;2&#124;inf]" in audit
    assert "\b" not in page
