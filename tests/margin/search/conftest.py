import pytest

import gsc_cvx as gsc
from gsc_cvx.search import strategy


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
    """Call it to have every later search cut thick slabs. The list that it returns holds them."""

    def pretend():
        trees, cut = [], strategy._Opening._with_thick_slabs
        monkeypatch.setattr(strategy, "_HEAD_START", 1)
        monkeypatch.setattr(strategy.Forecast, "is_telling", True)
        monkeypatch.setattr(strategy.Forecast, "is_near", False)
        monkeypatch.setattr(strategy.Forecast, "reach", lambda self, flops: 0.7)

        def watched(opening):
            trees.append(cut(opening))
            return trees[-1]

        monkeypatch.setattr(strategy._Opening, "_with_thick_slabs", watched)
        return trees

    return pretend
