"""The certificate of both regressions, and its checker."""
