"""Published models on real pictures, against the same work in NumPy, OpenCV and ONNX Runtime."""
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from networks import (best_boxes, boxes_in, fetched, reference_session, softmax, yolox,
                      yolox_corners)
from support import (SGRUN, chain, data, ffmpeg, graph, node, packaged, records,
                     require_gstreamer, save_frames, sgrun)

FRAMES = 50


def assert_same_boxes(got, expected):
    """Within a pixel and 0.01. Only a box that close to the least score may be missing."""
    for these, those in (got, expected), (expected, got):
        for box in these[these[:, 4] > 0.41]:
            assert (np.abs(those - box) <= [1, 1, 1, 1, 0.01, 0]).all(1).any(), (box, those)


def test_yolox_finds_what_its_reference_finds():
    require_gstreamer()
    [video], run = packaged("opencv/vtest.avi"), reference_session(yolox())
    planes = ffmpeg(f"-i {video} -frames {FRAMES} -f rawvideo -pix_fmt yuv420p", "-")
    found = records(sgrun("detect", f"video.path={video}", f"video.frames={FRAMES}",
                          f"net.model={yolox()}", f"found.labels={data('models/coco.txt')[0]}"))
    assert len(found) == FRAMES
    for frame, record in zip(np.frombuffer(planes, np.uint8).reshape(FRAMES, -1, 768), found):
        padded = np.full((416, 416, 3), 114, np.float32)
        padded[:312] = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2BGR_I420), (416, 312),
                                  interpolation=cv2.INTER_LINEAR_EXACT)
        [raw] = run(padded.transpose(2, 0, 1)[None])
        expected = best_boxes(yolox_corners(raw, 416, 416) * 768 / 416, raw[:, 4:5] * raw[:, 5:],
                              0.4, 0.45, across_classes=True)
        expected[:, :4] = np.clip(expected[:, :4], 0, [768, 576, 768, 576])
        assert_same_boxes(boxes_in(record), expected)
        assert {"person", "car"} <= {row["label"] for row in record["rows"]}


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_yolox_finds_the_same_on_the_gpu(device):
    video = cv2.VideoCapture(str(packaged("opencv/vtest.avi")[0]))
    frames = save_frames([video.read()[1][..., ::-1] for _ in range(FRAMES)])
    job = "detect", f"video.path={frames}", f"net.model={yolox()}"
    expected = records(sgrun(*job))
    for replay in "true", "false":
        done = sgrun(*job, "net.provider=cuda", f"net.replay={replay}", device=device)
        assert "model" not in done.stderr and len(records(done)) == FRAMES
        for got, record in zip(records(done), expected):
            assert len(got["rows"]) > 2
            assert_same_boxes(boxes_in(got), boxes_in(record))


def test_a_model_is_read_once_and_nothing_is_sent():
    model, nodes = yolox(), {}
    for name in "abc":
        nodes[name] = node("graph", path="detect", **{"net.model": str(model), "table.path": "-"})
    quiet = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    # strace makes every socket() fail, so nothing could leave even if this were broken.
    subprocess.run(["strace", "-fo", "calls", "-e", "trace=openat,socket", "-e",
                    "inject=socket:error=EACCES", SGRUN, graph(**nodes), "--device=cpu",
                    "--frames=1"], check=True, capture_output=True,
                   env={**quiet, "ASAN_OPTIONS": "detect_leaks=0"})
    calls = Path("calls").read_text()
    assert calls.count(f'{model.name}"') == 1 and "AF_INET" not in calls


def test_resnet_names_a_photo(device):
    model = fetched("resnet18.onnx")
    photos = [packaged(name)[0] for name in ("opencv/squirrel_cls.jpg", "opencv/orange.jpg",
                                             "skimage/coffee.png")]
    images = [cv2.imread(str(path))[..., ::-1] for path in photos]
    found = records(sgrun("classify", f"photo.path={save_frames(images)}", f"net.model={model}",
                          device=device))
    squirrel, orange, espresso = 335, 950, 967
    assert [record["rows"][0]["class"] for record in found] == [squirrel, orange, espresso]
    for image, record in zip(images, found if device == "cpu" else []):
        width = round(224 * image.shape[1] / image.shape[0])
        crop = cv2.resize(image, (width, 224), interpolation=cv2.INTER_LINEAR_EXACT)
        crop = crop[:, (width - 224) // 2:][:, :224] / 255
        tensor = np.float32((crop - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
        [scores] = softmax(reference_session(model)(tensor.transpose(2, 0, 1)[None]))
        assert [row["class"] for row in record["rows"]] == list(np.argsort(-scores)[:5])
        np.testing.assert_allclose([row["score"] for row in record["rows"]],
                                   np.sort(scores)[:-6:-1], atol=1e-4)


def test_a_segmenter_marks_lines_of_text(device):
    model = fetched("text.onnx")
    page = cv2.imread(str(packaged("skimage/page.png")[0]))
    np.save("page.npy", page)
    job = chain(node("source", path="page.npy"),
                node("tensor", width=768, height=384, order="bgr", mean=127.5, std=127.5),
                node("infer", model=str(model)), node("segment", min_score=0.3),
                node("sink", path="mask.npy"))
    sgrun(job, device=device)
    mask = np.load("mask.npy")
    if device == "cpu":
        large = cv2.resize(page, (768, 384), interpolation=cv2.INTER_LINEAR_EXACT)
        scores = reference_session(model)(np.float32(large / 127.5 - 1).transpose(2, 0, 1)[None])
        expected = 255 * (cv2.resize(scores[0, 0], page.shape[1::-1]) >= 0.3)
    else:
        sgrun(job)
        expected = np.load("mask.npy")
    assert np.count_nonzero(mask != expected) < 10
    _, _, boxes, _ = cv2.connectedComponentsWithStats(mask)
    assert 5 <= np.count_nonzero(boxes[1:, 2] > 150) <= 8


@pytest.mark.parametrize("every", [1, 3])
def test_people_are_counted_as_they_cross(device, every):
    """In these frames, two men walk across the line from right to left, one after the other."""
    require_gstreamer()
    [video] = packaged("opencv/vtest.avi")
    totals = records(sgrun("count-people", f"video.path={video}", "video.start=265",
                           "video.frames=30", f"net.model={yolox()}",
                           f"input.every={every}", "out.path=%d.ppm", device=device))
    assert [(each["entered"], each["left"]) for each in totals[5::12]] == [(0, 0), (0, 1), (0, 2)]
    assert totals[0]["count"] - totals[-1]["count"] == 2
    assert np.allclose(cv2.imread("29.ppm")[500, 400], (0, 208, 255), atol=2)


def test_the_detector_rests_until_something_moves(device):
    require_gstreamer()
    [video] = packaged("opencv/vtest.avi")
    tables = records(sgrun("detect-on-motion", f"video.path={video}", "video.frames=18",
                           f"net.model={yolox()}", device=device))
    assert [len(table["rows"]) for table in tables[:3]] == [0, 0, 0]
    for table in tables[9:]:
        people = [row for row in table["rows"] if row["class"] == 0]
        assert 3 <= len(people) <= 4
        assert {row["seen"] for row in people} == {table["frame"] % 3 == 0}
