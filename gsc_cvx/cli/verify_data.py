"""The data on which `verify` checks a result, and what it shows of the author's choices."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from msgspec.structs import asdict

from gsc_cvx.cli import options, reading
from gsc_cvx.cli.job import roles_of
from gsc_cvx.cli.output import description_of
from gsc_cvx.cli.samples import as_sample
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import SavedResult
from gsc_cvx.files.prepare.choices import prepare
from gsc_cvx.files.prepare.preparation import Preparation, Roles, budgets_of
from gsc_cvx.files.readers.table import Reading, Table, listing
from gsc_cvx.files.results.bins import StoredColumn
from gsc_cvx.files.results.from_python import require_same_order
from gsc_cvx.files.results.recheck import rebuild_problem
from gsc_cvx.files.results.result_file import content_of, settings_for_file
from gsc_cvx.files.results.sampling import Sampling
from gsc_cvx.problem import Problem, SphereProblem
from gsc_cvx.report.context import Description, Fact, Sample

_ALWAYS = ("tol", "exact", "as_json", *Reading.__struct_fields__)  # options for any result
_SIGNS = ("-1", "1")  # labels that a data file may well spell otherwise
_SHAPES = {1: "rising", -1: "falling", "either": "rising or falling"}
_Data = tuple[Problem, Description, Sample | None, list[str]]


def data_for(saved: SavedResult, file: Path | None, given: options.Options) -> _Data:
    """A result's problem on the data in hand, its description, any held-out rows, and notes."""
    problem, description, sample, notes = _data(saved, file, given)
    if columns := content_of(saved).problem.columns:
        description = _with_facts(description, _card_choices(columns, description.names))
    return problem, description, sample, notes


def _data(saved: SavedResult, file: Path | None, given: options.Options) -> _Data:
    content = content_of(saved)
    if file is not None and content.preparation is None:
        return _as_options_say(saved, file, given)
    options.refuse(given, given.keys() - _ALWAYS, "the result says how its data is prepared")
    if file is not None and content.preparation is not None:
        problem, table, data, sampling = rebuild_problem(saved, file, Reading.of(given))
        description = description_of(content.preparation, sampling)
        description = _with_facts(description, _authors_choices(content.preparation, table))
        test = sampling.test(data)
        if test and test.budget is not None:
            multiples = settings_for_file(saved).get("budget")
            test = replace(test, budget=budgets_of(test.budget, multiples))
        return problem, description, as_sample(test) if test else None, table.notes
    if (held := saved.problem) is None:
        raise click.UsageError("the result does not hold its data; name the data FILE after it")
    names = content.feature_names or np.arange(content.problem.width).astype(str).tolist()
    source = "Data", "the rows and names that the result file holds, which are its author's"
    return held, Description(names, content.classes, settings=[source]), None, []


def _authors_choices(preparation: Preparation, table: Table) -> Iterator[Fact]:
    """What the result's author decided about the file, and a summary would not otherwise show."""
    form = preparation.reading
    stated = asdict(form) | {"names": form.names or (), "missing": form.missing or ()}
    if flags := reading.reading_flags(stated):
        yield "Read with", shlex.join(flags)
    pooled = (f"{c.name}: as {c.pool!r}" for c in preparation.columns() if c.pool is not None)
    if lines := list(pooled):
        yield "Rare values", lines
    if preparation.drop_incomplete:
        yield "Left out", "rows with a missing cell"
    if preparation.roles.budget is not None:
        yield "Budgets", f"from the column {preparation.roles.budget!r}"
    filled = [c for c in preparation.columns() if c.marks_missing and c.median is not None]
    if filled:
        yield "Medians", ", ".join(f"{column.name} {column.median:g}" for column in filled)
    features = set(preparation.features.sources())
    if unused := [*preparation.unused_in(table), *sorted(set(preparation.groups) - features)]:
        yield "Not used", ", ".join(unused)
    if preparation.revision == 0:
        yield "Prepared", "as earlier releases did, whose medians and scales ignore row weights"


def _card_choices(columns: Sequence[StoredColumn], names: Sequence[str]) -> Iterator[Fact]:
    """The cards among which a scorecard is the best, as its author has narrowed them."""
    named: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for name, column in zip(names, columns, strict=True):
        if column.categories is None:
            count = column.quantiles
            edges = f"up to {count} at quantiles" if count else "the author's own edges"
            named["Bins", edges].append(name)
        if column.direction is not None:
            named["Shape", _SHAPES[column.direction]].append(name)
        if column.special:
            named["Codes", ", ".join(f"{code:.12g}" for code in column.special)].append(name)
    for title in dict.fromkeys(title for title, _ in named):
        lines = (f"{how}: {', '.join(each)}" for (of, how), each in named.items() if of == title)
        yield title, list(lines)


def _with_facts(description: Description, facts: Iterable[Fact]) -> Description:
    return replace(description, settings=[*description.settings, *facts])


def _as_options_say(saved: SavedResult, file: Path, given: options.Options) -> _Data:
    """The data of a result from Python, whose file has the settings but no recipe."""
    content, settings = content_of(saved), saved.settings
    statement, decision = content.problem, content.decision
    if statement.is_margin and not (given["budget_column"] or "budget" in settings):
        raise click.UsageError("the result's budgets differ by row; give --budget-column COL")
    has_wishes = given["side"] or given["users"]
    all_want_negative = decision and decision.wanted < 0 and not has_wishes
    if not has_wishes:
        given = given | {"users": "gaming" if all_want_negative else content.users}
    if given["positive"] is given["threshold"] is None and content.classes not in (None, _SIGNS):
        given = given | {"positive": content.classes and content.classes[1]}
    if statement.kind == "sphere":
        roles = Roles(given["label"] or "", users="aligned")
    else:
        roles = roles_of(given, classify=statement.is_margin)
    given = given | {"no_intercept": statement.fit_intercept is False}
    is_card = statement.kind == "scorecard"
    choices = reading.choices_of(given, roles, classify=statement.is_margin, raw=is_card)
    preparation, data, table = prepare(file, choices)
    names = preparation.features.names()
    if len(names) != statement.width:
        raise InvalidInput(
            f"the result has {statement.width:,} features, but {file} gives {len(names):,}: "
            f"{listing(names)}. Choose them with --features or --drop"
        )
    if preparation.classes is not None:
        require_same_order("labels", content.classes, preparation.classes.words())
    if statement.kind == "sphere":
        return SphereProblem(data.X, data.y, **settings), Description(names), None, table.notes
    is_balanced = bool(decision and decision.log_odds_shift) and given["weight"] is None
    sampling = Sampling(balanced=is_balanced)
    description = description_of(preparation, sampling)
    if all_want_negative:
        data = replace(data, z=-data.z)
        wish = "Users", f"everyone wants {description.class_name(-1)}"
        description = _with_facts(description, [wish])
    problem = preparation.problem(statement.kind, sampling.training(data), **settings)
    return problem, description, None, table.notes
