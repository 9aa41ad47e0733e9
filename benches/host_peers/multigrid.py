"""Whole solves by PETSc's GAMG and hypre's BoomerAMG, of the .npz files that `sparsile convert` writes.

Usage: mpirun -n 2 python3 multigrid.py FILE...   (Debian: python3-petsc4py)
A file called solid.npz has three unknowns at each point of a cube, and gets its rigid-body modes.
"""

import sys
import time
from pathlib import Path

import numpy as np
from petsc4py import PETSc
from scipy import sparse

BOOMERAMG = "-pc_type hypre" + "".join(
    f" -pc_hypre_boomeramg_{option}" for option in ("coarsen_type HMIS", "interp_type ext+i", "P_max 4")
)
PEERS = {"GAMG": "-pc_type gamg", "BoomerAMG": BOOMERAMG, "aggressive": f"{BOOMERAMG} -pc_hypre_boomeramg_agg_nl 1"}


def solve(whole: sparse.csr_matrix, block: int, options: str) -> str:
    b = PETSc.Vec().createMPI(whole.shape[0], bsize=block)
    first, end = b.getOwnershipRange()
    own = whole[first:end]
    a = PETSc.Mat().createAIJ((b.getSizes(), b.getSizes()), bsize=block, csr=(own.indptr, own.indices, own.data))
    if block > 1:
        side = round((whole.shape[0] / block) ** (1 / 3))
        points = b.duplicate()
        points.array = np.column_stack(
            np.unravel_index(np.arange(first, end, block) // block, (side,) * 3)[::-1]
        ).ravel()
        a.setNearNullSpace(PETSc.NullSpace().createRigidBody(points))
    method = "cg" if (whole != whole.T).nnz == 0 else "bcgs -ksp_pc_side right"
    database = PETSc.Options()
    for name in database.getAll():
        database.delValue(name)
    database.insertString(
        f"{options} -ksp_type {method} -ksp_norm_type unpreconditioned -ksp_rtol 1e-8 -ksp_max_it 500"
    )
    solver = PETSc.KSP().create()
    solver.setOperators(a)
    solver.setFromOptions()
    b.set(1)
    x = b.duplicate()
    PETSc.COMM_WORLD.barrier()
    start = time.perf_counter()
    solver.solve(b, x)
    seconds = time.perf_counter() - start
    return f"{seconds:.2f} s, {solver.its} iterations, residual {(a * x - b).norm() / b.norm():.0e}"


for path in map(Path, sys.argv[1:]):
    matrix = sparse.csr_matrix(sparse.load_npz(path))
    for peer, setting in PEERS.items():
        PETSc.Sys.Print(f"{path.stem:12} {peer:11} {solve(matrix, 3 if path.stem == 'solid' else 1, setting)}")
