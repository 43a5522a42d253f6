"""Train on a tenth of the Hansards and on all of them, and compare time and memory.

    python experiments/scaling.py HANSARDS_FOLDER [--jobs N]

Each run is `giati train` in a process of its own, with default settings, on the raw text.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from fst.files import read_lines, write_lines


def train(folder: Path, work: Path, every: int, jobs: int) -> tuple[int, float, float, float]:
    """Return the number of pairs, CPU seconds, elapsed seconds and peak megabytes."""
    for language in ("en", "fr"):
        lines = read_lines(folder / f"train.{language}")[::every]
        write_lines(work / f"part.{language}", lines)
    command = [sys.executable, "-m", "giati", "train", work / "part", "-o", work / "model"]
    command += ["--source", "fr", "--target", "en", "--jobs", str(jobs)]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
    if status:
        sys.exit("training failed")
    seconds = usage.ru_utime + usage.ru_stime
    return len(lines), seconds, time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with TemporaryDirectory() as work:
        train(options.folder, Path(work), 500, options.jobs)  # fills the compile cache
        tenth, whole = (train(options.folder, Path(work), n, options.jobs) for n in (10, 1))
    print("| Pairs | CPU, s | Elapsed, s | Peak, MB |\n| --- | --- | --- | --- |")
    for row in (tenth, whole):
        print("| {:,} | {:.0f} | {:.0f} | {:,.0f} |".format(*row))
    print(f"\nAll the pairs take {whole[1] / tenth[1]:.1f} times the CPU time of a tenth.")


if __name__ == "__main__":
    main()
