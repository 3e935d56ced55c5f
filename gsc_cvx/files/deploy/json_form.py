"""A model as JSON, in the file's own units. docs/deploying.md describes the fields."""

import codecs
import json
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.files import disk, limits
from gsc_cvx.files.deploy.card import Card
from gsc_cvx.files.deploy.linear import Linear
from gsc_cvx.files.deploy.model import Deployed
from gsc_cvx.files.prepare.classes import ValueClasses
from gsc_cvx.files.prepare.features import IndexedFeatures, NamedFeatures
from gsc_cvx.files.prepare.preparation import Preparation, Roles
from gsc_cvx.files.prepare.raw import RawFeatures
from gsc_cvx.files.readers.table import Reading
from gsc_cvx.files.results.container import Record
from gsc_cvx.problem import Scorecard


class _Export(Record, frozen=True, kw_only=True):
    """The fields of the JSON. `coef`, `intercept` and `classes` are as `certify` reads them."""

    format: Literal["gsc-cvx model 1"]
    classes: tuple[str, str] | None = None
    # The cut-off is taken off the model, so that a program which ignores `cutoff` decides rightly.
    intercept: float | None = None
    coef: dict[str, float] | None = None
    scorecard: dict[str, Any] | None = None
    cutoff: float = 0.0
    log_odds_shift: float | None = None
    typical: dict[str, float] | None = None
    wanted: Literal[-1, 1] = 1
    features: NamedFeatures | IndexedFeatures | RawFeatures
    reading: Reading
    revision: Literal[0, 1]
    largest_entry: float | None = None


@limits.refusing_overflow()
def as_json(deployed: Deployed) -> str:
    """The text that `from_json` reads."""
    preparation, shift = deployed.preparation, deployed.log_odds_shift
    export = _Export(
        format="gsc-cvx model 1",
        classes=deployed.classes,
        **_fields_of(deployed.model.less(deployed.cutoff)),
        cutoff=deployed.cutoff,
        log_odds_shift=None if shift is None else shift + deployed.cutoff,
        features=preparation.features,
        reading=preparation.reading,
        revision=preparation.revision,
        largest_entry=deployed.largest_entry,
    )
    # All in ASCII, so that no name can act on a terminal.
    return json.dumps(msgspec.to_builtins(export), indent=2) + "\n"


def from_json(path: Path) -> Deployed:
    """The model in a file that `export --to json` wrote, with its own intercept and cut-off."""
    data = disk.read_bytes(path, limits.RESULT_HEADER_BYTES).removeprefix(codecs.BOM_UTF8)
    try:
        export = msgspec.json.decode(data, type=_Export)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInput(
            f"{path} is not a gsc-cvx result file, nor JSON from gsc-cvx export ({error!s:.200})"
        ) from None
    classes = ValueClasses(export.classes[1], [export.classes[0]]) if export.classes else None
    preparation = Preparation(
        export.reading, Roles(""), classes, export.features, None, False, export.revision
    )
    try:
        model = _model_in(export, preparation).less(-export.cutoff)
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    shift = None if export.log_odds_shift is None else export.log_odds_shift - export.cutoff
    return Deployed(preparation, model, export.cutoff, shift, {}, export.largest_entry)


def _fields_of(model: Linear | Card) -> dict[str, Any]:
    if isinstance(model, Card):
        return {"scorecard": model.card.to_dict()}
    own, names = model.in_own_units(), model.preparation.features.names()
    vectors = {"coef": own.coef} | ({} if own.typical is None else {"typical": own.typical})
    by_name = {key: dict(zip(names, each.tolist(), strict=True)) for key, each in vectors.items()}
    return by_name | {"intercept": own.intercept, "wanted": own.wanted}


def _model_in(export: _Export, preparation: Preparation) -> Linear | Card:
    names = export.features.names()
    if isinstance(export.features, RawFeatures):
        card = Scorecard.from_dict(export.scorecard or {})
        if card.feature_names != tuple(names) or export.classes is None:
            raise InvalidInput("a scorecard needs its classes, and the columns of its features")
        return Card(card)

    def in_order(values: dict[str, float]) -> Array:
        if values.keys() != set(names):
            raise InvalidInput("it must have one number for each of its features, and no more")
        return np.array([values[name] for name in names])

    if export.intercept is None:
        raise InvalidInput("it has no intercept")
    coef, typical = in_order(export.coef or {}), export.typical
    usual = None if typical is None else in_order(typical)
    return Linear(preparation, coef, export.intercept, usual, export.wanted)
