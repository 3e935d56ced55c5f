"""The mutants take minutes to run, so this only sees that each still changes the checker."""

import pytest

from tests.certificate.mutants import MUTANTS, ROOT


@pytest.mark.parametrize("file", MUTANTS)
def test_each_mutants_text_is_in_its_file(file):
    source = (ROOT / "gsc_cvx" / "certificate" / file).read_text(encoding="utf-8")
    assert [text for text, _ in MUTANTS[file] if text not in source] == []
