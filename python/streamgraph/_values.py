"""The library's values as arrays, and images whose format has to be named."""
from __future__ import annotations

import copy
import math
import os
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._core import Error


class Format(NamedTuple):
    number: int
    name: str
    model: str  # "" if it is not an image
    dtype: np.dtype[Any]
    channels: list[tuple[int, int, int]]


FORMATS = {number: Format(number, name, model, np.dtype(sample or np.uint8), channels)
           for number, name, model, sample, channels in _core.formats()}
FORMAT_NAMED = {format.name: format for format in FORMATS.values()}
IMAGE_BITS = sum(1 << format.number for format in FORMATS.values() if format.model)
MATRICES = {"bt601": 0, "bt709": _core.BT709, "bt2020": _core.BT2020}

# By SgColumnType. A flag takes four bytes, of which the first is 0 or 1.
COLUMN_TYPES = ("<i4", "<f4", "<f8", "|b1", "|S{}")
INT32, FLOAT, DOUBLE, BOOL, TEXT = range(len(COLUMN_TYPES))
TABLE_HEADER_BYTES = 8
USUAL_TEXT_BYTES = 256
USUAL_ROWS = 1024

DL_CPU, DL_CUDA = 1, 2
LEGACY_STREAM, PER_THREAD_STREAM = 1, 2

# The formats that an array of channels in RGB order cannot simply point at.
REORDERED = {format.number for format in FORMATS.values()
             if any(channel != (0, index, len(format.channels))
                    for index, channel in enumerate(format.channels))}


class Image:
    """An image with its format named, for when the array's shape does not tell.

    `data` is one array, or a tuple with an array for each plane. NV12 and I420 may be one array of
    shape (height * 3 / 2, width), and YUY2 is (height, width, 2). `matrix` (bt601, bt709 or bt2020)
    and `full_range` describe YUV. `time`, in seconds, and `name` go to the graph's records and
    paths; with a format of None, they are all that this adds, and `data` may be a table.
    """

    __slots__ = ("_sg_description",)

    def __init__(self, data: Any, format: str | None = None, *, matrix: str = "bt601",
                 full_range: bool = False, time: float | None = None, name: str = "") -> None:
        known = FORMAT_NAMED.get(format or "")
        if format is not None and not (known and known.model):
            names = ", ".join(each.name for each in FORMATS.values() if each.model)
            raise Error(f'"{format}" is not an image format; use one of {names}')
        if matrix not in MATRICES:
            raise Error(f'"{matrix}" is not a matrix; use one of {", ".join(MATRICES)}')
        planes = data if isinstance(data, tuple) else (data,)
        if not 1 <= len(planes) <= 3:
            raise Error(f"an image has 1 to 3 planes, not {len(planes)}")
        is_yuv = known and known.model == "yuv"
        flags = MATRICES[matrix] | _core.FULL_RANGE * bool(full_range) if is_yuv else 0
        self._sg_description = (planes, known.number if known else 0, flags, time,
                                os.fsencode(name))

    @property
    def planes(self) -> tuple[Any, ...]:
        """Its arrays."""
        return self._sg_description[0]

    @property
    def format(self) -> str | None:
        """Such as "bgr" or "nv12"."""
        number = self._sg_description[1]
        return FORMATS[number].name if number else None

    @property
    def matrix(self) -> str:
        """The matrix that turns it into RGB, if it is YUV."""
        return matrix_of(self._sg_description[2])

    @property
    def full_range(self) -> bool:
        """Whether it is YUV whose luma spans 0 to 255."""
        return bool(self._sg_description[2] & _core.FULL_RANGE)

    def __repr__(self) -> str:
        return f"<streamgraph.Image {self.format} {tuple(np.shape(self.planes[0]))}>"


def copy_of(given: Any) -> Any:
    """An input that stays as it is whatever its owner does next, or None if there is no way to
    make one. PyTorch and CuPy copy in the order of their own streams."""
    if isinstance(given, (np.ndarray, np.void)):
        return given.copy("K")
    if isinstance(given, Image):
        image, planes = copy.copy(given), tuple(map(copy_of, given.planes))
        image._sg_description = (planes, *given._sg_description[1:])
        return None if any(plane is None for plane in planes) else image
    for library, kind, method in ("torch", "Tensor", "clone"), ("cupy", "ndarray", "copy"):
        if isinstance(given, getattr(sys.modules.get(library), kind, ())):
            return getattr(given, method)()
    try:
        return np.array(memoryview(given))
    except (TypeError, ValueError):
        return None


def matrix_of(flags: int) -> str:
    return next((name for name, flag in MATRICES.items() if flags & flag), "bt601")


class DeviceArray:
    """A result in a GPU's memory. Take it with torch.from_dlpack() or cupy.from_dlpack().

    It is complete, so any stream may read it at once. After the last user has let go, the run
    writes to the memory again only when the stream that was current at from_dlpack() has caught up.
    """

    __slots__ = ("shape", "strides", "dtype", "_value", "_address", "_device")

    def __init__(self, value: _core.Value, device: tuple[int, int], address: int,
                 dtype: np.dtype[Any], shape: tuple[int, ...], strides: tuple[int, ...]) -> None:
        self.shape = shape
        self.strides = strides
        self.dtype = dtype
        self._value = value
        self._address = address
        self._device = device

    @property
    def device(self) -> str:
        """Such as "cuda:0"."""
        return f"{'cuda' if self._device[0] == DL_CUDA else 'sim'}:{self._device[1]}"

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._device

    def __dlpack__(self, *, stream: int | None = None, max_version: tuple[int, int] | None = None,
                   dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self._device):
            raise BufferError(f"the result is on {self.device}; take it there, and then copy it")
        stream_owner = None
        if self._device[0] != DL_CUDA or stream == -1:
            stream = 0
        elif not stream or stream <= PER_THREAD_STREAM:
            # Another thread may be the last user. The legacy stream waits for every thread's own.
            stream = LEGACY_STREAM
        elif "cupy" in sys.modules:
            # CuPy destroys a stream that nothing refers to, and we need it until the array goes.
            stream_owner = sys.modules["cupy"].cuda.get_current_stream(self._device[1])
        return self._value.export(self._address, self.dtype.kind, self.dtype.itemsize, self.shape,
                                  self.strides, stream, stream_owner)

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        raise Error(f"the result is on {self.device}; take it with torch.from_dlpack() or "
                    "cupy.from_dlpack(), or open the run without keep_on_device")

    def __repr__(self) -> str:
        return f"<streamgraph.DeviceArray {self.dtype} {self.shape} on {self.device}>"


class Memory:
    """The base of a NumPy array, which keeps the value alive."""

    __slots__ = ("value", "__array_interface__")

    def __init__(self, value: _core.Value, interface: dict[str, Any]) -> None:
        self.value = value
        self.__array_interface__ = interface


def wrap(value: _core.Value, device: tuple[int, int], address: int, dtype: np.dtype[Any],
         shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    if device[0] != DL_CPU:
        return DeviceArray(value, device, address, dtype, shape, strides)
    return np.asarray(Memory(value, {"version": 3, "data": (address, False), "typestr": dtype.str,
                                     "shape": shape, "strides": strides}))


def wrap_plane(value: _core.Value, device: tuple[int, int], format: Format, index: int,
               plane: _core.PlaneTuple) -> Any:
    address, rows, row_bytes, stride = plane
    dtype = format.dtype
    item, step = dtype.itemsize, format.channels[index][2]
    if step == 1:
        return wrap(value, device, address, dtype, (rows, row_bytes // item), (stride, item))
    return wrap(value, device, address, dtype, (rows, row_bytes // (step * item), step),
                (stride, step * item, item))


def to_image(value: _core.Value, name: str) -> Image:
    number, flags, device, _, planes = value.describe()
    format = FORMATS[number]
    if not format.model:
        raise Error(f'"{name}" is a {format.name}, and not an image')
    arrays = tuple(wrap_plane(value, device, format, *each) for each in enumerate(planes))
    return Image(arrays, format.name, matrix=matrix_of(flags),
                 full_range=bool(flags & _core.FULL_RANGE))


row_dtypes: dict[int, np.dtype[Any]] = {}


def make_dtype(columns: Iterable[_core.ColumnTuple], row_bytes: int) -> np.dtype[Any]:
    names, types, offsets, sizes = zip(*columns)
    formats = [COLUMN_TYPES[type].format(size) for type, size in zip(types, sizes)]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": row_bytes})


def row_dtype(value: _core.Value, key: int) -> np.dtype[Any]:
    if key not in row_dtypes:
        row_dtypes[key] = make_dtype(*value.row_type()[:2])
    return row_dtypes[key]


def decode(cell: bytes) -> str:
    """As in the files that sinks write, a stray byte becomes "?"."""
    text = cell.partition(b"\0")[0].decode(errors="surrogateescape")
    return text.encode(errors="replace").decode()


def with_strings(rows: Any) -> Any:
    """A copy with str in place of bytes, which would not equal any str; or else the same rows."""
    fields = {name: rows.dtype[name] for name in rows.dtype.names}
    if all(field.kind != "S" for field in fields.values()):
        return rows
    copied = np.zeros(len(rows), [(name, f"U{field.itemsize}" if field.kind == "S" else field)
                                  for name, field in fields.items()])
    for name, field in fields.items():
        copied[name] = list(map(decode, rows[name].tolist())) if field.kind == "S" else rows[name]
    return copied


def to_rows(value: _core.Value, format: Format, key: int, data: Any) -> Any:
    dtype = row_dtype(value, key)
    if format.name == "record":
        return with_strings(data.view(dtype))[0]
    end = TABLE_HEADER_BYTES + int(data[:TABLE_HEADER_BYTES].view("<u4")[0]) * dtype.itemsize
    return with_strings(data[TABLE_HEADER_BYTES:end].view(dtype))


def type_of(name: str, field: np.dtype[Any]) -> tuple[int, int]:
    """An SgColumnType and its bytes. NumPy gives a character four, as UTF-8 does at most."""
    if field.kind in "SU":
        return TEXT, field.itemsize or USUAL_TEXT_BYTES
    if field.kind == "f":
        return (DOUBLE, 8) if field.itemsize > 4 else (FLOAT, 4)
    if field.kind in "iub":
        return BOOL if field.kind == "b" else INT32, 4
    raise Error(f'column "{name}" is {field}; use int, float, bool or str')


def lay_out_columns(dtype: np.dtype[Any]) -> tuple[tuple[_core.ColumnTuple, ...], int]:
    if not dtype.names:
        raise Error('columns need names, as in columns=[("area", int), ("score", float)]')
    columns, end = [], 0
    for name in dtype.names:
        type, size = type_of(name, dtype[name])
        offset = end if type == TEXT else end + -end % size
        columns.append((name, type, offset, size))
        end = offset + size
    return tuple(columns), end + -end % 8


def encode(name: str, cell: Any) -> bytes:
    if not isinstance(cell, (str, bytes)):
        raise Error(f'column "{name}" holds text, and got {cell!r}')
    text = cell.encode(errors="replace") if isinstance(cell, str) else cell
    if b"\0" in text:
        raise Error(f'column "{name}" got text with a NUL in it')
    return text


def pack_rows(rows: Any, dtype: np.dtype[Any]) -> Any:
    """The padding is zeros, which the flags rely on."""
    packed = np.zeros(len(rows), dtype)
    by_name = isinstance(rows, np.ndarray) and rows.dtype.names
    for index, name in enumerate(dtype.names or ()):
        cells = rows[name] if by_name else [
            row[name if isinstance(row, (dict, np.void)) else index] for row in rows]
        if dtype[name].kind == "S":
            cells = [encode(name, cell) for cell in cells]
            if (longest := max(map(len, cells), default=0)) > dtype[name].itemsize:
                raise Error(f'column "{name}" has room for {dtype[name].itemsize} bytes of UTF-8, '
                            f"and got {longest}")
        packed[name] = cells
    return packed


def room_for(needed: int, usual: int) -> int:
    """It seldom changes, since a node such as track starts over when its input's shape does."""
    return max(usual, 1 << (needed - 1).bit_length())


def pack_input(source: str, given: Any) -> tuple[Any, int, int, tuple[_core.ColumnTuple, ...], int]:
    """For the extension: the bytes, format, height, columns and row's bytes of a structured array.
    One with no axes is a record."""
    if given.ndim > 1 or not given.dtype.names:
        raise Error(f'"{source}" got {given.dtype} of shape {given.shape}; a table is a structured '
                    "array with one axis")
    rows = given.reshape(-1)
    fields = {name: rows.dtype[name] for name in rows.dtype.names}
    for name, field in fields.items():
        if field.kind in "SUO":
            longest = max((len(encode(name, cell)) for cell in rows[name].tolist()), default=0)
            fields[name] = np.dtype(f"S{room_for(longest, USUAL_TEXT_BYTES)}")
        elif field.kind in "iu" and (rows[name] != rows[name].astype(np.int32)).any():
            raise Error(f'column "{name}" has a whole number beyond 32 bits; give it as float')
    columns, row_bytes = lay_out_columns(np.dtype(list(fields.items())))
    packed = pack_rows(rows, make_dtype(columns, row_bytes)).view(np.uint8)
    if not given.ndim:
        return packed, FORMAT_NAMED["record"].number, 0, columns, row_bytes
    height = room_for(len(rows), USUAL_ROWS)
    table = np.zeros(TABLE_HEADER_BYTES + height * row_bytes, np.uint8)
    table[:TABLE_HEADER_BYTES].view("<u4")[:] = len(rows)
    table[TABLE_HEADER_BYTES:][:len(packed)] = packed
    return table, FORMAT_NAMED["table"].number, height, columns, row_bytes


def tensor_type(value: _core.Value) -> tuple[np.dtype[Any], tuple[int, ...]]:
    item, dims = value.tensor_type()
    return np.dtype("?" if item == "bool" else f"{item[0]}{int(item[1:]) // 8}"), tuple(dims)


def to_array(value: _core.Value, name: str) -> Any:
    """What Result.__getitem__() describes."""
    number, flags, device, key, planes = value.describe()
    format = FORMATS[number]
    if format.model and number not in REORDERED and not flags & _core.OPAQUE:
        return wrap_plane(value, device, format, 0, planes[0])
    if device[0] != DL_CPU and format.model:
        raise Error(f'"{name}" is {format.name} on a device; convert it to rgb in the graph, or '
                    f'take it as it is with result.image("{name}")')
    if format.name == "bgr":
        return wrap_plane(value, device, format, 0, planes[0])[..., ::-1]
    if format.model:
        has_alpha = len(format.channels) == 4 and not flags & _core.OPAQUE
        return to_array(value.render(FORMAT_NAMED["rgba" if has_alpha else "rgb"].number), name)

    address, _, size, _ = planes[0]
    if format.name == "tensor":
        dtype, shape = tensor_type(value)
        strides = tuple(dtype.itemsize * math.prod(shape[axis + 1:]) for axis in range(len(shape)))
        return wrap(value, device, address, dtype, shape, strides)
    if device[0] != DL_CPU:
        raise Error(f'"{name}" is a {format.name} on a device; leave out keep_on_device')
    data = wrap(value, device, address, format.dtype, (size,), (1,))
    if format.name == "histogram":
        return data.view("<u4")
    if format.name == "scalar":
        return data.view("<i4")[0]
    return to_rows(value, format, key, data)
