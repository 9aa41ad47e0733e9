"""SciPy's side of the .npz and Matrix Market tests.

`samples.py make` rewrites the files beside this script. `samples.py show FILE...` prints what SciPy
reads from each file.
"""

import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import scipy.io
from scipy import sparse

FOLDER = Path(__file__).parent
DENSE = np.array([[1, 0, 2, 0], [0, 0, 0, 0], [0, 3, 0, 100]])
REAL_TYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


def save(name: str, matrix: sparse.sparray | sparse.spmatrix, compressed: bool = True) -> None:
    sparse.save_npz(FOLDER / f"{name}.npz", matrix, compressed=compressed)


def save_altered(name: str, **changes: np.ndarray) -> None:
    """Saves DENSE as CSR, with some arrays replaced."""
    with np.load(FOLDER / "same_float64.npz") as arrays:
        np.savez_compressed(FOLDER / f"{name}.npz", **{**arrays, **changes})


def save_raw(name: str, shape: str, extra: bytes = b"") -> None:
    """Saves DENSE as CSR, with any text for the shape of its values, and with `extra` after them."""
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    data = b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header + np.ones(4, "<f8").tobytes() + extra
    with ZipFile(FOLDER / "same_float64.npz") as old, ZipFile(FOLDER / f"{name}.npz", "w", ZIP_DEFLATED) as new:
        for member in old.namelist():
            new.writestr(member, data if member == "data.npy" else old.read(member))


def make() -> None:
    """Every file whose name starts with `same` holds DENSE."""
    for dtype in REAL_TYPES:
        save(f"same_{dtype}", sparse.csr_array(DENSE.astype(dtype)))
    save("same_csc", sparse.csc_array(DENSE))
    save("same_coo", sparse.coo_array(DENSE))
    save("same_uncompressed", sparse.csr_matrix(DENSE), compressed=False)
    values = [60, 3, 40, 2, 1]
    save("same_coo_repeats", sparse.coo_array((values, ([2, 2, 2, 0, 0], [3, 1, 3, 2, 0])), shape=DENSE.shape))
    save("same_csr_repeats", sparse.csr_array(([2, 1, 60, 3, 40], [2, 0, 3, 1, 3], [0, 2, 2, 5]), shape=DENSE.shape))
    save_altered("same_big_endian", data=np.array([1, 2, 3, 100], ">f8"), indices=np.array([0, 2, 1, 3], ">i8"))
    save_altered("same_float16", data=np.array([1, 2, 3, 100], "float16"))
    save_altered("same_unicode_format", format=np.array("csr"))

    save("bool", sparse.csr_array(DENSE != 0))
    save("bool_repeats", sparse.coo_array(([True, False, True], ([0, 0, 0], [0, 1, 0]))))
    for dtype in ["complex64", "complex128"]:
        save(dtype, sparse.csr_array((DENSE * (1 - 0.5j)).astype(dtype)))
    save("empty", sparse.csr_array((0, 3)))
    save("vector_coo", sparse.coo_array(DENSE[2]))
    save("vector_csr", sparse.csr_array(DENSE[2]))
    np.save(FOLDER / "vector.npy", DENSE[2].astype("float32"))
    np.save(FOLDER / "by_rows.npy", DENSE)
    np.save(FOLDER / "by_columns.npy", np.asfortranarray(DENSE))

    save("bad_dia", sparse.eye_array(3))
    np.savez(FOLDER / "bad_dense.npz", a=DENSE)
    save_altered("bad_column", indices=np.array([0, 2, 1, 4]))
    save_altered("bad_negative", indices=np.array([0, -2, 1, 3]))
    save_altered("bad_offsets", indptr=np.array([0, 3, 2, 4]))
    save_altered("bad_length", data=np.array([1.0, 2.0, 3.0]))
    save_altered("bad_dtype", data=np.array(["a", "b", "c", "d"]))
    save_altered("bad_shape", shape=np.array([10**15, 4]))
    save_raw("bad_count", f"({10**15},)")
    save_raw("bad_product", f"({2**62 + 1}, 4)")
    save_raw("bad_nesting", "(" * 400)
    save_raw("bad_syntax", "(4,,)")
    save_raw("bad_tail", "(4,)", bytes(1 << 20))


def show(path: str) -> None:
    matrix = sparse.csr_array(sparse.load_npz(path) if path.endswith(".npz") else scipy.io.mmread(path))
    print(matrix.dtype, matrix.toarray().tolist())


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["make"]:
            make()
        case ["show", *paths]:
            for path in paths:
                show(path)
        case _:
            sys.exit(__doc__)
