"""From the options about moving, in a file's column names, to a cost on the encoded features."""

from collections.abc import Collection, Sequence

from gsc_cvx.cli.options import Options
from gsc_cvx.errors import InvalidInput, option
from gsc_cvx.files.prepare.choices import find_columns
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Table
from gsc_cvx.problem import NormCost


def cost_of(options: Options, table: Table, preparation: Preparation) -> NormCost:
    """What is said of a text column holds for each of its categories."""
    sources = preparation.features.sources()
    known = set(sources)
    named = _features("immutable", table, options["immutable"], known)
    text = {column.name for column in preparation.columns() if column.categories}
    if options["movable"]:
        others = known - _features("movable", table, options["movable"], known)
        remedy = "add it to --movable"
    else:
        others, remedy = set() if options["movable_text"] else text, "add --movable-text"
    fixed, scales = named | others, {}
    for typed, scale in options["scale"]:
        for name in _features("scale", table, [typed], known):
            if name in fixed:
                remedy = "take it out of --immutable" if name in named else remedy
                raise InvalidInput(f"--scale names {name!r}, which is immutable; {remedy}")
            scales[name] = scale
    return NormCost(
        float(options.get("norm", 2)),
        scale=[scales.get(name, 1.0) for name in sources] if scales else None,
        immutable=[position for position, name in enumerate(sources) if name in fixed],
    )


def _features(flag: str, table: Table, typed: Sequence[str], known: Collection[str]) -> set[str]:
    names = find_columns(table, typed)
    for name in names:
        if name not in known:
            raise InvalidInput(f"{option(flag)} names {name!r}, which is not used as a feature")
    return set(names)
