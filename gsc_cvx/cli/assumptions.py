"""What a command must be told about people, since a guess would answer another question."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gsc_cvx.cli import budgets, costs
from gsc_cvx.cli.invocation import Invocation
from gsc_cvx.cli.options import Options
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.categories import categories_of
from gsc_cvx.files.prepare.numbers import holds_numbers, numbers
from gsc_cvx.files.readers.libsvm import LABEL, SparseTable
from gsc_cvx.files.readers.read import read_table
from gsc_cvx.files.readers.table import Reading, Table, listing


class _Question(NamedTuple):
    """Something that the options leave open, and options that would settle it."""

    text: str
    example: list[str]


def require_people(options: Options, *, classify: bool, needs_room: bool = False) -> None:
    """Raise one error that names all that is missing, and shows a line that has it.

    A scorecard `needs_room`, as a budget alone means nothing to it.
    """
    options = options | {"needs_room": needs_room}
    if _is_complete(options, classify):
        return
    named = [options.get(role) for role in ("label", "side", "target", "weight", "budget_column")]
    table = read_table(options["file"], Reading.of(options), list(filter(None, named)))
    ask = _classifier_questions if classify else _regression_questions
    if not (questions := list(ask(options, table))):
        return
    example = [word for question in questions for word in question.example]
    lines = [
        "gsc-cvx guesses nothing about people. Please say:",
        *(f"  - {question.text}" for question in questions),
        "This line would run; change its last options to what is true of your users:",
        f"  {Invocation.current().line(*example)}",
    ]
    raise InvalidInput("\n".join(lines))


def _is_complete(options: Options, classify: bool) -> bool:
    """Whether nothing is missing, as far as one can tell without reading the file."""
    if not classify:
        return bool(options["label"] and options["target"] and options["gamma"])
    has_wish = options["side"] or options["users"]
    return bool(
        options["label"] and has_wish and not _lacks_positive(options) and _says_how_far(options)
    )


def _says_how_far(options: Options) -> bool:
    if options["needs_room"]:
        return costs.has_room(options) or options["budget"] == [0]
    return budgets.is_given(options)


def _lacks_positive(options: Options) -> bool:
    """Gaming users want the label +1 and a cut-off's rule approves it, so then it must be named."""
    matters = _may_game(options) or options.get("error_costs") or options.get("approve")
    return bool(matters) and options["positive"] is None and options["threshold"] is None


def _may_game(options: Options) -> bool:
    return not options["side"] and options["users"] in (None, "gaming")


def _classifier_questions(options: Options, table: Table) -> Iterator[_Question]:
    label = _label(options, table)
    if label is None:
        label = min(reversed(table.names), key=lambda name: abs(_count_values(table, name) - 2))
        yield _label_question(table, label)
    if not (options["side"] or options["users"]):
        yield _Question(
            "what people want: --users gaming (all want one label), --users adversarial (the "
            "wrong one), --users aligned (the right one), or --side COL (each their own)",
            ["--users", "gaming"],
        )
    if _lacks_positive(options):
        role = "gaming users want" if _may_game(options) else "counts as approval"
        yield _positive_question(table, label, f"which label {role}")
    if not _says_how_far(options) and options["needs_room"]:
        yield _Question(
            "how far they can move: room in the file's units (--up, --down or --room COL=AMOUNT, "
            "--binary COL or --switch COL=BUDGET), or --budget 0 if nobody moves",
            ["--room", "0.25sd"],
        )
    elif not _says_how_far(options):
        yield _Question(
            "how far they can move: room in the file's units (--up, --down or --room COL=AMOUNT, "
            "or --binary COL), or --budget X for the length of a move",
            ["--budget", "0.5"],
        )


def _regression_questions(options: Options, table: Table) -> Iterator[_Question]:
    label = _label(options, table)
    numeric = [name for name in table.names if holds_numbers(table, name)] or table.names
    if label is None:
        label = next((name for name in reversed(numeric) if name != options["target"]), numeric[0])
        yield _label_question(table, label)
    if not options["target"]:
        target = next((name for name in reversed(numeric) if name != label), label)
        yield _Question("which prediction each provider wants: --target COL", ["--target", target])
    if not options["gamma"]:
        yield _Question(
            "what moving costs them: --gamma X, the price of a move's squared length, where inf "
            "is nobody moving",
            ["--gamma", "1"],
        )


def _label(options: Options, table: Table) -> str | None:
    if options["label"]:
        return table.find(options["label"])
    return LABEL if isinstance(table, SparseTable) else None


def _label_question(table: Table, example: str) -> _Question:
    columns = f"{table.source} has {listing(table.names)}"
    return _Question(f"which column to predict: --label; {columns}", ["--label", example])


def _positive_question(table: Table, label: str, ask: str) -> _Question:
    if holds_numbers(table, label) and _count_values(table, label) > 2:
        values = np.unique(numbers(table, label))
        values = values[np.isfinite(values)]
        span = f"{label!r} runs from {values[0]:g} to {values[-1]:g}"
        middle = f"{values[len(values) // 2]:.12g}"
        text = f"{ask}: --threshold T for T or more, or --positive VALUE; {span}"
        return _Question(text, ["--threshold", middle])
    names = categories_of(table, label)
    text = f"{ask}: --positive VALUE; {label!r} has {listing(names)}"
    # An example that took a side would be a guess after all, so it is simply the first value.
    return _Question(text, ["--positive", *names[:1]])


def _count_values(table: Table, name: str) -> int:
    return len(table.cells(name).unique().drop_null())
