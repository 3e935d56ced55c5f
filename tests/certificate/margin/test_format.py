"""Every rule of the certificate's format has a certificate that breaks only that rule."""

import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp

import gsc_cvx as gsc
from gsc_cvx.certificate.exact.errors import Rejected
from tests.certificate.margin.samples import BASE, changed, comb, exact_checker, from_duals

pytestmark = pytest.mark.filterwarnings("error")

X, Y, Z = BASE
PLANE = np.c_[X, [1.0, -2, 0, 3]]
SOFT, HARD = gsc.SoftMarginProblem(PLANE, Y, Z, lam=0.1), gsc.HardMarginProblem(PLANE, Y, Z)
DUALS = [0, 0.001, 0.001, 0], [0.001, 0, 0.001, 0]
TREE = from_duals(*DUALS, **comb([(0, 0), (0, 0.5)], [0, 1, 1], [0, 0.01, 0]), basis=np.eye(2))

FAULTS = [
    ({"starts": [0.0, 2.0, 4.0]}, "starts must hold integers"),
    ({"starts": [[0, 2, 4]]}, "starts has shape"),
    ({"starts": [1, 2, 4]}, "starts must rise"),
    ({"starts": [0, 2, 3]}, "starts must rise"),
    ({"starts": [0, 5, 4]}, "starts must rise"),
    ({"starts": [], "rows": [], "values": []}, "starts must rise"),
    ({"starts": [0], "rows": [], "values": []}, "starts must rise"),
    ({"rows": [1, 2, 0, 4]}, "row that the data does not have"),
    ({"rows": [1, 2, 0, -1]}, "row that the data does not have"),
    ({"rows": [True] * 4}, "rows must hold integers"),
    ({"values": [0.001] * 3}, "differ in length"),
    ({"values": [0.001, 0.001, 0.001, -0.000101]}, "negative entry"),
    ({"values": [1j] * 4}, "values must hold real numbers"),
    ({"values": ["1"] * 4}, "values must hold real numbers"),
    ({"basis": [1.0, 0, 0, 1]}, "basis has shape"),
    ({"basis": np.eye(3)}, "basis has the wrong shape"),
    ({"basis": [[1, 0], [1, 0]]}, "not orthonormal"),
    ({"basis": np.eye(2) * (1 - 1e-6)}, "not orthonormal"),
    ({"basis": np.full((2, 2), 1e100)}, "not orthonormal"),
    ({"split_axis": [0, 2]}, "axis is out of range"),
    ({"split_axis": [0, -1]}, "axis is out of range"),
    ({"split_value": [0.0]}, "each split needs"),
    ({"split_value": [0, -1e-300]}, "outside the box"),
    ({"split_value": [0, 1 + 2e-16]}, "outside the box"),
    ({"children": [[-1, 1]]}, "each split needs"),
    ({"children": [[-1, 2], [-2, -3]]}, "child is out of range"),
    ({"children": [[-1, 1], [-2, -4]]}, "child is out of range"),
    ({"children": [[-1, -2], [1, -3]]}, "loop"),
    ({"children": [[-1, 1], [0, -3]]}, "loop"),
    ({"children": [[-1, 1], [-2, -2]]}, "share a child"),
    ({"leaf_dual": [0, 1], "leaf_mu": [0, 0]}, "needs 3 leaves"),
    ({"leaf_dual": [0] * 4, "leaf_mu": [0] * 4}, "needs 3 leaves"),
    ({"leaf_dual": [0, 1, 2]}, "dual is missing"),
    ({"leaf_dual": [0, 1, -2]}, "dual is missing"),
    ({"leaf_dual": np.array([0, 1, 2**64 - 1], np.uint64)}, "leaf_dual is out of range"),
    ({"leaf_dual": [0, 1, -1]}, "need one"),
    ({"leaf_mu": [0, 0]}, "each leaf needs"),
    ({"leaf_mu": [0, -1e-300, 0]}, "multiplier is negative"),
]


def assert_both_refuse(problem, certificate, message):
    with pytest.raises(gsc.InvalidCertificate, match=message):
        gsc.verify(problem, certificate)
    with pytest.raises(Rejected):
        exact_checker(problem).bound(certificate)


def assert_both_agree(problem, certificate):
    expected = float(exact_checker(problem).bound(certificate))
    assert gsc.verify(problem, certificate) == pytest.approx(expected, rel=1e-9)


def with_cost(p=2, **options):
    return gsc.HardMarginProblem(PLANE, Y, Z, cost=gsc.NormCost(p, **options))


@pytest.mark.parametrize("problem", [SOFT, HARD])
def test_the_unbroken_certificate_is_accepted(problem):
    assert_both_agree(problem, TREE)


@pytest.mark.parametrize(("fields", "message"), FAULTS)
def test_a_broken_rule_is_named(fields, message):
    for problem in (SOFT, HARD):
        assert_both_refuse(problem, changed(TREE, **fields), message)


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, 1e101])
@pytest.mark.parametrize("name", ["values", "basis", "split_value", "leaf_mu"])
def test_nan_anywhere_is_refused(name, value):
    array = getattr(TREE, name).copy()
    array.flat[-1] = value
    assert_both_refuse(HARD, changed(TREE, **{name: array}), f"{name} holds NaN or a huge number")


@pytest.mark.parametrize("value", [None, [[1], [2, 3]], {"a": 1}, "text"])
def test_a_field_that_is_no_array_is_refused(value):
    with pytest.raises(gsc.InvalidCertificate, match="rows"):
        gsc.verify(SOFT, replace(TREE, rows=value))


@pytest.mark.parametrize("kind", [complex, str, "i4,f8"])
def test_an_empty_field_may_have_any_type(kind):
    empty = np.empty(0, kind)
    certificate = changed(from_duals(DUALS[0]), split_axis=empty, split_value=empty)
    assert gsc.verify(SOFT, certificate) == gsc.verify(SOFT, from_duals(DUALS[0]))


def test_a_certificate_of_the_other_family_is_refused():
    with pytest.raises(gsc.InvalidCertificate, match="needs a MarginCertificate"):
        gsc.verify(SOFT, gsc.SphereCertificate(np.ones(1), 0.0))


def test_alpha_is_cut_back_to_its_weight_or_refused():
    problem = gsc.SoftMarginProblem(X, Y, Z, lam=1e6)
    at_cap, above = (from_duals([0.25 * factor] * 4) for factor in (1, 1.099))
    assert gsc.verify(problem, above) == gsc.verify(problem, at_cap) > 0.99
    assert_both_refuse(problem, from_duals([0.25 * 1.101] * 4), "exceeds its row's weight")


@pytest.mark.parametrize("p", [1, math.inf])
def test_only_the_euclidean_cost_takes_a_basis(p):
    assert_both_refuse(with_cost(p), from_duals(DUALS[0], basis=np.eye(2)), "takes a basis")


def test_the_manhattan_cost_takes_faces():
    def faces(count, dual=0):
        return from_duals(DUALS[0], leaf_dual=[0] + [dual] * (count - 1), leaf_mu=[0] * count)

    assert_both_agree(with_cost(1), faces(1))
    assert_both_agree(with_cost(1), faces(4))
    assert_both_refuse(with_cost(1), faces(3), "one for each face")
    assert_both_refuse(with_cost(1), faces(4, dual=-1), "need one")
    assert_both_refuse(with_cost(2), faces(4), "needs 1 leaves")
    tree = from_duals(DUALS[0], **comb([(0, 0)] * 3, [0] * 4))
    assert_both_refuse(with_cost(1), tree, "no splits")


@pytest.mark.parametrize("p", [1, 2, math.inf])
def test_with_nothing_movable_one_leaf_with_a_dual_is_needed(p):
    problem, certificate = with_cost(p, immutable=[0, 1]), from_duals(DUALS[0])
    assert_both_agree(problem, certificate)
    assert_both_refuse(problem, changed(certificate, leaf_dual=[-1]), "no leaf has a dual")
    assert_both_refuse(problem, changed(certificate, leaf_dual=[], leaf_mu=[]), "needs 1 leaves")


@pytest.mark.parametrize(
    ("p", "corner", "is_empty"),
    [
        (2, (0.6, 0.8 + 1e-12), True),
        (2, (0.6, 0.8 - 1e-12), False),
        (2, (0.0, 1.0), False),
        (math.inf, (0.25, 0.75 + 1e-12), True),
        (math.inf, (0.25, 0.75), False),
    ],
)
def test_a_box_outside_the_sphere_needs_no_dual(p, corner, is_empty):
    certificate = from_duals(DUALS[0], **comb(list(enumerate(corner)), [0, 0, -1]))
    if is_empty:
        assert_both_agree(with_cost(p), certificate)
    else:
        assert_both_refuse(with_cost(p), certificate, "need one")


@pytest.mark.parametrize(
    ("ends", "is_empty"), [((-0.9, 1 - 1e-12), True), ((-0.9, 1), False), ((-1, 0.9), False)]
)
def test_a_box_inside_the_sphere_needs_no_dual(ends, is_empty):
    certificate = from_duals(DUALS[0], **comb([(0, end) for end in ends], [0, -1, 0]))
    if is_empty:
        assert_both_agree(gsc.HardMarginProblem(*BASE), certificate)
    else:
        assert_both_refuse(gsc.HardMarginProblem(*BASE), certificate, "need one")


def test_a_tree_past_the_depth_limit_is_refused():
    certificate = from_duals(DUALS[0], **comb([(0, 0)] * 20_001, [0] * 20_002))
    with pytest.raises(gsc.InvalidCertificate, match="deeper than the limit of 20000"):
        gsc.verify(SOFT, certificate)


@pytest.fixture(scope="module")
def wide():
    return gsc.SoftMarginProblem(sp.eye_array(4, 2**16), Y, Z)


def test_a_small_certificate_cannot_ask_for_huge_arrays(wide):
    count = 2**12 + 2
    with pytest.raises(gsc.InvalidCertificate, match="duals times features exceed"):
        gsc.verify(wide, from_duals(*[DUALS[0]] * count))
    with pytest.raises(gsc.InvalidCertificate, match="leaves times features exceed"):
        gsc.verify(wide, from_duals(DUALS[0], **comb([(0, 0)] * (count - 1), [0] * count)))


def test_the_sums_of_many_duals_are_held_once(wide):
    count = 300
    tracemalloc.start()
    try:
        gsc.verify(wide, from_duals(*[DUALS[0]] * count))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2.5 * 8 * count * wide.X.shape[1]


def test_one_true_claim_of_emptiness_does_not_excuse_a_false_one():
    tree = comb([(0, -0.5), (0, 0.5)], [0, -1, -1])
    assert_both_refuse(gsc.HardMarginProblem(*BASE), from_duals(DUALS[0], **tree), "need one")


@pytest.mark.parametrize("worst", range(4))
def test_every_leaf_counts_when_wide_boxes_are_taken_one_at_a_time(wide, worst):
    tree = {
        "split_axis": [0, 1, 1],
        "split_value": [0.0] * 3,
        "children": [[1, 2], [-1, -2], [-3, -4]],
        "leaf_mu": [0.0] * 4,
    }
    duals = DUALS[0], [0] * 4
    assert gsc.verify(wide, from_duals(*duals, **tree, leaf_dual=[0] * 4)) > 0
    assert gsc.verify(wide, from_duals(*duals, **tree, leaf_dual=np.eye(4, dtype=int)[worst])) == 0
