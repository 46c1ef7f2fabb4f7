"""A run reads what it is given, says what it leaves out, and draws nothing in its place."""
import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import (BINARIZE, DRAWN, apply, chain, copy_graph, graph, node, packaged, records,
                     sgrun, write_images)


@pytest.mark.parametrize("key", ["path", "gst"])
def test_an_empty_input_is_refused(key):
    assert f"its {key} is empty" in sgrun(BINARIZE, f"photo.{key}=", status=2).stderr
    Path("g.yaml").write_text(f"nodes: {{a: {{type: source, {key}: !env CAMERA}}, "
                              "out: {type: sink, in: a}}")
    assert "is empty" in sgrun("g.yaml", status=2, env={**os.environ, "CAMERA": ""}).stderr


@pytest.mark.parametrize("job, given, forgotten, pattern", [
    ("flat-field", "photo", "white", "vignetted-white"), ("inspect", "part", "golden", "plate"),
    ("cameras", "gate.video", "yard.video", "traffic")])
def test_a_forgotten_input_is_named(job, given, forgotten, pattern):
    cv2.imwrite("a.png", np.full((1080, 1920, 3), 120, np.uint8))
    said = sgrun(job, f"{given}.path=a.png", status=2).stderr
    assert f"set {forgotten}.path" in said and os.listdir() == ["a.png"]
    said = sgrun(job, f"{given}.path=a.png", f"{forgotten}.pattern={pattern}", "--plan").stderr
    assert "drawn" not in said


def test_a_file_may_mix_real_and_drawn_input_but_one_that_includes_it_has_to_say_so():
    write_images("a.pgm")
    nodes = {"a": node("source"), "b": node("source", width=1, height=1),
             "x": node("sink", "a", path=""), "y": node("sink", "b", path="")}
    assert sgrun(graph(**{**nodes, "a": node("source", path="a.pgm")})).stderr == ""
    os.rename(graph(**nodes), "inner.yaml")
    outer = {"type": "graph", "path": "inner.yaml", "a.path": "a.pgm", "x.path": "x.png",
             "y.path": "y.png"}
    assert "job.b.path" in sgrun(graph(job=outer), status=2).stderr
    assert sgrun(graph(job={**outer, "b.pattern": "page"})).stderr == ""


def test_a_run_that_draws_all_of_its_input_says_so():
    assert sgrun("flat-field").stderr == DRAWN


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("step", [node("blur-gray", size=1), node("convert", format="gray8")])
def test_text_on_a_transparent_ground_can_be_seen(ink, step):
    picture = np.full((40, 120, 4), ink, np.uint8)
    picture[..., 3] = cv2.putText(np.zeros((40, 120), np.uint8), "text", (5, 30), 0, 1, 255, 2)
    cv2.imwrite("a.png", picture)
    path = chain(node("source", path="a.png"), step, node("sink", path="a.npy"))
    sgrun(path)
    assert np.array_equal(np.load("a.npy"), np.where(picture[..., 3], ink, 255 - ink))
    sgrun(path, "n0.background=none")
    assert np.all(np.load("a.npy") == ink)
    sgrun(chain(node("source", path="a.png"), node("crop", x=1), node("sink", path="a.npy")))
    assert np.array_equal(np.load("a.npy"), picture[:, 1:])


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_blur_gray_uses_the_bits_that_a_deep_picture_has(device, bits):
    photo = cv2.imread(str(packaged("skimage/camera.png")[0]), cv2.IMREAD_GRAYSCALE)
    (gray,) = apply([np.uint16(photo) << bits - 8], node("blur-gray", size=1), device=device)
    assert np.abs(np.int16(gray) - photo).max() <= 1


def test_videos_and_unfinished_pictures_in_a_folder_are_counted():
    write_images("in/a.pgm", "in/a.partial.pgm")
    Path("in/notes.txt").write_text("of no concern")
    Path("in/c.mp4").write_bytes(b"\0\0\0\x18ftypisom" + bytes(20))
    Path("in/d.avi").write_bytes(b"RIFF\0\0\0\0AVI " + bytes(20))
    said = sgrun(copy_graph("in", ""), "--stats=s.json").stderr
    assert "passed over 2 videos" in said and "a.partial.pgm" in said
    stats = json.loads(Path("s.json").read_text())
    assert (stats["frames"], stats["passed_over"]) == (1, 3)


def test_nan_is_no_event():
    Path("t.jsonl").write_text('{"rows": [{"a": 5}, {"a": null}]}\n{"rows": []}\n')
    path = graph(t=node("source", path="t.jsonl"), most=node("expr", "some", value="max(in.a)"),
                 some=node("filter", "t", where="a"),
                 out=node("sink", {"value": "some", "when": "most"}, path="-"))
    assert [record["rows"] for record in records(sgrun(path))] == [[{"a": 5}]]


@pytest.mark.parametrize("text, phrase", [
    ("a: " + "[" * 100000 + "]" * 100000, "nested deeper than the limit"),
    ("".join(f"a{n}: &a{n} 1\n" for n in range(5000)), "more anchors than the limit"),
    ("#" * (17 << 20), "larger than the limit")], ids=["deep", "anchors", "large"])
def test_a_calibration_has_limits(text, phrase):
    Path("c.yaml").write_text(text)
    path = chain(node("source"), node("undistort", calibration="c.yaml"), node("sink"))
    assert phrase in sgrun(path, status=1).stderr
