"""Result files, and the data files that the command line reads."""

from gsc_cvx.files.results.result_file import SavedResult, load_result, save_result

__all__ = ["SavedResult", "load_result", "save_result"]
