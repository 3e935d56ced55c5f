"""Compile in another process, so that a solve can go on without its kernels meanwhile.

That process fills numba's cache, and outlives this one if it must. It marks each finished family
with an empty file, which can be looked for without importing numba. A mark is only a hint: if the
cache turns out to lack a kernel, the mark is removed and the family is compiled again.
"""

import math
import os
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from contextlib import suppress
from enum import Enum
from functools import cache
from importlib import import_module
from pathlib import Path

from gsc_cvx.control.limits import Control
from gsc_cvx.control.settings import Settings, usable_cores
from gsc_cvx.jit.decorators import Kernel, NotCached, may_compile, source_version

_POLL_SECONDS = 0.02
_COMPILE_SECONDS = 30  # at most, for one family


class Family(Enum):
    """Each value is a module whose `compile_kernels()` runs some kernels once."""

    SEARCH = "gsc_cvx.margin.nodes.active_set.worker"
    GRADIENT = "gsc_cvx.gradient.margin"
    SMOOTH = "gsc_cvx.margin.nodes.sqp.newton"
    WIDE = "gsc_cvx.margin.relaxation.dual_coordinate"
    PATH = "gsc_cvx.margin.relaxation.continuation_kernel"


# A module with some of a family's kernels, which one process compiles while another does the rest.
_FIRST_HALVES = {Family.SEARCH: "gsc_cvx.margin.nodes.active_set.node"}


class _Compiler(subprocess.Popen[bytes]):
    def __del__(self) -> None:
        """It is meant to run on, so do not warn that it does."""


_lock = threading.Lock()
_loaded: set[Family] = set()
_compilers: dict[tuple[int, Family | None], _Compiler | None] = {}  # by our process's id


def is_ready(family: Family, control: Control, *, load: bool = True) -> bool:
    """Whether a family can run at full speed now. If it is not compiled, see that it will be.

    Without `load`, one that is only on disk is left there, as importing numba takes a while.
    """
    if _always_waits():
        began = time.perf_counter()
        while not _try_to_load(family, may_block=True):
            time.sleep(_POLL_SECONDS)
        control.started += time.perf_counter() - began
    elif load:
        _try_to_load(family, may_block=control.remaining > _COMPILE_SECONDS)
    elif family not in _loaded and not _is_marked(family):
        with _lock:
            _is_compiling(family)
    return family in _loaded and not Kernel.has_failed


def wait_for(family: Family, control: Control) -> None:
    """For a caller that cannot do without. Raises `Stop` if the time runs out first."""
    while not (is_ready(family, control) or _try_to_load(family, may_block=True)):
        control.check()
        _use_idle_core(family)
        time.sleep(_POLL_SECONDS)


def is_worth_waiting_for(family: Family, control: Control) -> bool:
    """Whether another process is compiling a family, and should be done well within the time."""
    compiler = _compilers.get((os.getpid(), family))
    return compiler is not None and compiler.poll() is None and control.remaining > _COMPILE_SECONDS


def wait_here_for(family: Family) -> None:
    """`wait_for` with no time limit, for a cluster's worker."""
    wait_for(family, Control(Settings(time_limit=math.inf)))


def _always_waits() -> bool:
    return os.environ.get("GSC_CVX_WAIT_FOR_COMPILER", "0") not in ("", "0")


def _try_to_load(family: Family, may_block: bool) -> bool:
    """Load from the cache. Compile here only if allowed, and if no other process can."""
    with _lock:
        if family not in _loaded and _is_marked(family):
            try:
                _run_once(family, compiling=False)
            except NotCached:
                with suppress(OSError):
                    _mark(family).unlink()
        if family not in _loaded and not _is_compiling(family) and may_block:
            _run_once(family, compiling=True)
    return family in _loaded


def _run_once(family: Family, compiling: bool) -> None:
    token = may_compile.set(compiling)
    try:
        import_module(family.value).compile_kernels()
    finally:
        may_compile.reset(token)
    _loaded.add(family)


def _is_compiling(family: Family) -> bool:
    """Start the compiler, once, and say whether it is still running."""
    key = os.getpid(), family
    if key not in _compilers:
        later = [] if _always_waits() else _others(family)
        _compilers[key] = _start_compiler([family, *later])
    return (compiler := _compilers[key]) is not None and compiler.poll() is None


def _use_idle_core(awaited: Family) -> None:
    """While the caller only waits, a second process can help with its family, and then others."""
    with _lock:
        if (key := (os.getpid(), None)) not in _compilers:
            families = [awaited, *_others(awaited)] if usable_cores() > 1 else []
            _compilers[key] = _start_compiler(families)
    with suppress(ImportError):  # the kernel's first call reports that
        import_module("numba")  # which loading needs


def _others(family: Family) -> list[Family]:
    return [other for other in Family if other is not family and not _is_marked(other)]


def _start_compiler(families: list[Family]) -> _Compiler | None:
    if not (families and _folder() and sys.executable) or getattr(sys, "frozen", False):
        return None
    jobs = []
    for family in families:
        if family in _FIRST_HALVES:
            jobs += [_FIRST_HALVES[family], f"{_mark(family)}-half"]
        jobs += [family.value, str(_mark(family))]
    # The caller's working folder may be deleted meanwhile, which numba does not survive.
    paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        paths["NUMBA_CACHE_DIR"] = os.path.abspath(chosen)
    try:
        return _Compiler(
            [sys.executable, "-P", Path(__file__).with_name("compiler_process.py"), *jobs],
            env=os.environ | paths,
            cwd=_folder(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # so that Ctrl-C does not reach it
        )
    except OSError:
        return None


def _is_marked(family: Family) -> bool:
    return bool(_folder()) and os.path.exists(_mark(family))


def _mark(family: Family) -> Path:
    install = zlib.crc32(os.fsencode(__file__ + sys.prefix + sys.version))
    return Path(_folder(), f"{family.name.lower()}-{install:08x}-{source_version(family.value)}")


@cache
def _folder() -> str:
    """The first that can be written of the places where numba would put its cache, if any."""
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    places = [chosen, Path(__file__).with_name("__pycache__"), os.path.join(home, "numba")]
    for place in filter(None, places):
        with suppress(OSError):
            folder = os.path.abspath(os.path.join(place, "gsc_cvx"))
            os.makedirs(folder, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return ""
