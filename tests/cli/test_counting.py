"""foreground, and touching-parts with no settings."""
import csv

import cv2
import numpy as np
import pytest

import trays
from support import (GRAPHS, apply, data, long_when_sanitized, node, not_on_sim, records,
                     save_frames, sgrun)


def parts_in(path, *settings, device):
    return records(sgrun(GRAPHS / "touching-parts.yaml", f"photo.path={path}", "table.path=-",
                         "out.path=", *settings, device=device))


def masks_of(images, device, **params):
    return apply(images, node("foreground", **params), device=device)


def right_counts():
    with open(data("count/truth.csv")[0]) as file:
        return {row["file"]: range(int(row["low"]), int(row["high"]) + 1)
                for row in csv.DictReader(file)}


@not_on_sim
def test_real_pictures_are_counted(device):
    truth = right_counts()
    found = {record["name"]: len(record["rows"])
             for record in parts_in(data("count")[0], device=device)}
    wrong = {name for name, counts in truth.items() if found[name.split(".")[0]] not in counts}
    assert len(truth) == 8 and wrong <= {"shapes.jpg"}, found  # One of its shapes has a waist.


@not_on_sim
def test_nuclei_match_their_published_outlines(device):
    parts_in(data("count/nuclei16.png")[0], "--tap", "cut=cut.npy", device=device)
    truth = cv2.imread(str(data("count/nuclei16-labels.png")[0]), cv2.IMREAD_UNCHANGED)
    assert trays.f1_score(np.load("cut.npy"), truth) >= 0.85


@long_when_sanitized
@not_on_sim
def test_scale_turn_and_light_change_little(device):
    truth, random = right_counts(), np.random.default_rng(3)
    names = 5 * ["coins.png", "water_coins.jpg", "smarties.png", "beads.jpg", "beans.jpg",
                 "colonies.png"]
    images = [trays.retaken(cv2.imread(str(data(f"count/{name}")[0]))[..., ::-1], random)
              for name in names]
    off = [min(abs(len(record["rows"]) - count) for count in truth[name])
           for name, record in zip(names, parts_in(save_frames(images), device=device))]
    assert max(off) <= 1 and sum(off) <= 4, off


@pytest.mark.sampled
@not_on_sim
@pytest.mark.parametrize("width, length, ground, paints, count, size", [
    (10, 10, (40, 40, 40), trays.WHITE, 100, (400, 300)),
    (14, 42, (40, 45, 50), trays.WHITE, 50, (400, 300)),
    (24, 24, (230, 230, 230), trays.BROWN, 110, (400, 300)),
    (40, 64, (150, 140, 120), trays.MIXED, 20, (480, 400)),
    (11, 11, (200, 200, 200), trays.BROWN, 3, (1300, 500)),
    (400, 400, (120, 90, 70), trays.WHITE, 3, (1600, 1000))])
def test_parts_of_any_size(device, width, length, ground, paints, count, size):
    image, centres = trays.tray(width, length, ground, paints, count, size)
    [record] = parts_in(save_frames([image]), device=device)
    found = np.array([complex(row["cx"], row["cy"]) for row in record["rows"]])
    assert len(centres) == count and len(found) == pytest.approx(count, rel=0.03)
    assert np.mean(abs(found - centres[:, None]).min(1) < width / 5) >= 0.95
    assert np.median([row["minor"] for row in record["rows"]]) == pytest.approx(width, rel=0.15)


def test_each_part_has_its_colour_and_all_are_as_bright_as_the_ground(device):
    paints = [(190, 100, 100), (80, 150, 80), (110, 120, 210)]
    image = np.full((120, 240, 3), 127, np.uint8)
    for index, paint in enumerate(paints):
        cv2.circle(image, (50 + 70 * index, 40 + 20 * index), 25, paint, cv2.FILLED)
    [record] = parts_in(save_frames([image]), device=device)
    assert [[row[f"mean_{c}"] for c in "rgb"] for row in record["rows"]] == [
        pytest.approx(paint, abs=2.5) for paint in paints]


def discs(*circles, size=(320, 240), ground=220):
    image = np.full(size[::-1], ground, np.uint8)
    for x, y, radius, level in circles:
        cv2.circle(image, (x, y), radius, level, cv2.FILLED)
    return image


def test_a_hole_in_a_part_is_filled_and_a_gap_between_parts_is_not(device):
    [mask] = masks_of([discs((60, 60, 30, 40), (66, 55, 9, 220), (180, 100, 30, 40),
                             (240, 100, 30, 40), (210, 152, 30, 40))], device)
    assert mask[55, 66] == 255 and mask[117, 210] == 0
    assert np.mean(mask[:, :120] != discs((60, 60, 30, 255), ground=0)[:, :120]) < 0.005


def test_ground_that_a_ring_of_parts_encloses_stays_ground(device):
    places = np.round(160 + 120j + 96 * np.exp(1j * np.pi * np.arange(20) / 10))
    ring = [(int(place.real), int(place.imag), 15, 40) for place in places]
    [record] = parts_in(save_frames([discs(*ring, (160, 120, 15, 40))]), device=device)
    assert len(record["rows"]) == 21


def test_a_dish_is_ground_and_one_large_part_is_not(device):
    dish, part = (160, 120, 112, 120), (160, 120, 95, 120)
    laden, empty, single = masks_of(
        [discs(dish, (120, 100, 10, 20), (190, 150, 12, 20)), discs(dish), discs(part)], device)
    assert np.mean(laden != discs((120, 100, 10, 255), (190, 150, 12, 255), ground=0)) < 0.002
    assert not empty.any()
    assert np.mean(single != discs((160, 120, 95, 255), ground=0)) < 0.01


@not_on_sim
def test_bare_ground_has_no_parts(device):
    size = 400, 300
    y, x = np.ogrid[-1:1:300j, -1:1:400j]
    lights = 140 + 0 * x * y, 130 + 60 * x + 30 * y, 200 - 60 * (x * x + y * y)
    grounds = [np.uint8(light + trays.grain(size, sigma, levels))
               for light in lights for sigma, levels in ((0.5, 8), (1.5, 4), (6, 2))]
    assert [mask.any() for mask in masks_of(grounds, device)] == [False] * len(grounds)


def test_min_contrast(device):
    faint = [discs((100, 100, 30, 205))]
    assert masks_of(faint, device)[0][100, 100] == 255
    assert not masks_of(faint, device, min_contrast=20)[0].any()


@long_when_sanitized
@pytest.mark.parametrize("device", ["sim", "cuda"], indirect=True)
def test_the_same_bytes_on_real_pictures(device):
    images = [cv2.imread(str(path)) for path in data("count/*.*g")]
    for ours, theirs in zip(masks_of(images, device), masks_of(images, "cpu")):
        assert np.array_equal(ours, theirs)
