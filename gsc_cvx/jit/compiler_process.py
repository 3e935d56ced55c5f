"""The script that fills numba's cache. Its arguments are pairs of a module and its mark.

Many copies may start together. Each takes the next module that no other has locked, and imports
little until then.
"""

import gc
import os
import sys
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from filelock import FileLock, Timeout

_PATIENCE = 300  # seconds, for a copy that holds the lock
# The kernels' loops are short. Unrolling them would double the time to compile, for no speed.
_LLVM_OPTIONS = (
    "--unroll-runtime=false",
    "--enable-epilogue-vectorization=false",
    "--force-vector-interleave=2",
)


def _compile(module: str) -> None:
    from llvmlite import binding

    from gsc_cvx.jit import compilation
    from gsc_cvx.jit.decorators import CompilationWarning

    compilation.caches_helpers = True
    for option in _LLVM_OPTIONS:
        binding.set_option("", option)
    warnings.simplefilter("error", CompilationWarning)
    import_module(module).compile_kernels()


if __name__ == "__main__":
    gc.disable()
    os.environ.setdefault("NUMBA_OPT", "2")
    for patience in (0, _PATIENCE):
        for module, mark in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
            with suppress(Timeout), FileLock(f"{mark}.lock", timeout=patience):
                if not Path(mark).exists():
                    _compile(module)
                    Path(mark).touch()
    os._exit(0)  # every file is closed, and collecting the compiler's garbage takes a second
