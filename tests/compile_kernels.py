"""Fill numba's cache on disk, and wait until that is done."""

from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings
from gsc_cvx.jit.background import Family, wait_for

for family in Family:
    wait_for(family, Control(Settings(time_limit=900)))
