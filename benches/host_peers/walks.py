"""Reads a weighted graph and seeds as raw arrays; writes the seconds of a step of DGL's walks, by kind."""

import sys
import time
from collections.abc import Callable

import dgl  # type: ignore
import numpy as np
import torch  # type: ignore
from dgl.sampling import node2vec_random_walk, random_walk  # type: ignore
from numpy.typing import DTypeLike


def read(count: int, dtype: DTypeLike) -> torch.Tensor:
    data = sys.stdin.buffer.read(count * np.dtype(dtype).itemsize)
    return torch.from_numpy(np.frombuffer(data, dtype).copy())


def measure(walk: Callable[[torch.Tensor], torch.Tensor], seeds: torch.Tensor) -> float:
    """The median of three runs, from as many of the seeds as take about half a second."""

    def run(count: int) -> tuple[float, int]:
        start = time.perf_counter()
        walks = walk(seeds[:count])
        return time.perf_counter() - start, int((walks[:, 1:] >= 0).sum())

    run(64)
    count = max(256, int(256 * 0.5 / run(256)[0]))
    return float(np.median([seconds / steps for seconds, steps in (run(count) for _ in range(3))]))


def main() -> None:
    nodes, entries, seed_count, steps = map(int, read(4, np.int32))
    offsets, targets, seeds = (read(count, np.int32).long() for count in (nodes + 1, entries, seed_count))
    graph = dgl.graph(("csr", (offsets, targets, torch.tensor([], dtype=torch.int64))))
    graph.edata["weight"] = read(entries, np.float32)
    walks: list[Callable[[torch.Tensor], torch.Tensor]] = [
        lambda seeds: random_walk(graph, seeds, length=steps)[0],
        lambda seeds: random_walk(graph, seeds, length=steps, prob="weight")[0],
        lambda seeds: random_walk(graph, seeds, length=steps, restart_prob=0.15)[0],
        lambda seeds: node2vec_random_walk(graph, seeds, 2.0, 0.5, steps),
        lambda seeds: node2vec_random_walk(graph, seeds, 0.5, 2.0, steps),
    ]
    sys.stdout.buffer.write(np.array([measure(walk, seeds) for walk in walks]).tobytes())


main()
