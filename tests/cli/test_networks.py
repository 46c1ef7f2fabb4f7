"""infer, detect, classify and segment, on small models that are built here."""
import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from networks import (always, best_boxes, boxes_in, corners_of, require_runtime, softmax,
                      yolox_corners, yolox_grid)
from onnx_files import op, port, save
from support import DRAWN, GRAPHS, chain, graph, node, noise, outputs, records, save_frames, sgrun

# A picture of 240x80 is letterboxed into 96x64: 2.5 times smaller, and 16 rows down.
WIDTH, HEIGHT, CLASSES = 96, 64, 5
NAMES = "{0: 'cat', 1: \"it's a dog\", 2: 'a: b', 3: 'Käse', 4: 'bus'}"


def after(model, last, wires="net", *args, fit="letterbox", path="-", **options):
    return sgrun(graph(photo=node("source", width=240, height=80),
                       input=node("tensor", "photo", fit=fit),
                       net=node("infer", "input", model=model), last={**last, "in": wires},
                       out=node("sink", "last", path=path)), *args, **options)


def in_picture(rows):
    rows[:, :4] = np.clip((rows[:, :4] - [0, 16, 0, 16]) * 2.5, 0, [240, 80, 240, 80])
    return rows


def detector(layout):
    """The outputs of a model, and the boxes that they stand for."""
    random = np.random.default_rng(1)
    grid = yolox_grid(WIDTH, HEIGHT)
    count, size = len(grid), [WIDTH, HEIGHT] * 2
    centred = random.uniform([0, 17, 8, 8], [96, 47, 40, 30], (count, 4))
    corners, objectness = corners_of(centred), random.uniform(0, 1, (count, 1))
    scores = random.uniform(0, 1, (count, CLASSES)) ** 3
    logits = random.normal(-2, 2, (count, CLASSES))
    best = np.column_stack([scores.max(1), scores.argmax(1)])
    cells = np.hstack([centred[:, :2] / grid[:, 2:] - grid[:, :2],
                       np.log(centred[:, 2:] / grid[:, 2:])])
    assert np.allclose(yolox_corners(cells, WIDTH, HEIGHT), corners)
    arrays, scores, overlap = {
        "yolov5": ([np.hstack([centred, objectness, scores])], objectness * scores, 0.3),
        "yolov8": ([np.hstack([centred, scores]).T], scores, 0.3),
        "yolox": ([np.hstack([cells, objectness, scores])], objectness * scores, 0.3),
        "rows": ([np.hstack([corners, best])], scores, None),
        "detr": ([centred / size, logits], 1 / (1 + np.exp(-logits)), None),
        "detr softmax": ([centred / size, logits], softmax(logits)[:, :-1], None),
        "detr rows": ([np.hstack([centred / size, best])], scores, None),
        "detr scores": ([np.hstack([centred / size, scores])], scores, None),
        "yolo-nas": ([corners, scores], scores, 0.3),
        "boxes-scores": ([corners / size, scores], scores * [0, 1, 1, 1, 1], 0.3)}[layout]
    return ({name: np.float32(array[None]) for name, array in zip(["first", "second"], arrays)},
            in_picture(best_boxes(corners, scores, 0.4, overlap, layout == "yolox")))


@pytest.mark.parametrize("layout", ["yolov5", "yolov8", "yolox", "rows", "detr", "detr softmax",
                                    "detr rows", "detr scores", "boxes-scores", "yolo-nas"])
def test_each_layout_gives_its_boxes_in_the_pictures_pixels(device, layout):
    arrays, expected = detector(layout)
    wires = {"boxes": "net.first", "scores": "net.second"} if len(arrays) == 2 else "net"
    detect = node("detect", layout=layout.split()[0], min_score=0.4, overlap=0.3,
                  softmax="softmax" in layout)
    [record] = records(after(always(arrays), detect, wires, device=device))
    assert len(expected) > 5 and not record["overflow"]
    np.testing.assert_allclose(boxes_in(record), expected, atol=1e-3)


def test_half_floats_a_full_table_and_whole_boxes(device):
    rows = np.float16([[[-4, 16, 8, 24, 0.5, 1], [0, 0, 96, 15, 0.9, 0], [0, 0, 0, 0, 0, 0],
                        [8, 20, 16, 60, 0.75, 2], [1, 20, 2, 21, 0.25, 3]]])
    model, detect = always({"rows": rows}), node("detect", layout="rows", min_score=0)
    [record] = records(after(model, detect, "net", "last.max-boxes=2", device=device))
    assert boxes_in(record).tolist() == [[20, 10, 40, 80, 0.75, 2], [0, 0, 20, 20, 0.5, 1]]
    assert record["overflow"]
    [record] = records(after(model, detect, "net", "last.clip=false", device=device))
    assert boxes_in(record)[:3, :2].tolist() == [[0, -40], [20, 10], [-10, 0]]


def test_labels_come_from_a_file_as_people_save_it():
    Path("labels.txt").write_bytes("\ufeffcat \r\ndog\r\nhot dog\r\nbus\r\n\r\n".encode())
    model = always(detector("boxes-scores")[0], metadata={"names": NAMES})
    detect = node("detect", layout="boxes-scores", labels="labels.txt")
    [record] = records(after(model, detect, {"boxes": "net.first", "scores": "net.second"}))
    assert {row["class"]: row["label"] for row in record["rows"]} == {
        1: "cat", 2: "dog", 3: "hot dog", 4: "bus"}


def test_classify_gives_the_best_classes(device):
    logits = np.float32([[1, 3, -2, 3, 0.5]])
    model = always({"logits": logits}, metadata={"names": NAMES})
    [raw] = records(after(model, node("classify", top=9), device=device))
    assert [(row["class"], row["score"]) for row in raw["rows"]] == [
        (1, 3), (3, 3), (0, 1), (4, 0.5), (2, -2)]
    [record] = records(sgrun("classify", f"net.model={model}", "best.top=3", device=device))
    assert [row["label"] for row in record["rows"]] == ["it's a dog", "Käse", "cat"]
    np.testing.assert_allclose([row["score"] for row in record["rows"]],
                               softmax(logits)[0, [1, 3, 0]], rtol=1e-6)


def test_the_shipped_detector_draws_and_lists(device):
    model = always(detector("yolox")[0])
    done = sgrun(GRAPHS / "detect.yaml", f"net.model={model}", "out.path=%d.npy", "--frames=2",
                 device=device)
    assert [len(record["rows"]) > 5 for record in records(done)] == [True, True]
    assert outputs(2)[1].shape == (360, 640, 3)


@pytest.mark.parametrize("kind", ["one", "one logit", "best", "likely", "nhwc", "numbers"])
def test_a_mask_has_the_pictures_size(device, kind):
    logits = np.float32(np.random.default_rng(2).normal(0, 2, (16, 24, 3)))
    large = cv2.resize(logits, (240, 160))[40:120]
    classes, first = logits.transpose(2, 0, 1)[None], logits[None, None, ..., 0]
    numbers = logits.argmax(2)
    array, params, expected = {
        "one": (first, {}, large[..., 0] >= 0.5),
        "one logit": (first, dict(logits=True, min_score=0.3), large[..., 0] >= np.log(3 / 7)),
        "best": (classes, {}, large.argmax(2) != 0),
        "likely": (classes, {"class": 2, "logits": True, "min-score": 0.7},
                   softmax(large)[..., 2] >= 0.7),
        "nhwc": (logits[None], {"class": 1}, large.argmax(2) == 1),
        "numbers": (numbers[None], {"class": 1}, np.kron(numbers, np.ones((10, 10)))[40:120] == 1),
    }[kind]
    after(always({"map": array}), node("segment", **params), path="mask.npy", device=device)
    mask = np.load("mask.npy")
    assert mask.shape == (80, 240) and 0.05 < expected.mean() < 0.95
    assert np.count_nonzero(mask != 255 * expected) <= 2


def test_scores_that_cannot_be_make_no_mask_and_no_class(device):
    scores = np.full((1, 2, 16, 24), 0.25, np.float32)
    scores[0, 1, 3, 5] = 60
    options = dict(path="mask.npy", device=device)
    done = after(always({"map": scores}), node("segment"), "net", "--tap=last.ranges", **options)
    assert records(done)[0]["rows"] == [{"class": 0, "low": 0.25, "high": 0.25},
                                        {"class": 1, "low": 0.25, "high": 60}]
    assert "from 0.25 to 60, which are no probabilities; set logits" in after(
        always({"map": scores}), node("segment", min_score=0.5), status=2, **options).stderr
    scores[0, 1, 3, 5] = np.nan
    assert "not a number" in after(always({"map": scores}), node("segment"), status=2,
                                   **options).stderr
    assert "a score of nan" in after(always({"logits": scores[:, 1, 3]}), node("classify"),
                                     status=2, device=device).stderr


def test_what_a_crop_left_out_is_not_marked():
    after(always({"map": np.ones((1, 16, 24), np.float32)}), node("segment"), fit="crop",
          path="mask.npy")
    assert np.load("mask.npy").tolist() == [[0] * 60 + [255] * 120 + [0] * 60] * 80


def pooling(path="pool.onnx"):
    """Any size goes in. Concat has inputs of different sizes, and so uploads tables on CUDA."""
    require_runtime()
    ops = [op("MaxPool", "x", "most", kernel_shape=[2, 2], strides=[2, 2]),
           op("ReduceMin", "most", "least", axes=[1]), op("Concat", "most least", "y", axis=1)]
    return save(path, ops, [port("x", "float32", ["n", 3, "h", "w"])],
                [port("y", "float32", ["n", 4, "h", "w"])])


def pooled(image):
    height, width, _ = image.shape
    most = image.reshape(height // 2, 2, width // 2, 2, 3).max((1, 3)).transpose(2, 0, 1)
    return np.concatenate([most, most.min(0, keepdims=True)])[None]


@pytest.mark.parametrize("replay", [True, False])
def test_sizes_may_change_with_frames_in_flight(device, replay):
    sizes = [(40, 60)] * 14 + [(30, 20), (40, 60), (200, 300), (200, 300), (30, 20)]
    images = [noise(*size, 3, seed=seed) for seed, size in enumerate(sizes)]
    done = sgrun(chain(node("source", path=save_frames(images)), node("tensor"),
                       node("infer", model=pooling(), replay=replay), node("sink", path="%d.npy")),
                 "--in-flight=4", "--threads=4", device=device)
    assert "model" not in done.stderr
    for image, result in zip(images, outputs(len(images))):
        assert np.array_equal(result, pooled(image))


def test_ports_have_the_models_names_and_types(device):
    require_runtime()
    ops = [op("Cast", "bytes", "wide", to=1), op("Cast", "halves", "widened", to=1),
           op("Transpose", "wide", "planes", perm=[0, 3, 1, 2]),
           op("Sub", "widened planes", "apart"), op("ArgMax", "planes", "best", axis=1)]
    model = save("two.onnx", ops,
                 [port("bytes", "uint8", [1, 6, 8, 3]), port("halves", "float16", [1, 3, 6, 8])],
                 [port("apart", "float32", [1, 3, 6, 8]), port("best", "int64", [1, 1, 6, 8])])
    image = noise(6, 8, 3)
    sgrun(graph(photo=node("source", path=save_frames([image])), a=node("tensor", "photo"),
                b=node("tensor", "photo", scale=2),
                net=node("infer", {"halves": "b", "bytes": "a"}, model=model),
                x=node("sink", "net.apart", path="0.npy"),
                y=node("sink", "net.best", path="1.npy")), device=device)
    apart, best = outputs(2)
    assert np.array_equal(apart[0], image.transpose(2, 0, 1))
    assert best.dtype == np.int64 and np.array_equal(best[0, 0], image.argmax(2))


def test_cameras_share_a_model_of_any_size(device):
    model, nodes = pooling(), {}
    images = {name: [noise(size, size, 3, seed=seed) for seed in range(12)]
              for name, size in [("a", 64), ("b", 64), ("c", 20)]}
    for name, frames in images.items():
        nodes.update({name: node("source", path=save_frames(frames, name)),
                      f"{name}1": node("tensor", name),
                      f"{name}2": node("infer", f"{name}1", model=model),
                      f"{name}3": node("sink", f"{name}2", path=f"{name}%d.npy")})
    assert "model" not in sgrun(graph(**nodes), device=device).stderr
    for name, frames in images.items():
        for index, image in enumerate(frames):
            assert np.array_equal(np.load(f"{name}{index}.npy"), pooled(image))


def test_the_number_of_rows_may_depend_on_the_picture(device):
    require_runtime()
    ops = [op("Reshape", "x six", "all"), op("ReduceMax", "all", "most", axes=[1], keepdims=0),
           op("Greater", "most least", "some"), op("Compress", "all some", "y", axis=0)]

    def run(least, *args, **options):
        model = save("m.onnx", ops, [port("x", "float32", [1, 1, 4, 6])],
                     [port("y", "float32", ["rows", 6])],
                     {"six": np.array([4, 6]), "least": np.array(least, np.float32)})
        return sgrun(chain(node("source", path=save_frames(images), array="tensor"),
                           node("infer", model=model), node("sink", path="%d.npy")),
                     *args, device=device, **options)

    images = [np.float32(noise(1, 1, 4, 6) * (np.arange(4) < rows)[:, None]) for rows in (3, 0, 1)]
    run(0)
    for image, rows in zip(images, outputs(3)):
        assert np.array_equal(rows, np.pad(image[0, 0], ((0, 996), (0, 0))))
    message = run(0, "n1.max-rows=2", status=1).stderr
    assert "is f32 [3, 6], but there is room for f32 [2, 6]" in message
    images = [image - 9 for image in images]
    assert "set max-rows" in run(-1, status=1).stderr


def test_the_plan_says_where_the_model_runs(device):
    model, detect = always(detector("yolov8")[0]), node("detect", layout="yolov8")

    def steps(*args):
        return json.loads(after(model, detect, "net", "--plan=json", *args,
                                device=device).stdout)["steps"]

    provider = "CUDA provider" if device == "cuda" else "CPU provider"
    assert provider in json.dumps(steps())
    assert "CPU provider" in json.dumps(steps("net.provider=cpu"))
    copies = [step for step in steps() if step["kind"] == "copy"]
    assert len(copies) == {"cpu": 0, "sim": 4, "cuda": 2}[device]


def test_an_operator_that_cuda_lacks_falls_back(device):
    require_runtime()
    ops = [op("Neg", "x", "a"), op("Hardmax", "a", "b", axis=1), op("Neg", "b", "y")]
    shape = [1, 3, 6, 8]
    model = save("m.onnx", ops, [port("x", "float32", shape)], [port("y", "float32", shape)])
    images = [noise(6, 8, 3, seed=seed) for seed in range(6)]
    path = chain(node("source", path=save_frames(images)), node("tensor"),
                 node("infer", model=model), node("sink", path="%d.npy"))
    assert ("fall back to the CPU" in sgrun(path, "--plan", device=device).stdout) == (
        device == "cuda")
    sgrun(path, device=device)
    for image, result in zip(images, outputs(6)):
        assert np.array_equal(result[0].argmin(0), image.argmin(2))


@pytest.mark.parametrize("settings, status, words", [
    (["net.model="], 2, ["needs a model", "net.model"]),
    (["net.model=none.onnx"], 1, ["none.onnx", "No such file", "set model"]),
    (["net.model=."], 1, ["not a regular file"]),
    (["net.model=cut.onnx"], 1, ["cut.onnx is not a model", "download it again"]),
    (["net.provider=tensorrt"], 1, ["TensorRT provider"]),
    (["net.provider=cuda"], 1, ["CUDA provider"]),
    (["input.width=32"], 2, ['"images" takes f32 [1, 3, 64, 96], but gets f32 [1, 3, 64, 32]']),
    (["input.dtype=u8"], 2, ["but gets u8 [1, 3, 64, 96]", "dtype"]),
    (["last.in=net.frist"], 2, ['no output "frist"', "first"]),
    (["last.layout=auto"], 2, ["f32 [1, 126, 6]", "does not state its layout", "rows or detr"]),
    (["last.layout=yolov8"], 2, ["needs f32 or f16 [1, 4 + classes, candidates]", "[1, 126, 6]"]),
    (["last.layout=boxes-scores"], 2, ["and scores of", "gives f32 [1, 126, 6]"]),
    (["last.labels=none.txt"], 1, ["none.txt", "No such file"]),
    (["last.labels=cut.onnx"], 1, ["not a list of labels"]),
    (["last.layout=yolov5", "last.labels=two.txt"], 2, ["2 labels", "scores 1 class;"])])
def test_mistakes_are_explained(settings, status, words):
    model = always(detector("rows")[0])
    Path("cut.onnx").write_bytes(Path(model).read_bytes()[:2000])
    Path("two.txt").write_text("a\nb\n")
    message = after(model, node("detect", layout="rows"), "net", *settings, status=status).stderr
    assert all(each in message for each in words), message
    assert message.removeprefix(DRAWN).count("\n") == 1, message


def test_the_wrong_kind_of_output_is_explained():
    model = always({"map": np.zeros((2, 3, 16, 24), np.float32)})
    for kind in "classify", "segment":
        assert "gives f32 [2, 3, 16, 24]" in after(model, node(kind), status=2).stderr
