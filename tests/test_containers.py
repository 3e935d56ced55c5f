"""One random table, in every container that is accepted, gives one answer."""

import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from sklearn.datasets import dump_svmlight_file

import gsc_cvx as gsc
from gsc_cvx.files import read_data

NAMES = ["age", "debt", "income", "rent"]
SEEDS = pytest.mark.parametrize("seed", range(2))
KINDS = "soft", "hard", "regression"
pytestmark = pytest.mark.filterwarnings("ignore::gsc_cvx.ModelWarning")


@cache
def table(seed):
    """Eighths, which every type and every file holds exactly; a fifth of them are zero."""
    random = np.random.default_rng(seed)
    X = random.integers(-40, 40, (48, 4)) / 8 * (random.random((48, 4)) > 0.2)
    score = X @ random.uniform(0.5, 1.5, 4)
    return pd.DataFrame(X, columns=NAMES).assign(
        label=np.where(score > 0, 1, -1),
        wish=random.choice([-1, 1], 48, p=[0.3, 0.7]),
        value=np.round(8 * (score + random.normal(size=48))) / 8,
        target=random.integers(0, 24, 48) / 8,
        weight=random.integers(1, 4, 48),
        key=random.permutation(48),
    )


def answer(kind, X, rest, names=None):
    """The proven objective, the weights in the order of `NAMES`, and the intercept."""
    age, debt = ("age", "debt") if names else (0, 1)
    cost = gsc.NormCost(scale={debt: 3}, immutable=[age])
    if kind == "regression":
        y, z, weights = rest["value"], rest["target"], rest["weight"]
        problem = gsc.StackelbergProblem(X, y, z, gamma=2, cost=cost, sample_weight=weights)
    elif kind == "hard":
        problem = gsc.HardMarginProblem(X, rest["label"], rest["label"], budget=0.1, cost=cost)
    else:
        y, z, weights = rest["label"], rest["wish"], rest["weight"]
        problem = gsc.SoftMarginProblem(X, y, z, budget=0.5, cost=cost, sample_weight=weights)
    result = gsc.solve(problem, tol=1e-6)
    assert result.status == "optimal"
    order = [names.index(name) for name in NAMES] if names else slice(None)
    return result.objective, result.coef[order], result.intercept


@cache
def plain_answer(kind, seed):
    return answer(kind, table(seed)[NAMES].to_numpy(), table(seed))


def assert_same(kind, seed, *given):
    found, expected = answer(kind, *given), plain_answer(kind, seed)
    assert found[0] == pytest.approx(expected[0], rel=3e-6)
    assert np.append(*found[1:]) == pytest.approx(np.append(*expected[1:]), abs=3e-3)


def one_buffer(X):
    rows, columns = np.empty(len(X)), np.empty(X.shape[1])
    return LinearOperator(
        X.shape,
        matvec=lambda v: np.matmul(X, v.ravel(), out=rows),
        rmatvec=lambda v: np.matmul(X.T, v.ravel(), out=columns),
        dtype=float,
    )


def with_duplicates(X):
    half = sp.coo_array(X / 2)
    return sp.coo_array((np.tile(half.data, 2), np.tile(half.coords, 2)), X.shape)


MATRICES = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "float32": np.float32,
    "big-endian": lambda X: X.astype(">f8"),
    "objects": lambda X: X.astype(object),
    "lists": np.ndarray.tolist,
    "nothing masked": np.ma.masked_invalid,
    "unnamed frame": pd.DataFrame,
    "duplicates": with_duplicates,
    **{name: getattr(sp, f"{name}_array") for name in ("csr", "csc", "coo", "lil", "dok", "bsr")},
    "csr_matrix": sp.csr_matrix,
}
FRAMES = {
    "pandas": lambda X: X,
    "nullable": lambda X: X.astype("Float64"),
    "arrow-backed": lambda X: X.astype("float64[pyarrow]"),
    "sparse columns": lambda X: X.astype(pd.SparseDtype(float, 0)),
    "arrow": lambda X: pa.Table.from_pandas(X, preserve_index=False),
}
SHUFFLES = {
    "none": lambda frame: frame,
    "merge": lambda frame: frame.drop(columns="debt").merge(frame[["key", "debt"]], on="key"),
    "shuffle": lambda frame: frame.shuffle("key"),
    "sort": lambda frame: frame.sort_values("key"),
    "index": lambda frame: frame.set_index("key"),
    "sample": lambda frame: frame.sample(frac=1, random_state=0),
    "repartition": lambda frame: frame.shuffle("key").repartition(npartitions=2),
    "drop_duplicates": lambda frame: frame.drop_duplicates(split_out=3),
    "groupby": lambda frame: frame.groupby("key").sum(split_out=3),
}


def write_arff(frame, path):
    header = "".join(f"@attribute {name} numeric\n" for name in frame)
    path.write_text(f"@relation t\n{header}@data\n{frame.to_csv(index=False, header=False)}")


def write_zip(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("table.csv", frame.to_csv(index=False))


def write_ods(frame, path):
    pytest.importorskip("odf")
    frame.to_excel(path, index=False)


def write_xls(frame, path):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("t")
    for (row, column), cell in np.ndenumerate(np.vstack([frame.columns, frame])):
        sheet.write(row, column, cell)
    book.save(path)


FILES = {
    "commas.csv": lambda frame, path: frame.to_csv(path, index=False, encoding="utf-8-sig"),
    "semicolons.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
    "tabs.tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "spaces.txt": lambda frame, path: path.write_text(frame.to_string(index=False)),
    **dict.fromkeys(
        ["t.csv.gz", "t.csv.bz2", "t.csv.xz"], lambda frame, path: frame.to_csv(path, index=False)
    ),
    "t.zip": write_zip,
    "t.parquet": lambda frame, path: frame.rename_axis("row").to_parquet(path),
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "t.ods": write_ods,
    "t.xls": write_xls,
    "t.arff": write_arff,
}


def shuffled(seed):
    """The table with its rows and its columns in another order."""
    frame = table(seed).sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    return frame, [name for name in frame if name in NAMES]


@SEEDS
@pytest.mark.parametrize("container", MATRICES)
def test_matrices(container, seed):
    X = MATRICES[container](table(seed)[NAMES].to_numpy())
    for kind in KINDS:
        assert_same(kind, seed, X, table(seed))


@SEEDS
@pytest.mark.parametrize("container", FRAMES)
def test_frames_in_any_order(container, seed):
    frame, names = shuffled(seed)
    for kind in KINDS:
        assert_same(kind, seed, FRAMES[container](frame[names]), frame, names)


@SEEDS
@pytest.mark.parametrize("container", [aslinearoperator, one_buffer])
def test_operators(container, seed):
    assert_same("regression", seed, container(table(seed)[NAMES].to_numpy()), table(seed))


@pytest.mark.parametrize("chunks", [(7, 4), (20, 3)])
def test_dask_arrays(chunks):
    X = pytest.importorskip("dask.array").from_array(table(0)[NAMES].to_numpy(), chunks)
    for kind in KINDS:
        assert_same(kind, 0, X, table(0))


@pytest.mark.parametrize("shuffle", SHUFFLES)
def test_dask_frames_after_each_shuffle(shuffle):
    frame, names = shuffled(0)
    lazy = SHUFFLES[shuffle](
        pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=4)
    )
    assert_same("regression", 0, lazy[names], lazy, names)
    assert_same("soft", 0, lazy[names], lazy, names)


@SEEDS
@pytest.mark.parametrize("name", FILES)
def test_files(name, seed, tmp_path):
    frame, names = shuffled(seed)
    FILES[name](frame.drop(columns="key"), tmp_path / name)
    data = read_data(tmp_path / name, "label", side="wish", weight="weight", features=names)
    rest = {"label": data.y, "wish": data.z, "weight": data.sample_weight}
    assert_same("soft", seed, data.X, rest, data.feature_names)
    data = read_data(tmp_path / name, "value", target="target", weight="weight", features=names)
    rest = {"value": data.y, "target": data.z, "weight": data.sample_weight}
    assert_same("regression", seed, data.X, rest, data.feature_names)


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_files(zero_based, tmp_path):
    dump_svmlight_file(table(0)[NAMES], table(0).label, str(tmp_path / "t"), zero_based=zero_based)
    data = read_data(tmp_path / "t")
    assert_same("hard", 0, data.X, {"label": data.y})
