"""A scorecard as a scikit-learn pipeline that needs nothing from this package."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from gsc_cvx.data.validation import Array
from gsc_cvx.problem import Scorecard
from gsc_cvx.problem.scorecard.bins import Categories, Intervals, least_favourable


def plain_pipeline(card: Scorecard, last: Any) -> Pipeline:
    """One 0/1 column for each bin, and then `last`, a linear classifier with the card's intercept.

    A cell that has no bin sets none of its columns. So each column's least favourable score,
    which the card gives such a cell, is moved into the intercept.
    """
    keys = card.feature_names or range(len(card.bins))
    encoders, weights, example = [], [], {}
    for place, (key, bins, scores) in enumerate(zip(keys, card.bins, card.bin_scores, strict=True)):
        base = least_favourable(scores, card.wanted)
        encode = _encode_categories if isinstance(bins, Categories) else _encode_intervals
        encoder, own_weights, example[key] = encode(bins, scores - base)
        encoders.append((f"column{place}", encoder, [key]))
        weights.append(own_weights)
        last.intercept_ = last.intercept_ + base
    rows = pd.DataFrame(example)
    columns = ColumnTransformer(encoders).fit(rows if card.feature_names else rows.to_numpy())
    last.coef_ = np.concatenate(weights)[None]
    last.n_features_in_ = last.coef_.shape[1]
    return make_pipeline(columns, last)


def _encode_intervals(bins: Any, scores: Array) -> tuple[Pipeline, Array, list[Any]]:
    """`numpy.digitize` numbers the intervals, and a special code gets a tiny one of its own."""
    codes = np.array(bins.special, dtype=float)
    starts = np.unique(np.concatenate([bins.edges, codes, np.nextafter(codes, np.inf)]))
    lowest = np.append(-np.inf, starts)
    ordinary = Intervals(bins.edges, bins.special).locate(lowest)
    weights = np.append(scores[ordinary], scores[-1] if bins.has_empty else 0.0)
    encoder = make_pipeline(
        FunctionTransformer(np.asarray, kw_args={"dtype": float}),
        # An empty cell sorts after infinity, and so gets the last number.
        FunctionTransformer(np.digitize, kw_args={"bins": np.append(starts, np.inf)}),
        OneHotEncoder(categories=[np.arange(len(weights))]),
    )
    return encoder, weights, [0.0]


def _encode_categories(bins: Any, scores: Array) -> tuple[Pipeline, Array, list[Any]]:
    """Cells are compared as text, in each way that NumPy writes a category or an empty cell."""
    weights = dict(zip(bins.categories, scores, strict=False))
    whole = {name: score for name, score in weights.items() if name.lstrip("-").isdecimal()}
    weights = {f"{name}.0": score for name, score in whole.items()} | weights
    if bins.has_empty:
        weights = dict.fromkeys(["", "nan", "None", "<NA>"], scores[-1]) | weights
    encoder = make_pipeline(
        FunctionTransformer(np.asarray, kw_args={"dtype": object}),
        FunctionTransformer(np.asarray, kw_args={"dtype": str}),
        OneHotEncoder(categories=[list(weights)], handle_unknown="ignore"),
    )
    return encoder, np.array(list(weights.values())), [next(iter(weights))]
