"""Refuse a margin certificate whose arrays do not have the form that the format lays down."""

from dataclasses import fields

import numpy as np

from ..errors import Refusal, require
from ..rounding import Array
from .format import MAX_DENSE_ENTRIES, MAX_DUAL_ENTRIES, MISSES_SPHERE, MarginCertificate
from .problem import Problem

_LARGEST_ENTRY = 1e100
_REAL_FIELDS = ("values", "basis", "split_value", "leaf_mu", "points", "shares", "radius")
_MATRIX_FIELDS = ("basis", "points", "shares", "children")
# A solver meets α's limits only to its tolerance, and the checker cuts α back to them. An excess
# of this share of the largest α is taken for a mistake.
_SLACK = 0.1


def validated(problem: Problem, certificate: MarginCertificate) -> MarginCertificate:
    """The certificate with plain arrays for fields, every index in range and every sign right."""
    given = {field.name: getattr(certificate, field.name) for field in fields(certificate)}
    certificate = MarginCertificate(*map(_as_field, given, given.values()))
    _check_size(problem, certificate)
    _check_duals(problem, certificate)
    _check_tree(problem, certificate)
    return certificate


def _as_field(name: str, value: object) -> Array:
    try:
        array = np.asarray(value)
    except ValueError:
        raise Refusal(f"{name} is not a rectangular array") from None
    require(array.ndim == (2 if name in _MATRIX_FIELDS else 1), f"{name} has shape {array.shape}")
    if not array.size:  # whatever its type
        return np.empty(array.shape, np.float64 if name in _REAL_FIELDS else np.int64)
    if name not in _REAL_FIELDS:
        require(array.dtype.kind in "iu", f"{name} must hold integers")
        require(_within(array, -(2**62), 2**62), f"{name} is out of range")
        return array if array.dtype == np.int32 else array.astype(np.int64, copy=False)
    require(array.dtype.kind in "fiu", f"{name} must hold real numbers")
    array = array.astype(np.float64, copy=False)
    require(_within(array, -_LARGEST_ENTRY, _LARGEST_ENTRY), f"{name} holds NaN or a huge number")
    return array


def _check_size(problem: Problem, certificate: MarginCertificate) -> None:
    """A small certificate for wide data could otherwise ask for any amount of time and memory."""
    counts = {"duals": len(certificate.starts) - 1, "leaves": len(certificate.leaf_dual)}
    for name, count in counts.items():
        fits = (count - 1) * len(problem.centre) <= MAX_DUAL_ENTRIES
        require(fits, f"{name} times features exceed the limit of {MAX_DUAL_ENTRIES:,}")


def _check_duals(problem: Problem, certificate: MarginCertificate) -> None:
    starts, rows, values = certificate.starts, certificate.rows, certificate.values
    require(len(rows) == len(values), "rows and values differ in length")
    require(
        len(starts) > 1
        and (starts[0], starts[-1]) == (0, len(rows))
        and (starts[:-1] <= starts[1:]).all(),
        "starts must rise from 0 to the number of values",
    )
    users, loss = len(problem.users), problem.users.loss
    terms, duals = sum(len(term.levels) for term in problem.terms), len(starts) - 1
    require(_within(rows, 0, users + terms - 1), "α names a row that the data does not have")
    require(_within(values, -_SLACK * values.max(initial=0), np.inf), "α has a negative entry")
    if len(rows) and not problem.is_hard and loss.limit < np.inf:
        weights = problem.users.weights
        limits = (weights.take(rows, mode="clip") + _SLACK * weights.max()) * loss.limit
        require(((values <= limits) | (rows >= users)).all(), "α exceeds its row's weight")
    afresh = terms + (users if loss.is_smooth or certificate.shares.size else 0)
    fits = (duals - 1) * afresh <= MAX_DENSE_ENTRIES
    require(fits, f"duals times rows exceed the limit of {MAX_DENSE_ENTRIES:,}")
    if certificate.points.size:
        require(loss.is_smooth, "only a smooth loss takes points")
        fits = certificate.points.shape == (duals, problem.cost.width)
        require(fits, "each dual needs a point (w, b, t)")
        require(_within(rows, users, np.inf), "α is given both by points and by values")
    shares = certificate.shares
    if shares.size or problem.mixed > 1:
        is_worst = problem.mixed > 1 or shares.shape[1] == 1
        require(is_worst, "only the worst of several budgets takes shares")
        require(shares.shape == (duals, problem.mixed), "each dual needs a share for each budget")
        require(_within(shares, 0, np.inf), "a share is negative")
        require(shares.any(axis=1).all(), "a dual's shares are all zero")


def _check_tree(problem: Problem, certificate: MarginCertificate) -> None:
    """The cost checks the number of leaves, and the walk checks where each split cuts."""
    cost, axes = problem.cost, problem.cost.root.shape[1]
    splits, leaves = len(certificate.split_axis), len(certificate.leaf_dual)
    children, radius = certificate.children, certificate.radius
    is_whole = len(certificate.split_value) == splits and children.shape == (splits, 2)
    require(is_whole, "each split needs an axis, a value and two children")
    require(len(certificate.leaf_mu) == leaves, "each leaf needs a dual and a multiplier")
    require(_within(certificate.split_axis, 0, axes - 1), "a split's axis is out of range")
    require(_within(children, -splits - 1, splits - 1), "a split's child is out of range")
    require(((children < 0) | (children > np.arange(splits)[:, None])).all(), "the tree has a loop")
    uses = np.bincount(children.ravel().astype(np.int64) + splits + 1)
    require(_within(uses, 0, 1), "two splits share a child")
    last_dual = len(certificate.starts) - 2
    require(_within(certificate.leaf_dual, MISSES_SPHERE, last_dual), "a leaf's dual is missing")
    require(_within(certificate.leaf_mu, 0, np.inf), "a leaf's multiplier is negative")
    if certificate.basis.size:
        require(cost.takes_basis, "only the Euclidean or the quadratic cost takes a basis")
        require(certificate.basis.shape == (axes, axes), "the basis has the wrong shape")
    if radius.size:
        require(cost.takes_radius, "only the quadratic cost takes a radius")
        require(
            len(radius) == 1 and radius[0] >= 1 / _LARGEST_ENTRY,
            "the radius must be one positive number",
        )
    require(radius.size or not (splits and cost.takes_radius), "the tree needs a radius")


def _within(array: Array, least: float, most: float) -> bool:
    """False for NaN, too."""
    return not array.size or bool(least <= array.min().item() and array.max().item() <= most)
