"""Reads the Matrix Market file named on standard input to CSR; prints seconds, peak bytes and a check sum."""

import re
import sys
import time
from pathlib import Path

import numpy as np
from scipy import io  # type: ignore[import-untyped]


def main() -> None:
    path = sys.stdin.read()
    start = time.perf_counter()
    matrix = io.mmread(path).tocsr()
    seconds = time.perf_counter() - start
    peak = 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    print(seconds, peak, np.linalg.norm(matrix @ np.arange(matrix.shape[1], dtype=np.float64)))


main()
