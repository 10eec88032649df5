"""Python values as the library takes them, and back."""

import ctypes
import json
import operator
import os
from array import array
from collections.abc import Iterator, Sequence
from mmap import mmap
from typing import Any

from . import _abi

#: Any buffer (bytes, array, a numpy array of any shape and type) or sequence, nested or flat.
Numbers = Any


def text(value: "str | os.PathLike[str]") -> bytes:
    """Undecodable file names keep their bytes, which the library then refuses by name."""
    encoded = os.fspath(value).encode("utf-8", "surrogateescape")
    if b"\0" in encoded:
        raise ValueError(f"{value!r} holds a zero character")
    return encoded


def json_text(value: Any) -> bytes | None:
    return None if value is None else json.dumps(value, allow_nan=False, default=_plain).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else list(value)


def index(value: int | None) -> int:
    """ctypes would wrap a large number round silently."""
    if value is not None and not 0 <= operator.index(value) < 2**31:
        raise IndexError(f"{value} is no index")
    return _abi.NONE if value is None else operator.index(value)


def optional(value: int) -> int | None:
    return None if value == _abi.NONE else value


def constant(names: Sequence[str], name: str, what: str) -> int:
    if name not in names:
        raise ValueError(f"{what} is {name!r}; choose from {', '.join(names)}")
    return names.index(name)


def numbers(values: Numbers, code: str) -> "array[Any]":
    """A flat copy of `values` with the type code `code`. A buffer of that type, or bytes, is copied
    as it is.
    """
    flat: array[Any] = array(code)
    if values is None:
        return flat
    is_byte_view = isinstance(values, memoryview) and values.format == "B"
    if isinstance(values.obj if is_byte_view else values, bytes | bytearray | mmap):
        flat.frombytes(values)
        return flat
    try:
        view = memoryview(values)
    except TypeError:
        flat.extend(_flatten(values))
        return flat
    kind = view.format.lstrip("@=<")
    # Hosts keep indices signed or not as they please, and a negative one is refused as too large.
    if view.itemsize == flat.itemsize and (
        kind == code or {kind, code} <= set("iIlL") or kind + code == "?B"
    ):
        flat.frombytes(view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes())
    elif hasattr(values, "astype") and code in "fd":
        flat.frombytes(values.astype(code).tobytes())
    else:
        flat.extend(_flatten(values.tolist() if hasattr(values, "tolist") else values))
    return flat


def _flatten(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, str):
            raise TypeError(f"{value!r} is not a number")
        if hasattr(value, "__len__"):
            yield from _flatten(value)
        else:
            yield value.item() if hasattr(value, "item") else value


def exactly(values: Numbers, count: int, what: str) -> tuple[float, ...]:
    flat = numbers(values, "d")
    if len(flat) != count:
        raise ValueError(f"{what} has {len(flat)} numbers, but needs {count}")
    return tuple(flat)


def with_arrays(struct: _abi.Sized, **arrays: "array[Any]") -> _abi.Sized:
    """Points fields of `struct` at arrays, and keeps those alive with it."""
    for name, values in arrays.items():
        address, length = values.buffer_info()
        setattr(struct, name, address)
        setattr(struct, f"{name}_len", length)
    struct.arrays = arrays
    return struct


def copied(address: int | None, length: int, code: str) -> "array[Any]":
    values: array[Any] = array(code)
    if address and length:
        values.frombytes((ctypes.c_char * (length * values.itemsize)).from_address(address))
    return values


def field(struct: _abi.Sized, name: str, code: str) -> "array[Any]":
    """A copy of the array that a struct of the library's points to."""
    return copied(getattr(struct, name), getattr(struct, f"{name}_len"), code)
