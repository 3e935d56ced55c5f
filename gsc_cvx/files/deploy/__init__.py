"""A saved model at work: its decisions on new rows, their reasons, and its export."""

from gsc_cvx.files.deploy.loading import load_model
from gsc_cvx.files.deploy.model import Deployed

__all__ = ["Deployed", "load_model"]
