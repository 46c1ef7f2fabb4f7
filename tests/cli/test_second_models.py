"""A model that looks at each of a table's boxes, and classify, which gives the rows its answers."""
import json
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest

from networks import fetched, require_runtime
from onnx_files import op, port, save
from support import graph, node, packaged, records, save_frames, sgrun
from tracks import box, save_scene

NAMES = ["red", "grün", "=blue"]
PATCHES = 12


def model(batch="n"):
    """It gives a picture's mean colour, so the class is its brightest channel."""
    require_runtime()
    return save("model.onnx", [op("ReduceMean", "images", "out", axes=[2, 3], keepdims=0)],
                [port("images", "float32", [batch, 3, 8, 8])], [port("out", "float32", [batch, 3])],
                metadata={"names": str(NAMES)})


def camera(name, path, counts, seed=0):
    """Returns its nodes, and the rows that they should give. Each box is a patch of one colour."""
    random = np.random.default_rng(seed)
    colours = random.integers(0, 256, (len(counts), PATCHES, 3), np.uint8)
    scene = [[box(10 * int(patch), 0, 10, 10) for patch in random.permutation(PATCHES)[:count]]
             for count in counts]
    images = [np.repeat(each[None], 10, 0).repeat(10, 1) for each in colours]
    nodes = dict(video=node("source", path=save_frames(images, name)),
                 boxes=node("source", path=save_scene(scene, path=f"{name}.jsonl")),
                 crops=node("tensor", {"image": "video", "table": "boxes"}),
                 net=node("infer", "crops", model=path),
                 kinds=node("classify", {"scores": "net", "table": "boxes"}, name="hue"),
                 out=node("sink", "kinds", path="-"))
    return nodes, [[{**row, "hue": NAMES[each[row["x"] // 10].argmax()],
                     "hue_score": each[row["x"] // 10].max()} for row in rows]
                   for rows, each in zip(scene, colours)]


def rows_of(done, sink="out"):
    return [each["rows"] for each in records(done) if each["sink"] == sink]


@pytest.mark.parametrize("batch, options",
                         [("n", []), ("n", ["net.max-batch=5"]), (1, []), (5, [])])
def test_each_row_gets_the_class_of_its_box(batch, options, device):
    nodes, expected = camera("a", model(batch), [3, 0, 12, 1, 0, 0, 7, 5, 6])
    done = sgrun(graph(**nodes), *options, device=device)
    assert rows_of(done) == expected and "node" not in done.stderr


@pytest.mark.parametrize("batch", ["n", 7])
def test_the_boxes_of_several_cameras_share_a_batch(batch, device):
    path, site, expected = model(batch), {}, {}
    frames = 600 if device == "cuda" else 60
    for seed, name in enumerate("abcd"):
        counts = np.random.default_rng(seed).integers(0, 5, frames)
        nodes, expected[name] = camera(name, path, counts, seed)
        Path(f"{name}.yaml").write_text(json.dumps({"nodes": nodes}))
        site[name] = node("graph", path=f"{name}.yaml", **{"out.path": "-"})
    done = sgrun(graph(**site), "--threads=4", "--stats=stats.json", device=device)
    assert {name: rows_of(done, f"{name}.out") for name in site} == expected
    assert max(each["size"] for each in json.loads(Path("stats.json").read_text())["batches"]) > 1


def test_an_empty_table_runs_no_model(device):
    nodes, _ = camera("a", model(), [0, 2, 0, 0, 1])
    sgrun(graph(**nodes, scores=node("sink", "net", path="scores/%d.npy")), device=device)
    assert sorted(file.name for file in Path("scores").iterdir()) == ["1.npy", "4.npy"]


def test_where_the_model_rests_the_rows_have_no_answer(device):
    nodes, expected = camera("a", model(), [2] * 4)
    expected[1::2] = [[{**row, "hue": "", "hue_score": None} for row in rows]
                      for rows in expected[1::2]]
    assert rows_of(sgrun(graph(**nodes), "crops.every=2", device=device)) == expected


@pytest.mark.parametrize("every", [1, 3, 4])
def test_rows_beyond_the_room_take_turns_and_are_said(every, device):
    nodes, expected = camera("a", model(), [PATCHES] * 24 * every)
    done = sgrun(graph(**nodes), "crops.max-rows=4", f"crops.every={every}", "--stats=stats.json",
                 device=device)
    answered = Counter()
    for rows, right in zip(rows_of(done), expected, strict=True):
        assert all(row == other or row["hue_score"] is None for row, other in zip(rows, right))
        answered.update(index for index, row in enumerate(rows) if row["hue"])
    assert sum(answered.values()) == 24 * 4 and min(answered[i] for i in range(PATCHES)) >= 5
    assert done.stderr.count("has room for 4 of the 12 rows") == 1
    assert json.loads(Path("stats.json").read_text())["overflowed"] == 24


def test_the_crops_are_cut_where_the_frame_is():
    path = graph(video=node("source"), gray=node("blur-gray", "video"), found=node("blobs", "gray"),
                 crops=node("tensor", {"image": "gray", "table": "found"}, width=8, height=8),
                 out=node("sink", "crops"))
    steps = json.loads(sgrun(path, "--plan=json", device="sim").stdout)["steps"]
    assert [step["value"] for step in steps if step.get("to") == "host"] == ["found", "crops"]


@pytest.mark.parametrize("changes, status, message", [
    ({"kinds": node("classify", "net")}, 2, "in: {scores: NODE, table: NODE}"),
    ({"kinds": node("detect", "net", layout="rows")}, 2, "only classify and text"),
    ({"few": node("filter", "boxes", where="x > 99"),
      "kinds": node("classify", {"scores": "net", "table": "few"})}, 2, "wire the same table"),
    ({"out": node("sink", "crops", path="a.npy"), "net": None, "kinds": None}, 2,
     "set width and height")])
def test_a_wrong_wire_is_explained(changes, status, message):
    nodes = {**camera("a", model(), [PATCHES])[0], **changes}
    path = graph(**{name: each for name, each in nodes.items() if each})
    assert message in sgrun(path, status=status).stderr


def test_resnet_names_each_photo_of_a_collage(device):
    names = "opencv/squirrel_cls.jpg", "opencv/orange.jpg", "skimage/coffee.png"
    photos = [cv2.imread(str(packaged(name)[0]))[..., ::-1] for name in names]
    collage, rows = np.zeros((600, 1800, 3), np.uint8), []
    for left, photo in zip((0, 600, 1200), photos):
        collage[:photo.shape[0], left:left + photo.shape[1]] = photo
        rows.append(box(left, 0, *photo.shape[1::-1]))
    resnet = str(fetched("resnet18.onnx"))
    [found] = rows_of(sgrun(graph(
        photo=node("source", path=save_frames([collage])),
        boxes=node("source", path=save_scene([rows])),
        crops=node("tensor", {"image": "photo", "table": "boxes"}),
        net=node("infer", "crops", model=resnet, preset="imagenet"),
        kinds=node("classify", {"scores": "net", "table": "boxes"}),
        out=node("sink", "kinds", path="-")), device=device))
    alone = records(sgrun("classify", f"photo.path={save_frames(photos)}", f"net.model={resnet}"))
    assert [row["kind"] for row in found] == ["335", "950", "967"]
    assert [row["kind_score"] for row in found] == pytest.approx(
        [each["rows"][0]["score"] for each in alone], abs=2e-3)
