"""The part of a result file that only a check needs: the claims, the hashes and the certificate."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

import numpy as np

from gsc_cvx.certificate import Certificate, MarginCertificate
from gsc_cvx.data.matrix import Matrix
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidCertificate, InvalidInput
from gsc_cvx.files import limits
from gsc_cvx.files.results import container, seal
from gsc_cvx.files.results.claims import AuditClaims, Claims
from gsc_cvx.files.results.container import Record
from gsc_cvx.files.results.seal import Seal
from gsc_cvx.files.results.statement import Statement

_CERTIFICATE = "certificate."
_AUDITED = "audit.coef"
_SEALED_PART = Path("its sealed part")


class _Header(Record, frozen=True):
    """The header inside a seal."""

    claims: Claims
    hashes: dict[str, str | None]
    audit: AuditClaims | None = None


@dataclass(frozen=True, eq=False)
class Proof:
    """What a file claims about which data, and its evidence."""

    claims: Claims
    hashes: dict[str, str | None]
    certificate: Certificate
    audit: AuditClaims | None = None
    audited_coef: Any = None

    def arrays(self) -> dict[str, Any]:
        """The certificate's fields and any audited weights, under their names in a file."""
        arrays = {_AUDITED: self.audited_coef} if self.audit else {}
        for part in fields(self.certificate):
            if (value := getattr(self.certificate, part.name)) is not None:
                arrays[_CERTIFICATE + part.name] = value
        return arrays

    def sealed(self, path: Path, X: Matrix, y: Array) -> "SealedProof":
        """This proof, readable only with the rows X and y. `path` is for error messages."""
        data = container.encode(path, _Header(self.claims, self.hashes, self.audit), self.arrays())
        limits.require_at_most(seal.LARGEST, len(data), "bytes of compressed proof", path)
        new = Seal.new(X)
        return SealedProof(new, np.frombuffer(new.close(data, X, y), np.uint8))


@dataclass(frozen=True, eq=False, repr=False)
class SealedProof:
    """A classifier's proof, which would tell a reader its rows' labels, encrypted under them."""

    seal: Seal
    data: Array

    def open(self, X: Matrix, y: Array) -> Proof:
        """The proof, given the features and the labels, as −1 and +1, of the fit's rows."""
        data = self.seal.open(self.data.tobytes(), X, y)
        if data is None:
            raise InvalidCertificate(
                "the result is for other data: its proof opens only with the features and labels "
                "of the fit, in the same order, and these are not they"
            )
        try:
            header, arrays = container.decode(_SEALED_PART, memoryview(data), _Header)
            certificate = certificate_in(arrays, [MarginCertificate])
        except InvalidInput as error:
            raise InvalidCertificate(f"the result's proof cannot be read: {error}") from None
        return Proof(header.claims, header.hashes, certificate, header.audit, audited_in(arrays))

    def is_for(self, X: Matrix, y: Array) -> bool:
        """Whether these are the features and the labels of the fit's rows."""
        return self.seal.open(self.data.tobytes(), X, y) is not None

    def certificate_for(self, problem: Any) -> Certificate:
        """The certificate, which the data of `problem` unseals. `gsc_cvx.verify` calls this."""
        if not hasattr(problem, "classes"):
            raise InvalidCertificate("this is a classifier's certificate, and the problem is not")
        return self.open(problem.X, problem.y).certificate

    def __repr__(self) -> str:
        return "<a sealed certificate: saved.verify(problem).certificate is the open one>"


def certificate_types(statement: Statement) -> list[type]:
    """The classes of which a certificate for this problem can be."""
    if statement.is_margin:
        return [MarginCertificate]
    return [kind for kind in get_args(Certificate) if kind is not MarginCertificate]


def certificate_in(arrays: Mapping[str, Array], kinds: list[type]) -> Certificate:
    """The certificate, of one of these classes, whose fields are among a file's arrays."""
    parts = {
        name.removeprefix(_CERTIFICATE): array if array.ndim else array.item()
        for name, array in arrays.items()
        if name.startswith(_CERTIFICATE)
    }
    for kind in kinds:
        with suppress(TypeError):
            return kind(**parts)
    raise InvalidInput("its arrays are not those of a certificate for its problem")


def audited_in(arrays: Mapping[str, Array]) -> Any:
    """The weights of the audited model among a file's arrays; none if it is no audit."""
    return arrays.get(_AUDITED, ())


def without_certificate(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """A file's arrays, less those that `certificate_in` takes."""
    return {name: array for name, array in arrays.items() if not name.startswith(_CERTIFICATE)}
