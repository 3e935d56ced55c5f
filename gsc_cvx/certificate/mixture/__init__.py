"""The checker of a regression with several prices, or a ridge. It builds on `sphere`.

docs/certificates-sphere.md is its specification. Read form, intervals, check and limit in turn.
"""
