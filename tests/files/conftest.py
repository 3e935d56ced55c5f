import pytest

from gsc_cvx.errors import names_flags
from gsc_cvx.files.prepare.choices import Choices, prepare
from gsc_cvx.files.prepare.preparation import Roles
from gsc_cvx.files.readers.table import Reading


@pytest.fixture
def read(tmp_path):
    """Prepare a file, given as a path or by its content, for gaming users of the command line."""

    def read(content, label="label", *, roles=None, reading=None, name="data.csv", **choices):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        roles = roles or Roles(label, users="gaming")
        reading = reading or Reading()
        return prepare(path, Choices(reading=reading, roles=roles, classify=True, **choices))

    before = names_flags.set(True)
    yield read
    names_flags.reset(before)
