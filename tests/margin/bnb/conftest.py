import pytest

import gsc_cvx as gsc


@pytest.fixture
def stopped():
    """Solve until `nodes` new nodes have been made, and keep the whole tree."""

    def solve(problem, nodes, **options):
        options.setdefault("checkpoint", lambda result: None)
        with pytest.warns(gsc.UnprovenWarning):
            return gsc.solve(problem, callback=lambda now: now.nodes >= nodes, **options)

    return solve
