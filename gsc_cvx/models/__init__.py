"""Reading other people's models: weights, JSON, PyTorch modules, estimators and pipelines.

The rest of the package asks `readers.py`. A model that can predict is taken to be whatever its
own predictions say, and its attributes count only once they have been checked against those.
"""
