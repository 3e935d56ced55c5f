"""A second checker of margin certificates, in exact arithmetic. Begin with `check.py`.

It follows docs/certificates.md, reads the same statements and certificates as the first checker,
and imports nothing from it. It is much slower, and needs no analysis of rounding.
"""
