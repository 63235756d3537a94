"""The data of constants and tensor members."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, TypeAlias

from ..._spec import ElemKind, storage_kind
from ._errors import ArgumentError
from ._types import TensorType, Type

if TYPE_CHECKING:
    import numpy

    Array: TypeAlias = numpy.typing.NDArray[Any]
    """A numpy array of any element type."""
    DType: TypeAlias = numpy.dtype[Any]
else:
    # numpy is imported at first use.
    Array = DType = Any

# An external tensor of more bytes is read only when its data is really needed.
_LIGHT = 4096
CHUNK = 2**20  # bytes


class Payload:
    """An immutable tensor. A format subclasses it to read its own encoding on demand."""

    __slots__ = ("_array", "type")

    def __init__(self, type: Type, array: Array | None = None) -> None:
        self.type = type
        self._array = array

    def _read(self) -> Array:
        raise NotImplementedError

    @property
    def is_external(self) -> bool:
        """Whether the data lies in a file of its own."""
        return False

    @property
    def is_heavy(self) -> bool:
        """Whether it lies in a file of its own, and is better left there."""
        return self.is_external and (byte_size(self.type) or 0) > _LIGHT

    @property
    def is_dense(self) -> bool:
        """Whether its type and its array say all about it, as they do not of a sparse one."""
        return True

    @property
    def array(self) -> Array:
        """The data, read-only."""
        array = self._array
        if array is None:
            array = self._array = self._read()
        array.flags.writeable = False
        return array

    def release(self, for_good: bool = False) -> None:
        """Frees the array if it can be read again, or with `for_good` in any case."""
        if for_good or type(self)._read is not Payload._read:
            self._array = None

    def chunks(self) -> Iterator[bytes]:
        """Yields the data, a CHUNK at a time, and keeps nothing that it reads from a file."""
        array = self.array
        if array.dtype.kind == "O":
            yield repr(array.ravel().tolist()).encode()
            return
        flat = array.reshape(-1) if array.flags.c_contiguous else array.flat
        step = CHUNK // array.itemsize
        for start in range(0, array.size, step):
            yield flat[start : start + step].tobytes()

    def digest(self) -> bytes:
        """Returns a hash of the `chunks`."""
        import hashlib

        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return digest.digest()

    def key(self) -> Hashable:
        """Returns a key that is equal for payloads with the same type and bits."""
        import hashlib

        array = self.array
        if array.dtype.kind == "O":
            return self.type, tuple(array.flat)
        data = array.ravel().view("u1")
        return self.type, hashlib.sha256(data.data).digest()


class NumberPayload(Payload):
    """A Python value where a tensor could stand. A format that can, writes it as it is."""

    __slots__ = ("value",)

    def __init__(self, value: object, type: Type, array: Array | None = None) -> None:
        super().__init__(type, array)
        self.value = value

    def _read(self) -> Array:
        import numpy

        return numpy.array(self.value)


# numpy is slow to name a dtype.
@lru_cache(256)
def elem_kind_of(dtype: DType) -> ElemKind:
    """The kind of a numpy dtype."""
    if dtype.kind in "OSU":
        return ElemKind.STRING
    try:
        return ElemKind(dtype.name)
    except ValueError:
        raise ArgumentError(f"no element kind holds the dtype {dtype}") from None


@cache
def dtype_of(kind: ElemKind) -> DType:
    """The numpy dtype whose arrays hold `kind`."""
    import ml_dtypes
    import numpy

    name = "object" if kind is ElemKind.STRING else storage_kind(kind).value
    dtype: DType = numpy.dtype(getattr(ml_dtypes, name, name))
    return dtype


def as_payload(data: object, type: Type | None = None) -> Payload:
    """Wraps a private copy of `data`, so that the caller's later writes do not show."""
    if isinstance(data, Payload):
        return data
    import numpy

    array = numpy.array(data, order="C")
    kind = elem_kind_of(array.dtype)
    if kind is ElemKind.STRING:
        array = array.astype(object)
        if not all(isinstance(item, str | bytes) for item in array.flat):
            raise ArgumentError(f"expected an array of numbers or text, not {data!r}")
    elif not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    actual = TensorType(kind, array.shape)
    if type is None:
        if data.__class__ in (bool, int, float, complex):
            return NumberPayload(data, actual, array)
        return Payload(actual, array)
    if type.dims != array.shape or storage_kind(type.elem_kind) is not kind:
        raise ArgumentError(f"an array of {actual} cannot have the type {type}")
    return Payload(type, array)


def byte_size(type: Type) -> int | None:
    """Returns the size of a tensor's data in memory, if the type tells it."""
    if type.elem_kind is None or type.dims is None:
        return None
    size = 1
    for dim in type.dims:
        if not isinstance(dim, int):
            return None
        size *= dim
    return size * dtype_of(type.elem_kind).itemsize
