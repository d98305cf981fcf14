"""NumPy, CuPy and PyTorch arrays under one set of calls. Results are made by the library of the arguments."""

import importlib
from typing import Any

import numpy

from ._core import InputError

Array = Any
_DLPACK_CPU = 1
_LEGACY_STREAM = 1
_PIECE = 1 << 18


def library(array: Array) -> Any:
    names = {kind.__module__.partition(".")[0] for kind in type(array).__mro__} & {"cupy", "torch"}
    return importlib.import_module(names.pop()) if names else numpy


def as_array(array: Array) -> Array:
    if library(array) is numpy:
        return numpy.asarray(array)
    if str(getattr(array, "layout", "")).startswith("torch.sparse"):
        raise InputError("a sparse tensor can only be the matrix of gusset.torch.solve")
    return array.detach() if hasattr(array, "detach") else array


def type_name(array: Array) -> str:
    return str(getattr(array.dtype, "name", array.dtype)).removeprefix("torch.")


def working_type(array: Array, name: str) -> str:
    if not type_name(array).startswith(("float", "int", "uint", "bool", "complex")):
        raise InputError(f"{name} must hold real or complex numbers, not {type_name(array)}")
    return "complex128" if type_name(array).startswith("complex") else "float64"


def _strides(array: Array) -> tuple[float, ...]:
    """In entries."""
    return tuple(array.stride()) if hasattr(array, "stride") else tuple(step / array.itemsize for step in array.strides)


def lies_by_rows(array: Array) -> bool:
    return bool(array.ndim == 2 and abs(_strides(array)[0]) > abs(_strides(array)[1]))


def is_readable_by_columns(array: Array, dtype: str) -> bool:
    """Whether Gusset can read this matrix where it lies. It may be a block of a larger one."""
    down, across = _strides(array)
    if library(array).__name__ == "torch":  # a view may only be marked as conjugated or negated
        plain = type_name(array) == dtype and not array.is_conj() and not array.is_neg()
    else:
        plain = array.dtype == dtype and getattr(array.flags, "aligned", True)
    return bool(plain and down == 1 and across >= len(array) and across % 1 == 0)


def empty(like: Array, shape: tuple[int, ...], dtype: str) -> Array:
    module = library(like)
    if module.__name__ == "cupy":
        with like.device:
            return module.empty(shape, dtype=dtype)
    return numpy.empty(shape, dtype) if module is numpy else like.new_empty(shape, dtype=getattr(module, dtype))


def empty_by_columns(like: Array, shape: tuple[int, ...], dtype: str) -> Array:
    return empty(like, (*shape[:-2], shape[-1], shape[-2]), dtype).swapaxes(-1, -2)


def copy_by_columns(array: Array, dtype: str) -> Array:
    copy = empty_by_columns(array, tuple(array.shape), dtype)
    if library(array) is numpy and array.ndim == 2 and array.size > _PIECE:
        # A few columns at a time, so that Ctrl-C is heard.
        width = max(32, _PIECE // len(array))
        for left in range(0, array.shape[1], width):
            copy[:, left : left + width] = array[:, left : left + width]
    else:
        copy[...] = array
    return copy


def gpu_of(array: Array) -> int | None:
    if library(array) is numpy:
        return None
    kind, number = array.__dlpack_device__()
    return None if kind == _DLPACK_CPU else int(number)


def exported(array: Array) -> Any:
    """Gusset works behind the default stream, and DLPack has that wait for whatever fills the array."""
    if array is None or gpu_of(array) is None:
        return array
    module = library(array)
    # The streams that this orders are the current GPU's, and PyTorch refuses a tensor on any other.
    with array.device if module.__name__ == "cupy" else module.cuda.device(array.device):
        return array.__dlpack__(stream=_LEGACY_STREAM)


def options(settings: dict[str, object], like: Array = None) -> dict[str, str]:
    gpu = gpu_of(like)
    located: dict[str, object] = {} if gpu is None else {"device": gpu}
    return {key: str(value) for key, value in (located | settings).items()}
