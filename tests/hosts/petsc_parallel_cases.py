"""Run by test_petsc.py on several ranks, with the library in PETSC_OPTIONS."""

import numpy as np
import pytest
import scipy.sparse as sp
from petsc4py import PETSc
from petsc_cases import N, X, chain, free_chain, solver

RANK, RANKS = PETSc.COMM_WORLD.rank, PETSc.COMM_WORLD.size
CUTS = [0, 0, *range(30, 30 * RANKS - 30, 30), N]  # uneven, and the first rank has no row
OWN = slice(CUTS[RANK], CUTS[RANK + 1])
SIZES = (OWN.stop - OWN.start, N)


def refill(matrix, A):
    matrix.setValuesCSR(A[OWN].indptr, A[OWN].indices, A[OWN].data)
    matrix.assemble()


def mat(A, kind="mpiaij"):
    result = PETSc.Mat().createAIJ((SIZES, SIZES), nnz=(4, 4))
    refill(result, A)
    if kind == "mpisbaij":
        result.setOption(PETSc.Mat.Option.SYMMETRIC, True)
    return result.convert(kind)


def answer(call, b):
    x = PETSc.Vec().createMPI(SIZES)
    call(PETSc.Vec().createWithArray(b[OWN].copy(), SIZES), x)
    return x.array.copy()


@pytest.mark.parametrize(
    ("kind", "method"), [("mpiaij", "lu"), ("mpiaij", "cholesky"), ("mpibaij", "lu"), ("mpisbaij", "cholesky")]
)
def test_solves_transposes_and_columns(kind, method):
    A = chain(below=-2.0 if method == "lu" else -1.0)
    ksp = solver(mat(A, kind), method)
    assert answer(ksp.solve, A @ X[:, 0]) == pytest.approx(X[OWN, 0], abs=1e-14)
    assert answer(ksp.solveTranspose, A.T @ X[:, 1]) == pytest.approx(X[OWN, 1], abs=1e-14)
    B = PETSc.Mat().createDense((SIZES, (None, 4)), array=np.asfortranarray((A @ X)[OWN]))
    found = B.duplicate()
    ksp.pc.getFactorMatrix().matSolve(B, found)
    assert found.getDenseArray() == pytest.approx(X[OWN], abs=1e-14)


def test_one_triangle_is_mirrored_by_cholesky_alone():
    upper = sp.triu(chain(), format="csr")
    for method, meant in [("cholesky", chain()), ("lu", upper)]:
        assert answer(solver(mat(upper), method).solve, meant @ X[:, 0]) == pytest.approx(X[OWN, 0], abs=1e-14)


def test_petscs_own_mumps_works_in_between():
    negative = int((1.1 - 2 * np.cos(np.pi * np.arange(1, N + 1) / (N + 1)) < 0).sum())
    PETSc.Options()["mat_mumps_icntl_13"] = PETSc.Options()["mat_mumps_icntl_24"] = 1
    solvers = [solver(mat(chain(1.1)), "cholesky", package) for package in ("gusset", "mumps")]
    for ksp in 2 * solvers:
        assert answer(ksp.solve, chain(1.1) @ X[:, 0]) == pytest.approx(X[OWN, 0], abs=1e-10)
        assert ksp.pc.getFactorMatrix().getInertia() == (negative, 0, N - negative)


def test_new_values_and_new_places(capfd):
    ksp = solver(matrix := mat(chain()))
    matrix.setOption(PETSc.Mat.Option.NEW_NONZERO_ALLOCATION_ERR, False)
    for A, count in [(chain(), 1), (chain(), 1), (chain(5.0), 2), ((chain() + sp.eye(N, k=N - 2)).tocsr(), 1)]:
        refill(matrix, A)
        assert answer(ksp.solve, A @ X[:, 0]) == pytest.approx(X[OWN, 0], abs=1e-14)
        ksp.view()
        view = capfd.readouterr().out
        assert RANK > 0 or ("gusset: cluster sparse" in view and f"factorization {count}," in view)


def test_a_singular_matrix_fails_the_pc_on_every_rank_and_can_be_corrected(capfd):
    ksp = solver(matrix := mat(free_chain()))
    assert not np.isfinite(answer(ksp.solve, np.ones(N))).any()
    assert ksp.getConvergedReason() == PETSc.KSP.ConvergedReason.DIVERGED_PCSETUP_FAILED
    assert ("singular" in capfd.readouterr().err) == (RANK == 0)
    refill(matrix, chain())
    assert answer(ksp.solve, chain() @ X[:, 0]) == pytest.approx(X[OWN, 0], abs=1e-14)


def test_a_matrix_with_a_null_space_solves_a_balanced_load():
    (matrix := mat(free_chain())).setNullSpace(PETSc.NullSpace().create(constant=True))
    found = answer(solver(matrix, "cholesky").solve, free_chain() @ X[:, 0])
    assert found == pytest.approx(X[OWN, 0] - X[:, 0].mean(), abs=1e-10)
