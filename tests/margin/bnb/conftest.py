import pytest

import gsc_cvx as gsc
from gsc_cvx.margin.bnb import search


@pytest.fixture
def stopped():
    """Solve until `nodes` new nodes have been made, and keep the whole tree."""

    def solve(problem, nodes, **options):
        options.setdefault("checkpoint", lambda result: None)
        with pytest.warns(gsc.UnprovenWarning):
            return gsc.solve(problem, callback=lambda now: now.nodes >= nodes, **options)

    return solve


@pytest.fixture
def as_if_long(monkeypatch):
    """Call it to have every later search peeled. The list that it returns holds their trees."""

    def pretend():
        trees, peel = [], search.Search._peel
        monkeypatch.setattr(search, "_HEAD_START", 1)
        monkeypatch.setattr(search.Forecast, "is_telling", True)
        monkeypatch.setattr(search.Forecast, "is_near", False)
        monkeypatch.setattr(search.Forecast, "reach", lambda self, flops: 0.7)
        monkeypatch.setattr(
            search.Search, "_peel", lambda *given: trees.append(peel(*given)) or trees[-1]
        )
        return trees

    return pretend
