"""How a saved model finds its features in a data file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files import limits
from gsc_cvx.files.prepare.choices import find_columns
from gsc_cvx.files.prepare.classes import ValueClasses
from gsc_cvx.files.prepare.features import Column, NamedFeatures, indexed_features
from gsc_cvx.files.prepare.preparation import REVISION, Preparation, Roles
from gsc_cvx.files.prepare.raw import RawFeatures
from gsc_cvx.files.readers.libsvm import LABEL, SparseTable
from gsc_cvx.files.readers.read import read_table
from gsc_cvx.files.readers.table import Reading, Table, listing
from gsc_cvx.files.results.from_python import require_scale
from gsc_cvx.files.results.result_file import SavedResult, content_of


def preparation_for(
    saved: SavedResult,
    path: Path | None,
    reading: Reading,
    *,
    label: str | None = None,
    others: Sequence[str] = (),
) -> Preparation:
    """How to prepare the file at `path` for a saved model.

    A result from Python takes the file's columns as they are: by name or, if its X had no names,
    in order. Without a file, those are called x0, x1, and so on. `label` names the file's labels
    for such a result, and `others` any further columns that are no features.
    """
    content = content_of(saved)
    if content.preparation is not None:
        if label is not None:
            raise InvalidInput(f"{option('label')} does not apply: the result names its label")
        return content.preparation
    count, names = content.problem.width, content.feature_names
    if names is None and path is not None:
        table = read_table(path, reading, [])
        features: Any = _in_order(table, count, [*others, *filter(None, [label])])
        label = label or (LABEL if isinstance(table, SparseTable) else None)
    else:
        limits.require_at_most(limits.COLUMNS, count, "features", "the model")
        names = names or tuple(f"x{place}" for place in range(count))
        features = NamedFeatures([Column(name) for name in names])
    if (columns := content.problem.columns) is not None:
        known = zip(features.names(), (column.categories for column in columns), strict=True)
        features = RawFeatures([Column(name, list(each) if each else None) for name, each in known])
    roles = Roles(label or "", users=content.users)
    negative, positive = content.classes or ("-1", "1")
    classes = ValueClasses(positive, [negative]) if content.problem.is_margin else None
    return Preparation(Reading(), roles, classes, features, None, False, revision=REVISION)


def require_own_scale(saved: SavedResult, X: Matrix) -> None:
    """Refuse raw columns for a model that was fitted in Python on rescaled ones."""
    require_scale(content_of(saved).largest_entry, X)


def _in_order(table: Table, count: int, others: Sequence[str]) -> Any:
    if isinstance(table, SparseTable):
        return indexed_features(table, count, set(), set())
    unused = {*find_columns(table, others), *table.set_aside}
    names = [name for name in table.names if name not in unused]
    if len(names) != count:
        raise InvalidInput(
            f"the model's {count:,} features have no names, so they are the file's columns in "
            f"order, less those that options name; {table.source} leaves {len(names):,}: "
            f"{listing(names)}"
        )
    return NamedFeatures([Column(name) for name in names])
