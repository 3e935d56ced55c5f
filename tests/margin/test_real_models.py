"""From a point of the relaxation to a real model, which lies on the cost's sphere."""

import numpy as np
import pytest

from gsc_cvx.margin.costs.ball import Ball


@pytest.mark.parametrize(("q", "expected"), [(2, [3, 4, 5]), (1, [15 / 7, 20 / 7, 5])])
def test_the_segment_stops_where_it_meets_the_sphere(q, expected):
    inside, outside = np.array([0.0, 0.0, 5.0]), np.array([6.0, 8.0, 5.0])
    assert Ball(2, q).real_model(inside, outside, t=2) == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("q", [2, 1])
def test_no_weights_stay_so_where_rounding_leaves_their_norm_negative(q):
    inside, point = np.array([0.0, 0.0, 1.0]), np.array([0.0, 0.0, -1e-17])
    assert Ball(2, q).real_model(inside, point, t=2) == pytest.approx([0, 0, 0])
