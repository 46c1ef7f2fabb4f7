"""A sink with a table, which writes a picture of each row's box."""
import os
import random
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import graph, node, noise, save_frames, sgrun
from tracks import box, save_scene

IMAGE = noise(60, 80, 3)


def shoot(scene, path, *options, status=0, device="cpu", image="photo", **more):
    nodes = dict(photo=node("source", path=save_frames([IMAGE] * len(scene))),
                 boxes=node("source", path=save_scene(scene)),
                 out=node("sink", {"value": image, "table": "boxes"}, path=path))
    return sgrun(graph(**nodes, **more), *options, status=status, device=device).stderr


def test_each_row_gets_the_pixels_that_its_box_touches(device):
    scene = [[box(3, 5, 20, 10, id=1), box(10.5, 20.25, 4, 4, id=2)], [],
             [box(-9, 50, 200, 99, id=1), box(90, 0, 9, 9, id=3), box(5, 5, 0, 9, id=4)]]
    shoot(scene, "out/%d-{id}.png", device=device)
    expected = {"0-1.png": IMAGE[5:15, 3:23], "0-2.png": IMAGE[20:25, 10:15], "2-1.png": IMAGE[50:]}
    assert sorted(os.listdir("out")) == sorted(expected)
    for name, pixels in expected.items():
        assert np.array_equal(cv2.imread(f"out/{name}")[..., ::-1], pixels)


@pytest.mark.parametrize("kind", ["nv12", "i420", "yuy2"])
def test_a_box_of_yuv_keeps_its_colours(kind, device):
    shoot([[box(3, 6, 20, 11)]], "part.npy", image="yuv", device=device,
          yuv=node("convert", "photo", format=kind), whole=node("sink", "yuv", path="whole.npy"))
    assert np.array_equal(np.load("part.npy"), np.load("whole.npy")[6:17, 2:23])


def test_boxes_of_a_smaller_copy_are_cut_from_the_large_picture(device):
    image = np.zeros((120, 160), np.uint8)
    image[40:80, 20:60] = noise(40, 40) | 128
    sgrun(graph(photo=node("source", path=save_frames([image])),
                small=node("resize", "photo", width=40, filter="area"),
                found=node("blobs", "small"),
                out=node("sink", {"value": "photo", "table": "found"}, path="{area}.npy")),
          device=device)
    assert np.array_equal(np.load("100.npy"), image[40:80, 20:60])


def test_rows_that_come_to_one_name_all_keep_their_picture():
    scene = [[box(i, 0, i + 1, 1, label="car", **{"class": 2}) for i in (2 * frame, 2 * frame + 1)]
             for frame in range(2)]
    for _ in range(2):
        shoot(scene, "out/{label}.png")
    names = ["car.png"] + [f"car-{number}.png" for number in range(2, 9)]
    assert [cv2.imread(f"out/{name}").shape[1] for name in names] == [1, 2, 3, 4] * 2


def test_an_endless_run_numbers_on_whatever_the_columns_were():
    for number in 7, 9:
        shoot([[box(1, 1, id=number)]], "out/%d-{id}.png", "photo.loop=true", "boxes.loop=true",
              "--frames=1")
    assert sorted(os.listdir("out")) == ["0-7.png", "1-9.png"]


def test_text_stays_within_one_name():
    rng = random.Random(3)
    pieces = ["..", ".", "/", "-", "\n", "%d", "%s", "{id}", "{time}", "é", "🚌", "a", " ", "*", "~"]
    texts = ["", ".", "..", "../../up", "/etc/x", "-rf", "é" * 2000]
    texts += ["".join(rng.choices(pieces, k=rng.randrange(1, 6))) for _ in range(100)]
    shoot([[box(0, 0, 2, 2, id=i, text=text) for i, text in enumerate(texts)]],
          "out/{text}/{text}+{id}.png")
    files = [file for file in Path().rglob("*.png") if file.is_file()]
    assert sorted(int(file.stem.split("+")[1]) for file in files) == list(range(len(texts)))
    for file in files:
        out, folder, name = file.parts
        assert out == "out" and name.startswith(folder + "+") and len(folder.encode()) <= 64
        assert folder[0] not in ".-" and "\n" not in folder
    assert Path("out/_._.._up/_._.._up+3.png") in files


@pytest.mark.parametrize("path, options, message", [
    ("{plate}.png", [], "no column for {plate}; it has {x} {y} {width} {height} {id}"),
    ("{id}.csv", [], "picture"), ("-", [], "picture"), ("{id}.mp4", [], "picture"),
    ("{id}.png", ["out.after=1"], "no before or after")])
def test_a_wrong_path_is_explained(path, options, message):
    assert message in shoot([[box(1, 1, id=1)]], path, *options, status=2)


def test_one_name_is_no_place_for_two_pictures():
    assert "%04d" in shoot([[box(1, 1), box(2, 2)]], "one.png", status=1)
