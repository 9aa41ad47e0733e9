"""Times SuperLU and SuiteSparse on one system: analysis, factorization and a solve, each with its defaults.

Standard input has the rows, the entries and whether the matrix is definite, the offsets and the columns, all as 64-bit
integers, and then the values. The output is a JSON object.
"""

import ctypes as c
import ctypes.util
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

data = sys.stdin.buffer.read()
rows, entries, is_definite = (int(count) for count in np.frombuffer(data, np.int64, 3))
ids = np.frombuffer(data, np.int64, rows + 1 + entries, 24).astype(np.int32)
values = np.frombuffer(data, np.float64, offset=24 + 8 * ids.size)
is_complex = values.size > entries
a = sp.csr_matrix((values.view(complex if is_complex else float), ids[rows + 1 :], ids[: rows + 1])).tocsc()
b = a @ np.ones(rows, a.dtype)
x = np.empty_like(b)
offsets, indices, elements, rhs, out = (c.c_void_p(array.ctypes.data) for array in (a.indptr, a.indices, a.data, b, x))
found: dict[str, float] = {}


def measure(name: str, work: Callable[[], object]) -> None:
    """The median of the runs that fit in a moment, whose answer must be right."""
    times: list[float] = []
    while sum(times) < 0.25 and len(times) < 21:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    assert np.linalg.norm(a @ x - b) <= 1e-6 * np.linalg.norm(b), name
    found[name] = statistics.median_low(times)


def library(name: str, *returning_pointers: str) -> Any:
    path = ctypes.util.find_library(name)
    assert path, f"lib{name} is missing; install SuiteSparse"
    loaded = c.CDLL(path)
    for function in returning_pointers:
        getattr(loaded, function).restype = type("Handle", (c.c_void_p,), {})
    return loaded


def superlu() -> None:
    factors = splu(a)
    x[:] = factors.solve(b)
    kept[:] = [factors]


def umfpack() -> None:
    symbolic, numeric = c.c_void_p(), c.c_void_p()
    # Packed complex arrays have a null pointer for their imaginary parts.
    kind, none = ("zi", [None]) if is_complex else ("di", [])
    matrix = [offsets, indices, elements, *none]
    getattr(umf, f"umfpack_{kind}_symbolic")(rows, rows, *matrix, c.byref(symbolic), None, None)
    getattr(umf, f"umfpack_{kind}_numeric")(*matrix, symbolic, c.byref(numeric), None, None)
    getattr(umf, f"umfpack_{kind}_solve")(0, *matrix, out, *none, rhs, *none, numeric, None, None)
    getattr(umf, f"umfpack_{kind}_free_symbolic")(c.byref(symbolic))
    getattr(umf, f"umfpack_{kind}_free_numeric")(c.byref(numeric))


def cholmod() -> None:
    # A `cholmod_sparse` with its upper triangle, and a `cholmod_dense`. Both are sorted, real and double.
    sparse = np.array([rows, rows, entries, offsets.value, indices.value, 0, elements.value, 0, 1, 1, 1 + (1 << 32)])
    dense = np.array([rows, 1, rows, rows, rhs.value, 0, 1])
    factor = chol.cholmod_analyze(sparse.ctypes, common)
    chol.cholmod_factorize(sparse.ctypes, factor, common)
    solution = chol.cholmod_solve(0, factor, dense.ctypes, common)
    c.memmove(out, c.cast(solution, c.POINTER(c.c_void_p))[4], x.nbytes)
    chol.cholmod_free_dense(c.byref(solution), common)
    chol.cholmod_free_factor(c.byref(factor), common)


def klu_whole() -> None:
    symbolic = klu.klu_analyze(rows, offsets, indices, common)
    numeric = klu.klu_factor(offsets, indices, elements, symbolic, common)
    x[:] = b
    klu.klu_solve(symbolic, numeric, rows, 1, out, common)
    kept[:] = [symbolic, numeric]


kept: list[Any] = []
common = c.create_string_buffer(1 << 14)
measure("superlu", superlu)
found["superlu_fill"] = kept[0].L.nnz + kept[0].U.nnz
umf = library("umfpack")
measure("umfpack", umfpack)
if is_definite and not is_complex:
    chol = library("cholmod", "cholmod_analyze", "cholmod_solve")
    chol.cholmod_start(common)
    measure("cholmod", cholmod)
# KLU is meant for factors as sparse as a circuit's.
if found["superlu_fill"] < 300 * rows and rows < 20_000 and not is_definite and not is_complex:
    klu = library("klu", "klu_analyze", "klu_factor")
    klu.klu_defaults(common)
    measure("klu", klu_whole)
    measure("klu_refactor", lambda: klu.klu_refactor(offsets, indices, elements, *kept, common))
print(json.dumps(found))
