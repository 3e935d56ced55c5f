"""What every picture shares: matplotlib, which is an extra, its axes and the colours."""

from collections.abc import Sequence
from typing import Any

from gsc_cvx.errors import InvalidInput, MissingExtra
from gsc_cvx.evaluation.text import printable

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Figure
except ModuleNotFoundError as error:
    raise MissingExtra("Drawing a picture or a report", "plot") from error

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
PINK, SKY, AMBER = "#cc79a7", "#56b4e9", "#e69f00"
INK, GREY, PALE = "#222222", "#8a8a8a", "#ececec"
COLOURS = BLUE, ORANGE, GREEN, PINK, SKY, AMBER, INK
SIZE = 7.2, 4.2  # inches
MOST_FEATURES = 2000  # for the pictures of a proof, which work on dense matrices
VERBATIM: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST_NAME = 40


def prepare(ax: Axes | None, xlabel: str, ylabel: str) -> Axes:
    """`ax`, or the axes of a new pyplot figure, with these labels."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()
    ax.set_xlabel(printable(xlabel), **VERBATIM)
    ax.set_ylabel(printable(ylabel), **VERBATIM)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def line_style(index: int) -> dict[str, Any]:
    """A colour for each of the first lines, and then other dashes too."""
    dashes, colour = divmod(index, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": ("-", "--", ":", "-.")[dashes % 4]}


def add_key(ax: Axes, columns: int = 3) -> Axes:
    """Put a legend of all that has a label above the picture, where it hides nothing."""
    artists, labels = ax.get_legend_handles_labels()
    add_legend(ax, artists, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns)
    return ax


def add_legend(ax: Axes, artists: Sequence[Any], labels: Sequence[str], **place: Any) -> None:
    """A legend that may hold users' words, which matplotlib would hide or read as formulas."""
    key = ax.legend(artists, [" "] * len(artists), frameon=False, fontsize=9, **place)
    for text, label in zip(key.get_texts(), labels, strict=True):
        text.set(text=label, **VERBATIM)


def shortened(name: str) -> str:
    """A name that leaves room for the picture."""
    name = printable(name)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def require_few(features: int) -> None:
    """Refuse a picture that would take too much memory."""
    if features > MOST_FEATURES:
        raise InvalidInput(
            f"the picture takes at most {MOST_FEATURES:,} features, not {features:,}"
        )
