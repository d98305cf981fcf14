"""Linear systems."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import numpy

from . import _arrays, _core
from ._arrays import Array
from ._matrices import Setup, assign, is_sparse, pass_on_warnings

T = TypeVar("T")


def _in_own_order(matrix: Array, use: Callable[[Array, bool], T]) -> T:
    """Calls use(matrix, False) or, since an array by rows is its transpose by columns, use(its transpose, True)."""
    if not is_sparse(matrix) and _arrays.lies_by_rows(matrix := _arrays.as_array(matrix)):
        with contextlib.suppress(_core.InputError, _core.SolveError):  # these must name the matrix's own rows
            return use(matrix.T, True)
    return use(matrix, False)


def _solve(matrix: _core.Matrix, b: Array, transposed: bool) -> Array:
    b = _arrays.as_array(b.toarray() if is_sparse(b) else b)
    dtype = _arrays.working_type(b, "b")
    if b.ndim not in (1, 2):
        raise _core.InputError(f"b must be a vector or a matrix, but has the shape {tuple(b.shape)}")
    columns = b[:, None] if b.ndim == 1 else b
    if matrix.is_complex():
        x = _arrays.copy_by_columns(columns, "complex128")
        matrix.solve_complex(_arrays.exported(x), transposed)
    elif dtype == "float64":
        x = _arrays.copy_by_columns(columns, dtype)
        matrix.solve(_arrays.exported(x), transposed)
    else:  # the real and the imaginary parts are columns of their own
        count = columns.shape[1]
        parts = _arrays.empty_by_columns(columns, (len(columns), 2 * count), "float64")
        parts[:, :count], parts[:, count:] = columns.real, columns.imag
        matrix.solve(_arrays.exported(parts), transposed)
        x = parts[:, :count] + 1j * parts[:, count:]
    return x[:, 0] if b.ndim == 1 else x


def _null_space(matrix: _core.Matrix) -> Array:
    basis, dtype = (
        (matrix.complex_null_space(), "complex128") if matrix.is_complex() else (matrix.null_space(), "float64")
    )
    entries, n = numpy.frombuffer(basis, dtype), matrix.size()
    return entries.reshape(len(entries) // max(n, 1), n).T.copy()


class Factors:
    """The factors of a copy of a matrix. `factorize` makes them.

    They are pickled as their matrix and their settings, and are factored again when they are first used.
    """

    def __init__(self, matrix: Array, **settings: object) -> None:
        self._start(Setup(settings, matrix))
        self.update(matrix)

    def _start(self, setup: Setup) -> None:
        self._setup = setup
        self._matrix = setup.matrix()
        self._dense: Array = None
        self._holds_transpose = False

    def _hold(self, held: Array, transposed: bool) -> None:
        self._dense, self._holds_transpose = assign(self._matrix, held), transposed

    def _untransposed(self) -> _core.Matrix:
        """For the calls that have no transposed form."""
        if self._holds_transpose:
            self._hold(self._dense.T, False)
        return self._matrix

    def __getstate__(self) -> dict[str, Any]:
        dtype = "complex128" if self._matrix.is_complex() else "float64"
        self._matrix.size()  # raises if the last matrix was refused
        state = {"settings": self._setup.keywords(), "dense": self._dense, "transposed": self._holds_transpose}
        if self._dense is None:
            offsets, columns, values = self._matrix.compressed_rows()
            state["rows"] = (
                numpy.frombuffer(offsets, "int64"),
                numpy.frombuffer(columns, "int32"),
                numpy.frombuffer(values, dtype),
            )
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start(Setup(state["settings"]))
        if state["dense"] is not None:
            self._hold(state["dense"], state["transposed"])
        else:
            offsets, columns, values = state["rows"]
            assign_sparse = (
                self._matrix.assign_complex_sparse if values.dtype.kind == "c" else self._matrix.assign_sparse
            )
            assign_sparse(offsets, columns, values, False)

    def update(self, matrix: Array) -> None:
        """Factors another matrix. A sparse one keeps the ordering if only its values differ, and the factors if not."""

        def factor(held: Array, transposed: bool) -> None:
            self._hold(held, transposed)
            self._matrix.factorize()

        _in_own_order(matrix, factor)

    def solve(self, b: Array, *, transposed: bool = False) -> Array:
        """Solves A x = b for a vector, or for the columns of a matrix.

        With `transposed` it solves A.T x = b on the same factors, without conjugating. The answer is a new array of
        b's kind: complex128 if the matrix or b is complex, and otherwise float64.
        """
        x = _solve(self._matrix, b, transposed != self._holds_transpose)
        pass_on_warnings(self.report)
        return x

    def inverse_operator(self) -> Any:
        """The inverse as a SciPy LinearOperator, such as the OPinv or Minv of eigsh. It follows `update`."""
        from scipy.sparse.linalg import LinearOperator

        def adjoint(b: Array) -> Array:
            return self.solve(b.conj(), transposed=True).conj()

        dtype = "complex128" if self._matrix.is_complex() else "float64"
        return LinearOperator(self.shape, self.solve, rmatvec=adjoint, matmat=self.solve, rmatmat=adjoint, dtype=dtype)

    def inertia(self) -> tuple[int, int]:
        """How many eigenvalues of a symmetric or Hermitian matrix are positive, and how many negative."""
        return self._matrix.inertia()

    def sign_det(self) -> int:
        """The sign of the determinant."""
        return self._matrix.sign_det()

    def log_det(self) -> float:
        """The logarithm of the determinant's magnitude."""
        return self._matrix.log_det()

    def null_space(self) -> Array:
        """As `gusset.null_space`. Only singular="balanced" gives factors of a matrix that has one."""
        return _null_space(self._untransposed() if self._matrix.nullity() else self._matrix)

    def condition(self) -> float:
        """An estimate of the scaled matrix's condition number."""
        return self._matrix.condition()

    def release_factors(self) -> None:
        """Gives back the memory of the factors. The entries stay, and the next solve factors again."""
        self._matrix.release_factors()

    @property
    def shape(self) -> tuple[int, int]:
        return self._matrix.size(), self._matrix.size()

    @property
    def report(self) -> dict[str, Any]:
        """How the latest factorization and solve went, under the names of the C++ Report."""
        return self._matrix.report()


def factorize(matrix: Array, **settings: object) -> Factors:
    """Factors a square matrix: a NumPy, CuPy or PyTorch array, or a SciPy sparse one."""
    return Factors(matrix, **settings)


def null_space(matrix: Array, **settings: object) -> Array:
    """An orthonormal basis of the rigid-body modes, mechanisms and redundant constraints: a NumPy array of columns."""
    held = Setup(settings, matrix).matrix()
    assign(held, matrix, borrow=True)
    return _null_space(held)


def solve(matrix: Array, b: Array, **settings: object) -> Array:
    """Solves matrix @ x = b, and checks the answer. The precision and the back end are chosen for b's columns."""
    held = Setup(settings, matrix).matrix()

    def solve_with(borrowed: Array, transposed: bool) -> Array:
        assign(held, borrowed, borrow=True)
        return _solve(held, b, transposed)

    x = _in_own_order(matrix, solve_with)
    pass_on_warnings(held.report())
    return x
