import dataclasses
import hashlib
import math
import struct
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator

import gsc_cvx as gsc
from gsc_cvx.files import limits, load_result, read_data, save_result
from gsc_cvx.files.results.hashes import digest

X = np.array([[-7.0], [-4], [6], [9]])
Y, Z = [-1, -1, 1, 1], [-1, 1, 1, -1]
PROBLEMS = {
    "soft": (lambda X: gsc.SoftMarginProblem(X, Y, Z, lam=0.1), 0.4 / 81),
    "hard": (lambda X: gsc.HardMarginProblem(X, Y, Z), 4.5),
    "sphere": (lambda X: gsc.SphereProblem(X, [0, 0, 0, 1]), 49 + 16 + 36 + 64),
    # With nothing movable this is least squares: Σ(y − ȳ)² − Sxy²/Sxx.
    "stackelberg": (
        lambda X: gsc.StackelbergProblem(X, Y, Z, cost=gsc.NormCost(immutable=[0])),
        4 - 26**2 / 178,
    ),
}


@pytest.fixture
def saved(tmp_path):
    """The soft problem, its result and their file."""
    problem = PROBLEMS["soft"][0](X)
    result = gsc.solve(problem)
    save_result(tmp_path / "result", problem, result)
    return problem, result, tmp_path / "result"


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kind", PROBLEMS)
def test_round_trip(tmp_path, kind, storage):
    make, optimum = PROBLEMS[kind]
    result = gsc.solve(make(storage(X)))
    save_result(str(tmp_path / "result"), make(storage(X)), result)
    loaded = load_result(str(tmp_path / "result"))
    np.testing.assert_array_equal(loaded.coef, result.coef)
    for problem in (make(X), make(sp.csr_array(X))):
        checked = loaded.verify(problem)
        assert checked.status == "optimal"
        assert (checked.objective, checked.bound) == pytest.approx((optimum, optimum), rel=1e-4)
        assert gsc.verify(problem, loaded.certificate) == checked.bound


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kind", PROBLEMS)
def test_a_file_with_and_without_its_data(tmp_path, take_apart, kind, storage):
    (make, optimum), path = PROBLEMS[kind], tmp_path / "result"
    problem = make(storage(X))
    result = gsc.solve(problem)
    save_result(path, problem, result)
    assert (take_apart(path).version, load_result(path).problem) == (3, None)
    with pytest.raises(gsc.InvalidInput, match="without its data"):
        load_result(path).verify()
    save_result(path, problem, result, include_data=True)
    assert load_result(path).verify().bound == pytest.approx(optimum, rel=1e-4)


def test_an_operator_has_no_data_to_include(tmp_path):
    problem = PROBLEMS["sphere"][0](aslinearoperator(X))
    with pytest.raises(gsc.InvalidInput, match="include_data needs L as an array"):
        save_result(tmp_path / "result", problem, gsc.solve(problem), include_data=True)


@pytest.mark.parametrize(
    ("coef", "tol", "verdict"),
    [
        (2 / 9, 1e-4, "optimal"),
        (0.3, 1e-4, "suboptimal"),
        (0.225, 0.1, "optimal"),
        (0.222225, 1e-6, "suboptimal"),
    ],
)
def test_an_audit_keeps_its_verdict(saved, take_apart, coef, tol, verdict):
    problem, _, path = saved
    with pytest.raises(gsc.InvalidInput, match="no audit"):
        load_result(path).verify_audit(problem)
    save_result(path, problem, gsc.certify(problem, [coef], -2.5 * coef, tol=tol))
    audit = load_result(path).verify_audit(problem, tol=tol)
    assert (audit.verdict, audit.objective) == (verdict, pytest.approx(0.1 * coef**2))
    assert load_result(path).verify_audit(problem, tol=0.9).verdict == "optimal"
    is_near = (coef * 9 / 2) ** 2 - 1 < 1e-4
    assert load_result(path).verify_audit(problem).verdict == ("suboptimal", "optimal")[is_near]
    for lie in {"verdict": "optimal" if verdict != "optimal" else "suboptimal"}, {"objective": 1}:
        parts = take_apart(path)
        proof = parts.unseal(X, Y)
        proof.content["audit"] |= lie
        parts.seal(proof.join(), X, Y)
        path.with_name("forged").write_bytes(parts.join())
        with pytest.raises(gsc.InvalidCertificate, match=r"claims the (verdict|audited)"):
            load_result(path.with_name("forged")).verify(problem)


@pytest.mark.parametrize(
    "cost",
    [
        gsc.NormCost(math.inf, scale={1: 3.0}, immutable=[2]),
        gsc.NormCost(metric=[[2, 1, 0], [1, 2, 0], [0, 0, 1]], immutable=[0]),
    ],
)
def test_settings_rebuild_the_problem(tmp_path, cost):
    data = np.random.default_rng(0).normal(size=(4, 3)), Y, Z
    per_row = {"budget": [0, 1, 2, 3], "sample_weight": [1, 2, 3, 4]}
    problem = gsc.SoftMarginProblem(*data, lam=0.3, cost=cost, fit_intercept=False, **per_row)
    result = gsc.solve(problem)
    save_result(tmp_path / "result", problem, result)
    loaded = load_result(tmp_path / "result")
    checked = loaded.verify(gsc.SoftMarginProblem(*data, **loaded.settings, **per_row))
    assert (checked.objective, checked.bound) == (result.objective, result.bound)


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        (gsc.SoftMarginProblem(X * 1.001, Y, Z, lam=0.1), "in X. On this data the model"),
        (gsc.SoftMarginProblem(X * 2, Y, Z, lam=0.1), "opens only with"),
        (gsc.SoftMarginProblem(X, Z, Z, lam=0.1), "opens only with"),
        (gsc.SoftMarginProblem(X, Y, Y, lam=0.1), "in z$"),
        (gsc.SoftMarginProblem(X, Y, Z, lam=0.2, budget=1), "in lam, budget$"),
        (gsc.SoftMarginProblem(X, Y, Z, lam=0.1, budget=[2, 2, 2, 3]), "in budget$"),
        (gsc.SoftMarginProblem(X, Y, Z, lam=0.1, cost=gsc.NormCost(1)), "in cost$"),
        (gsc.HardMarginProblem(X, Y, Z), "in kind"),
    ],
)
def test_another_problem_is_refused(saved, other, difference):
    with pytest.raises(gsc.InvalidCertificate, match=difference):
        load_result(saved[2]).verify(other)


@pytest.mark.parametrize("kind", PROBLEMS)
@pytest.mark.parametrize("error", [5e-13, 5e-8])
def test_data_that_differs_by_rounding_gets_its_own_bound_and_a_note(tmp_path, kind, error):
    make, optimum = PROBLEMS[kind]
    save_result(tmp_path / "result", make(X), gsc.solve(make(X)))
    loaded, rounded = load_result(tmp_path / "result"), make(X * (1 + error))
    checked = loaded.verify(rounded)
    assert checked.bound == gsc.verify(rounded, loaded.certificate) == pytest.approx(optimum, 1e-4)
    assert (checked.status, "The data differ" in checked.message) == ("optimal", True)
    assert "differ" not in loaded.verify(make(X)).message


def test_a_wrong_hash_excuses_no_false_claim(saved, take_apart):
    problem, result, path = saved
    save_result(path, problem, dataclasses.replace(result, certificate=EMPTY), include_data=True)
    parts = take_apart(path)
    parts.content["problem"]["hashes"]["X"] = "0"
    path.write_bytes(parts.join())
    with pytest.raises(gsc.InvalidCertificate, match="proves the bound"):
        load_result(path).verify(problem)


EMPTY = gsc.MarginCertificate.from_dual(np.zeros(4))  # proves the bound 0


@pytest.mark.parametrize(
    ("lie", "message"),
    [
        ({"objective": 0.004}, "claims the objective 0.004"),
        ({"objective": math.inf}, "claims the objective inf"),
        ({"coef": np.array([0.3])}, "claims the objective"),
        ({"bound": 0.005}, "claims the bound 0.005"),
        ({"certificate": EMPTY}, "claims the bound"),
        ({"certificate": EMPTY, "bound": 0.0}, "claims the gap"),
        ({"status": gsc.Status.NOT_SEPARABLE}, "claims the status not_separable"),
    ],
)
def test_false_claims_are_refuted(saved, lie, message):
    problem, result, path = saved
    save_result(path, problem, dataclasses.replace(result, **lie))
    with pytest.raises(gsc.InvalidCertificate, match=message):
        load_result(path).verify(problem)


def test_optimal_with_an_open_gap_is_refuted(saved, take_apart):
    problem, result, path = saved
    unproven = {"certificate": EMPTY, "bound": 0.0, "gap": 1.0, "status": gsc.Status.TIME_LIMIT}
    save_result(path, problem, dataclasses.replace(result, **unproven), include_data=True)
    assert load_result(path).verify(problem).status == "time_limit"
    parts = take_apart(path)
    parts.content["claims"]["status"] = "optimal"
    path.write_bytes(parts.join())
    with pytest.raises(gsc.InvalidCertificate, match="optimal, but the evidence shows unproven"):
        load_result(path).verify(problem)


def test_a_hard_bound_is_false_when_too_low(tmp_path):
    problem = PROBLEMS["hard"][0](X)
    result = gsc.solve(problem)
    save_result(tmp_path / "modest", problem, dataclasses.replace(result, bound=math.inf))
    assert load_result(tmp_path / "modest").verify(problem).bound == pytest.approx(4.5)
    save_result(tmp_path / "false", problem, dataclasses.replace(result, bound=4.4))
    with pytest.raises(gsc.InvalidCertificate, match="claims the bound"):
        load_result(tmp_path / "false").verify(problem)


def test_a_model_that_overflows_is_refuted(saved):
    _, result, path = saved
    problem = gsc.SoftMarginProblem(X, Y, Z, lam=1e99, cost=gsc.NormCost(scale=[1e-30]))
    save_result(path, problem, dataclasses.replace(result, coef=np.array([1e99])))
    with pytest.raises(gsc.InvalidCertificate, match="the model's is inf"):
        load_result(path).verify(problem)


def test_the_result_of_another_problem_is_not_saved(saved):
    with pytest.raises(gsc.InvalidInput, match="not the result of this problem"):
        save_result(saved[2], PROBLEMS["sphere"][0](X), saved[1])


def test_the_hash_is_as_specified():
    matrix = np.array([[0, 1.5], [-0.0, 0], [-2, 0]])
    places, values = struct.pack("<2q", 1, 4), struct.pack("<2d", 1.5, -2)
    expected = hashlib.sha256(hashlib.sha256(places).digest() + hashlib.sha256(values).digest())
    with_stored_zero = sp.csr_array(([1.5, 0, -2], [1, 1, 0], [0, 1, 2, 3]))
    for stored in (matrix, np.asfortranarray(matrix), with_stored_zero):
        assert digest(stored) == expected.hexdigest()
    tall = sp.random_array((3000, 100), density=0.5, format="csr", random_state=0)
    assert digest(tall) == digest(tall.toarray())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "not a gsc-cvx result file"),
        (lambda data: b"x,y\n1,2\n", "not a gsc-cvx result file"),
        (lambda data: data[:10], "cut short"),
        (lambda data: data[:-1], "checksum"),
        (lambda data: data.replace(b"soft", b"hard"), "checksum"),
        (lambda data: data[:8] + b"\4" + data[9:], "format version 4.*newer release"),
    ],
)
def test_damaged_and_foreign_files(saved, change, message):
    path = saved[2]
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(gsc.InvalidInput, match=message):
        load_result(path)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"shape": [2**40]}, "bytes of arrays by its own account; the limit is"),
        ({"shape": [2]}, "cannot be unpacked"),
        ({"shape": [0, 2**52]}, "damaged"),
        ({"shape": [-1]}, "header is not valid"),
        ({"dtype": "|O"}, "header is not valid"),
        ({"packed": 2**40}, "cannot be unpacked"),
        ({"name": "other"}, "coef"),
    ],
)
def test_a_header_that_lies_about_an_array(saved, take_apart, entry, message):
    path = saved[2]
    parts = take_apart(path)
    header, _ = parts.pieces()
    header["arrays"][0] |= entry
    path.write_bytes(parts.join(header))
    with pytest.raises(gsc.InvalidInput, match=message):
        load_result(path)


def test_a_deeply_nested_header(saved, take_apart):
    path = saved[2]
    nest = b"[" * 10**6
    for header in (nest, b'{"content":{"preparation":{"features":{"columns":' + nest):
        path.write_bytes(take_apart(saved[2]).join(header))
        with pytest.raises(gsc.InvalidInput, match="header is not valid"):
            load_result(path)
        save_result(path, *saved[:2])


def test_a_certificate_that_packs_very_well_is_padded(saved):
    problem, result, path = saved
    repetitive = dataclasses.replace(result.certificate, leaf_mu=np.zeros(10**6))
    save_result(path, problem, dataclasses.replace(result, certificate=repetitive))
    assert path.stat().st_size == pytest.approx(8e6 / 64, rel=0.02)
    assert len(load_result(path).certificate.certificate_for(problem).leaf_mu) == 10**6


@pytest.mark.parametrize("limit", ["RESULT_BYTES", "RESULT_HEADER_BYTES"])
def test_what_cannot_be_read_is_not_written(saved, monkeypatch, limit):
    problem, result, path = saved
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(gsc.InvalidInput, match="the limit is 100"):
        load_result(path)
    with pytest.raises(gsc.InvalidInput, match="the limit is 100"):
        save_result(path, problem, result)


def test_a_verified_result_knows_its_labels(tmp_path):
    problem = gsc.SoftMarginProblem(X, ["deny", "deny", "grant", "grant"], "grant")
    save_result(tmp_path / "result", problem, gsc.solve(problem))
    assert load_result(tmp_path / "result").verify(problem).classes == ("deny", "grant")


def test_the_tolerance_is_the_checkers_unless_it_is_asked_for(saved):
    problem, result, path = saved
    coef, intercept = result.coef * 3, result.intercept * 3  # nine times the least objective
    worse = {"coef": coef, "intercept": intercept, "objective": 9 * result.objective, "gap": 0.91}
    save_result(path, problem, dataclasses.replace(result, **worse))
    checked = load_result(path).verify(problem)
    assert (checked.status, checked.gap) == ("unproven", pytest.approx(8 / 9))
    assert "above this check's tolerance of 0.0001" in checked.message
    assert load_result(path).verify(problem, tol=0.91).status == "optimal"


def test_an_exact_check_of_an_audit_rounds_its_objective_only_once(tmp_path):
    X, y = [[0.1, 1e8], [0.3, -1e8], [0.7, 3.0]], [1, -1, 1]
    problem, coef = gsc.SoftMarginProblem(X, y, 1, lam=0.1, budget=0), [1 / 3, 1e-9]
    save_result(tmp_path / "audit", problem, gsc.certify(problem, coef), include_data=True)
    w = list(map(Fraction, coef))
    margins = (
        label * (w[0] * Fraction(a) + w[1] * Fraction(b))
        for (a, b), label in zip(X, y, strict=True)
    )
    truth = Fraction(0.1) * (w[0] ** 2 + w[1] ** 2) + sum(1 - each for each in margins) / 3
    found = load_result(tmp_path / "audit").verify_audit(exact=True).objective
    assert Fraction(np.nextafter(found, 0)) < truth <= Fraction(found)


def test_saved_weights_for_standardised_columns_are_refused_on_raw_rows(tmp_path):
    (tmp_path / "d.csv").write_text("x,y\n" + "100,0\n300,1\n200,0\n400,1\n" * 30)
    data = read_data(tmp_path / "d.csv", "y", standardize=True)
    problem = gsc.SoftMarginProblem(data.X, data.y, 1, budget=0)
    for like in data, None:
        save_result(tmp_path / "r", problem, gsc.solve(problem), like=like)
        saved = load_result(tmp_path / "r")
        assert gsc.evaluate(saved, data.X, data.y, 1, budget=0).before.accuracy == 1
        with pytest.raises(gsc.InvalidInput, match="rescaled"):
            gsc.evaluate(saved, [[100], [300], [200], [400]] * 30, data.y, 1, budget=0)


def test_a_slightly_lower_exact_bound_refutes_no_honest_file(saved, monkeypatch):
    problem, result, path = saved
    lower = result.bound * (1 - 7e-6)
    monkeypatch.setattr("gsc_cvx.checking.exactly.ExactChecker.proven_bound", lambda *_: lower)
    checked = load_result(path).verify(problem, exact=True)
    assert (checked.status, checked.bound) == ("optimal", lower)


def test_an_exact_check_reports_its_progress(saved):
    problem, _, path = saved
    steps = []
    checked = load_result(path).verify(problem, exact=True, progress=lambda *at: steps.append(at))
    assert (checked.status, checked.bound) == ("optimal", pytest.approx(0.4 / 81, rel=1e-4))
    assert steps[-1][0] == steps[-1][1] > 0
