"""The main job against OpenCV, and the copies that it makes."""
import json
import os
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import (BINARIZE, GRAPHS, HAS_READER, RESIDENT, WITHOUT_READER, data, either_source,
                     graph, link_into, node, noise, not_on_sim, records, save_frames, sgrun)


def opencv_mask(path):
    gray = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2GRAY)
    return cv2.threshold(cv2.GaussianBlur(gray, (5, 5), 0), 0, 255, cv2.THRESH_OTSU)[1]


def levels(images, device, **params):
    """From both nodes, which have to agree."""
    found = records(sgrun(graph(
        photo=node("source", path=images if isinstance(images, str) else save_frames(images)),
        gray=node("blur-gray", "photo", size=1), hist=node("histogram", "gray"),
        host=node("host-threshold", "hist", **params), own=node("threshold", "hist", **params),
        a=node("sink", "host", path="-"), b=node("sink", "own", path="-")), device=device))
    values = [record["value"] for record in found]
    assert values[::2] == values[1::2]
    return values[::2]


@pytest.mark.parametrize("job", [[BINARIZE], [RESIDENT], [RESIDENT, "--no-fuse"]],
                         ids=["host-step", "resident", "unfused"])
@either_source(packaged=["opencv/*.jpg", "opencv/*.png", "skimage/page.png", "skimage/text.png"],
               data=["documents/*", "pairs/*", "depth/*color*", "jpeg/*"])
@not_on_sim
@pytest.mark.sampled
def test_masks_equal_opencv(device, job, pictures):
    # OpenCV's CMYK is a rough approximation, so that file has a test of its own.
    photos = [path for path in pictures if "cmyk" not in path.name and "gt" not in path.name]
    # OpenCV ignores alpha, where these graphs would lay a picture on white.
    sgrun(*job, f"photo.path={link_into('in', photos)}", "photo.background=none",
          "out.path={name}.png", device=device)
    for path in photos:
        mask = cv2.imread(f"{path.stem}.png", cv2.IMREAD_UNCHANGED)
        assert np.array_equal(mask, opencv_mask(path)), path


def test_levels_of_the_scans(device):
    folder = data("documents")[0]
    scans = f"{folder}/{{2john.ppm,dibco2009_h04.png,dibco2009_p04.png,hdibco2016_10.png}}"
    assert levels(scans, device) == [159, 152, 139, 130]


def test_blur_equals_opencv_at_every_size(device):
    images = [noise(*shape, 3) for shape in [(1, 1), (1, 9), (9, 1), (2, 3), (40, 65), (301, 777)]]
    settings = [(size, sigma) for size in range(1, 32, 2) for sigma in (0, 0.1, 0.7, 2.5, 30)]
    nodes = {"photo": node("source", path=save_frames(images))}
    for i, (size, sigma) in enumerate(settings):
        nodes[f"blur{i}"] = node("blur-gray", "photo", size=size, sigma=sigma)
        nodes[f"out{i}"] = node("sink", f"blur{i}", path=f"{i}-%d.npy")
    sgrun(graph(**nodes), device=device)
    for i, (size, sigma) in enumerate(settings):
        for frame, image in enumerate(images):
            gray = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
            expected = cv2.GaussianBlur(gray, (size, size), sigma)
            assert np.array_equal(np.load(f"{i}-{frame}.npy"), expected), (size, sigma, frame)


def test_otsu_on_hard_cases(device):
    large = np.full((4096, 8192), 250, np.uint8)
    large[:1024] = 50
    images = [np.full((9, 9), 77, np.uint8), np.uint8([[0, 0, 255, 255]]), np.uint8([[10, 20, 30]]),
              large]
    assert levels(images, device) == [0, 0, 10, 50]


def test_offset_is_clamped(device):
    images = [np.uint8([[240, 250]]), np.uint8([[10, 250]])]
    assert levels(images, device, offset=30) == [255, 40]
    assert levels(images, device, offset=-30) == [210, 0]


def test_other_methods(device):
    rng = np.random.default_rng(1)
    tails = [np.clip(rng.gamma(2, scale, (60, 70)) + 9, 0, 250).astype(np.uint8)
             for scale in (3, 9, 20, 40)]
    images = tails + [255 - image for image in tails]
    triangle = [int(cv2.threshold(image, 0, 255, cv2.THRESH_TRIANGLE)[0]) for image in images]
    assert levels(images, device, method="triangle") == triangle
    assert levels(images, device, method="mean") == [int(image.mean()) for image in images]
    for share, rank in [(0, 0), (12.5, 524), (100, 4199)]:
        expected = [np.sort(image, axis=None)[rank] for image in images]
        assert levels(images, device, method="percentile", percentile=share) == expected


def test_histogram_reaches_the_last_bin(device):
    done = sgrun(graph(photo=node("source", path=save_frames([np.uint8([[254, 255]])])),
                       hist=node("histogram", "photo"), out=node("sink", "hist", path="-")),
                 device=device)
    assert records(done) == [{"frame": 0, "sink": "out", "name": "0", "bins": [0] * 254 + [1, 1]}]


def test_a_mask_is_unchanged_or_inverted(device):
    save_frames([np.uint8([[0, 0, 255, 255]])])
    for invert, expected in [("false", [0, 0, 255, 255]), ("true", [255, 255, 0, 0])]:
        sgrun(BINARIZE, "photo.path=in", "gray.size=1", f"mask.invert={invert}", "out.path=m.npy",
              device=device)
        assert np.load("m.npy").tolist() == [expected]


@pytest.mark.parametrize("job", [BINARIZE, RESIDENT], ids=["host-step", "resident"])
def test_copies_are_the_fewest_and_as_planned(device, job):
    there = f"{device}:0"
    expected = [("photo", "host", there, 6220800), ("hist", there, "host", 1024),
                ("level", "host", there, 4), ("mask", there, "host", 2073600)]
    expected = [] if device == "cpu" else expected if job == BINARIZE else expected[::3]
    steps = json.loads(sgrun(job, "--plan=json", device=device).stdout)["steps"]
    assert [(s["value"], s["from"], s["to"], s["bytes"]) for s in steps
            if s["kind"] == "copy"] == expected
    assert any(step.get("nodes", [])[:2] == ["gray", "hist"] for step in steps)

    stats = json.loads(sgrun(job, "photo.frames=9", "out.path=", "--stats=-", device=device).stdout)
    assert stats["frames"] == 9
    assert stats["copies"] == {"count": 9 * len(expected), "bytes": 9 * sum(c[3] for c in expected)}
    assert all(step["count"] == 9 for step in stats["steps"])


# test_networks.py runs those that need a model.
@pytest.mark.parametrize("path", [path for path in sorted(GRAPHS.glob("*.yaml"))
                                  if "net.model" not in path.read_text()],
                         ids=lambda path: path.stem)
def test_shipped_graphs_give_the_same_bytes_everywhere(device, path):
    if "type: barcode" in path.read_text() and not HAS_READER:
        pytest.skip(WITHOUT_READER)

    def outputs(folder, *args, **options):
        os.mkdir(folder)
        # A video file states when it was made.
        frames = ["out.path=%d.npy"] if path.stem == "record-events" else []
        text = sgrun(path, *frames, *args, cwd=folder, **options).stdout
        return text, {file.name: file.read_bytes() for file in Path(folder).iterdir()}

    plain = outputs("plain", "--threads=1", "--in-flight=1", "--no-fuse")
    assert plain[0] or plain[1]
    assert outputs("fast", "--threads=5", device=device) == plain
