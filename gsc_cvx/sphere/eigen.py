"""The direct solvers: by the eigenvectors of H, and by the singular vectors of L."""

import numpy as np
from scipy.linalg import norm, svd

from gsc_cvx.certificate import SphereCertificate
from gsc_cvx.certificate.sphere.design import ROUNDING
from gsc_cvx.certificate.sphere.reduction import Reduction
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.reduction.quadratic import coefficients, evaluate, preferred
from gsc_cvx.sphere.secular import solve_diagonal


def solve_by_eigenvectors(form: Reduction) -> tuple[SphereCertificate, bool]:
    """The solution, and whether forming H has surely left it accurate."""
    hessian, linear, constant = coefficients(form)
    values, vectors = np.linalg.eigh(hessian)
    slope = linear @ vectors
    unit = 8 * ROUNDING * np.sqrt(form.size)
    largest = max(values[-1], form.norms.max() ** 2)
    slope_noise = unit * (largest + np.sqrt(largest) * form.right_norm)
    point, multiplier = _solve(form, values, vectors, slope, unit * largest, slope_noise)
    objective = constant - linear @ point - multiplier
    is_accurate = slope_noise + unit * form.right_norm**2 <= form.precision * objective
    return SphereCertificate(point, multiplier), bool(is_accurate)


def solve_by_singular_vectors(form: Reduction) -> SphereCertificate:
    """Slower on tall data, but it does not square the condition number, and suits wide data."""
    matrix, right = _projected(form)
    # Largest columns first: the small singular values then survive columns of unlike size.
    order = np.argsort(-form.norms)
    # The divide-and-conquer driver is the faster, and the less accurate for small values.
    driver = "gesvd" if max(matrix.shape) <= 400 else "gesdd"
    left, singular, rows = svd(matrix[:, order], full_matrices=False, lapack_driver=driver)
    vectors = rows.T[np.argsort(order)]
    unit = 8 * ROUNDING * np.sqrt(form.size)
    noise = unit * (form.norms @ np.abs(vectors))
    singular[singular <= noise] = 0
    slope = singular * (right @ left)
    if len(singular) < form.size:
        vectors = np.column_stack([vectors, _null_vector(vectors, preferred(form))])
        singular, slope = np.append(singular, 0), np.append(slope, 0)
    least, noise = singular.min(), noise[-1]
    slope_noise = least * (noise + unit * form.right_norm)
    point, multiplier = _solve(form, singular**2, vectors, slope, least * noise, slope_noise)
    return SphereCertificate(_refine_fit(form, point, singular, vectors), multiplier)


def _refine_fit(form: Reduction, point: Array, singular: Array, vectors: Array) -> Array:
    """Correct an exact fit from its true residual, and regain the norm 1 along the lowest vectors.

    Such a fit is proven only if it is as accurate as its own columns allow. The singular vectors
    leave it with a little of the rounding of the largest column.
    """
    value, slope = evaluate(form, point)
    is_live = singular > singular.min()
    live, null = vectors[:, is_live], vectors[:, ~is_live]
    along = null @ (point @ null)
    if value > 1e-20 * form.norm**2 or norm(along) < 1e-4:
        return point
    refined = point - live @ (slope @ live / singular[is_live] ** 2)
    refined += (1 - refined @ refined) / (2 * refined @ along) * along
    is_better = abs(norm(refined) - 1) < 1e-14 and evaluate(form, refined)[0] < value
    return refined if is_better else point


def _solve(
    form: Reduction, values: Array, vectors: Array, slope: Array, noise: float, slope_noise: float
) -> tuple[Array, float]:
    """Treat as the hard case what only rounding keeps from it, so that ties are seen as ties."""
    lowest = values <= values.min() + noise
    if norm(slope[lowest]) <= slope_noise:
        values, slope = np.where(lowest, values.min(), values), np.where(lowest, 0, slope)
    point, multiplier = solve_diagonal(values, slope, preferred(form) @ vectors)
    point = vectors @ point
    return point / norm(point), multiplier


def _projected(form: Reduction) -> tuple[Array, Array]:
    """L and b with the free columns projected out, rotated into at most as many rows as columns."""
    count = len(form.free.columns)
    stack: Array = np.empty((0, count + form.size + 1))
    for block in form.design.blocks():
        columns = [block[:, form.free.columns], form.lift_adjoint(block), -block @ form.constant]
        stack = np.vstack([stack, np.column_stack(columns)])
        if len(stack) > stack.shape[1]:
            stack = _triangle(stack)
    if count:
        stack = _triangle(stack)[count:, count:]
    stack = stack if len(stack) else np.zeros((1, form.size + 1))
    return stack[:, :-1], stack[:, -1]


def _triangle(matrix: Array) -> Array:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _null_vector(vectors: Array, near: Array) -> Array:
    """A unit vector at right angles to `vectors`: the nearest to `near`, if it has a part."""
    vector = near - vectors @ (near @ vectors)
    if norm(vector) < 1e-8 * norm(near):
        vector = np.random.default_rng(0).standard_normal(len(near))
    for _ in range(2):
        vector = vector - vectors @ (vector @ vectors)
    return vector / norm(vector)
