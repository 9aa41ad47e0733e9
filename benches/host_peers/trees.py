"""Reads a graph with lengths as raw arrays; writes a check of three algorithms' results, then their seconds."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse  # type: ignore[import-untyped]
from scipy.sparse import csgraph  # type: ignore[import-untyped]


def read(count: int, dtype: DTypeLike) -> NDArray[Any]:
    return np.frombuffer(sys.stdin.buffer.read(count * np.dtype(dtype).itemsize), dtype).copy()


def measure(work: Callable[[], int]) -> tuple[int, float]:
    """The median of as many runs as start within half a second."""
    seconds: list[float] = []
    while sum(seconds) < 0.5:
        start = time.perf_counter()
        check = work()
        seconds.append(time.perf_counter() - start)
    return check, float(np.median(seconds))


def main() -> None:
    nodes, entries, source = map(int, read(3, np.int32))
    offsets, columns = read(nodes + 1, np.int32), read(entries, np.int32)
    graph = sparse.csr_matrix((read(entries, np.float64), columns, offsets), shape=(nodes, nodes))
    results = [
        measure(lambda: (csgraph.breadth_first_order(graph, source)[1] >= 0).sum()),
        measure(lambda: (csgraph.dijkstra(graph, indices=source, return_predecessors=True)[1] >= 0).sum()),
        measure(lambda: csgraph.connected_components(graph, connection="strong")[0]),
    ]
    sys.stdout.buffer.write(np.array(results, np.float64).T.tobytes())


main()
