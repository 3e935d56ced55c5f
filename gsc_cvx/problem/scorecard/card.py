"""A scorecard: a score for each bin of each column, which add up to a row's score."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem.display import html_table
from gsc_cvx.problem.labels import SIGNS, Classes, as_labels
from gsc_cvx.problem.names import column_title
from gsc_cvx.problem.scorecard.bins import Bins, Categories, Intervals, least_favourable
from gsc_cvx.problem.scorecard.table import select_columns

BASE_LABEL = "(base)"


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Scorecard:
    """A model that adds up one score for each column, that of the bin in which the cell falls.

    A row whose total is 0 or more gets the second of `classes`. A category that has no bin, or an
    empty cell in a column that had none, gets the column's least favourable score.

    *Points* are the same scores on a lender's scale. They rise towards the label that users want.

    Attributes:
        feature_names: The columns' names, if X had any.
        bins: Each column's bins: its `edges` and `special` codes, or its `categories`.
        bin_scores: For each column, the score of each bin.
        intercept: What every row's score starts from.
        classes: The labels of a negative score, and of any other.
        wanted: +1 if approval is the second of `classes`, and −1 if it is the first.
        base_score: The points of a row whose odds of deserving approval are `base_odds`.
        base_odds: Those odds.
        points_to_double: The points that double the odds.
        log_odds_shift: What turns a score into log-odds, where the classes were weighted.
    """

    feature_names: tuple[str, ...] | None
    bins: tuple[Bins, ...]
    bin_scores: tuple[Array, ...]
    intercept: float
    classes: Classes = SIGNS
    wanted: int = 1
    base_score: float = 600.0
    base_odds: float = 50.0
    points_to_double: float = 20.0
    log_odds_shift: float = 0.0

    def __post_init__(self) -> None:
        for name in "intercept", "base_score", "log_odds_shift":
            vars(self)[name] = check.as_number(name, getattr(self, name))
        for name in "base_odds", "points_to_double":
            vars(self)[name] = check.as_positive(name, getattr(self, name))

    @property
    def classes_(self) -> Array:
        """`classes`, where scikit-learn looks for them."""
        return np.array(self.classes)

    @property
    def edges(self) -> dict[str | int, tuple[float, ...]]:
        """The edges of each column of numbers, as the option `bins` takes them."""
        columns = zip(self._keys, self.bins, strict=True)
        return {key: bins.edges for key, bins in columns if isinstance(bins, Intervals)}

    @property
    def cutoff_points(self) -> float:
        """The points of a score of 0: rows above this get the label that users want."""
        return float(self.to_points(0.0))

    def decision_function(self, X: Any) -> Array:
        """Each row's score.

        Args:
            X: Raw rows. A data frame's columns are matched by name, and others are ignored.
        """
        return sum(self._column_scores(X), start=np.array(self.intercept))

    def predict(self, X: Any) -> Array:
        """Each row's label.

        Args:
            X: Raw rows, as `decision_function` takes them.
        """
        return as_labels(np.where(self.decision_function(X) >= 0, 1, -1), self.classes)

    def points(self, X: Any) -> Array:
        """Each row's points: the base, plus those of its bins in `to_frame`.

        Args:
            X: Raw rows, as `decision_function` takes them.
        """
        return self.to_points(self.decision_function(X)).round(9)

    def to_points(self, scores: Any) -> Array:
        """Rows' scores as points.

        Args:
            scores: Values of `decision_function`, or a cut-off on them.
        """
        log_odds = self.wanted * (np.asarray(scores) + self.log_odds_shift)
        return self.base_score + self._points_per_unit * (log_odds - math.log(self.base_odds))

    def reasons(self, X: Any, top: int = 4) -> list[list[str]]:
        """For each row, the columns in which it lost most against the best bin, worst first.

        Codes and empty cells do not count as the best bin, since nobody can aim for them.

        Args:
            X: Raw rows, as `decision_function` takes them.
            top: The most reasons for one row.
        """
        columns = zip(self.bins, self.bin_scores, strict=True)
        best = np.array([(self.wanted * scores[bins.ordinary]).max() for bins, scores in columns])
        lost = best - self.wanted * np.column_stack(list(self._column_scores(X)))
        worst = np.argsort(-lost, axis=1, kind="stable")[:, : check.as_count("top", top, least=1)]
        titles = self._titles
        return [
            [titles[column] for column in order if row[column] > 0]
            for row, order in zip(lost, worst, strict=True)
        ]

    def on_scale(
        self, *, base_score: float = 600.0, base_odds: float = 50.0, points_to_double: float = 20.0
    ) -> "Scorecard":
        """The same model, with its points on another scale.

        Args:
            base_score: The points of a row whose odds of deserving approval are `base_odds`.
            base_odds: Those odds.
            points_to_double: The points that double the odds.
        """
        return replace(
            self, base_score=base_score, base_odds=base_odds, points_to_double=points_to_double
        )

    def rounded(self) -> "Scorecard":
        """The card with its points rounded to whole numbers. `certify` says what that costs."""
        base, points = self._base_and_points()
        unit = self.wanted / self._points_per_unit
        return replace(
            self,
            bin_scores=tuple(unit * column.round() for column in points),
            intercept=unit * (round(base) - self.cutoff_points),
        )

    def to_frame(self) -> Any:
        """A pandas frame with a row for the base and one for each bin: column, bin and points.

        Neighbouring intervals with the same points are one row. A column's worst bin has 0 points,
        as has anything that is not listed.
        """
        import pandas as pd

        return pd.DataFrame(self._table(), columns=["column", "bin", "points"])

    def to_dict(self) -> dict[str, Any]:
        """The card as plain lists, numbers and text, which JSON can hold."""
        columns = [
            {"name": name, **_plain_fields(bins), "scores": scores.tolist()}
            for name, bins, scores in zip(self._keys, self.bins, self.bin_scores, strict=True)
        ]
        derived = ("feature_names", "bins", "bin_scores")
        fields = {name: value for name, value in _plain_fields(self).items() if name not in derived}
        return {"columns": columns, **fields}

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "Scorecard":
        """The card that `to_dict` describes.

        Args:
            content: `intercept`, `columns`, and any other attribute. A column has `name`, `scores`,
                and either `edges` and any `special` codes, or `categories`. With `has_empty`, its
                last score is that of an empty cell.
        """
        try:
            fields = dict(content)
            keys, bins, scores = zip(*map(_read_column, fields.pop("columns")), strict=True)
            first, second = fields.pop("classes", SIGNS)
            if fields.get("wanted", 1) not in SIGNS:
                raise InvalidInput("wanted must be 1 or -1")
            names = None if keys == tuple(range(len(keys))) else tuple(map(str, keys))
            return cls(
                feature_names=names, bins=bins, bin_scores=scores, classes=(first, second), **fields
            )
        except KeyError as error:
            raise InvalidInput(f"the scorecard lacks the entry {error}") from None
        except (TypeError, ValueError) as error:
            raise InvalidInput(f"the scorecard cannot be read: {error}") from None

    def __repr__(self) -> str:
        return f"<Scorecard: {len(self.bins)} columns, {len(self._table()) - 1} bins>"

    def _repr_html_(self) -> str:
        return html_table(self._table(), ["Column", "Bin", "Points"])

    @property
    def _keys(self) -> tuple[str | int, ...]:
        return self.feature_names or tuple(range(len(self.bins)))

    @property
    def _titles(self) -> tuple[str, ...]:
        return self.feature_names or tuple(f"x{place}" for place in range(len(self.bins)))

    @property
    def _points_per_unit(self) -> float:
        return self.points_to_double / math.log(2)

    def _column_scores(self, X: Any) -> Iterator[Array]:
        for place, column in enumerate(select_columns(X, self.feature_names, len(self.bins))):
            bins, scores = self.bins[place], self.bin_scores[place]
            cells = bins.read(column, column_title(place, self.feature_names))
            # An unseen cell has the bin number −1, which picks the appended score.
            yield np.append(scores, least_favourable(scores, self.wanted))[bins.locate(cells)]

    def _base_and_points(self) -> tuple[float, list[Array]]:
        """The points of the worst possible row, and what each bin adds to them."""
        worst = [least_favourable(scores, self.wanted) for scores in self.bin_scores]
        points = [
            (self._points_per_unit * np.abs(scores - least)).round(9)
            for scores, least in zip(self.bin_scores, worst, strict=True)
        ]
        return round(float(self.to_points(self.intercept + sum(worst))), 9), points

    def _table(self) -> list[tuple[str, str, float]]:
        base, points = self._base_and_points()
        rows = [(BASE_LABEL, "", base)]
        for title, bins, column in zip(self._titles, self.bins, points, strict=True):
            merged, kept = _merged(bins, column)
            rows += [(title, *row) for row in zip(merged.labels(), kept.tolist(), strict=True)]
        return rows


def _merged(bins: Bins, points: Array) -> tuple[Bins, Array]:
    """Without the edges at which the points do not change."""
    if isinstance(bins, Categories):
        return bins, points
    flat = np.flatnonzero(np.diff(points[: len(bins.edges) + 1]) == 0)
    edges = tuple(np.delete(bins.edges, flat).tolist())
    return replace(bins, edges=edges), np.delete(points, flat + 1)


def _plain_fields(record: Any) -> dict[str, Any]:
    fields = [(name, value) for name, value in vars(record).items() if name != "pooled"]
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields}


def _read_column(content: Mapping[str, Any]) -> tuple[str | int, Bins, Array]:
    name, has_empty = content["name"], bool(content.get("has_empty", False))
    bins: Bins
    if "categories" in content:
        bins = Categories(tuple(map(str, content["categories"])), has_empty)
        if len(set(bins.categories)) < len(bins.categories):
            raise InvalidInput(f"the column {name!r} has a category twice")
    else:
        edges, special = (
            check.as_vector(f"{key} of {name!r}", values, len(values), per="entry")
            for key, values in (
                ("edges", content["edges"]),
                ("special", content.get("special", ())),
            )
        )
        if (np.diff(edges) <= 0).any():
            raise InvalidInput(f"the edges of the column {name!r} must rise")
        bins = Intervals(tuple(edges.tolist()), tuple(special.tolist()), has_empty)
    if not bins.count:
        raise InvalidInput(f"the column {name!r} has no bin")
    return (
        name,
        bins,
        check.as_vector(f"scores of {name!r}", content["scores"], bins.count, per="bin"),
    )
