"""Feeds from a .npz file, and values to one.

The format holds only arrays of numpy's own dtypes. So a narrow kind is stored widened,
the items of a sequence as `name:0` and so on, and a map as `name:keys` and `name:values`.
"""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy

from .._files import Stage
from .._kernels import converted, is_narrow, widened
from ..execute._internal import unreadable_feed
from ..graph import Function, MapType, OptionalType, SequenceType, Type
from ..graph.abi import Array
from ..graph.queries import dtype_of


def _read_arrays(path: Path) -> dict[str, Array]:
    with path.open("rb") as file:
        try:
            arrays = dict(numpy.lib.npyio.NpzFile(file))
        except MemoryError:
            raise
        # zipfile, its codecs and numpy each have their own exceptions.
        except Exception as error:
            raise ValueError(f"{path} is not a .npz file of arrays: {error}") from None
    # numpy gives a member that is no array as its bytes.
    return {k: array for k, array in arrays.items() if isinstance(array, numpy.ndarray)}


def _tensor(name: str, type: Type, array: Array) -> Array:
    if type.elem_kind is None or not is_narrow(dtype_of(type.elem_kind)):
        return array
    dtype = dtype_of(type.elem_kind)
    # numpy.savez writes the bytes of a narrow array, but not which kind they are.
    if array.dtype == numpy.dtype(f"V{dtype.itemsize}"):
        return array.view(dtype)
    try:
        return converted(array, dtype)
    except ValueError as error:
        raise unreadable_feed(name, type, error) from None


def _take(name: str, type: Type, arrays: dict[str, Array]) -> object:
    """Takes the arrays of one value out of `arrays`. None if it has none."""
    if isinstance(type, OptionalType):
        return _take(name, type.element, arrays)
    if name in arrays:
        return _tensor(name, type, arrays.pop(name))
    if isinstance(type, SequenceType):
        items: list[object] = []
        while (item := _take(f"{name}:{len(items)}", type.element, arrays)) is not None:
            items.append(item)
        return items or None
    keys, values = f"{name}:keys", f"{name}:values"
    if isinstance(type, MapType) and keys in arrays and values in arrays:
        columns = [arrays.pop(key).ravel().tolist() for key in (keys, values)]
        if len(columns[0]) != len(columns[1]):
            raise ValueError(f"'{keys}' and '{values}' differ in length")
        return dict(zip(*columns, strict=True))
    return None


def load_feeds(path: Path, functions: Sequence[Function]) -> dict[str, object]:
    """Reads the file's arrays, each as the first input of its name needs it."""
    arrays = _read_arrays(path)
    feeds: dict[str, object] = {}
    for function in functions:
        for placeholder in function.inputs:
            feed = _take(placeholder.name, placeholder.type, arrays)
            if feed is not None:
                feeds[placeholder.name] = feed
    # The rest may be misspelt, which a run points out.
    return {**arrays, **feeds}


def _storable(name: str, array: Array) -> Array:
    if array.dtype.kind != "O":
        return widened(array)
    texts = array.astype(str)
    # numpy's texts lose the NUL characters at their ends.
    if texts.tolist() != array.tolist():
        raise ValueError(f"a .npz file cannot hold the value of '{name}'")
    return texts


def _members(name: str, value: object) -> Iterator[tuple[str, Array]]:
    if value is None:
        return
    if isinstance(value, dict):
        yield f"{name}:keys", numpy.array(list(value))
        yield f"{name}:values", numpy.array(list(value.values()))
    elif isinstance(value, list | tuple) and value:
        for index, item in enumerate(value):
            yield from _members(f"{name}:{index}", item)
    else:
        yield name, _storable(name, numpy.asarray(value))


def save_values(path: Path, values: Mapping[str, object]) -> None:
    """Writes values as numpy.savez does, but under any names."""
    arrays: dict[str, Array] = {}
    for name, value in values.items():
        for key, array in _members(name, value):
            if key in arrays or "\0" in key:
                raise ValueError(f"{path} cannot hold a value under the name '{key}'")
            arrays[key] = array
    with Stage() as stage, zipfile.ZipFile(stage.path_for(path), "w") as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                numpy.save(file, array)
