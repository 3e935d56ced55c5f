"""pyproject.toml can find packages or name them, but not both, and the catalogue lies outside."""

from setuptools import find_packages, setup

setup(packages=[*find_packages(include=["gsc_cvx*"]), "gsc_cvx.problems"])
