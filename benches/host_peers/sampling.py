"""Reads a weighted graph and seeds as raw arrays; prints what a batch takes in DGL's two samplers."""

import sys
import time
from collections.abc import Callable

import dgl  # type: ignore
import numpy as np
import torch  # type: ignore
from dgl import graphbolt
from numpy.typing import DTypeLike

BATCH = 1024
FANOUTS = [15, 10, 5]


def read(count: int, dtype: DTypeLike) -> torch.Tensor:
    data = sys.stdin.buffer.read(count * np.dtype(dtype).itemsize)
    return torch.from_numpy(np.frombuffer(data, dtype).copy())


def measure(sample: Callable[[torch.Tensor, str | None], int], seeds: torch.Tensor, weights: str | None) -> str:
    """The median seconds and the mean edges of all batches but the first."""
    seconds, edges = [], []
    for batch in seeds.split(BATCH):
        start = time.perf_counter()
        edges.append(sample(batch, weights))
        seconds.append(time.perf_counter() - start)
    return f"{np.median(seconds[1:])} {np.mean(edges[1:])}"


def main() -> None:
    nodes, entries, seed_count = map(int, read(3, np.int32))
    offsets, sources, seeds = (read(count, np.int32).long() for count in (nodes + 1, entries, seed_count))
    values = read(entries, np.float32)
    graph = dgl.graph(("csc", (offsets, sources, torch.tensor([], dtype=torch.int64))))
    graph.edata["weight"] = values
    fused = graphbolt.fused_csc_sampling_graph(offsets, sources, edge_attributes={"weight": values})

    def with_neighbor_sampler(batch: torch.Tensor, weights: str | None) -> int:
        sampler = dgl.dataloading.NeighborSampler(FANOUTS[::-1], prob=weights)
        return sum(block.num_edges() for block in sampler.sample_blocks(graph, batch)[2])

    def with_graphbolt(batch: torch.Tensor, weights: str | None) -> int:
        edges = 0
        for fanout in FANOUTS:
            hop = fused.sample_neighbors(batch, torch.tensor([fanout]), probs_name=weights).sampled_csc
            edges += hop.indices.numel()
            batch = graphbolt.unique_and_compact_csc_formats(hop, batch)[0]
        return edges

    samplers = with_neighbor_sampler, with_graphbolt
    figures = [measure(sample, seeds, weights) for weights in (None, "weight") for sample in samplers]
    print(f"DGL {dgl.__version__} on {torch.get_num_threads()} threads;", *figures)


main()
