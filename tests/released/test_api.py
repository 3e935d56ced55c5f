"""Every call that a released commit took must still be taken, with the same defaults."""

import re
from pathlib import Path

import pytest

from tests.packaging import public_api

LISTINGS = sorted((Path(__file__).parent / "fixtures").glob("*-api.txt"))


def parse(line):
    """A name, its positional parameters and its keywords, each as [name] or [name, default]."""
    name, _, rest = line.partition("(")
    parameters = [part.split("=") for part in re.split(r", (?![^(]*\))", rest[:-1]) if part]
    star = parameters.index(["*"]) if ["*"] in parameters else len(parameters)
    return name, parameters[:star], parameters[star + 1 :]


def takes_calls_of(new, old):
    (_, positional, keywords), (_, old_positional, old_keywords) = new, old
    now = {each[0]: each for each in positional + keywords}
    before = {each[0]: each for each in old_positional + old_keywords}
    order = [each[0] for each in positional[: len(old_positional)]]
    return (
        order == [each[0] for each in old_positional]
        and all(now.get(name, [])[: len(each)] == each for name, each in before.items())
        and all(len(each) > 1 for name, each in now.items() if name not in before)
    )


@pytest.mark.parametrize("listing", LISTINGS, ids=lambda path: path.stem)
def test_what_was_public_goes_on_working(listing):
    present = {parsed[0]: parsed for parsed in map(parse, public_api.listing())}
    released = list(map(parse, listing.read_text(encoding="utf-8").splitlines()))
    assert [old[0] for old in released if old[0] not in present] == []
    assert [old[0] for old in released if not takes_calls_of(present[old[0]], old)] == []


@pytest.mark.parametrize(
    "new", ["f(b, a, *, c=1)", "f(a, b, *, c=2)", "f(a, b, d, *, c=1)", "f(a, b)"]
)
def test_a_broken_signature_is_noticed(new):
    assert takes_calls_of(parse("f(a, b=0, d=(1, 2), *, c=1)"), parse("f(a, b, *, c=1)"))
    assert not takes_calls_of(parse(new), parse("f(a, b, *, c=1)"))
