"""Which of a column's values are the label +1, and which are −1."""

import numpy as np
import pyarrow as pa

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.prepare.categories import categories_of, codes_of, positions_of, value_key
from gsc_cvx.files.prepare.numbers import holds_numbers, numbers, parse
from gsc_cvx.files.readers.table import Table, listing, quote, suggest
from gsc_cvx.files.results.container import Record

_NO_AND_YES = (["no", "yes"], ["false", "true"], ["n", "y"])


class ValueClasses(Record, frozen=True, tag="values", tag_field="kind"):
    """One value is +1, and the others that the training file had are −1."""

    positive: str
    negative: list[str]

    def signs(self, table: Table, name: str) -> Array:
        """−1 or +1 for each row."""
        codes = codes_of(table, name, [self.positive, *self.negative], "the label")
        return np.where(codes == 0, 1.0, -1.0)

    def words(self) -> tuple[str, str]:
        """What to write for −1 and for +1."""
        several = f"not {self.positive}"
        return self.negative[0] if len(self.negative) == 1 else several, self.positive

    def describe(self) -> str:
        """The rule, for a summary."""
        return f"+1 is {quote(self.positive)}; -1 is {listing(self.negative)}"

    def conditions(self, label: str) -> tuple[str, str]:
        """What the label's column satisfies for −1 and for +1."""
        return f"{label} = {self.words()[0]}", f"{label} = {self.positive}"


class ThresholdClasses(Record, frozen=True, tag="threshold", tag_field="kind"):
    """Numbers at or above the threshold are +1."""

    threshold: float

    def signs(self, table: Table, name: str) -> Array:
        """−1 or +1 for each row."""
        return np.where(numbers(table, name) >= self.threshold, 1.0, -1.0)

    def words(self) -> tuple[str, str]:
        """What to write for −1 and for +1."""
        return "-1", "1"

    def describe(self) -> str:
        """The rule, for a summary."""
        return f"+1 is {self.threshold:.12g} or more; -1 is less"

    def conditions(self, label: str) -> tuple[str, str]:
        """What the label's column satisfies for −1 and for +1."""
        return f"{label} < {self.threshold:.12g}", f"{label} >= {self.threshold:.12g}"


def choose_classes(
    table: Table, name: str, positive: str | None, threshold: float | None
) -> ValueClasses | ThresholdClasses:
    """The classes that the user asks for or, where two values leave no doubt, the usual ones."""
    column = f"{table.source}: column {name!r}"
    if threshold is not None:
        values = numbers(table, name)
        if not values.min() < threshold <= values.max():
            raise InvalidInput(
                f"{column} runs from {values.min():g} to {values.max():g}, so "
                f"{option('threshold')} {threshold:g} leaves one class; it takes two"
            )
        return ThresholdClasses(threshold)
    if holds_numbers(table, name) and len(table.cells(name).unique()) > 2 and positive is None:
        count = len(np.unique(numbers(table, name)))
        if count > 2:
            raise InvalidInput(
                f"{column} has {count:,} different numbers; say which are +1 with "
                f"{option('threshold', 'T')} or {option('positive', 'VALUE')}"
            )
    labels = categories_of(table, name)
    if len(labels) == 1:
        raise InvalidInput(
            f"{column} has one class, {quote(labels[0])}, in the {len(table.rows):,} rows used; "
            "it takes two"
        )
    if positive is None:
        chosen = _usual_positive(column, labels)
    elif (position := positions_of(table, [positive.strip()], labels)[0]) is not None:
        chosen = labels[position]
    else:
        raise InvalidInput(f"{column} has no value {positive!r}; {suggest(positive, labels)}")
    return ValueClasses(chosen, [label for label in labels if label != chosen])


def _usual_positive(column: str, labels: list[str]) -> str:
    values = parse(pa.array(labels, pa.large_string()), ".")
    if len(labels) == 2 and np.isfinite(values).all() and values[0] != values[1]:
        return labels[values.argmax()]
    if list(map(value_key, labels)) in _NO_AND_YES:
        return labels[1]
    raise InvalidInput(
        f"{column} has {listing(labels)}; say which is +1 with {option('positive', 'VALUE')}"
    )
