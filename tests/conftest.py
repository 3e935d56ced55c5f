import gc
import importlib.util
import os
import signal

import numpy as np
import pytest

from gsc_cvx import catalogue

# Or which search a test runs would depend on the tests before it.
os.environ["GSC_CVX_WAIT_FOR_COMPILER"] = "1"

# Each full collection walks the objects of every library, so let them be rare.
gc.set_threshold(100_000)

ECOS = pytest.param(
    "ecos", marks=pytest.mark.skipif(not importlib.util.find_spec("ecos"), reason="needs ECOS")
)


@pytest.fixture(params=["clarabel", ECOS, "scs"])
def cone_solver(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["soft", "hard"])
def hard(request):
    return request.param


@pytest.fixture(scope="session")
def wine():
    """A real instance whose relaxation is loose, and whose proof takes thousands of nodes."""
    return catalogue.load("wine_red-budget2-noise10")


@pytest.fixture(autouse=True, scope="session")
def _ctrl_c_is_heard():
    """A shell starts a background job with SIGINT ignored, and its children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def providers():
    """X, y and z for providers of the lower half who want the median."""

    def make(rows=60, columns=4, seed=0):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(rows, columns))
        y = 2 + X @ rng.normal(size=columns) / np.sqrt(columns) + 0.3 * rng.normal(size=rows)
        return X, y, np.maximum(y, np.median(y))

    return make
