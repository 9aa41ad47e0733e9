// PETSc's side of scripts/compare-mpi: the problem and the timing of benches/support/poisson.rs.
// With -multigrid it times one whole solve, with the preconditioner that the other options name.
#include <petscksp.h>
#include <sys/resource.h>

int main(int argc, char** argv) {
    PetscInt side = 128, iterations = 100, first, end, done;
    PetscMPIInt ranks;
    PetscBool multigrid;
    PetscReal times[4], norm;
    Mat a;
    Vec x, b;
    KSP solver;
    PC jacobi;
    struct rusage usage;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-side", &side, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-iterations", &iterations, NULL));
    PetscCall(PetscOptionsHasName(NULL, NULL, "-multigrid", &multigrid));
    PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &ranks));
    PetscInt rows = side * side * side, steps[3] = {1, side, side * side};

    PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, rows, rows, 7, NULL, 3, NULL, &a));
    PetscCall(MatGetOwnershipRange(a, &first, &end));
    for (PetscInt row = first; row < end; row++) {
        PetscCall(MatSetValue(a, row, row, 6, INSERT_VALUES));
        for (int axis = 0; axis < 3; axis++) {
            PetscInt at = row / steps[axis] % side;
            if (at > 0) PetscCall(MatSetValue(a, row, row - steps[axis], -1, INSERT_VALUES));
            if (at < side - 1) PetscCall(MatSetValue(a, row, row + steps[axis], -1, INSERT_VALUES));
        }
    }
    PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
    PetscCall(MatCreateVecs(a, &x, &b));
    PetscCall(VecSet(b, 1));

    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, a, a));
    PetscCall(KSPSetType(solver, KSPCG));
    if (multigrid) {
        PetscCall(KSPSetNormType(solver, KSP_NORM_UNPRECONDITIONED));
        PetscCall(KSPSetTolerances(solver, 1e-8, 0, PETSC_DEFAULT, 500));
        PetscCall(KSPSetFromOptions(solver));
        times[0] = MPI_Wtime();
        PetscCall(KSPSetUp(solver));
        times[1] = MPI_Wtime();
        PetscCall(KSPSolve(solver, b, x));
        times[2] = MPI_Wtime();
        PetscCall(KSPGetIterationNumber(solver, &done));
        PetscCall(VecNorm(x, NORM_2, &norm));
        getrusage(RUSAGE_SELF, &usage);
        PetscCall(PetscPrintf(PETSC_COMM_WORLD, "PETSc on %d ranks, %d^3: set-up %.3fs, solve %.3fs, %d iterations, |x| = %.15e; %ld MB\n",
                              ranks, (int)side, times[1] - times[0], times[2] - times[1], (int)done, norm,
                              usage.ru_maxrss * 1024 / 1000000));
        return PetscFinalize();
    }
    PetscCall(KSPGetPC(solver, &jacobi));
    PetscCall(PCSetType(jacobi, PCJACOBI));
    // The natural norm is PETSc's cheapest test of convergence: it needs no sum of its own.
    PetscCall(KSPSetNormType(solver, KSP_NORM_NATURAL));
    PetscCall(KSPSetTolerances(solver, 0, 0, PETSC_DEFAULT, iterations));
    for (int run = 0; run < 4; run++) {
        PetscReal start = MPI_Wtime();
        PetscCall(KSPSolve(solver, b, x));
        times[run] = MPI_Wtime() - start;
    }
    PetscCall(PetscSortReal(3, times + 1));
    PetscCall(KSPGetIterationNumber(solver, &done));
    PetscCall(VecNorm(x, NORM_2, &norm));
    getrusage(RUSAGE_SELF, &usage);
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "PETSc %d.%d.%d on %d ranks, %d^3: %.3fms, |x| = %.15e; %ld MB on rank 0\n",
                          PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, PETSC_VERSION_SUBMINOR, ranks, (int)side,
                          times[2] * 1e3 / done, norm, usage.ru_maxrss * 1024 / 1000000));
    return PetscFinalize();
}
