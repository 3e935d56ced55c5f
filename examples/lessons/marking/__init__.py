"""Marks the lessons' exercises. Wherever it can, it lets the checker of gsc-cvx decide."""

import warnings

import gsc_cvx as gsc
from marking import lessons_1_to_5, lessons_6_to_10, lessons_11_and_12
from marking.answers import Unanswered, Wrong

__all__ = ["check"]


def check(exercise, answer):
    """Print whether an answer to an exercise, such as "2a", is right, and if it is not, why."""
    markers = vars(lessons_1_to_5) | vars(lessons_6_to_10) | vars(lessons_11_and_12)
    if f"mark_{exercise}" not in markers:
        raise ValueError(f"there is no exercise {exercise!r}")
    try:
        if answer is ...:
            raise Unanswered
        # The exercises' users are made up, so advice for real ones would only distract.
        with warnings.catch_warnings(action="ignore", category=gsc.ModelWarning):
            verdict = f"Right. {markers[f'mark_{exercise}'](answer)}"
    except Unanswered:
        verdict = "Not answered yet."
    except (Wrong, gsc.InvalidInput, gsc.InvalidCertificate) as fault:
        verdict = f"Not yet: {fault}"
    print(f"{exercise}. {verdict}")
