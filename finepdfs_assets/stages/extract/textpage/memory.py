"""Reads MuPDF's structures into arrays, which is many times faster than reading their fields through the bindings.

Nothing here writes to MuPDF's memory. The offsets of fields are measured through the bindings, to match the build.
"""

import ctypes
import struct
import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymupdf import mupdf

MAX_STRUCTURE_BYTES = 512
_ADDRESS_COUNT = sys.maxsize // MAX_STRUCTURE_BYTES  # so that an array over all addresses has a valid size

type Fields = Mapping[str, tuple[str, int]]  # a `struct` format and an offset, by name


def find_offset(structure_type: type, name: str, format_code: str, value: Any = None) -> int:
    """Return the offset of the field `name`, by setting it to `value`, or else as the address of a nested structure."""
    structure = structure_type()
    if value is None:
        return int(getattr(structure, name).this) - int(structure.this)
    setattr(structure, name, value)
    expected = struct.pack(format_code, int(value.this) if format_code == "N" else value)
    for offset in range(0, MAX_STRUCTURE_BYTES, len(expected)):
        if ctypes.string_at(int(structure.this) + offset, len(expected)) == expected:
            return offset
    raise ImportError(f"{structure_type.__name__}.{name} has an unsupported type in MuPDF {mupdf.FZ_VERSION}")


def measure_fields(structure_type: type, **fields: tuple[str, Any]) -> dict[str, tuple[str, int]]:
    """Return the `Fields` of `structure_type`. Each of `fields` is a format and a value for `find_offset`."""
    return {name: (code, find_offset(structure_type, name, code, value)) for name, (code, value) in fields.items()}


def write_pointer(structure: Any, offset: int, address: int) -> None:
    """Set a field of a `structure` that Python owns."""
    ctypes.c_size_t.from_address(int(structure.this) + offset).value = address


class StructureReader:
    """Copies the `fields` of structures of one type. Each address that it is given must point to such a structure."""

    def __init__(self, fields: Fields) -> None:
        formats, offsets = zip(*fields.values(), strict=True)
        self.dtype = np.dtype({"names": [*fields], "formats": formats, "offsets": offsets})
        self._read_bytes = _map_memory(1, np.dtype((np.void, self.dtype.itemsize))).__getitem__

    def copy_records(self, addresses: NDArray[np.intp]) -> NDArray[np.void]:
        return self._read_bytes(addresses - 1).view(self.dtype)


class LinkedListReader(StructureReader):
    """Also follows the `next` pointers of `structure_type`."""

    def __init__(self, structure_type: type, fields: Fields) -> None:
        next_offset = find_offset(structure_type, "next", "N", structure_type())
        super().__init__({**fields, "next": ("N", next_offset)})
        self._read_next = _map_memory(next_offset, np.dtype(np.intp)).item

    def copy_lists(self, heads: Iterable[int]) -> tuple[NDArray[np.void], NDArray[np.intp], list[int]]:
        """Return the nodes of the lists at the addresses `heads`, their addresses, and the end index of each list."""
        addresses, ends, read_next = [], [], self._read_next
        for address in heads:
            while address:
                addresses.append(address)
                address = read_next(address)
            ends.append(len(addresses))
        array = np.fromiter(addresses, np.intp, len(addresses))
        return self.copy_records(array), array, ends


def _map_memory(offset: int, dtype: np.dtype) -> NDArray:
    """Return a read-only array whose element `address` is at `address + offset`. Only indexing it is safe."""
    memory = memoryview((ctypes.c_char * (_ADDRESS_COUNT + MAX_STRUCTURE_BYTES)).from_address(offset))
    return np.ndarray((_ADDRESS_COUNT,), dtype, memory.toreadonly(), strides=(1,))
