"""The name under which the background compiler looks for the gradient kernels."""

from gsc_cvx.gradient.margin import compile_kernels

__all__ = ["compile_kernels"]
