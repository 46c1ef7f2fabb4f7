"""What overlay writes and draws for tracks and zones."""
import re

import cv2
import numpy as np
import pytest

from support import ROOT, graph, node, packaged, save_frames, sgrun
from tracks import box, save_scene

GREEN, YELLOW = (0, 255, 0), (255, 208, 0)
FONT = np.array([list(line) for line in re.findall(
    r'"([ #]{72})"', (ROOT / "kernels/overlay/font.h").read_text())]) == "#"


def write(image, text, left, top, dot=1, plate=GREEN, ink=0):
    glyphs = [FONT[9 * row:][:9, 6 * column:][:, :6]
              for row, column in (divmod(ord(letter) - 32, 12) for letter in text)]
    dots = np.pad(np.hstack(glyphs), ((1, 1), (1, 0))).repeat(dot, 0).repeat(dot, 1)
    image[top:, left:][:dots.shape[0], :dots.shape[1]] = np.where(dots[..., None], ink, plate)


def draw(image, rows, device="cpu", **params):
    sgrun(graph(a=node("source", path=save_frames([image])),
                b=node("source", path=save_scene([rows])),
                c=node("overlay", {"image": "a", "table": "b"}, thickness=1, **params),
                out=node("sink", "c", path="out.npy")), device=device)
    return np.load("out.npy")


@pytest.mark.parametrize("columns, text", [
    ({"id": 120}, "120"),
    ({"class": 1, "label": "person", "score": 0.9, "id": 7}, "person 7"),
    ({"class": 2, "label": "v\u00e9lo \u8eca", "score": 0.874}, "velo \x7f 87%"),
    ({"class": 3}, "class 3"),
    ({"score": 0.5}, "")])
def test_a_caption_tells_what_is_known_of_a_box(columns, text, device):
    expected = np.full((60, 120, 3), 90, np.uint8)
    drawn = draw(expected, [box(10, 30, 20, 15, **columns)], device)
    cv2.rectangle(expected, (10, 30, 20, 15), GREEN)
    if text:
        write(expected, text, 10, 19)
    assert np.array_equal(drawn, expected)


@pytest.mark.parametrize("value, text", [("van", "van 7"), (41.6, "41.60"), (None, "?")])
def test_label_names_the_column_to_write(value, text, device):
    expected = np.full((60, 120, 3), 90, np.uint8)
    drawn = draw(expected, [box(10, 30, 20, 15, id=7, kind=value)], device, label="kind")
    cv2.rectangle(expected, (10, 30, 20, 15), GREEN)
    write(expected, text, 10, 19)
    assert np.array_equal(drawn, expected)


def test_captions_grow_with_the_image_and_stay_in_it_and_the_first_is_on_top(device):
    expected = np.zeros((1080, 1200, 3), np.uint8)
    boxes = [(1190, 5, 30, 90), (1150, 60, 30, 90), (-50, 500, 20, 20)]
    rows = [box(*each, id=100 + i) for i, each in enumerate(boxes)]
    drawn = draw(expected, rows, device, color=[0, 0, 200])
    for each in boxes:
        cv2.rectangle(expected, each, (0, 0, 200))
    assert np.array_equal(draw(expected * 0, rows, color=[0, 0, 200], captions=False), expected)
    write(expected, "101", 1200 - 76, 60 - 44, 4, (0, 0, 200), 255)
    write(expected, "100", 1200 - 76, 0, 4, (0, 0, 200), 255)
    assert np.array_equal(drawn, expected)


def test_a_zone_and_its_totals_are_drawn_where_the_boxes_were_found(device):
    mask = np.zeros((100, 160), np.uint8)
    mask[60:70, 100:110] = 9
    sgrun(graph(a=node("source", path=save_frames([mask])), cut=node("crop", "a", x=20, y=10),
                found=node("blobs", "cut"),
                door=node("zone", "found", polygon=[[10, 5], [120, 5], [120, 80], [10, 80]]),
                drawn=node("overlay", {"image": "a", "zone": "door.outline",
                                       "totals": "door.totals"}, thickness=1),
                out=node("sink", "drawn", path="out.npy")), device=device)
    expected = cv2.rectangle(np.dstack([mask] * 3), (30, 15), (140, 90), YELLOW)
    write(expected, "count 1", 30, 15, plate=YELLOW)
    assert np.array_equal(np.load("out.npy"), expected)


@pytest.mark.parametrize("space", [{"format": "nv12"}, {"format": "yuy2", "matrix": "bt2020"},
                                   {"format": "i420", "matrix": "bt709", "range": "full"}])
def test_yuv_is_drawn_on_as_it_is(space, device):
    wires = {"image": "yuv", "table": "b"}
    path = graph(a=node("source", path=str(packaged("skimage/chelsea.png")[0])),
                 b=node("source", path=save_scene([[box(41, 61, 100, 80, id=8)]])),
                 yuv=node("convert", "a", **space), before=node("sink", "yuv", path="before.npy"),
                 kept=node("overlay", wires, keep_yuv=True, color=[40, 200, 90]),
                 rgb=node("overlay", wires, color=[40, 200, 90]),
                 one=node("sink", "kept", path="kept.npy"), two=node("sink", "rgb", path="rgb.npy"))
    assert re.search(f"kept.*{space['format']} 451x300", sgrun(path, "--plan").stdout)
    sgrun(path, device=device)
    before, kept, rgb = (np.int16(np.load(f"{name}.npy")) for name in ("before", "kept", "rgb"))
    painted, ink = (rgb == (40, 200, 90)).all(2), (rgb == 0).all(2)
    assert painted.sum() > 500 and abs(kept - rgb)[painted].max() <= 2
    assert ink.sum() > 10 and kept[ink].max() < 80
    near = cv2.dilate(np.uint8(painted | ink), np.ones((3, 3))) > 0
    assert np.array_equal(kept[~near], before[~near])
