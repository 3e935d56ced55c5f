"""The memory that each row of a file costs on its way to a result, against its size as doubles.

Run `python -m benchmarks.file_memory DATA_FOLDER`. The command `gsc-cvx svm` fits a short and a
long file in processes of their own, and the difference of their peak memory is divided among the
added rows. This needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

SHORT, LONG = 20_000, 200_000
FIT = "--positive 0 --users gaming --budget 0.2 --standardize --threads 1"
CASES = {  # the table, the file's suffix, and further options
    "credit": ("credit", ".csv", ""),
    "credit, logistic, held out": ("credit", ".csv", "--loss logistic --holdout 0.2"),
    "credit, Parquet": ("credit", ".parquet", ""),
    "17 digits": ("digits", ".csv", ""),
    "17 digits with gaps, gzip": ("gaps", ".csv.gz", "--fill-missing"),
}


def write_table(folder: Path, table: str, rows: int, path: Path) -> int:
    """Write rows drawn from the credit data, and return the number of columns."""
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    import pyarrow.csv

    rng = np.random.default_rng(0)
    frame = pd.read_csv(folder / "credit.csv").sample(rows, replace=True, random_state=0)
    frame = frame.rename(columns={frame.columns[-1]: "label"})
    if table != "credit":
        features = frame.columns[:-1]
        frame[features] = frame[features] + rng.normal(0, 0.1, (rows, len(features)))
    if table == "gaps":
        frame[features[-2:]] = frame[features[-2:]].mask(rng.random((rows, 2)) < 0.1)
    if path.suffix == ".parquet":
        frame.to_parquet(path, index=False)
    else:
        with pa.output_stream(path) as file:
            pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), file)
    return frame.shape[1]


def peak_bytes(python: str, path: Path, options: str) -> int:
    """The peak resident memory of one fit."""
    command = [python, "-m", "gsc_cvx", "svm", path.name, "--label", "label", "--out", "result"]
    command += [*FIT.split(), *options.split()]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=path.parent, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder that has credit.csv")
    parser.add_argument("--python", default=sys.executable, help="that of another version")
    parser.add_argument("--case", choices=CASES, action="append")
    arguments = parser.parse_args()
    print(f"{'File':30}{'Peak, MB':>10}{'Bytes a row':>13}{'Times its doubles':>19}")
    # A child's peak starts from its parent's, so the files are made in yet another process.
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn")) as writer,
    ):
        for name in arguments.case or CASES:
            table, suffix, options = CASES[name]
            path, peaks = Path(scratch, "data" + suffix), []
            for rows in (SHORT, LONG):
                columns = writer.submit(write_table, arguments.folder, table, rows, path).result()
                peaks.append(peak_bytes(arguments.python, path, options))
            per_row = (peaks[1] - peaks[0]) / (LONG - SHORT)
            print(f"{name:30}{peaks[1] / 1e6:10.0f}{per_row:13.0f}{per_row / 8 / columns:19.1f}")


if __name__ == "__main__":
    main()
