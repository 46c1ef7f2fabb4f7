"""Threads, Ctrl-C, exit and memory."""
import ctypes
import gc
import os
import random
import select
import signal
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import streamgraph
from helpers import binarize, chain, end_program, start_program, unchanged
from support import noise, require_gstreamer

SOAK = bool(os.environ.get("SG_SOAK"))
PHOTO = noise(12, 16, 3)


def test_threads_share_a_run_and_free_results_in_any_order(device):
    def work(first):
        frames = [np.full((8, 8), (first + i) % 256, np.uint8) for i in range(40)]
        results = run.map(frames) if first % 2 else map(run, frames)
        return [(result["out"], frame) for result, frame in zip(results, frames, strict=True)]

    def check_and_free(index):
        pair, held[index] = held[index], None
        assert np.array_equal(*pair)

    with ThreadPoolExecutor(4) as threads:
        with unchanged(device=device) as run:
            held = sum(threads.map(work, range(0, 400, 41)), [])
            order = random.Random(1).sample(range(len(held)), len(held))
            list(threads.map(check_and_free, order[:150]))
            work(7)
        list(threads.map(check_and_free, order[150:]))


def test_closing_ends_another_thread_s_wait():
    graph = {"nodes": {"camera": {"type": "source", "width": 8, "height": 8, "fps": 0.01}}}
    run = streamgraph.open(graph, {"camera.frames": 0}, outputs=["camera"], device="cpu")
    results = iter(run)
    next(results)
    with ThreadPoolExecutor(1) as thread:
        rest = thread.submit(list, results)
        time.sleep(0.05)
        run.close()
        assert rest.result(60) == []


def test_a_run_in_a_cycle_with_its_function_is_collected_even_by_its_own_worker():
    class Owner:
        def __init__(self):
            self.run = chain(self.step)

        def step(self, image):
            return image

    owner = Owner()
    owner.run(PHOTO)
    watched = weakref.ref(owner)
    del owner
    gc.collect()
    assert watched() is None

    dropped, collected = threading.Event(), threading.Event()

    def collect(image):
        if image.any():
            dropped.wait()
            gc.collect()
            collected.set()
        return image

    cycle = [chain(collect)]
    cycle.append(cycle)
    next(cycle[0].map([0 * PHOTO, PHOTO]))
    del cycle
    dropped.set()
    assert collected.wait(60)


STALLED = """
import logging, os, signal, threading
go = threading.Event()
def stall(image):
    print("waiting")
    go.wait()
    return image
def stalling():
    graph = {"nodes": {"photo": {"type": "source"}, "out": {"type": stall, "in": "photo"}}}
    logging.disable(logging.WARNING)  # that the input is drawn
    return streamgraph.open(graph, outputs=["out"], device="cpu")
def frame(level):
    return np.full((4, 4), level, np.uint8)
"""


@pytest.mark.parametrize("call", ["run(frame(1))", "list(run.map([frame(1)] * 99))"])
def test_ctrl_c_ends_a_wait_and_the_run_goes_on(call):
    program = start_program(STALLED + f"""
run = stalling()
try:
    {call}
except KeyboardInterrupt:
    go.set()
    print("got", run(frame(2))["out"][0, 0])
""")
    assert program.stdout.readline() == "waiting\n"
    program.send_signal(signal.SIGINT)
    assert end_program(program).endswith("got 2\n")


@pytest.mark.parametrize("call", [
    "with stalling() as run: list(run)",
    "with stalling() as run: run(frame(1))",
    "os.mkfifo('pipe.yaml'); print('waiting'); streamgraph.open('./pipe.yaml')",
])
def test_ctrl_c_ends_what_would_never_end(call):
    """A run tries to finish its frames after the first Ctrl-C, and gives up at the second."""
    program = start_program(STALLED + f"""
try:
    {call}
except KeyboardInterrupt:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print("interrupted")
""")
    assert program.stdout.readline() == "waiting\n"
    for _ in range(200):
        if select.select([program.stdout], [], [], 0.3)[0]:
            break
        program.send_signal(signal.SIGINT)
    assert end_program(program) == "interrupted\n"


def test_exit_finishes_open_runs_and_a_fork_leaves_them_alone(device):
    end_program(start_program(f"""
        import itertools, os, sys, threading, warnings
        photo = np.zeros((64, 64), np.uint8)
        graph = {{"nodes": {{"photo": {{"type": "source"}},
                           "same": {{"type": lambda image: image, "in": "photo"}},
                           "stats": {{"type": "stats", "in": "same"}},
                           "out": {{"type": "sink", "in": "stats", "path": "stats.csv"}}}}}}
        run = streamgraph.open(graph, device="{device}")
        results = run.map([photo] * 8)
        held = next(results)["out"]

        warnings.simplefilter("ignore", DeprecationWarning)
        if "{device}" != "cuda" and not os.fork():
            try:
                run(photo)
            except streamgraph.Error as error:
                sys.exit("fork" not in str(error))
        assert "{device}" == "cuda" or os.wait()[1] == 0

        def for_ever():
            try:
                for result in busy.map(itertools.repeat(photo)):
                    going.set()
            except streamgraph.Error:
                pass
        going = threading.Event()
        busy = streamgraph.open(graph, outputs=["stats"], device="{device}", keep_on_device=True)
        threading.Thread(target=for_ever, daemon=True).start()
        going.wait()
    """))
    assert len(Path("stats.csv").read_text().splitlines()) == 1 + 8


class Heap(ctypes.Structure):
    """glibc's struct mallinfo2."""
    _fields_ = [("figures", ctypes.c_size_t * 10)]


def usage():
    """Unlike the resident size, the count of what is in use does not depend on malloc's luck."""
    gc.collect()
    libc = ctypes.CDLL(None)
    libc.malloc_trim(0)
    libc.mallinfo2.restype = Heap
    figures = libc.mallinfo2().figures
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return dict(heap=figures[4] + figures[7], objects=sys.getallocatedblocks(),
                resident=pages * os.sysconf("SC_PAGESIZE"),
                threads=len(os.listdir("/proc/self/task")), files=len(os.listdir("/proc/self/fd")))


def assert_flat(work, count):
    work(count // 5)
    before = usage()
    work(count)
    after = usage()
    print(f"{count} times: from {before} to {after}")
    # The thread of the last interruptible call may not quite have ended. Even after a trim, the
    # resident size goes up and down in steps of 4 MB.
    limits = dict(heap=100_000, objects=min(count // 2, 1000), resident=16_000_000, threads=1,
                  files=0)
    assert all(after[name] - before[name] <= limit for name, limit in limits.items())


def test_memory_is_flat_over_many_frames():
    def work(count):
        frames = (streamgraph.Image(PHOTO.copy(), "bgr") if i % 2 else PHOTO[:, ::2]
                  for i in range(count))
        for result in run.map(frames):
            assert result["mask"].size and result["parts"].size < 99 and result.frame >= 0

    with streamgraph.open("count-parts", outputs=["mask", "parts"], device="cpu") as run:
        assert_flat(work, 1_000_000 if SOAK else 5000)


def test_memory_is_flat_over_runs_that_are_dropped():
    def work(count):
        for index in range(count):
            device = "cpu" if index % 50 else "sim"
            run = chain(lambda image: image) if index % 2 else binarize(device)
            next(run.map([PHOTO] * 4))

    assert_flat(work, 1000 if SOAK else 200)


def test_memory_is_flat_over_reconnections():
    """Freed frames stay at the top of each of glibc's arenas that a decoder's thread has had."""
    require_gstreamer()
    early, late = map(int, end_program(start_program(f"""
        import logging, os, statistics
        logging.disable(logging.WARNING)
        camera = "videotestsrc num-buffers=2 ! video/x-raw,width=1920,height=1080" + " ! queue" * 5
        graph = {{"nodes": {{"video": {{"type": "source", "gst": camera, "reconnect": True}},
                           "light": {{"type": "stats", "in": "video"}}}}}}
        run = streamgraph.open(graph, outputs=["light"], device="cpu", frames={400 if SOAK else 40})
        pages = [int(open("/proc/self/statm").read().split()[1]) for _ in run]
        for part in pages[:3], pages[-20:]:
            print(statistics.median_low(part) * os.sysconf("SC_PAGESIZE"))
    """)).split())
    assert late - early < 5 * 1920 * 1080 * 4
