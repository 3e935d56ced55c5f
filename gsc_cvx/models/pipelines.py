"""The steps inside scikit-learn's pipelines and searches."""

from typing import Any

from gsc_cvx.data import validation as check
from gsc_cvx.errors import InvalidInput
from gsc_cvx.models.predictor import input_for
from gsc_cvx.models.table import Table


def steps_of(model: Any) -> list[Any]:
    """Every step, through any depth of searches and pipelines. Any other model is one step."""
    if check.is_pandas(model):  # whose labels would pass for attributes
        return [model]
    if hasattr(model, "best_estimator_"):
        return steps_of(model.best_estimator_)
    if type(model).__name__ == "FrozenEstimator":
        return steps_of(model.estimator)
    if hasattr(model, "named_steps"):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [inner for step in steps for inner in steps_of(step)]
    return [model]


def last_step(model: Any) -> Any:
    """The estimator at the end of any searches and pipelines; other models as they are."""
    return steps_of(model)[-1]


def resamples(model: Any) -> bool:
    """Whether a step changes the rows during a fit, as imbalanced-learn's samplers do."""
    return any(hasattr(step, "fit_resample") for step in steps_of(model)[:-1])


def transformers_of(model: Any) -> list[Any]:
    """The steps that change X before a prediction."""
    return [step for step in steps_of(model)[:-1] if not hasattr(step, "fit_resample")]


def transformed(model: Any, table: Table) -> Table:
    """The rows as the last step sees them, with the names of its columns where they are known."""
    for step in transformers_of(model):
        rows = input_for(step, table)
        names = check.column_names(rows) or table.names
        try:
            made = Table.read(step.transform(rows))
        except MemoryError:
            raise
        except Exception as error:
            kind = type(step).__name__
            raise InvalidInput(f"the {kind} cannot transform these rows: {error}") from error
        table = Table(made.cells, made.names or _names_out(step, names))
    return table


def _names_out(step: Any, names: Any) -> tuple[str, ...] | None:
    try:
        return tuple(map(str, step.get_feature_names_out(names))) if names else None
    except (AttributeError, ValueError):  # a step need not name what it makes
        return None
