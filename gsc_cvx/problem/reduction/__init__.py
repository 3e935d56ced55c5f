"""What solvers need of the checkers' reductions, such as the way back to a model.

No proof rests on this folder.
"""
