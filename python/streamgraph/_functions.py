"""Python functions as node types."""
from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core, _values
from ._core import Error
from ._values import FORMAT_NAMED, FORMATS, lay_out_columns, pack_rows

PARAM_KINDS = {bool: "bool", int: "int", float: "float", str: "string"}


class Function:
    """A function with a description of its result, as node() makes it. It can still be called."""

    def __init__(self, function: Callable[..., Any], format: str | None = None,
                 size: tuple[int, int] | None = None, columns: npt.DTypeLike = None,
                 rows: int | None = None) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._columns: tuple[_core.ColumnTuple, ...] = ()
        self._row_bytes = 0
        width, height = size or (0, 0)
        if columns is not None:
            self._columns, self._row_bytes = lay_out_columns(np.dtype(columns))
            format, width, height = ("record", 0, 0) if rows is None else ("table", 0, rows)
        elif rows is not None or format in ("record", "table"):
            raise Error('a table or a record needs columns, as in columns=[("area", int)]')
        elif format is not None and format not in plain_formats():
            raise Error(f'a function cannot give "{format}"; use {", ".join(plain_formats())}')
        self._gives = (FORMAT_NAMED[format].number if format else 0, width, height)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self._function(*args, **keywords)


def node(*, format: str | None = None, size: tuple[int, int] | None = None,
         columns: npt.DTypeLike = None,
         rows: int | None = None) -> Callable[[Callable[..., Any]], Function]:
    """Says what a function gives as a node, if that is not like its first input.

    A function's arguments without a default are the node's inputs, and get arrays as a Result has
    them. Those whose default is a number, a bool or a string are its params. It is called on one of
    the run's threads, for one frame at a time and in order.

    format: that of an image, such as "gray8", "rgb" or "f32"; or "scalar" or "histogram".
    size: an image's (width, height).
    columns: a structured dtype. The function then gives a record, as a tuple or a dict. A column of
        str holds 256 bytes of UTF-8, and one of "U500" any 500 characters.
    rows: with `columns`, it gives a table of up to this many rows, as a list or an array.
    """
    return lambda function: Function(function, format, size, columns, rows)


def plain_formats() -> list[str]:
    return [format.name for format in FORMATS.values()
            if format.model and format.number not in _values.REORDERED] + ["scalar", "histogram"]


def pack_array(array: Any, dtype: np.dtype[Any], shape: tuple[int, ...]) -> Any:
    if array.shape != shape or not (array.dtype == dtype or array.dtype.kind == dtype.kind == "f"):
        raise Error(f"the function returned {array.dtype} of shape {array.shape}, and the node "
                    f"gives {dtype} of shape {shape}; convert the result, or describe it with "
                    "@streamgraph.node(format=..., size=...)")
    return array.astype(dtype, copy=False)


def pack_image(result: Any, format: _values.Format, width: int, height: int) -> Any:
    pixels = np.asarray(result)
    if pixels.dtype == bool and format.name == "gray8":
        pixels = pixels * np.uint8(255)
    shape = (height, width, len(format.channels))[:2 + (len(format.channels) > 1)]
    return pack_array(pixels, format.dtype, shape)


class Caller:
    """A function in one run. It keeps the exception that the run will raise."""

    def __init__(self, name: str, given: Callable[..., Any]) -> None:
        self.name = name
        self.function = given if isinstance(given, Function) else Function(given)
        self.exception: BaseException | None = None
        self.inputs: list[inspect.Parameter] = []
        self.params: list[inspect.Parameter] = []
        for argument in inspect.signature(self.function._function).parameters.values():
            if argument.kind in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD):
                continue
            if argument.default is argument.empty:
                self.inputs.append(argument)
            elif (type(argument.default) in PARAM_KINDS
                  and argument.kind != argument.POSITIONAL_ONLY):
                self.params.append(argument)

    def describe(self) -> _core.FunctionTuple:
        function = self.function
        params = tuple((each.name, PARAM_KINDS[type(each.default)],
                        os.fsencode(str(each.default).lower() if type(each.default) is bool
                                    else str(each.default))) for each in self.params)
        return (self.name, (function.__doc__ or "").strip().split("\n")[0], self.answer,
                tuple(each.name for each in self.inputs), params, function._gives,
                function._columns, function._row_bytes)

    def answer(self, values: list[_core.Value], settings: list[Any],
               shape: _core.ShapeTuple) -> Any:
        """The result's bytes in an array, or else a message."""
        try:
            packed = self.pack(self.call(values, settings), values[0], *shape)
            return np.ascontiguousarray(packed).reshape(-1).view(np.uint8)
        except BaseException as exception:
            self.exception = self.exception or exception
            return f"{type(exception).__name__}: {exception}".encode(errors="replace")

    def call(self, values: list[_core.Value], settings: list[Any]) -> Any:
        args, keywords = [], {each.name: setting for each, setting in zip(self.params, settings)}
        for argument, value in zip(self.inputs, values):
            array = _values.to_array(value, argument.name)
            if argument.kind == argument.KEYWORD_ONLY:
                keywords[argument.name] = array
            else:
                args.append(array)
        return self.function(*args, **keywords)

    def pack(self, result: Any, first: _core.Value, number: int, width: int, height: int) -> Any:
        format = FORMATS[number]
        if result is None:
            raise Error(f"the function returned None, and the node gives {format.name}")
        if format.model:
            return pack_image(result, format, width, height)
        if format.name == "tensor":
            return pack_array(np.asarray(result), *_values.tensor_type(first))
        if format.name == "scalar":
            return np.frombuffer(int(result).to_bytes(4, "little", signed=True), np.uint8)
        if format.name == "histogram":
            return np.asarray(result, "<u4").reshape(65536 if width == 65536 else 256)
        function = self.function
        dtype = (_values.make_dtype(function._columns, function._row_bytes) if function._columns
                 else _values.row_dtype(first, first.describe()[3]))
        if format.name == "record":
            return pack_rows([result], dtype)
        rows = pack_rows(result[:height], dtype)
        header = np.array([len(rows), len(result)], "<u4")
        return np.concatenate([header.view(np.uint8), rows.view(np.uint8)])
