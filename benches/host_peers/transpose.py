"""Reads a CSR matrix as raw arrays; writes its CSC arrays, then the median seconds of `tocsc`."""

import sys
import timeit
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse  # type: ignore[import-untyped]


def read(count: int, dtype: DTypeLike) -> NDArray[Any]:
    # The copy is NumPy's own memory, which it puts on huge pages as we do ours.
    return np.frombuffer(sys.stdin.buffer.read(count * np.dtype(dtype).itemsize), dtype).copy()


def main() -> None:
    rows, cols, entries = map(int, read(3, np.int32))
    offsets, columns = read(rows + 1, np.int32), read(entries, np.int32)
    matrix = sparse.csr_matrix((read(entries, np.float64), columns, offsets), shape=(rows, cols))
    result = matrix.tocsc()
    calls = max(1, 100_000 // max(entries, 1))
    seconds = np.median(timeit.repeat(matrix.tocsc, number=calls, repeat=5)) / calls
    for array in result.indptr, result.indices, result.data, seconds:
        sys.stdout.buffer.write(array.tobytes())


main()
