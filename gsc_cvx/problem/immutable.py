"""A base for objects that are validated once and never change."""

from typing import Any, Self


class Immutable:
    """Attributes are set through `_set` in the constructor, and by nobody afterwards."""

    def _set(self, **attributes: Any) -> None:
        self.__dict__.update(attributes)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)


class ImmutableProblem(Immutable):
    """Its private attributes follow from the public ones, and so are left out of a pickle."""

    def _derive(self) -> None:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**{name: value for name, value in state.items() if not name.startswith("_")})
        self._derive()

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin._set(**vars(self))
        return twin
