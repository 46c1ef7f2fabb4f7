"""Inputs that the program reuses, programs that end early, and forks."""
import itertools
import threading
from pathlib import Path

import numpy as np
import pytest

import streamgraph
from helpers import OnlyDlpack, end_program, start_program, unchanged
from support import require_gstreamer

LOGGER = {"nodes": {"photo": {"type": "source", "width": 8, "height": 8, "frames": 10 ** 6},
                    "light": {"type": "stats", "in": "photo"},
                    "log": {"type": "sink", "in": "light", "path": "log.csv"}}}
PHOTO = np.zeros((4, 4), np.uint8)


def refilled(array, give):
    for level in range(100):
        array[...] = level
        yield give(array)


@pytest.mark.parametrize("give", [
    lambda array: array, memoryview, OnlyDlpack, lambda array: array[:, 1:],
    lambda array: {"photo": array}, lambda array: streamgraph.Image(array, "gray8", time=0)],
    ids=["array", "buffer", "dlpack", "view", "dict", "image"])
def test_map_is_right_with_an_array_that_is_refilled(device, give):
    with unchanged(device=device) as run:
        results = run.map(refilled(np.zeros((300, 400), np.uint8), give))
        assert [set(result["out"].flat[::997]) for result in results] == [{n} for n in range(100)]


def test_cuda_map_is_right_with_a_tensor_that_is_refilled(torch):
    with unchanged(device="cuda") as run:
        frames = refilled(torch.zeros((1080, 1920), dtype=torch.uint8, device="cuda"), lambda a: a)
        assert [set(each["out"].flat[::997]) for each in run.map(frames)] == [
            {n} for n in range(100)]


@pytest.mark.parametrize("lend", [False, True])
def test_an_input_is_read_in_place_only_if_it_is_lent(lend):
    photo, changed = PHOTO.copy(), threading.Event()

    def frames():
        yield photo
        photo[...] = 9
        changed.set()

    def wait(image):
        changed.wait()
        return image

    graph = {"nodes": {"photo": {"type": "source"}, "slow": {"type": wait, "in": "photo"},
                       "out": {"type": "absdiff", "in": {"a": "photo", "b": "zero"}},
                       "zero": {"type": "expr", "in": "slow", "value": "0 * in"}}}
    with streamgraph.open(graph, outputs=["out"], device="cpu", lend=lend) as run:
        assert [result["out"].max() for result in run.map(frames())] == [9 if lend else 0]


@pytest.mark.parametrize("body", [
    "for result in open(): raise ValueError",
    "run = open()\nrun(photo)\nraise ValueError",
    "def main():\n    run = open()\n    run(photo)\n    raise KeyboardInterrupt\nmain()",
    "with open() as run:\n    run(photo)\n    raise SystemExit(1)",
    "with open() as run:\n    for result in run.map([photo] * 99): break",
    "with open() as run:\n    for result in run: break"])
def test_a_program_that_ends_early_replaces_nothing(body):
    Path("log.csv").write_text("earlier")
    program = start_program(f"open = lambda: streamgraph.open({LOGGER}, device='cpu')\n"
                            f"photo = np.zeros((4, 4), np.uint8)\n{body}")
    assert "log.partial.csv" in program.communicate()[1]
    assert Path("log.csv").read_text() == "earlier"
    assert Path("log.partial.csv").read_text().startswith("frame,")


@pytest.mark.parametrize("in_flight", [0, 1])
def test_a_map_that_has_taken_every_input_is_whole(in_flight):
    Path("log.csv").write_text("earlier")
    with streamgraph.open(LOGGER, device="cpu", in_flight=in_flight) as run:
        assert len(list(zip("abc", run.map([PHOTO] * 3)))) == 3
    assert Path("log.csv").read_text().count("\n") == 1 + 3


def test_a_live_program_adds_to_the_earlier_file():
    for _ in range(2):
        with streamgraph.open(LOGGER, device="cpu", live=True, in_flight=1) as run:
            next(run.map(itertools.repeat(PHOTO)))
    assert Path("log.csv").read_text().count("\n") == 1 + 2


@pytest.mark.parametrize("source, answer", [("'pattern': 'plate'", "1"),
                                            ("'gst': 'videotestsrc num-buffers=1'", "spawn")])
def test_a_forked_worker_works_or_names_spawn(source, answer):
    require_gstreamer()
    printed = end_program(start_program(f"""
        import logging, multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        logging.disable(logging.WARNING)
        def count(_):
            graph = {{"nodes": {{"photo": {{"type": "source", {source}}}}}}}
            return len(list(streamgraph.open(graph, outputs=["photo"], device="cpu")))
        assert count(0) == 1
        with multiprocessing.get_context("fork").Pool(1) as pool:
            try:
                print(pool.map_async(count, [0]).get(60)[0])
            except streamgraph.Error as error:
                print(error)
    """))
    assert printed == "1\n" if answer == "1" else answer in printed


def test_cuda_in_a_forked_worker_names_spawn(torch):
    assert "spawn" in end_program(start_program("""
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        def binarize():
            with streamgraph.open("binarize", outputs=["mask"], device="cuda") as run:
                run(np.zeros((9, 9), np.uint8))
        binarize()
        if not os.fork():
            try:
                binarize()
            except streamgraph.Error as error:
                print(error)
            os._exit(0)
        os.wait()
    """))
