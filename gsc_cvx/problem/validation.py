"""Moved to `gsc_cvx.data.validation`."""

import sys
from typing import TYPE_CHECKING

from gsc_cvx.data import validation

if TYPE_CHECKING:
    from gsc_cvx.data.validation import *  # noqa: F403

sys.modules[__name__] = validation
