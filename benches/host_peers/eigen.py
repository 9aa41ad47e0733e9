"""Times SciPy and PyAMG, or CuPy, on the files that the `eigen` benchmark writes. Set-up is included.

Usage: eigen.py PEER,... COUNT,... SECONDS FILE...   A peer is given up after SECONDS, and a slow one is not repeated.
Each is asked for residuals of 1e-8 times the value. `lobpcg` takes an absolute one, so it must follow an `eigsh`.
"""

import importlib
import signal
import statistics
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse  # type: ignore[import-untyped]
from scipy.sparse import linalg  # type: ignore[import-untyped]

TOLERANCE = 1e-8


def solve(peer: str, a: Any, count: int, last: float) -> tuple[Any, Any]:
    # Just below the spectrum, since a Laplacian is singular.
    shift = -1e-9 * float(a.diagonal().mean())
    if peer == "eigsh":
        return tuple(linalg.eigsh(a, count, which="SA", tol=TOLERANCE))
    if peer == "eigsh-invert":
        return tuple(linalg.eigsh(a, count, sigma=shift, tol=TOLERANCE))
    if peer == "lobpcg":
        cycle = importlib.import_module("pyamg").smoothed_aggregation_solver(a).aspreconditioner()
        start = np.random.default_rng(1).standard_normal((a.shape[0], count))
        return tuple(linalg.lobpcg(a, start, M=cycle, tol=TOLERANCE * last, largest=False, maxiter=1000))
    if peer == "svds":
        # It squares the tolerance that it passes to ARPACK.
        _, values, rows = linalg.svds(a, count, tol=TOLERANCE**0.5)
        return values, rows.T
    # CuPy's tolerance is absolute.
    gpu = importlib.import_module("cupyx.scipy.sparse.linalg")
    values, vectors = gpu.eigsh(a, count, which="SA", tol=TOLERANCE * last)
    return values.get(), vectors.get()


def give_up(*_: object) -> None:
    raise TimeoutError


def main() -> None:
    peers, counts, seconds, *paths = sys.argv[1:]
    signal.signal(signal.SIGALRM, give_up)
    warnings.simplefilter("ignore")
    for path in paths:
        a = sparse.csr_matrix(io.mmread(path))
        for request in counts.split(","):
            # COUNT=VALUE gives the last value, in place of an `eigsh` that finds it.
            count, _, known = request.partition("=")
            last = float(known or "nan")
            for peer in peers.split(","):
                operand = importlib.import_module("cupyx.scipy.sparse").csr_matrix(a) if peer == "cupy" else a
                times: list[float] = []
                try:
                    while len(times) < 3 and sum(times) < float(seconds) / 2:
                        signal.setitimer(signal.ITIMER_REAL, float(seconds))
                        start = time.perf_counter()
                        values, x = solve(peer, operand, int(count), last)
                        times.append(time.perf_counter() - start)
                        signal.setitimer(signal.ITIMER_REAL, 0)
                except TimeoutError:
                    print(f"| {Path(path).stem} | {peer} | {count} | | | over {seconds} |", flush=True)
                    if peer == "cupy":
                        # It does not survive being interrupted.
                        return
                    continue
                last = values.min() if peer == "svds" else values.max()
                image = a.T @ (a @ x) / values if peer == "svds" else a @ x
                residual = np.linalg.norm(image - x * values, axis=0).max() / last
                print(
                    f"| {Path(path).stem} | {peer} | {count} | {last:.8e} | {residual:.0e} | {statistics.median_low(times):.3f} |",
                    flush=True,
                )


main()
