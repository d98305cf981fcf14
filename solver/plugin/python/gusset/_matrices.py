"""From a host's keywords and arrays to the matrices of _core."""

import warnings
from typing import Any

import numpy

from . import _arrays, _core
from ._arrays import Array


def is_sparse(matrix: Array) -> bool:
    return hasattr(matrix, "tocsr")


def equations(given: Any, name: str) -> Array:
    numbers = numpy.asarray(given)
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise _core.InputError(
            f"{name} must list the numbers of equations, not {numbers.dtype} of shape {numbers.shape}"
        )
    return numbers.astype("int64")


def real_columns(given: Array, name: str) -> Array:
    """A column-major copy on the host. A vector is one column."""
    array = numpy.asarray(given.toarray() if is_sparse(given) else given)
    if array.ndim not in (1, 2) or _arrays.working_type(array, name) != "float64":
        raise _core.InputError(f"{name} must be a real vector or matrix, not {array.dtype} of shape {array.shape}")
    return _arrays.copy_by_columns(array[:, None] if array.ndim == 1 else array, "float64")


class Setup:
    """What a call's keywords come to, once any file and GUSSET_CONFIG have been read."""

    def __init__(self, keywords: dict[str, object], like: Array = None) -> None:
        settings = dict(keywords)
        coordinates, order = settings.pop("coordinates", None), settings.pop("order", None)
        if order is not None and settings.setdefault("ordering", "given") != "given":
            raise _core.InputError(f'an order needs ordering="given", not "{settings["ordering"]}"')
        self._settings = _core.Settings(_arrays.options(settings, like))
        self._coordinates = None if coordinates is None else real_columns(coordinates, "coordinates")
        self._order = None if order is None else equations(order, "order")

    def keywords(self) -> dict[str, object]:
        """These give the same again in any process, since they leave no setting to a file."""
        keys = {key: "auto" if value is None else value for key, value in self._settings.keys().items()}
        return keys | {"coordinates": self._coordinates, "order": self._order}

    def matrix(self) -> _core.Matrix:
        return _core.Matrix(self._settings, self._coordinates, self._order)


def assign(target: _core.Matrix, matrix: Array, *, borrow: bool = False) -> Array:
    """Returns the dense array that the target reads, if any. With `borrow`, that may be the host's own array."""
    by_columns = is_sparse(matrix) and getattr(matrix, "format", "") == "csc"
    if not by_columns:
        matrix = matrix.tocsr() if is_sparse(matrix) else _arrays.as_array(matrix)
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise _core.InputError(f"the matrix must be square, but has the shape {tuple(matrix.shape)}")
    dtype = _arrays.working_type(matrix, "the matrix")
    if not is_sparse(matrix):
        assign_full = target.assign_full if dtype == "float64" else target.assign_complex_full
        in_place = borrow and _arrays.is_readable_by_columns(matrix, dtype)
        entries = matrix if in_place else _arrays.copy_by_columns(matrix, dtype)
        assign_full(_arrays.exported(entries))
        return entries
    if _arrays.library(matrix.data) is not numpy:  # the ordering needs the pattern on the host
        matrix = matrix.get()
    used = matrix.indptr[-1]
    assign_sparse = target.assign_sparse if dtype == "float64" else target.assign_complex_sparse
    assign_sparse(matrix.indptr, matrix.indices[:used], numpy.ascontiguousarray(matrix.data[:used], dtype), by_columns)
    return None


def real_matrix(setup: Setup, matrix: Array, name: str) -> _core.Matrix:
    held = setup.matrix()
    assign(held, matrix)
    if held.is_complex():
        raise _core.InputError(f"{name} must be real")
    return held


def pass_on_warnings(report: dict[str, Any], depth: int = 1) -> None:
    """`depth` counts Gusset's own frames above this one."""
    for warning in report["warnings"]:
        warnings.warn(warning, RuntimeWarning, stacklevel=2 + depth)
