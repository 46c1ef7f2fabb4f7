"""The tensor node against OpenCV and NumPy, and tensors in files."""
import cv2
import numpy as np
import pytest

from support import apply, chain, graph, node, noise, outputs, packaged, records, save_frames, sgrun
from tracks import box, save_scene

IMAGENET = dict(scale=1 / 255, mean=[0.485, 0.456, 0.406], std=[0.229, 0.224, 0.225])


def expected(rgb, width, height, fit="stretch", align="center", pad=0, order="rgb", scale=1,
             mean=0, std=1, layout="nchw", dtype="f32"):
    ratios = np.array([width, height]) / rgb.shape[1::-1]
    ratios = {"stretch": ratios, "letterbox": ratios.min(), "crop": ratios.max()}[fit]
    size = np.maximum(np.rint(np.array(rgb.shape[1::-1]) * ratios).astype(int), 1)
    pixels = {"rgb": rgb, "bgr": rgb[..., ::-1], "gray": cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)}
    resized = cv2.resize(pixels[order], tuple(map(int, size)), interpolation=cv2.INTER_LINEAR_EXACT)
    x, y = np.abs(size - (width, height)) // 2 * (align == "center")
    fitted = np.full((height, width, 1 if order == "gray" else 3), pad, np.float32)
    if fit == "crop":
        fitted[:] = np.atleast_3d(resized)[y:y + height, x:x + width]
    else:
        fitted[y:y + size[1], x:x + size[0]] = np.atleast_3d(resized)
    values = (fitted * np.float32(scale) - np.float32(mean)) / np.float32(std)
    values = {"f32": values, "f16": np.float16(values),
              "u8": np.uint8(np.clip(np.rint(values), 0, 255))}[dtype]
    return (values.transpose(2, 0, 1) if layout == "nchw" else values)[None]


def same(a, b):
    return a.dtype == b.dtype and np.array_equal(a, b)


@pytest.mark.parametrize("params", [
    dict(width=416, height=416, fit="letterbox", align="top-left", pad=114, order="bgr"),
    dict(width=224, height=224, fit="crop", **IMAGENET),
    dict(width=97, height=64, fit="letterbox", pad=7, layout="nhwc", dtype="f16", **IMAGENET),
    dict(width=60, height=75, layout="nhwc", dtype="u8", scale=1.5, mean=20),
    dict(width=28, height=28, fit="crop", align="top-left", order="gray", std=255)])
def test_a_tensor_has_the_bytes_of_opencv_and_numpy(device, params):
    photo = cv2.imread(str(packaged("opencv/fruits.jpg")[0]))[..., ::-1]
    images = [photo, noise(301, 77, 3), noise(9, 30, 3), noise(1, 1, 3)]
    for image, tensor in zip(images, apply(images, node("tensor", **params), device=device)):
        assert same(tensor, expected(np.ascontiguousarray(image), **params))


def test_every_format_is_read_as_its_rgb(device):
    np.save("in.npy", noise(75, 133, 3))
    formats = ["gray8", "gray16", "bgra", "argb", "nv12", "i420", "yuy2", "f32", "f32x3", "lab",
               "hsv"]
    nodes = {"photo": node("source", path="in.npy")}
    for name in formats:
        space = dict(matrix="bt709", range="full") if name == "i420" else {}
        nodes.update({name: node("convert", "photo", format=name, **space),
                      f"{name}-rgb": node("convert", name, format="rgb"),
                      f"{name}-tensor": node("tensor", name, width=50, height=90)})
        for result in f"{name}-rgb", f"{name}-tensor":
            nodes[f"{result}-out"] = node("sink", result, path=f"{result}.npy")
    sgrun(graph(**nodes), device=device)
    for name in formats:
        assert same(np.load(f"{name}-tensor.npy"), expected(np.load(f"{name}-rgb.npy"), 50, 90))


@pytest.mark.parametrize("kind, params", [
    ("rgb", dict(width=32, height=48, fit="letterbox", pad=114, order="bgr")),
    ("nv12", dict(width=50, height=50, fit="crop", dtype="f16", **IMAGENET)),
    ("yuy2", dict(width=21, height=33, layout="nhwc", dtype="u8")),
    ("gray8", dict(width=28, height=28, order="gray", std=255))])
def test_each_box_is_read_as_a_picture_of_its_own(device, kind, params):
    """The last lies outside, and the tensor has one place to spare."""
    boxes = [(0, 0, 201, 133), (31, 17, 100, 9), (200, 132, 1, 1), (7, 40, 13, 500), (300, 0, 9, 9)]
    sgrun(graph(photo=node("source", path=save_frames([noise(133, 201, 3)] * 2)),
                boxes=node("source", path=save_scene([[box(*each) for each in boxes],
                                                      [box(9)] * 6])),
                image=node("convert", "photo", format=kind),
                rgb=node("convert", "image", format="rgb"),
                crops=node("tensor", {"image": "image", "table": "boxes"}, max_rows=6, **params),
                a=node("sink", "rgb", path="rgb%d.npy"), b=node("sink", "crops", path="%d.npy")),
          device=device)
    crops, rgb = np.load("0.npy"), np.load("rgb0.npy")
    for (x, y, width, height), crop in zip(boxes[:4], crops):
        assert same(crop, expected(rgb[y:y + height, x:x + width].copy(), **params)[0])
    assert len(crops) == 6 and not crops[4:].any()


def test_a_file_holds_any_tensor_exactly(device):
    numbers = np.random.default_rng(0).uniform(0, 100, (2, 3, 1, 5, 4))
    arrays = [numbers.astype(kind) for kind in "f2 f4 f8 u1 u2 u4 u8 i1 i2 i4 i8 ? >f4".split()]
    arrays += [np.asfortranarray(numbers), np.array(7.5), np.arange(3)]
    sgrun(chain(node("source", path=save_frames(arrays), array="tensor"), node("delay"),
                node("sink", path="%d.npy")), device=device)
    for array, copy in zip(arrays, outputs(len(arrays))):
        assert same(copy, array.astype(array.dtype.newbyteorder("<"), order="C"))


def test_a_source_gives_a_tensor_to_a_node_that_needs_one(device):
    np.save("rows.npy", np.float32([[[1, 2, 4, 8, 0.5, 3]]]))
    path = chain(node("source", path="rows.npy"), node("detect", layout="rows"),
                 node("sink", path="-"))
    assert records(sgrun(path, device=device))[0]["rows"] == [
        {"x": 1, "y": 2, "width": 3, "height": 6, "score": 0.5, "class": 3}]
    picture = packaged("opencv/fruits.jpg")[0]
    assert "put a tensor node" in sgrun(path, f"n0.path={picture}", status=1).stderr
    np.save("rows.npy", np.zeros((1, 0, 6)))
    assert "f64 [1, 0, 6] is empty" in sgrun(path, status=1).stderr
    drawn = chain(node("source"), node("detect", layout="rows"), node("sink", path="-"))
    assert "tensor" in sgrun(drawn, status=2).stderr


@pytest.mark.parametrize("params, path, words", [
    (dict(width=8), "a.npy", "both width and height"),
    (dict(std=[1, 0, 1]), "a.npy", "cannot be 0"),
    (dict(mean=[1, 2]), "a.npy", "one number, or three"), ({}, "a.csv", "use one of .npy"),
    (dict(width=30000, height=30000), "a.npy", "f32 [1, 3, 30000, 30000] is too large")])
def test_mistakes_are_explained(params, path, words):
    mistaken = chain(node("source"), node("tensor", **params), node("sink", path=path))
    assert words in sgrun(mistaken, status=2).stderr


def test_detect_keeps_the_best_boxes_and_counts_them_all(device):
    scores = np.random.default_rng(0).permutation(np.linspace(0.6, 0.9, 200, dtype=np.float32))
    np.save("rows.npy", np.float32([[[9 * x, 0, 9 * x + 5, 5, score, 0]
                                     for x, score in enumerate(scores)]]))
    done = sgrun(graph(rows=node("source", path="rows.npy"),
                       found=node("detect", "rows", layout="rows", max_boxes=7),
                       count=node("expr", "found", value="count(in)"),
                       a=node("sink", "found", path="-"), b=node("sink", "count", path="-")),
                 device=device)
    found = {record["sink"]: record for record in records(done)}
    assert [row["x"] // 9 for row in found["a"]["rows"]] == list(np.argsort(-scores)[:7])
    assert found["b"]["value"] == 200 and "room for 7 of the 200" in done.stderr


def test_normals_are_read_as_their_picture(device):
    np.save("depth.npy", np.uint16(1000 + 3 * np.abs(np.indices((40, 60)) - 20).sum(0)))
    sgrun(graph(depth=node("source", path="depth.npy"),
                normals=node("normal-map", "depth", fx=300, fy=300, cx=30, cy=20),
                rgb=node("convert", "normals", format="rgb"), input=node("tensor", "normals"),
                a=node("sink", "rgb", path="rgb.npy"), b=node("sink", "input", path="input.npy")),
          device=device)
    picture = np.load("rgb.npy")
    assert picture.min() < 100 and same(np.load("input.npy"), expected(picture, 60, 40))
