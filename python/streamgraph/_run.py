"""A graph at work."""
from __future__ import annotations

import _thread
import atexit
import collections
import contextlib
import json
import logging
import operator
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import TracebackType
from typing import Any, Literal, NoReturn

from . import _core, _display, _graph, _values
from ._core import Error
from ._result import Result
from ._waiting import interruptibly

USUAL_IN_FLIGHT = 8
READ_MS = 20
READ_MS_AMONG_PARTS = 1
NOTHING: Any = object()

open_runs: weakref.WeakSet[Run] = weakref.WeakSet()


def open(graph: _graph.GraphLike, overrides: Mapping[str, Any] | None = None, *,
         outputs: Iterable[str] | None = None, device: str | None = None,
         keep_on_device: bool = False, lend: bool = False, live: bool = False,
         types: Mapping[str, Callable[..., Any]] | None = None,
         memory: str | None = None, threads: int = 0, in_flight: int = 0, frames: int = 0) -> Run:
    """Loads a graph, and returns a run of it. Nothing is read or written until the first frame.

    graph: a file's path, the name of an installed graph, or a dict with the keys of a file.
    overrides: as on sgrun's command line, such as {"gray.size": 7, "photo.path": "scans"}.
    outputs: the nodes, or "node.port", whose values a Result has. The graph's own sinks then write
        only if the overrides give their path. Without it they all write, and a Result has what each
        of them gets, under the sink's name.
    device: auto, cpu or cuda[:N]. The default is the graph's, or else auto.
    keep_on_device: leaves images in the device's memory, each as a DeviceArray.
    lend: map() reads each input where it lies, with no copy. The input then has to stay unchanged
        until its result has come.
    live: the frames that the program feeds have no end, as a camera's have, so the sinks add to
        earlier files and never replace one.
    types: functions that the graph can name as node types; see node(). In a dict, a function can
        also stand as a node's "type" itself.
    memory, threads, in_flight, frames: as sgrun's options.
    """
    loaded = _graph.Graph(graph, types or {})
    if outputs is not None:
        loaded.core.mute_sinks()
    for key, value in (overrides or {}).items():
        loaded.set(key, value)
    sinks = loaded.add_outputs([outputs] if isinstance(outputs, str) else outputs)
    return Run(loaded, sinks, (device, memory, threads, in_flight, frames),
               keep_on_device=keep_on_device, lend=lend, live=live)


class Run:
    """A graph at work, as open() gives it.

    Feed it by calling it or with map(), or iterate over it if its sources read for themselves. The
    first use settles which sources are fed. Any thread may use it. Close it, best with `with`, to
    learn whether its files were written in full.
    """

    _handle: _core.Run | None = None

    def __init__(self, graph: _graph.Graph, sinks: Mapping[str, str],
                 options: tuple[str | None, str | None, int, int, int], *, keep_on_device: bool,
                 lend: bool, live: bool) -> None:
        nodes = graph.nodes()
        bound = list(dict.fromkeys(sinks.values()))
        self._graph = graph
        self._options = options
        self._lend = lend
        self._live = live
        self._left_a_map = False
        self._earlier_exception = latest_uncaught_exception()
        self._depth = options[3] or USUAL_IN_FLIGHT
        self._sources = {name: node for name, node in nodes.items()
                         if node.role == "source" and node.runs}
        self._unneeded = {name for name, node in nodes.items()
                          if node.role == "source" and not node.runs and not node.input_node}
        self._outputs = {output: bound.index(sink) for output, sink in sinks.items()}
        self._sinks = tuple((sink, keep_on_device and _graph.gives_arrays(nodes[sink]))
                            for sink in bound)
        self._fed: tuple[str, ...] | None = None  # until the start
        self._parts: list[int] = []
        self._starting = threading.Lock()
        self._raised = ""
        self._last_reports: dict[str, str] = {}
        self._handle = self._create()
        self._device = self._open_handle().device()
        open_runs.add(self)

    def __call__(self, image: Any = NOTHING, /, **inputs: Any) -> Result:
        """Runs one frame, with a keyword for each source that is fed.

        An input is a NumPy array, anything with the buffer protocol or DLPack, or an Image. Colours
        are in RGB order. A structured array is a table, and one of its rows a record. If only one
        source needs feeding, its name may be left out. An input that no output needs is ignored.
        """
        try:
            core, values = self._arrange(image, inputs)
            self._left_a_map = False
            return Result(self._outputs, core.wait(core.push(values)))
        except Error as error:
            failure = self._cause_of(error)
        raise failure

    def map(self, images: Iterable[Any] | None = None, /,
            **inputs: Iterable[Any]) -> Iterator[Result]:
        """Runs many frames, several at a time, and gives their results in order.

        For several sources, give a dict for each frame, or an iterable for each source. It takes up
        to `in_flight` inputs ahead and copies each, so the iterable may refill one array.
        """
        if (images is None) == (not inputs):
            raise Error("map() takes one iterable, or else one for each source by name")
        return self._map(zip_inputs(inputs) if images is None else images)

    def _map(self, frames: Iterable[Any]) -> Iterator[Result]:
        tickets: collections.deque[_core.Ticket] = collections.deque()
        core, outputs, depth = self._open_handle(), self._outputs, self._depth
        failure: BaseException | None = None
        try:
            self._left_a_map = True
            frames = iter(frames)
            for frame in frames:
                core, values = (self._arrange(NOTHING, frame) if isinstance(frame, dict)
                                else self._arrange(frame, None))
                copies = values if self._lend else tuple(map(_values.copy_of, values))
                is_safe = self._lend or all(each is not None for each in copies)
                tickets.append(core.push(copies if is_safe else values))
                self._left_a_map = operator.length_hint(frames, 1) > 0
                while len(tickets) >= (depth if is_safe else 1):
                    yield Result(outputs, core.wait(tickets.popleft()))
            self._left_a_map = False
        except Exception as exception:
            failure = exception
        # The frames ahead of a bad one still give their results.
        try:
            while tickets:
                yield Result(outputs, core.wait(tickets.popleft()))
        except Error as error:
            failure = error
        if failure:
            raise self._cause_of(failure)

    def __iter__(self) -> Iterator[Result]:
        """Gives a result for each frame of the graph's own sources, and closes the run at the end.

        Parts of the graph that run on their own, such as two cameras, give separate results.
        """
        core = self._start({})
        if self._fed:
            raise Error(f"the program feeds {', '.join(self._fed)}, so call the run or use map()")
        parts = collections.deque(set(self._parts))
        quiet = 0
        while parts:
            patience = READ_MS if len(parts) == 1 else READ_MS_AMONG_PARTS * (quiet >= len(parts))
            answer = core.read(parts[0], patience)
            quiet = quiet + 1 if answer is True else 0
            if answer is False:
                parts.popleft()
            parts.rotate(-1)
            if not isinstance(answer, bool):
                yield Result(self._outputs, answer)
        core.drain()
        self.close()

    def __setitem__(self, key: str, value: Any) -> None:
        """Sets "node.param" for the frames that have not started. A bad value changes nothing."""
        self._open_handle().set(key, _graph.to_text(value))
        self._graph.set(key, value)

    def __getitem__(self, key: str) -> Any:
        """The value of "node.param"."""
        return self._graph.get(key)

    def __contains__(self, key: object) -> NoReturn:
        # Python would otherwise answer by running the graph to its end.
        raise TypeError("a run is not a container")

    def forget(self) -> None:
        """Makes nodes such as delay forget earlier frames, as between two clips."""
        self._open_handle().forget()

    @property
    def device(self) -> str:
        """Where nodes run unless they say otherwise, such as "cpu" or "cuda:0"."""
        return self._device

    @property
    def stats(self) -> dict[str, Any]:
        """The frames, copies, latency and losses so far, as in sgrun's --stats."""
        return dict(json.loads(self._report("stats")))

    def plan(self, format: Literal["text", "dot", "json"] = "text") -> str:
        """The steps, copies and buffers of the latest frame.

        Before the first, it is the plan for what the graph's own sources would give.
        """
        if format not in ("text", "dot", "json"):
            raise Error(f'a plan is text, dot or json, not "{format}"')
        if self._handle and self._fed is None:
            preview = self._create()
            preview.bind((), (), self._sinks, False)
            return interruptibly(lambda: preview.report(format))
        return self._report(format)

    def close(self) -> None:
        """Finishes the frames in flight and closes the files. Results stay valid.

        It raises if the run has failed, unless that was raised already.
        """
        if _core.in_function():
            raise Error("a node's function cannot close a run")
        failure = self._finish(interruptibly)
        if failure:
            raise failure

    def __enter__(self) -> Run:
        return self

    def __exit__(self, kind: type[BaseException] | None, exception: BaseException | None,
                 traceback: TracebackType | None) -> None:
        """After an exception, even Ctrl-C, a batch replaces no file."""
        if exception and self._handle:
            self._finish(interruptibly, give_up=True)
        else:
            self.close()

    def __del__(self) -> None:
        # The collector may run on one of the run's own workers, which cannot wait for itself.
        if self._handle and _core.in_function():
            _thread.start_new_thread(self._finish_unasked, ())
        else:
            self._finish_unasked()

    def __repr__(self) -> str:
        return (f"<streamgraph.Run on {self._device}{'' if self._handle else ', closed'}: "
                f"{', '.join(self._sources)} to {', '.join(self._outputs) or 'its sinks'}>")

    def _repr_svg_(self) -> str | None:
        try:
            return _display.draw_plan(self.plan("dot"))
        except Error:
            return None

    def _create(self) -> _core.Run:
        graph, options = self._graph, self._options
        return interruptibly(lambda: _core.create(graph.core, graph.path, *options))

    def _open_handle(self) -> _core.Run:
        core = self._handle
        if not core:
            raise Error("the run is closed")
        return core

    def _report(self, kind: str) -> str:
        return self._last_reports.get(kind) or self._open_handle().report(kind)

    def _arrange(self, image: Any,
                 inputs: dict[str, Any] | None) -> tuple[_core.Run, tuple[Any, ...]]:
        """Puts the inputs in the order of the sources. The first tests are the usual cases."""
        core, fed = self._handle, self._fed
        if core and fed and len(fed) == 1 and not inputs and image is not NOTHING:
            return core, (image,)
        if core and inputs and image is NOTHING and tuple(inputs) == fed:
            return core, tuple(inputs.values())
        named = self._name_inputs(image, inputs or {})
        core = self._start(named)
        fed = self._fed or ()
        if set(named) != set(fed):
            raise Error(f"this run takes {', '.join(fed) or 'no input'}, as at its first use, "
                        f"and got {', '.join(named)}")
        return core, tuple(named[name] for name in fed)

    def _name_inputs(self, image: Any, inputs: dict[str, Any]) -> dict[str, Any]:
        inputs = {name: value for name, value in inputs.items() if name not in self._unneeded}
        for name in inputs:
            if name not in self._sources:
                advice = _graph.suggest(name, self._sources)
                raise Error(f'the run has no source "{name}"; {advice}')
        unfed = [name for name, source in self._sources.items()
                 if name not in inputs and not self._graph.has_own_frames(source)]
        if image is not NOTHING:
            candidates = unfed or [name for name in self._sources if name not in inputs]
            if len(candidates) != 1:
                raise Error(f"name each input by its source: {', '.join(self._sources)}")
            return {candidates[0]: image, **inputs}
        if unfed or not inputs:
            missing = (unfed or list(self._sources))[0]
            raise Error(f'"{missing}" needs an input; give {missing}=ARRAY, or override its path')
        return inputs

    def _start(self, inputs: dict[str, Any]) -> _core.Run:
        with self._starting:
            core = self._open_handle()
            if self._fed is None:
                try:
                    core.bind(tuple(inputs), tuple(inputs.values()), self._sinks, self._live)
                    self._parts = start(core, tuple(inputs.values()))
                except BaseException:
                    # Binding cannot be undone, and the next call may feed other sources.
                    self._handle = self._create()
                    raise
                self._fed = tuple(inputs)
            return core

    def _cause_of(self, failure: BaseException) -> BaseException:
        """The exception of a node's function, if that is what has failed the run."""
        if not isinstance(failure, Error):
            return failure
        self._raised = str(failure)
        for caller in self._graph.callers:
            if caller.exception and type(caller.exception).__name__ in self._raised:
                exception, caller.exception = caller.exception, None
                return exception
        return failure

    def _finish(self, wait: Callable[[Callable[[], None]], None],
                give_up: bool = False) -> BaseException | None:
        """Returns the run's failure if it is news."""
        core, failure = self._handle, None
        if not core:
            return None
        if give_up or self._left_a_map:
            core.abort()
        try:
            wait(core.finish)
        except Error as error:
            is_news = str(error) not in (self._raised, _core.ABORTED)
            failure = self._cause_of(error) if is_news else None
        except BaseException:
            core.abort()
            self._handle = None
            raise
        for kind in "stats", "text", "dot", "json":
            with contextlib.suppress(Error):
                self._last_reports[kind] = core.report(kind)
        self._handle = None
        return failure

    def _finish_unasked(self) -> None:
        if not self._handle:
            return
        has_raised = (bool(sys.exc_info()[1]) or
                      latest_uncaught_exception() != self._earlier_exception)
        failure = self._finish(lambda call: call(), give_up=has_raised)
        if failure:
            logging.getLogger("streamgraph").error("a run that was not closed has failed: %s",
                                                   failure)


def latest_uncaught_exception() -> int:
    """Only its identity, so that its traceback is not kept alive."""
    return id(getattr(sys, "last_value", None))


def zip_inputs(inputs: Mapping[str, Iterable[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(inputs, frame)) for frame in zip(*inputs.values()))


def start(core: _core.Run, first_frames: tuple[Any, ...]) -> list[int]:
    """If Ctrl-C ends the wait, the run is finished as soon as its start is over."""
    over = threading.Event()

    def work() -> list[int]:
        try:
            if first_frames:
                core.check(first_frames)
            return core.start()
        finally:
            over.set()

    def give_up() -> None:
        over.wait()
        core.abort()
        with contextlib.suppress(Error):
            core.finish()

    try:
        return interruptibly(work)
    except KeyboardInterrupt:
        _thread.start_new_thread(give_up, ())
        raise


@atexit.register
def finish_open_runs() -> None:
    try:
        for run in list(open_runs):
            run._finish_unasked()
    finally:
        _core.refuse_functions()
