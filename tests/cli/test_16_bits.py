"""gray16 in blur, morphology, histogram, threshold and binarize, against OpenCV and NumPy."""
import csv

import cv2
import numpy as np
import pytest

from support import (apply, chain, either_source, graph, node, noise, outputs, packaged, records,
                     save_frames, sgrun)

EMPTY = 99999


def coins(bits):
    """With grain in the low bits, so that most levels occur."""
    image = cv2.imread(str(packaged("skimage/coins.png")[0]), cv2.IMREAD_GRAYSCALE)[150:240, :200]
    return np.uint16(image) << bits - 8 | noise(*image.shape, dtype=np.uint16) >> 24 - bits


def samples():
    shapes = [(1, 1), (1, 9), (7, 1), (2, 3), (37, 261), (45, 500)]
    return [coins(12), np.full((9, 40), 65535, np.uint16),
            *(noise(*shape, dtype=np.uint16) for shape in shapes)]


def assert_equal(results, expected):
    for result, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(result, wanted, strict=True)


def fan_out(images, nodes, device):
    """Each node's results, from one run."""
    wired = {f"n{i}": {**each, "in": "photo"} for i, each in enumerate(nodes)}
    sinks = {f"out-{name}": node("sink", name, path=f"{name}-%d.npy") for name in wired}
    sgrun(graph(photo=node("source", path=save_frames(images)), **wired, **sinks), device=device)
    return [[np.load(f"{name}-{frame}.npy") for frame in range(len(images))] for name in wired]


def otsu(image):
    return cv2.threshold(image, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_OTSU)


def levels(images, device, kind="threshold", **params):
    return [int(level) for level in
            apply(images, node("histogram"), node(kind, **params), device=device)]


def masks(images, device, binarize={}, **params):
    sgrun(graph(photo=node("source", path=save_frames(images)), hist=node("histogram", "photo"),
                level=node("threshold", "hist", **params),
                mask=node("binarize", {"image": "photo", "threshold": "level"}, **binarize),
                out=node("sink", "mask", path="%d.npy")), device=device)
    return outputs(len(images))


def test_blur_has_opencvs_bytes(device):
    cases = [(size, 0) for size in range(1, 32, 2)] + [
        (3, 0.1), (3, 0.25), (3, 9), (5, 1.1), (9, 0.6), (15, 3.3), (31, 2), (31, 40)]
    images = samples()
    blurred = fan_out(images, [node("blur", size=size, sigma=sigma) for size, sigma in cases],
                      device)
    for (size, sigma), results in zip(cases, blurred):
        assert_equal(results, [cv2.GaussianBlur(image, (size, size), sigma) for image in images])


def test_morphology_has_opencvs_bytes(device):
    cases = [(op, size) for op in ("erode", "dilate", "open", "close") for size in (2, 3, 8, 41)]
    images = samples()
    changed = fan_out(images, [node("morphology", op=op, size=size) for op, size in cases], device)
    for (op, size), results in zip(cases, changed):
        square, code = np.ones((size, size), np.uint8), getattr(cv2, f"MORPH_{op.upper()}")
        assert_equal(results, [cv2.morphologyEx(image, code, square) for image in images])


def test_histogram_counts_every_level(device):
    images = [*samples(), noise(700, 900, dtype=np.uint16) >> 4]
    assert_equal(apply(images, node("histogram"), device=device),
                 [np.uint32(cv2.calcHist([image], [0], None, [65536], [0, 65536])[:, 0])
                  for image in images])


@pytest.mark.parametrize("kind", ["threshold", "host-threshold"])
def test_otsu_is_opencvs(kind, device):
    images = [coins(10), coins(12), coins(16), np.full((3, 3), 700, np.uint16), np.uint8([[9, 70]]),
              noise(200, 300, dtype=np.uint16)]
    # In a run of levels that do not occur, OpenCV's rounding decides. All give the same mask.
    lowest = [image[image <= otsu(image)[0]].max(initial=0) for image in images]
    assert levels(images, device, kind) == lowest


@either_source(packaged=["skimage/coins.png"], data=["count/nuclei16.png", "depth/*.png"])
def test_real_pictures_get_opencvs_mask(pictures, device):
    images = [cv2.imread(str(path), cv2.IMREAD_ANYDEPTH).astype(np.uint16) for path in pictures[:4]]
    assert_equal(masks(images, device), [np.uint8(otsu(image)[1]) for image in images])


def test_the_other_methods(device):
    images = [coins(10), coins(16)]
    assert levels(images, device, method="mean", offset=-300) == [
        int(image.mean()) - 300 for image in images]
    for percentile in (0, 37.5, 100):
        assert levels(images, device, method="percentile", percentile=percentile) == [
            np.percentile(image, percentile, method="inverted_cdf") for image in images]
    assert levels(images, device, offset=65535) == [65535, 65535]


def test_triangle_sees_no_valley_between_spread_levels(device):
    tail = np.uint8(np.random.default_rng(1).gamma(2, 12, (300, 300)).clip(0, 150) + 20)
    for image, step in ((tail, 1), (255 - tail, -1)):
        level = cv2.threshold(image, 0, 255, cv2.THRESH_BINARY | cv2.THRESH_TRIANGLE)[0]
        plain, spread = levels([np.uint16(image), np.uint16(image) << 8], device, method="triangle")
        assert plain == level and abs(spread / 256 - (level - step)) < 1.01


def test_min_contrast_counts_the_images_own_levels(device):
    images = [np.uint16([[low, low, high]]) for low, high in
              ((1000, 1299), (1000, 1300), (9999, 20000), (800, 800))]
    assert levels(images, device, min_contrast=300) == [EMPTY, 1000, 9999, EMPTY]
    assert_equal(masks(images, device, {"empty": "white"}, min_contrast=300),
                 np.uint8([[[255, 255, 255]], [[0, 0, 255]], [[0, 0, 255]], [[255, 255, 255]]]))


def test_a_formula_knows_an_empty_scene_of_16_bits(device):
    images = [np.uint16([[9999, 20000]]), np.uint16([[800, 810]])]
    sgrun(graph(photo=node("source", path=save_frames(images)), hist=node("histogram", "photo"),
                level=node("threshold", "hist", min_contrast=300),
                mask=node("binarize", {"image": "photo", "threshold": "level"}, empty="white"),
                half=node("expr", "mask", value="in / 5"), out=node("sink", "half", path="%d.npy")),
          device=device)
    assert_equal(outputs(2), np.uint8([[[0, 51]], [[51, 51]]]))


def test_binarize_takes_a_level_of_16_bits(device):
    cases = [(0, False), (127, False), (9999, True), (40000, False), (65535, True)]
    images = samples()
    nodes = [node("binarize", level=level, invert=invert) for level, invert in cases]
    for (level, invert), results in zip(cases, fan_out(images, nodes, device)):
        assert_equal(results, [np.uint8((image > level) != invert) * 255 for image in images])


def test_records_hold_every_level():
    image = coins(16)
    source, counts = node("source", path=save_frames([image])), np.bincount(image.flat, None, 65536)
    done = sgrun(chain(source, node("histogram"), node("sink", path="-")))
    assert records(done)[0]["bins"] == list(counts)
    sgrun(chain(source, node("histogram"), node("sink", path="bins.csv")))
    with open("bins.csv") as file:
        (row,) = csv.DictReader(file)
    assert [int(row[f"bin{level}"]) for level in range(65536)] == list(counts)


def test_a_csv_file_keeps_one_depth():
    source = node("source", path=save_frames([noise(3, 3), coins(12)]))
    done = sgrun(chain(source, node("histogram"), node("sink", path="bins.csv")), status=1)
    assert "the columns have changed" in done.stderr


@pytest.mark.parametrize("wires, params, said", [
    ("deep", {}, "set level, wire threshold, or put a to-8bit node"),
    ("gray", {"level": 256}, "level 256 is too large for gray8"),
    ({"image": "deep", "threshold": "of-gray"}, {}, "has 16 bits, but its level is picked from"),
    ({"image": "gray", "threshold": "of-deep"}, {}, "has 8 bits, but its level is picked from")])
def test_a_level_of_the_wrong_depth_is_refused(wires, params, said):
    nodes = {"deep": node("source", path=save_frames([coins(12)])), "gray": node("to-8bit", "deep")}
    for name in list(nodes):
        nodes |= {f"{name}-bins": node("histogram", name),
                  f"of-{name}": node("threshold", f"{name}-bins")}
    path = graph(**nodes, mask=node("binarize", wires, **params), out=node("sink", "mask"))
    assert said in sgrun(path, status=2).stderr


@pytest.mark.parametrize("param", ["offset", "min-contrast"])
def test_8_bits_refuse_a_step_of_16(param):
    path = chain(node("source"), node("blur-gray"), node("histogram"),
                 node("threshold", **{param: 256}), node("sink"))
    assert f"{param} 256 is too large" in sgrun(path, status=2).stderr
