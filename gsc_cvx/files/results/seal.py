"""Encrypt part of a result file under a key that only the data gives. See docs/files.md."""

import hashlib
import math
import secrets
from typing import Annotated

import msgspec
import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array, is_pandas
from gsc_cvx.files.results.container import Record
from gsc_cvx.files.results.hashes import as_numbers

LARGEST = 2**31 - 2**5  # bytes that the library encrypts in one call

_NONCE = bytes(12)  # each seal has a salt, and so a key, of its own
_ROWS = 32  # whose features go into the key
_STEPS = 64  # of the grid, between zero and the largest sum
_OFFSETS = 256  # places in a step at which the grid may start


class Seal(Record, frozen=True):
    """What it takes, beside the data, to make the key again.

    The key comes from every label. Few labels can be guessed, so it also comes from a weighted sum
    of each of some rows' features. Those sums are rounded to a grid whose lines are far from all of
    them, so that data which differs only by rounding gives the same key.
    """

    salt: Annotated[bytes, msgspec.Meta(min_length=16, max_length=16)]
    step: Annotated[float, msgspec.Meta(gt=0)]
    offset: Annotated[float, msgspec.Meta(ge=0, le=1)]  # of the grid's lines, in steps

    @classmethod
    def new(cls, X: Matrix) -> "Seal":
        """A seal for the rows X, to be used once."""
        sums = _sums(X)
        step = 2.0 ** math.frexp(np.abs(sums).max())[1] / _STEPS
        places = np.sort(sums / step % 1)
        gaps = np.diff(places, append=places[0] + 1)
        middle = places[gaps.argmax()] + gaps.max() / 2
        return cls(secrets.token_bytes(16), step, round(middle * _OFFSETS) % _OFFSETS / _OFFSETS)

    def close(self, data: bytes, X: Matrix, y: Array) -> bytes:
        """`data`, encrypted for whoever has the features X and the labels y, as −1 and +1."""
        return self._cipher(X, y).encrypt(_NONCE, data, None)

    def open(self, sealed: bytes, X: Matrix, y: Array) -> bytes | None:
        """The inverse of `close`, or None if the data is not the same."""
        try:
            return self._cipher(X, y).decrypt(_NONCE, sealed, None)
        except InvalidTag:
            return None

    def _cipher(self, X: Matrix, y: Array) -> AESGCM:
        with np.errstate(over="ignore"):  # the step is a stranger's
            cells = np.floor(_sums(X) / self.step - self.offset) + 0.0  # which makes −0 into 0
        secret = hashlib.sha256((y > 0).tobytes() + cells.astype("<f8").tobytes()).digest()
        return AESGCM(Scrypt(self.salt, length=32, n=2**14, r=8, p=1).derive(secret))


def _sums(X: Matrix) -> Array:
    if is_pandas(X):
        X = np.nan_to_num(np.asarray(as_numbers(X)), copy=False)
    rows, features = X.shape
    count = min(rows, _ROWS)
    return np.asarray(X @ np.sqrt(np.arange(features) + 2.0))[np.arange(count) * rows // count]
