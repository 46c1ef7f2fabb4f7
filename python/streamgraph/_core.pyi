"""The extension module, whose source is in python/extension/. It is private to the package."""
from __future__ import annotations

from collections.abc import Callable
from typing import Any

VERSION: str
ABORTED: str  # the message of a run that abort() has ended
FULL_RANGE: int
OPAQUE: int
BT709: int
BT2020: int

# name, formats, optional, help
PortTuple = tuple[str, int, bool, str | None]
# name, kind, default, min, max, choices, odd, fixed, help
ParamTuple = tuple[str, str, str | None, float, float, list[str], bool, bool, str | None]
# name, help, inputs, outputs, params, runs on CUDA
TypeTuple = tuple[str, str | None, list[PortTuple], list[PortTuple], list[ParamTuple], bool]
# name, type, role, runs, the first input's node, port and formats, each param's name, kind and text
NodeTuple = tuple[str, str, str, bool, str | None, str | None, int, list[tuple[str, str, str]]]
# name, SgColumnType, offset, bytes
ColumnTuple = tuple[str, int, int, int]
# address, rows, bytes in a row, stride
PlaneTuple = tuple[int, int, int, int]
# format, width, height
ShapeTuple = tuple[int, int, int]


class Error(Exception):
    """A graph, an input or a run has failed. The message says why."""


class Value:
    def describe(self) -> tuple[int, int, tuple[int, int], int, list[PlaneTuple]]:
        """Format, flags, DLPack device, a number that stands for the row type, and planes."""

    def row_type(self) -> tuple[list[ColumnTuple], int, list[str]]:
        """Columns, bytes in a row, and labels."""

    def tensor_type(self) -> tuple[str, list[int]]:
        """The item's name, such as "f32", and the dimensions."""

    def render(self, format: int, /) -> Value: ...

    def export(self, address: int, kind: str, item_bytes: int, shape: tuple[int, ...],
               strides: tuple[int, ...], stream: int, stream_owner: object, /) -> object:
        """A DLPack capsule. With a stream, the memory is reused only after the work there."""


# name, help, call, inputs, each param's name, kind and default, result, its columns and row's bytes
FunctionTuple = tuple[str, str, Callable[[list[Value], list[Any], ShapeTuple], Any],
                      tuple[str, ...], tuple[tuple[str, str, bytes], ...], ShapeTuple,
                      tuple[ColumnTuple, ...], int]


class Ticket:
    def value(self, sink: int, /) -> Value | None: ...

    def stamp(self) -> tuple[int, float | None, float]:
        """Frame, time and utc."""


class Graph:
    def set(self, key: str, value: bytes, /) -> None: ...
    def mute_sinks(self) -> None: ...
    def nodes(self) -> list[NodeTuple]: ...
    def types(self) -> list[TypeTuple]: ...


class Run:
    def bind(self, sources: tuple[str, ...], first_frames: tuple[object, ...],
             sinks: tuple[tuple[str, bool], ...], live: bool, /) -> None:
        """Once, before the start. Each sink comes with whether its results stay on the device."""

    def check(self, inputs: tuple[object, ...], /) -> None: ...

    def start(self) -> list[int]:
        """Returns each sink's part."""

    def push(self, inputs: tuple[object, ...], /) -> Ticket: ...
    def wait(self, ticket: Ticket, /) -> Ticket: ...

    def read(self, part: int, timeout_ms: int, /) -> Ticket | bool:
        """The part's next frame, or else whether one may still come."""

    def drain(self) -> None: ...
    def device(self) -> str: ...
    def set(self, key: str, value: bytes, /) -> None: ...
    def forget(self) -> None: ...

    def report(self, kind: str, /) -> str:
        """The stats, or the plan as text, dot or json."""

    def abort(self) -> None: ...
    def finish(self) -> None: ...


def formats() -> list[tuple[int, str, str, str, list[tuple[int, int, int]]]]:
    """Each format's number, name, colour model, sample, and channels' plane, offset and step."""


def types() -> list[TypeTuple]: ...
def find_installed(name: bytes, /) -> bytes: ...
def load(text: bytes, is_path: bool, functions: tuple[FunctionTuple, ...], /) -> Graph: ...


def create(graph: Graph, path: bytes, device: str | None, memory: str | None, threads: int,
           in_flight: int, frames: int, /) -> Run: ...


def in_function() -> bool:
    """Whether this thread is a worker, in a node's function."""


def refuse_functions() -> None: ...
