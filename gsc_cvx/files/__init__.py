"""Data files and result files."""

from gsc_cvx.files.data import Data, read_data
from gsc_cvx.files.results.result_file import SavedResult, load_result, save_result

__all__ = ["Data", "SavedResult", "load_result", "read_data", "save_result"]
