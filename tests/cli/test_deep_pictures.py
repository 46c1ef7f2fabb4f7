"""Pictures of more than 8 bits, through to-8bit and the shipped graphs."""
import csv
import functools
import json

import cv2
import numpy as np
import pytest

from support import (GRAPHS, apply, chain, node, noise, outputs, packaged, records, save_frames,
                     sgrun)

# How cameras and programs store a picture whose levels are 0 to 255.
FROM_ZERO = {
    "10 bits": lambda image: np.uint16(image) * 4,
    "12 bits": lambda image: np.uint16(image) * 16,
    "14 bits": lambda image: np.uint16(image) * 64,
    "16 bits": lambda image: np.uint16(image) * 257,
    "floats to 1": lambda image: np.float32(image) / 255,
    "floats to 255": np.float32,
}
BANDS = {
    "signed": lambda image: np.uint16(image) * 8 + 31744,
    "at the top": lambda image: np.uint16(image) + 65280,
    "negative floats": lambda image: np.float32(image) * 0.01 - 40,
    "tiny floats": lambda image: np.float32(image) * 1e-9,
}


def gray(name):
    return cv2.imread(str(packaged(name)[0]), cv2.IMREAD_GRAYSCALE)


@functools.lru_cache
def street():
    video = cv2.VideoCapture(str(packaged("opencv/vtest.avi")[0]))
    return [cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2GRAY)[100:400, 200:700] for _ in range(8)]


def with_faults(image):
    """A cluster of hot pixels, and a dead one."""
    image = image.copy()
    image[40:43, 50:53], image[9, 9] = (65535, 0) if image.dtype == np.uint16 else (1e9, np.nan)
    return image


def run_job(job, start, images, *settings, device):
    sgrun(GRAPHS / f"{job}.yaml", f"{start}.path={save_frames(images)}", "out.path=%d.npy",
          *settings, device=device)
    return outputs(len(images))


def rows(path):
    with open(path) as file:
        return [row for row in csv.DictReader(file) if row.get("area", True)]


def test_discs_are_counted_anywhere_in_the_range(device):
    discs = np.zeros((480, 640), np.uint8)
    for i in range(12):
        cv2.circle(discs, (90 + 150 * (i % 4), 90 + 150 * (i // 4)), 30, 1, -1)
    grain = np.random.default_rng(0).normal(0, 6, discs.shape)
    trays = [np.uint16(np.where(discs, part, ground) + grain) for part, ground in
             [(220, 100), (480, 300), (3000, 900), (32800, 32700), (65400, 65300)]]
    trays += [np.float32(tray) / 1000 - 1 for tray in trays]
    trays += [with_faults(tray) for tray in trays]
    pictures = run_job("count-parts", "photo", trays, device=device)
    frames = [int(row["frame"]) for row in rows("parts.csv")]
    assert np.bincount(frames).tolist() == [12] * len(trays)
    assert all(picture[90, 90, 0] > picture[5, 5, 0] + 25 for picture in pictures)


@pytest.mark.parametrize("job, start, name", [("binarize", "photo", "skimage/coins.png"),
                                              ("binarize-resident", "photo", "skimage/camera.png"),
                                              ("document", "scan", "skimage/page.png")])
def test_masks_are_those_of_8_bits(device, job, start, name):
    image = gray(name)
    stored = [store(image) for store in FROM_ZERO.values()]
    stored += [with_faults(store(image)) for store in BANDS.values()]
    expected, *masks = run_job(job, start, [image, *stored], device=device)
    assert all(np.array_equal(mask, expected) for mask in masks[:len(FROM_ZERO)])
    assert all(np.mean(mask == expected) > 0.97 for mask in masks)


@pytest.mark.parametrize("kind", ["12 bits", "floats to 1"])
def test_video_jobs_give_the_results_of_8_bits(device, kind):
    deep = [FROM_ZERO[kind](frame) for frame in street()]
    results = []
    for frames in (street(), deep):
        pictures = run_job("motion", "video", frames, device=device)
        sgrun(GRAPHS / "color-stats.yaml", "video.path=in", device=device)
        results.append((np.array(pictures).tobytes(), rows("motion.csv"), rows("color-stats.csv")))
    assert results[0][1] and results[0] == results[1]


@pytest.mark.parametrize("job", ["binarize-resident", "motion"])
def test_8_bits_pay_for_no_step(job):
    def steps(*settings):
        plan = sgrun(GRAPHS / f"{job}.yaml", "--plan=json", *settings, device="sim").stdout
        return [step["nodes"] for step in json.loads(plan)["steps"] if step["kind"] == "node"]

    np.save("deep.npy", noise(360, 640, dtype=np.uint16))
    source, *others = steps()
    assert ["bytes"] not in others
    assert steps(f"{source[0]}.path=deep.npy") == [source, ["bytes"], *others]


def test_noise_and_a_bright_visitor_move_nothing_else(device):
    random = np.random.default_rng(1)
    for scene, grain in [(np.full((300, 500), 30000), 300), (street()[0] * 2.0 + 32500, 4)]:
        frames = [np.uint16(scene + random.normal(0, grain, scene.shape)) for _ in range(14)]
        frames[2] = with_faults(frames[2])
        for frame in range(9, 13):
            frames[frame][100:160, 170 + 6 * frame:230 + 6 * frame] = 60000
        run_job("motion", "video", frames, device=device)
        boxes = [(int(row["frame"]), int(row["width"]) // 10) for row in rows("motion.csv")]
        assert boxes == [(12, 6)]


def test_a_held_range_gives_way_to_another_scene(device):
    scene = np.uint16(street()[0])
    frames = [0 * scene, scene * 16, scene * 8, scene + 50000]
    _, lit, dimmed, moved = apply(frames, node("to-8bit", hold=True), device=device)
    assert np.array_equal(lit, scene) and np.array_equal(dimmed, scene // 2)
    assert moved.std() > scene.std() / 2.1


def test_shifts_are_found_in_a_narrow_band(device):
    scene = BANDS["at the top"](gray("skimage/camera.png"))
    views = [scene[y:y + 400, x:x + 400] for x, y in [(20, 20), (27, 15), (12, 24)]]
    steady = run_job("stabilize", "video", views, device=device)
    assert all(abs(np.int32(frame) - views[0])[20:-20, 20:-20].mean() < 1 for frame in steady)
    np.save("b.npy", BANDS["tiny floats"](views[1] - 65280))
    match, = records(sgrun(GRAPHS / "corner-match.yaml", "a.path=in/0.npy", "b.path=b.npy",
                           device=device))
    assert (match["dx"], match["dy"]) == pytest.approx((7, -5), abs=0.1)


def test_a_given_range_and_float_colour(device):
    image = noise(30, 41, 3)
    twelve, colour = apply([np.uint16(image[..., 0]) * 16 + 100, np.float32(image) * 16 + 100],
                           node("to-8bit", black=100, white=4195), device=device)
    assert np.array_equal(twelve, image[..., 0]) and np.array_equal(colour, image)
    found, empty = apply([np.float32(image) / 255, np.full((5, 7), np.nan, np.float32)],
                         node("to-8bit"), device=device)
    assert np.array_equal(found, image) and not empty.any()
    backwards = chain(node("source"), node("to-8bit", black=9), node("sink", path="a.png"))
    assert "white has to be above black" in sgrun(backwards, status=2).stderr


def test_infinite_depth_is_no_reading_in_16_bits(device):
    metres = np.float32([[1.5, np.inf, -np.inf, np.nan, 70] * 9])
    depth, = apply([metres], node("convert", format="gray16", scale=1000), device=device)
    assert depth.tolist() == [[1500, 0, 0, 0, 65535] * 9]


def test_a_held_range_takes_frames_of_any_depth_in_any_order(device):
    gray = np.uint8(np.indices((48, 64)).sum(0) * 2)
    frames = [np.uint16(gray) << 8 if deep else gray for deep in (0, 1, 0, 0, 1, 1, 0)]
    for found in apply(frames, node("to-8bit", hold=True, from_zero=True), device=device):
        assert np.abs(np.int16(found) - gray).max() <= 1
