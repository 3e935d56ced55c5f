"""The command that writes a saved model for other programs: `export`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from gsc_cvx.cli import cards, options
from gsc_cvx.cli.predict import output_file
from gsc_cvx.files.deploy import load_model
from gsc_cvx.files.deploy.card import Card
from gsc_cvx.files.deploy.csv_output import write_csv
from gsc_cvx.files.deploy.json_form import as_json
from gsc_cvx.files.deploy.points import as_points
from gsc_cvx.files.deploy.sql import as_sql


@click.command()
@click.argument("result", type=options.INPUT_FILE)
@options.choice("--to", ["sql", "json", "csv"], "The form to write.", required=True)
@options.option("--out", metavar="FILE", type=options.OUTPUT_FILE, help="Write to this file.")
@cards.scale
@options.option(
    "--whole-points", is_flag=True, help="Round a scorecard's points, as its printed card does."
)
def export(result: Path, to: str, out: Path | None, **for_cards: Any) -> None:
    """Write a saved model so that it can be deployed without gsc-cvx.

    The model is in the data file's own columns and units, with its categories, its filling of empty
    cells and its cut-off. `sql` is one expression for the score less the cut-off. `json` is for
    other programs, and `predict` takes it too. `csv` is a table of points. A scorecard's points
    are on the scale of the fit, unless the options give another.

    \b
    Examples:
      gsc-cvx export loans.gsc --to sql --out score.sql
      gsc-cvx export loans.gsc --to csv --whole-points
    """
    options.require_writable(out, result)
    deployed = load_model(result)
    is_whole = for_cards["whole_points"]
    if isinstance(deployed.model, Card):
        scale = {n: for_cards[n] for n in options.typed(for_cards) if n != "whole_points"}
        card, cutoff = Card(replace(deployed.model.card, **scale)), deployed.cutoff
        if is_whole:
            card, cutoff = card.in_whole_points(cutoff)
        deployed = replace(deployed, model=card, cutoff=cutoff)
    else:
        options.refuse(for_cards, for_cards, "this model is not a scorecard")
    with output_file(out) as file:
        if to == "csv":
            write_csv(as_points(deployed, is_whole=is_whole), file)
        else:
            file.write((as_sql if to == "sql" else as_json)(deployed).encode())
