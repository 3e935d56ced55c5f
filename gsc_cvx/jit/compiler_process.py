"""The script that fills numba's cache. Its arguments are pairs of a module and its mark.

It imports little until it holds a family's lock, since many copies may start together.
"""

import gc
import sys
import warnings
from importlib import import_module
from pathlib import Path

from filelock import FileLock

_PATIENCE = 300  # seconds, for a copy that holds the lock


def _compile(module: str) -> None:
    from llvmlite import binding

    from gsc_cvx.jit.decorators import CompilationWarning

    # The kernels' loops are short. Unrolling them would double the time to compile, for no speed.
    binding.set_option("", "--unroll-runtime=false")
    warnings.simplefilter("error", CompilationWarning)
    import_module(module).compile_kernels()


if __name__ == "__main__":
    gc.disable()
    for module, mark in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
        with FileLock(f"{mark}.lock", timeout=_PATIENCE):
            if not Path(mark).exists():
                _compile(module)
                Path(mark).touch()
