"""Python functions as nodes."""
import traceback
from pathlib import Path

import numpy as np
import pytest

import streamgraph
from helpers import chain
from streamgraph import Error, Image, node
from support import noise

PHOTO = noise(20, 33, 3)


def test_a_function_runs_between_nodes_on_a_device_and_has_params(device):
    def lift(image, by=10, scale=1.0, invert=False, note="none"):
        assert note == "mine"
        return ((~image if invert else image) // 2 * scale + by).astype(np.uint8)

    gray = {"type": "blur-gray", "size": 3}
    before = chain(gray)(PHOTO)["out"]
    with chain(gray, {"type": lift, "note": "mine"}, gray, device=device) as run:
        assert np.array_equal(run(PHOTO)["out"], chain(gray)(before // 2 + 10)["out"])
        run["n2.by"], run["n2.invert"], run["n2.scale"] = 3, True, 0.5
        assert np.array_equal(run(PHOTO)["out"], chain(gray)(~before // 4 + 3)["out"])


def test_a_function_is_not_called_for_a_frame_that_is_held_back(device):
    seen = []

    def note(image):
        seen.append(int(image[0, 0]))
        return image

    small = node(format="scalar")(lambda image: image[0, 0] < 7)
    graph = {"nodes": {"a": {"type": "source"}, "small": {"type": small, "in": "a"},
                       "b": {"type": note, "in": {"image": "a", "when": "small"}}}}
    with streamgraph.open(graph, {"b.every": 3}, outputs=["b"], device=device) as run:
        results = list(run.map(np.full((2, 2), n, np.uint8) for n in range(12)))
    assert seen == [result.frame for result in results if "b" in result] == [0, 3, 6]


def test_a_function_keeps_its_own_when_and_every():
    def scaled(image, when, every=1):
        return image * every + when

    graph = {"nodes": {"a": {"type": "source"},
                       "b": {"type": scaled, "in": {"image": "a", "when": "a"}, "every": 2}}}
    with streamgraph.open(graph, outputs=["b"]) as run:
        results = run.map(np.full((2, 2), n, np.uint8) for n in range(3))
        assert [result["b"].max() for result in results] == [0, 3, 6]


def test_an_exception_ends_a_live_part_too():
    calls = []

    def brittle(image):
        calls.append(1)
        return image[0, 0, 0, 0] if len(calls) == 4 else image

    graph = {"nodes": {"a": {"type": "source", "width": 8, "height": 8, "fps": 200, "loop": True},
                       "b": {"type": brittle, "in": "a"}}}
    with pytest.raises((Error, IndexError)), streamgraph.open(graph, outputs=["b"]) as run:
        for _, _ in zip(run, range(50)):
            pass
    assert len(calls) == 4


def test_a_file_names_a_function_that_sees_frames_in_order_and_may_keep_them():
    kept = []

    def darker(a, *, b):
        kept.append(a)
        return a < b

    Path("g.yaml").write_text("nodes: {x: {type: source}, y: {type: source}, "
                              "less: {type: darker, in: {a: x, b: y}}}")
    frames = [np.full((2, 2), i, np.uint8) for i in range(50)]
    with streamgraph.open("g.yaml", outputs=["less"], types={"darker": darker}, threads=4) as run:
        results = list(run.map(x=frames, y=frames[::-1]))
    assert [result["less"][0, 0] for result in results] == [255] * 25 + [0] * 25
    assert np.array_equal(kept, frames)


def test_a_function_gets_and_gives_rgb():
    result = chain(lambda image: image * np.uint8([1, 0, 0]))(Image(PHOTO, "bgr"))
    assert np.array_equal(result["out"][..., 0], PHOTO[..., 2]) and not result["out"][..., 1:].any()


def test_each_kind_of_result():
    def give(value, **description):
        return chain(node(**description)(lambda image: value))(PHOTO)["out"]

    columns = [("score", np.float32), ("good", bool), ("x", float), ("count", int)]
    assert give(np.ones((3, 5)) / 4, format="f32", size=(5, 3)).tolist() == [[0.25] * 5] * 3
    assert give(-7, format="scalar") == -7
    assert give(np.arange(256), format="histogram").tolist() == list(range(256))
    assert give((0.5, True, 0.1, 3), columns=columns).tolist() == (0.5, True, 0.1, 3)
    rows = [dict(count=2, x=1, good=False, score=4), (1, True, 2, 3)]
    assert give(rows, columns=columns, rows=5).tolist() == [(4, False, 1, 2), (1, True, 2, 3)]
    assert len(give([], columns=columns, rows=5)) == 0


def test_a_function_filters_a_table():
    mask = np.zeros((20, 20), np.uint8)
    mask[1:3, 1:3] = mask[10:15, 10:15] = 255
    run = chain({"type": "blobs", "min-area": 1}, lambda parts: parts[parts["area"] > 4])
    assert run(mask)["out"]["area"].tolist() == [25]


@pytest.mark.parametrize("use", [lambda run: [run(PHOTO) for _ in range(3)], list,
                                 lambda run: list(run.map([PHOTO] * 20))])
def test_an_exception_comes_back_with_its_traceback(use):
    def deep_inside(image):
        raise LookupError("no such thing")

    with pytest.raises(LookupError, match="no such thing") as caught:
        with chain(lambda image: deep_inside(image)) as run:
            use(run)
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "deep_inside"


@pytest.mark.parametrize("function, message", [
    (lambda image: image / 2, r"returned float64 .* gives uint8 of shape \(20, 33, 3\)"),
    (lambda image: image[1:], r"shape \(19, 33, 3\).*streamgraph.node"),
    (lambda image: None, "returned None"),
    (lambda: 0, "needs 1 to 16 arguments"),
])
def test_a_wrong_function_says_what_is_wanted(function, message):
    with pytest.raises(Error, match=message), chain(function) as run:
        run(PHOTO)


@pytest.mark.parametrize("misuse", [lambda run: run(PHOTO), lambda run: run.close()])
def test_a_function_cannot_wait_for_its_own_run(misuse):
    with pytest.raises(Error, match="a node's function cannot"):
        with chain(lambda image: misuse(run)) as run:
            run(PHOTO)
