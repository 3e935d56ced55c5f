"""Start on the plain search, and leave it once the compiled one is ready."""

import itertools
from contextlib import suppress

from gsc_cvx.jit.background import Family, is_ready, wait_for
from gsc_cvx.margin.bnb.reference import ReferenceSearch
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

# The plain search often ends a small problem in less time than importing numba takes. So a process
# gives it about that long in all, counted in steps so that a script's results do not vary.
_FEW_FEATURES, _FEW_ROWS, _FREE_STEPS = 3, 2000, 2000
_steps = itertools.count()


class _Ready(Exception):
    """The compiled search can take over."""


def is_compiled(state: SolverState, family: Family = Family.SEARCH) -> bool:
    """Whether to use the kernels from now on."""
    program = state.scaling.program
    is_small = program.movable <= _FEW_FEATURES and program.count <= _FEW_ROWS
    return is_ready(family, state.control, load=not (is_small and next(_steps) < _FREE_STEPS))


def search_plainly(
    state: SolverState, inside: Array, prove: bool, family: Family = Family.SEARCH
) -> bool:
    """True if that did the job. Otherwise the kernels are loaded, and `state` has what it found."""

    def check() -> None:
        state.control.check()
        if is_compiled(state, family):
            raise _Ready

    with suppress(_Ready):
        check()
        ReferenceSearch(state, inside, check).run(prove)
        if state.is_closed or not prove:
            return True
    wait_for(family, state.control)
    return False
