"""Branch and bound over boxes, whatever the problem: one tree, and one driver that grows it.

A problem supplies a `state.State`, which knows its best model, and a `nodes.NodeSolver`, which
bounds boxes. `strategy.search` does the rest. docs/internals.md has a worked example.
"""
