"""Which format version a file needs: the oldest that has a place for all that is in it."""

from collections.abc import Collection
from typing import Any

LATEST = 2

# Version 1 is closed: nothing is ever added here. The fields of each part, by the part's key.
_FIELDS_1 = {
    "content": "written_by problem preparation claims intercept",
    "claims": "status objective bound gap tol message method seconds",
    "problem": "kind rows features lam gamma radius budget fit_intercept cost hashes",
    "cost": "p immutable scale metric",
    "hashes": "X y z budget sample_weight L b",
    "preparation": "reading roles classes features standardisation drop_incomplete",
    "reading": "format sheet encoding decimal",
    "roles": "label side users weight budget",
    "classes": "kind positive negative threshold",
    "features": "kind columns base width omitted",
    "columns": "name categories",
    "standardisation": "centre spread",
}
_CHOICES_1 = {
    "kind": "soft_margin hard_margin stackelberg sphere values threshold named indexed",
    "format": "csv excel parquet libsvm",
}
_MARGIN_1 = "starts rows values basis split_axis split_value children leaf_dual leaf_mu"
ARRAYS_1 = {"coef", *(f"certificate.{name}" for name in f"{_MARGIN_1} point multiplier".split())}


def version_for(content: Any, arrays: Collection[str]) -> int:
    """The version for a header's content, as JSON has it, and the names of the arrays."""
    return 1 if ARRAYS_1.issuperset(arrays) and _is_version_1("content", content) else 2


def _is_version_1(key: str, value: Any) -> bool:
    if isinstance(value, dict):
        known = _FIELDS_1.get(key, "").split()
        return all(name in known and _is_version_1(name, part) for name, part in value.items())
    if key == "columns":
        return all(_is_version_1(key, column) for column in value)
    return value is None or key not in _CHOICES_1 or value in _CHOICES_1[key].split()
