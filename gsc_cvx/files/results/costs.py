"""From cost options in a file's column names to a cost on the encoded features."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.choices import find_columns
from gsc_cvx.files.prepare.preparation import Preparation
from gsc_cvx.files.readers.table import Table
from gsc_cvx.problem import NormCost


@dataclass(frozen=True, kw_only=True)
class CostChoices:
    """The options about moving, with names as they were typed."""

    p: float = 2.0
    immutable: Sequence[str] = ()
    movable: Sequence[str] = ()  # if any are named, the others are immutable
    movable_text: bool = False
    scale: Sequence[tuple[str, float]] = ()

    def cost(self, table: Table, preparation: Preparation) -> NormCost:
        """What is said of a text column holds for each of its categories."""
        sources = preparation.features.sources()
        known = set(sources)
        named = _features("--immutable", table, self.immutable, known)
        text = {column.name for column in preparation.columns() if column.categories}
        if self.movable:
            others = known - _features("--movable", table, self.movable, known)
            remedy = "add it to --movable"
        else:
            others, remedy = set() if self.movable_text else text, "add --movable-text"
        fixed, scales = named | others, {}
        for typed, scale in self.scale:
            for name in _features("--scale", table, [typed], known):
                if name in fixed:
                    remedy = "take it out of --immutable" if name in named else remedy
                    raise InvalidInput(f"--scale names {name!r}, which is immutable; {remedy}")
                scales[name] = scale
        return NormCost(
            self.p,
            scale=[scales.get(name, 1.0) for name in sources] if scales else None,
            immutable=[position for position, name in enumerate(sources) if name in fixed],
        )


def _features(option: str, table: Table, typed: Sequence[str], known: Collection[str]) -> set[str]:
    names = find_columns(table, typed)
    for name in names:
        if name not in known:
            raise InvalidInput(f"{option} names {name!r}, which is not used as a feature")
    return set(names)
