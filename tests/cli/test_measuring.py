"""median, bilateral, split, hysteresis, the shapes of blobs, and the least contrast of a scene."""
import cv2
import numpy as np
import pytest
from skimage.measure import label, regionprops

from support import (apply, chain, graph, largest, node, noise, outputs, packaged, records,
                     save_frames, sgrun)


def gray(name):
    return cv2.imread(str(packaged(name)[0]), cv2.IMREAD_GRAYSCALE)


def squares(image, size, mode):
    padded = np.pad(image, size // 2, mode)
    return np.lib.stride_tricks.sliding_window_view(padded, (size, size)).reshape(*image.shape, -1)


@pytest.mark.parametrize("size", [3, 5, 15])
def test_median(device, size):
    images = [gray("skimage/coins.png"), noise(1, 1), noise(9, 2), noise(20, 4200),
              noise(33, 2100, dtype=np.uint16)]
    results = apply(images, node("median", size=size), device=device)
    for image, result in zip(images[:4], results):
        assert np.array_equal(result, cv2.medianBlur(image, size))
    assert np.array_equal(results[4], np.median(squares(images[4], size, "edge"), axis=2))


@pytest.mark.parametrize("size", [3, 7])
def test_holes_neither_count_nor_grow_in_a_median(device, size):
    images = [noise(40, 150, dtype=kind) * (noise(40, 150, seed=1) < share)
              for kind, share in [(np.uint8, 200), (np.uint16, 60)]]
    results = apply(images, node("median", size=size, ignore_zero=True), device=device)
    for image, result in zip(images, results):
        ordered = np.sort(squares(image, size, "edge"))
        middle = (size * size - 1 + np.sum(ordered == 0, axis=2, keepdims=True)) // 2
        assert np.array_equal(result, np.take_along_axis(ordered, middle, 2)[..., 0] * (image > 0))


@pytest.mark.parametrize("size, spread, sigma", [(3, 5, 0), (9, 25, 0), (15, 75, 3)])
def test_bilateral_is_within_1_of_opencv(device, size, spread, sigma):
    images = [gray("skimage/coins.png"), noise(50, 70), noise(2, 3)]
    results = apply(images, node("bilateral", size=size, range=spread, sigma=sigma), device=device)
    for image, result in zip(images, results):
        expected = cv2.bilateralFilter(image, size, spread, sigma or size / 2)
        assert cv2.absdiff(result, expected).max() <= 1


def test_bilateral_on_depth_with_holes(device):
    steps = np.repeat([[100, 60000, 65200]], 40, axis=1)
    depth = np.uint16((steps + noise(50, 120)) * (noise(50, 120, seed=1) < 200))
    (result,) = apply([depth], node("bilateral", size=7, range=150, ignore_zero=True),
                      device=device)
    near = np.float64(squares(depth, 7, "reflect"))
    apart = np.sum((np.indices((7, 7)) - 3) ** 2, axis=0).ravel()
    weights = np.exp(-apart / (2 * 3.5 ** 2) - (near - depth[..., None]) ** 2 / (2 * 150 ** 2))
    weights *= (apart <= 9) & (near > 0)
    expected = np.sum(weights * near, 2) / np.maximum(weights.sum(2), 1) * (depth > 0)
    assert np.array_equal(result == 0, depth == 0)
    assert np.abs(result - expected).max() <= 0.6


def blob_rows(masks, *steps, device):
    source = node("source", path=save_frames(masks))
    return [table["rows"] for table in
            records(sgrun(chain(source, *steps, node("sink", path="-")), device=device))]


def test_shapes_are_those_of_scikit_image(device):
    masks = [np.uint8(gray("skimage/coins.png") > 120), np.ones((70, 200), np.uint8),
             *(np.uint8(noise(60, 131, seed=share) < share) for share in (60, 110, 200))]
    found = blob_rows(masks, node("blobs", measure="shape"), device=device)
    for mask, rows in zip(masks, found, strict=True):
        for row, region in zip(rows, regionprops(label(mask)), strict=True):
            length = region.perimeter
            assert [row[key] for key in ("area", "perimeter", "circularity", "major", "minor")] == \
                pytest.approx([region.area, length, length and 4 * np.pi * region.area / length**2,
                               region.axis_major_length, region.axis_minor_length], abs=1e-6)
            moments = cv2.moments(np.uint8(region.image))
            turn = np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"])
            if row["major"] > row["minor"]:
                assert abs(np.exp(2j * np.radians(row["angle"])) - np.exp(1j * turn)) < 1e-9
            assert -90 < row["angle"] <= 90


def test_max_area_and_a_full_table_of_shapes(device):
    mask = np.uint8(noise(100, 150) < 80)
    (every,) = blob_rows([mask], node("blobs", measure="shape"), device=device)
    (some,) = blob_rows([mask], node("blobs", measure="shape", min_area=4, max_area=30,
                                     max_blobs=40), device=device)
    assert some == largest([row for row in every if 4 <= row["area"] <= 30], 40,
                           lambda row: row["area"])
    refused = sgrun("graph.yaml", "n1.max-area=3", status=2, device=device)
    assert "max-area 3 is below min-area 4" in refused.stderr


def drawn(*discs, lines=()):
    mask = np.zeros((200, 300), np.uint8)
    for x, y, radius, thickness in discs:
        cv2.circle(mask, (x, y), radius, 255, thickness)
    for start, end, thickness in lines:
        cv2.line(mask, start, end, 255, thickness)
    return mask


def test_split_cuts_necks_and_nothing_else(device):
    turns = np.radians(np.arange(0, 180, 17))
    pairs = [drawn((150, 100, 40, -1), (round(150 + 58 * np.cos(turn)),
                                        round(100 + 58 * np.sin(turn)), 25, -1)) for turn in turns]
    packed = drawn(*((40 + 39 * i + 20 * (j % 2), 40 + 34 * j, 20, -1)
                     for i in range(6) for j in range(4)))
    bridged = drawn((60, 100, 30, -1), (240, 100, 30, -1), lines=[((60, 100), (240, 100), 9)])
    whole = [drawn((150, 100, 70, 15)), drawn(), np.full((600, 600), 7, np.uint8),
             *(drawn(lines=[((20, 20), (280, 20 + 40 * i), 2 + 7 * i)]) for i in range(4))]
    results = apply([*pairs, packed, bridged, *whole], node("split"), device=device)
    areas = [sorted(np.bincount(label(result).ravel())[1:]) for result in results]
    for pair in areas[:len(pairs)]:  # A straight cut, of about 30 pixels, would leave these.
        assert pair == pytest.approx([1863, 4968], rel=0.04)
    assert [len(each) for each in areas[len(pairs):][:2]] == [24, 2]
    assert all(map(np.array_equal, results[-len(whole):], whole))


@pytest.mark.parametrize("kind, mask, empty", [("threshold", {}, 0),
                                               ("threshold", {"invert": True}, 0),
                                               ("host-threshold", {"empty": "white"}, 255)])
@pytest.mark.parametrize("last", ["mask", "joined"])
def test_a_scene_with_too_little_contrast_is_empty(device, kind, mask, empty, last):
    images = [np.uint8(np.repeat([[100, 100, 100 + step]], 20, axis=1)) for step in (0, 19, 20)]
    done = sgrun(graph(photo=node("source", path=save_frames(images)),
                       hist=node("histogram", "photo"), level=node(kind, "hist", min_contrast=20),
                       mask=node("binarize", {"image": "photo", "threshold": "level"}, **mask),
                       joined=node("expr", "mask", value="in > 0"),
                       said=node("sink", "level", path="-"),
                       out=node("sink", last, path="%d.npy")), device=device)
    assert [record["value"] for record in records(done)] == [9999, 9999, 100]
    assert np.all(np.load("0.npy") == empty) and np.all(np.load("1.npy") == empty)
    assert np.array_equal(np.load("2.npy") > 0, (images[2] > 100) != ("invert" in mask))


def test_hysteresis_keeps_the_blobs_that_have_a_strong_pixel(device):
    weak = [np.uint8(noise(90, 131, seed=share) < share) for share in (0, 60, 100, 120, 256)]
    strong = [np.uint8(noise(90, 131, seed=1) < 3)] * len(weak)
    sgrun(graph(weak=node("source", path=save_frames(weak, "weak")),
                strong=node("source", path=save_frames(strong, "strong")),
                kept=node("hysteresis", {"weak": "weak", "strong": "strong"}),
                out=node("sink", "kept", path="%d.npy")), device=device)
    for mask, seeds, kept in zip(weak, strong, outputs(len(weak))):
        labels = label(mask)
        assert np.array_equal(kept, 255 * np.isin(labels, labels[mask & seeds > 0]))
