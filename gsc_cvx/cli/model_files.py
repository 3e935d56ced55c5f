"""Someone's model, from a result file, an export, or JSON in the data file's own units."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from gsc_cvx.cli.options import Options
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.sample import Users
from gsc_cvx.evaluation.warnings import upside_down
from gsc_cvx.files import disk
from gsc_cvx.files.deploy.card import Card
from gsc_cvx.files.deploy.loading import load_model
from gsc_cvx.files.prepare.categories import categories_of, value_key
from gsc_cvx.files.prepare.features import Column, IndexedFeatures, NamedFeatures
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.prepare.rare import POOL
from gsc_cvx.files.prepare.raw import RawFeatures
from gsc_cvx.files.readers.table import Reading, Table
from gsc_cvx.files.results.container import is_result_file
from gsc_cvx.models.readers import read_model
from gsc_cvx.models.weights import LARGEST_FILE
from gsc_cvx.problem import Scorecard
from gsc_cvx.problem.labels import SIGNS
from gsc_cvx.problem.scorecard.bins import Categories

Linear = tuple[Array, float]


@dataclass(frozen=True, eq=False)
class ModelFile:
    """A model, and what its file says about it.

    Attributes:
        path: The file.
        model: A scorecard, or weights and an intercept in the data file's own units.
        features: How its features come from a file's columns.
        labels: The labels of its low and its high scores, if it tells them.
        cutoff: The least score that gets the second of them.
    """

    path: Path
    model: Scorecard | Linear
    features: NamedFeatures | IndexedFeatures | RawFeatures
    labels: Any = None
    cutoff: float = 0.0

    @property
    def columns(self) -> list[Column]:
        """The columns that it reads by name."""
        return getattr(self.features, "columns", [])

    def facing(self, preparation: Preparation, X: Any, y: Array) -> "ModelFile":
        """The model whose high scores are for the label +1. X has its own features of some rows."""
        if preparation.classes is None:
            return self
        ours = preparation.classes.words()
        if self.labels is None:
            _refuse_reversed(self.path, self.scores(X), y, ours)
        sign = 1 if self.labels is None else _direction(self.path, self.labels, ours)
        model: Scorecard | Linear
        if isinstance(card := self.model, Scorecard):
            scores = tuple(sign * each for each in card.bin_scores)
            model = replace(card, bin_scores=scores, intercept=sign * card.intercept)
            model = replace(model, classes=SIGNS, wanted=sign * card.wanted)
        else:
            model = sign * card[0], sign * card[1]
        return replace(self, model=model, labels=ours, cutoff=sign * self.cutoff)

    def scores(self, X: Any) -> Array:
        """The score of each row of its own features."""
        if isinstance(self.model, Scorecard):
            return self.model.decision_function(X)
        return X @ self.model[0] + self.model[1]


def described_model(path: Path, options: Options) -> ModelFile | None:
    """The model in a file that says how to make its features; None for bare weights."""
    content = {} if path.is_file() and is_result_file(path) else _json_in(path)
    if "format" in content or is_result_file(path):
        deployed = load_model(path, options["file"], Reading.of(options))
        if isinstance(deployed.model, Card):
            model: Any = deployed.model.card
        else:
            own = deployed.model.in_own_units()
            model = own.coef, own.intercept
        features = deployed.preparation.features
        return ModelFile(path, model, features, deployed.classes, deployed.cutoff)
    stated = content.get("scorecard", content)
    if not isinstance(stated, dict) or not isinstance(stated.get("columns"), list):
        return None
    card = Scorecard.from_dict(stated)
    if card.feature_names is None:
        raise InvalidInput(f"the columns of the scorecard in {path} need names")
    columns = [
        Column(name, list(bins.categories) if isinstance(bins, Categories) else None)
        for name, bins in zip(card.feature_names, card.bins, strict=True)
    ]
    labels = content.get("classes") if "scorecard" in content else None
    labels = labels or (None if card.classes == SIGNS else card.classes)
    return ModelFile(path, card, RawFeatures(columns), labels, _cutoff_in(path, content))


def card_in(path: Path, options: Options) -> ModelFile:
    """The model in a file that must hold a scorecard."""
    found = described_model(path, options)
    if found is None or not isinstance(found.model, Scorecard):
        raise InvalidInput(f"{path} holds a linear model, and no scorecard")
    return found


def bare_weights(path: Path, features: Any, options: Options) -> ModelFile:
    """The weights in a JSON file, which must be for exactly these features."""
    names = features.names()
    try:
        coef, intercept = read_model(path, 0.0, names)
        coef = check.as_vector(f"coef in {path}", coef, len(names), per="feature")
    except InvalidInput as error:
        error = _with_advice_on_rare(error, features)
        if options.get("group") and not options["features"]:
            advice = "A column of --group is a feature only if --features names it"
            raise InvalidInput(f"{error}. {advice}") from None
        raise error from None
    model, content = (coef, check.as_number(f"intercept in {path}", intercept)), _json_in(path)
    labels = content["classes"] if isinstance(content.get("classes"), list) else None
    return ModelFile(path, model, features, labels, _cutoff_in(path, content))


def any_model(path: Path, table: Table, preparation: Preparation, options: Options) -> ModelFile:
    """The model in any file, which may read other columns of the table than `preparation` does."""
    if found := described_model(path, options):
        return found
    content = _json_in(path)
    weights = content.get("coef")
    if not isinstance(weights, dict) or isinstance(preparation.features, IndexedFeatures):
        return bare_weights(path, preparation.features, options)
    is_linear = isinstance(preparation.features, NamedFeatures)
    known = {column.name: column for column in preparation.columns() if is_linear}
    sources = dict.fromkeys(_source(name, table) for name in weights)
    columns = [
        _as_weighed(known.get(name), weights)
        or Column(name, categories_of(table, name) if is_text else None)
        for name, is_text in sources
    ]
    features = NamedFeatures(columns, getattr(preparation.features, "fill_missing", False))
    names = features.names()
    if unknown := [name for name in weights if name not in set(names)]:
        raise InvalidInput(f"{path} weighs {unknown[0]!r}, which {table.source} does not give")
    listed = [weights.get(name, 0.0) for name in names]  # a reference category has no weight
    coef = check.as_vector(f"coef in {path}", listed, len(names), per="feature")
    intercept = check.as_number(f"intercept in {path}", content.get("intercept", 0.0))
    return ModelFile(
        path, (coef, intercept), features, content.get("classes"), _cutoff_in(path, content)
    )


def linear_model_for(
    path: Path, preparation: Preparation, rows: Any, options: Options
) -> ModelFile:
    """A linear model of exactly the prepared features of `rows`, with high scores for +1."""
    names, scaling = preparation.features.names(), preparation.standardisation
    found = described_model(path, options) or bare_weights(path, preparation.features, options)
    if isinstance(found.model, Scorecard):
        raise InvalidInput(f"{path} holds a scorecard; audit it with certify MODEL scorecard")
    named = {"coef": dict(zip(found.features.names(), found.model[0], strict=True))}
    try:
        model = read_model(named, 0.0, names)[0], found.model[1]
    except InvalidInput as error:
        raise _with_advice_on_rare(error, preparation.features) from None
    model = scaling.from_own_units(*model) if scaling else model
    return replace(found, model=model).facing(preparation, rows.X, rows.y)


def _with_advice_on_rare(error: InvalidInput, features: Any) -> InvalidInput:
    """The error of weights that do not fit the features, with the way on if pooling may be why."""
    if not getattr(features, "pools_rare", False) or not any(
        column.pool or (features.fill_missing and not column.marks_missing)
        for column in features.columns
    ):
        return error
    return InvalidInput(f"{error}. If the model has weights for rare values, give --keep-rare")


def with_features_of(found: ModelFile, preparation: Preparation) -> Preparation:
    """A preparation that makes the model's own features."""
    return structs.replace(preparation, features=found.features, standardisation=None)


def _as_weighed(column: Column | None, weights: dict[str, Any]) -> Column | None:
    """A column of the fit, with a feature for each rare value again if the model weighs one."""
    if column is None:
        return None
    categories = column.categories and [
        *(each for each in column.categories if each != POOL),
        *(column.rare or ()),
    ]
    whole = Column(column.name, categories, column.unit, column.median, marks_missing=True)
    more = set(whole.feature_names()) - set(column.feature_names())
    return whole if more & weights.keys() else column


def _source(feature: str, table: Table) -> tuple[str, bool]:
    """The column behind a feature, and whether the feature is one of its categories."""
    for name in feature, feature.removesuffix(" was missing"):
        if table.has(name):
            return table.find(name), False
    return table.find(feature.partition("=")[0]), True


def _json_in(path: Path) -> dict[str, Any]:
    """The object in a JSON file, or an empty one if it holds something else."""
    try:
        content = json.loads(disk.read_bytes(path, LARGEST_FILE))
    except (OSError, ValueError, RecursionError) as error:
        raise InvalidInput(f"cannot read the model {path}: {error}") from None
    return content if isinstance(content, dict) else {}


def _cutoff_in(path: Path, content: dict[str, Any]) -> float:
    """The cut-off that --json prints beside a model."""
    is_beside_model = "coef" in content or "scorecard" in content
    return (
        check.as_number(f"cutoff in {path}", content.get("cutoff", 0.0)) if is_beside_model else 0.0
    )


def _direction(path: Path, stated: Any, labels: tuple[str, str]) -> int:
    """+1 if the model's high scores are for the label +1, and −1 if they are for the other."""
    theirs = list(map(_key, stated)) if isinstance(stated, list | tuple) else []
    if len(theirs) == 2 and theirs[0] != theirs[1] and _key(labels[1]) in theirs:
        return 1 if theirs[1] == _key(labels[1]) else -1
    raise InvalidInput(
        f'"classes" in {path} is {stated!r}; it must be the label of low scores and that of high '
        f"ones, as in {json.dumps(labels)}"
    )


def _key(label: Any) -> float | str:
    """1, 1.0 and "1" are one label."""
    try:
        return float(str(label))
    except ValueError:
        return value_key(str(label))


def _refuse_reversed(path: Path, scores: Array, y: Array, labels: tuple[str, str]) -> None:
    """A model that ranks far worse than chance most likely scores the other label."""
    if sentence := upside_down(scores, Users(y, y, np.ones(len(y)), labels)):
        low, high = labels
        raise InvalidInput(
            f'{path}: {sentence} If they are meant to, add "classes": {json.dumps([high, low])} to '
            f'it, and the model is turned round. If not, add "classes": {json.dumps(labels)}'
        )
