"""stats, blobs and overlay, and text in tables."""
import json
import re
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import (chain, graph, largest, lines_of, node, noise, records, require_gstreamer,
                     save_frames, sgrun)
from tracks import box, save_scene


def tables(images, *steps, device):
    source = node("source", path=save_frames(images))
    return records(sgrun(chain(source, *steps, node("sink", path="-")), device=device))


def assert_stats(rows, channels):
    assert [row["channel"] for row in rows] == list(range(len(channels)))
    for row, values in zip(rows, channels):
        assert (row["min"], row["max"]) == (values.min(), values.max())
        assert row["mean"] == pytest.approx(np.float64(values).mean(), rel=1e-14)
        assert row["variance"] == pytest.approx(np.float64(values).var(), rel=1e-12, abs=0)


def test_stats(device):
    nearly_flat = np.full((1500, 2000), 65535, np.uint16)
    nearly_flat[7, 9] -= 1
    images = [noise(1, 1), noise(3, 5, 3), noise(481, 643, 4) // 2 + 9, nearly_flat,
              noise(99, 77, dtype=np.uint16), np.full((1080, 1920, 3), 255, np.uint8)]
    for image, table in zip(images, tables(images, node("stats"), device=device), strict=True):
        assert_stats(table["rows"], np.atleast_3d(image).transpose(2, 0, 1))


def test_stats_channels_do_not_follow_the_layout(device):
    image = noise(40, 60, 3)
    (table,) = tables([image], node("convert", format="bgr"), node("stats"), device=device)
    assert_stats(table["rows"], image.transpose(2, 0, 1))
    (table,) = tables([image], node("convert", format="nv12"), node("stats"), device=device)
    planes = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
    assert_stats(table["rows"], [planes[:40], planes[40:50], planes[50:]])


@pytest.mark.parametrize("kind", ["gray8", "gray16", "rgb", "bgra", "nv12", "i420"])
@pytest.mark.parametrize("is_masked", [False, True])
def test_stats_gives_each_box_its_mean(kind, is_masked, device):
    mask = np.uint8(noise(90, 130, seed=1) > 99) if is_masked else np.ones((90, 130), np.uint8)
    rows = [box(*each, note="a\nb") for each in
            [(3, 5, 1, 7), (10, 21, 77, 50), (100, 0, 999, 999), (0, 0, 130, 90), (200, 0, 5, 5)]]
    is_gray, wires = kind.startswith("gray"), {"mask": "mask"} if is_masked else {}
    done = sgrun(graph(
        photo=node("source", path=save_frames([noise(90, 130, 3)])),
        mask=node("source", path=save_frames([mask], "masks")),
        boxes=node("source", path=save_scene([rows])), image=node("convert", "photo", format=kind),
        plain=node("convert", "image", format=kind if is_gray else "rgb"),
        means=node("stats", dict(image="image", table="boxes", **wires)),
        a=node("sink", "plain", path="plain.npy"),
        b=node("sink", "means", path="-")), device=device)
    pixels = np.atleast_3d(np.load("plain.npy"))
    names = ["mean"] if is_gray else ["mean_r", "mean_g", "mean_b"]
    for row, found in zip(rows, records(done)[0]["rows"], strict=True):
        area = np.s_[row["y"]:row["y"] + row["height"], row["x"]:row["x"] + row["width"]]
        inside = pixels[area][mask[area] > 0]
        assert found == {**row, **dict(zip(names, inside.mean(0) if len(inside) else [None] * 3))}


def spiral(side):
    mask = np.zeros((side, side), np.uint8)
    for at in range(0, side // 2, 2):
        far = side - 1 - at
        mask[at, max(at - 2, 0):far] = mask[at:far, far] = 255
        mask[far, at:far + 1] = mask[at + 2:far, at] = 255
    return mask


def opencv_blobs(mask, min_area):
    _, labels, boxes, centres = cv2.connectedComponentsWithStats(mask, connectivity=8)
    present, first_pixels = np.unique(labels, return_index=True)
    return [[*boxes[label], *centres[label]] for label in present[np.argsort(first_pixels)]
            if label and boxes[label, 4] >= min_area]


def cells(table):
    return [[row[key] for key in ("x", "y", "width", "height", "area", "cx", "cy")]
            for row in table["rows"]]


@pytest.mark.parametrize("min_area", [1, 6])
def test_blobs(device, min_area):
    checkerboard = np.uint8(np.indices((301, 403)).sum(0) % 2)
    masks = [spiral(1001), checkerboard, np.full((1080, 1920), 255, np.uint8),
             np.zeros((9, 9), np.uint8), np.ones((1, 1), np.uint8), noise(500, 1) & 1,
             *(np.uint8(noise(333, 517, seed=share) < share) for share in (20, 80, 104, 150))]
    found = tables(masks, node("blobs", min_area=min_area, max_blobs=20000), device=device)
    for mask, table in zip(masks, found, strict=True):
        assert cells(table) == opencv_blobs(mask, min_area) and not table["overflow"]
    assert [len(table["rows"]) for table in found[:4]] == [1, 1, 1, 0]


def test_blobs_keeps_the_largest_and_says_that_it_overflowed(device):
    mask = np.uint8(noise(200, 300) < 70)
    expected = opencv_blobs(mask, 3)
    for room in (1, 50, len(expected)):
        (table,) = tables([mask], node("blobs", min_area=3, max_blobs=room), device=device)
        assert cells(table) == largest(expected, room, lambda row: row[4])
        assert table["overflow"] == (room < len(expected))


def test_overlay_draws_boxes(device):
    mask = np.zeros((60, 80), np.uint8)
    mask[10:20, 30:55] = mask[50:, :9] = 99
    sgrun(graph(mask=node("source", path=save_frames([mask])), found=node("blobs", "mask"),
                drawn=node("overlay", {"image": "mask", "table": "found"}, color=[255, 0, 7],
                           thickness=1), out=node("sink", "drawn", path="out.npy")), device=device)
    expected = np.dstack([mask] * 3)
    for each in [(30, 10, 25, 10), (0, 50, 9, 10)]:
        cv2.rectangle(expected, each, (255, 0, 7))
    assert np.array_equal(np.load("out.npy"), expected)


def test_overlay_draws_pairs(device):
    size = {"width": 480, "height": 360}
    (table,) = records(sgrun(graph(
        a=node("source", pattern="grains", **size), b=node("source", pattern="grains-next", **size),
        ga=node("blur-gray", "a", size=1), gb=node("blur-gray", "b", size=1),
        match=node("corner-match", {"a": "ga", "b": "gb"}),
        drawn=node("overlay", {"image": "ga", "table": "match.pairs"}),
        pairs=node("sink", "match.pairs", path="-"), out=node("sink", "drawn", path="out.npy")),
        device=device))
    green = np.all(np.load("out.npy") == [0, 255, 0], axis=2)
    assert len(table["rows"]) > 10 and green.mean() < 0.5
    for row in table["rows"]:
        assert all(green[round(row[f"{end}y"]), round(row[f"{end}x"])] for end in "ab")


@pytest.mark.parametrize("measure", ["box", "shape"])
def test_speckles_do_not_hide_a_large_part(device, measure):
    mask = np.uint8(np.indices((700, 900)).prod(0) % 2)
    mask[640:] = 0
    mask[650:690, 800:850] = 1
    path = graph(mask=node("source", path=save_frames([mask, mask[600:, 800:], mask])),
                 parts=node("blobs", "mask", measure=measure),
                 large=node("filter", "parts", where="area > 200"),
                 count=node("expr", "parts", value="count(in)"),
                 a=node("sink", "large", path="a.jsonl"), b=node("sink", "count", path="-"))
    done = sgrun(path, "--stats=s.json", device=device)
    assert [record["value"] for record in records(done)] == [144001, 1001, 144001]
    assert [[row["area"] for row in json.loads(line)["rows"]] for line in lines_of("a.jsonl")] == [
        [2000]] * 3
    assert done.stderr.count("room for 4096 of the 144001") == 1
    assert json.loads(Path("s.json").read_text())["overflowed"] == 2


def traffic():
    """A source whose `label` names a class, and whose `kind` is a text column."""
    rows = [{"n": n, "class": number, "label": label, "kind": kind}
            for n, (number, label, kind) in enumerate([
                (0, "car", "car"), (1, "bus", "it's"), (0, "car", "cars"), (2, "", "vélo"),
                (1, "bus", "")])]
    Path("in.jsonl").write_text(json.dumps({"rows": rows}))
    return node("source", path="in.jsonl")


@pytest.mark.parametrize("where, kept", [
    ("label == 'car'", [0, 2]), ("'car' != label", [1, 3, 4]), ("label == ''", [3]),
    ("kind == 'car'", [0]), ("kind == \"it's\" or kind == 'vélo'", [1, 3]), ("kind == ''", [4]),
    ("kind == label", [0]), ("label == 'Car' or kind == 'ca'", []),
    ("not (label == 'bus') and n > 0", [2, 3]), ("(label) == in[4].label", [1, 4]),
    ("kind != in[2].kind", [0, 1, 3, 4]), ("kind == in[5].kind", [])])
def test_filter_compares_text(where, kept):
    (table,) = records(sgrun(chain(traffic(), node("filter", where=where), node("sink", path="-"))))
    assert [row["n"] for row in table["rows"]] == kept


def test_text_decides_a_value_and_may_be_compared_from_the_command_line():
    path = chain(traffic(), node("expr", value="in[1].label == 'bus' ? 7 : 8"),
                 node("sink", path="-"))
    assert records(sgrun(path))[0]["value"] == 7
    assert records(sgrun(path, "n1.value='first' != in[0].kind"))[0]["value"] == 1


@pytest.mark.parametrize("where, message", [
    *((where, "can only be compared with other text") for where in [
        "§kind", "§'a'", "§label == 1", "n != §'1'", "§kind < 'b'", "n + §label", "-§kind",
        "+§kind == 'a'", "not §kind == 'a'", "abs(§kind)", "n ? §'a' : 'b'", "§kind ? 1 : 0",
        "n and §in[0].kind", "kind == 'a' == §'b'"]),
    ("max(§in.kind) > 0", "max needs a column of numbers"),
    ("kind == §'car", "no closing '"),
    ("kind == §car", "the names here are n, class, kind, label, in")])
def test_any_other_use_of_text_is_shown_where_it_is(where, message):
    traffic()
    line = f'  b: {{type: filter, in: a, where: "{where}"}}'
    Path("g.yaml").write_text("nodes:\n  a: {type: source, path: in.jsonl}\n"
                              f"{line.replace('§', '')}\n  c: {{type: sink, in: b}}")
    error = sgrun("g.yaml", status=2).stderr
    assert f"g.yaml:3:{line.index('§') + 1}: " in error and message in error


def test_text_reaches_pixels_through_a_value_of_its_own(device):
    nodes = dict(rows=traffic(), photo=node("source", path=save_frames([noise(4, 4)])),
                 out=node("sink", "masked", path="out.npy"))
    direct = node("expr", {"a": "photo", "b": "rows"}, value="a * (b[0].kind == 'car')")
    assert "an expr node that has no image" in sgrun(graph(**nodes, masked=direct), status=2).stderr
    sgrun(graph(**nodes, car=node("expr", "rows", value="in[0].kind == 'car'"),
                masked=node("expr", {"a": "photo", "b": "car"}, value="a * b")), device=device)
    assert np.array_equal(np.load("out.npy"), noise(4, 4))


def test_text_is_no_side_of_a_box():
    Path("in.jsonl").write_text('{"rows": [{"x": "1", "y": 1, "width": 1, "height": 1}]}')
    path = chain(node("source", path="in.jsonl"), node("track"), node("sink"))
    assert 'no column "x" of numbers' in sgrun(path, status=2).stderr


def test_text_is_in_an_elements_messages():
    require_gstreamer()
    Path("in.jsonl").write_bytes(b'{"rows": [{"x": 1, "y": 1, "width": 5, "height": 5, '
                                 b'"kind": "bus"}, {"x": 1, "y": 1, "width": 5, "height": 5, '
                                 b'"kind": "\xff"}]}')
    path = graph(video=node("source"), rows=node("source", path="in.jsonl"),
                 drawn=node("overlay", {"image": "video", "table": "rows"}),
                 out=node("sink", "drawn"), kept=node("filter", "rows", where="kind != ''"),
                 told=node("sink", "kept", path="-"))
    said = subprocess.check_output(
        f"gst-launch-1.0 -m videotestsrc num-buffers=1 ! streamgraph graph={path} device=cpu "
        "input=video post-messages=true ! fakesink", shell=True, text=True,
        timeout=60).replace("\\", "")
    assert re.findall(r'kind=\(string\)"*([^";]*)', said) == ["bus", "?"]
