"""What a graph gives for one frame."""
from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from . import _core, _display, _values
from ._core import Error


class UnknownOutput(Error, KeyError):
    __str__ = Error.__str__


class Result(Mapping[str, Any]):
    """One frame's outputs, by name. They stay valid for as long as they are held.

    An output that `when` or `every` held back is missing, and so is one from a part of the graph
    that runs on its own, such as another camera's.
    """

    __slots__ = ("_sinks", "_ticket", "_arrays")
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __init__(self, sinks: Mapping[str, int], ticket: _core.Ticket) -> None:
        self._sinks = sinks
        self._ticket = ticket
        self._arrays: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        """An output as NumPy has it.

        An image has the shape (height, width) or (height, width, channels), with colours in RGB
        order. A table is a structured array, and a record is one row of such an array. With
        keep_on_device, an image or a tensor on a GPU is a DeviceArray.
        """
        if name not in self._arrays:
            self._arrays[name] = _values.to_array(self._value(name), name)
        return self._arrays[name]

    def image(self, name: str) -> _values.Image:
        """An image in the format that the graph gave it, such as BGR or NV12, with no copy."""
        return _values.to_image(self._value(name), name)

    def labels(self, name: str) -> list[str]:
        """Each row's label: its text column "label", or else the name of its class."""
        columns, _, names = self._value(name).row_type()
        if any(column[:2] == ("label", _values.TEXT) for column in columns):
            return list(self[name]["label"].reshape(-1).tolist())
        if not names:
            raise Error(f'"{name}" has no labels')
        classes = self[name]["class"].reshape(-1).tolist()
        return [names[each] if 0 <= each < len(names) else "" for each in classes]

    @property
    def frame(self) -> int:
        """The frame's number, from 0."""
        return self._ticket.stamp()[0]

    @property
    def time(self) -> float | None:
        """Seconds since the source's first frame, or None if its frames have no times."""
        return self._ticket.stamp()[1]

    @property
    def utc(self) -> float | None:
        """Seconds since 1970 if the source is live, and otherwise None."""
        return self._ticket.stamp()[2] or None

    def _value(self, name: str) -> _core.Value:
        if name not in self._sinks:
            raise UnknownOutput(f'there is no output "{name}"; the run has '
                                f'{", ".join(self._sinks) or "none"}, and outputs= names others')
        value = self._ticket.value(self._sinks[name])
        if value is None:
            raise UnknownOutput(f'"{name}" gave nothing for frame {self.frame}')
        return value

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        return (name for name, sink in self._sinks.items() if self._ticket.value(sink))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<streamgraph.Result of frame {self.frame}: {', '.join(self)}>"

    def _repr_html_(self) -> str:
        return _display.values_as_html({name: self._value(name) for name in self})
