"""Solves, audits and paths: run a method, and let the checker judge what it found."""
