"""The checker of least squares on a sphere, and so of a regression with one price and no ridge.

docs/certificates-sphere.md is its specification. Read the files in this order: statement, design,
memory, quadratic, free, dependence, reduction, curvature, check, floor, pole.
"""

from .format import SphereCertificate as SphereCertificate  # pickles of d357b94 look for it here
