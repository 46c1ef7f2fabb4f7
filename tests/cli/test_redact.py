"""redact hides what it is told to, and everything when it cannot be sure."""
import cv2
import numpy as np
import pytest

from support import graph, node, noise, outputs, packaged, save_frames, sgrun
from tracks import box, save_scene

WHITE = np.full((203, 301), 255, np.uint8)


def redact(images, scene, device="cpu", table="boxes", more=None, **params):
    sgrun(graph(photo=node("source", path=save_frames(images)),
                boxes=node("source", path=save_scene(scene, 10)), **more or {},
                safe=node("redact", {"image": "photo", "table": table}, **params),
                out=node("sink", "safe", path="%d.npy")), device=device)
    return outputs(len(images))


def touched(rows, shape):
    mask = np.zeros(shape[:2], bool)
    for row in rows:
        left, top = (max(int(np.floor(row[key])), 0) for key in "xy")
        right, bottom = (max(int(np.ceil(row[key] + row[size])), 0)
                         for key, size in (("x", "width"), ("y", "height")))
        mask[top:bottom, left:right] = True
    return mask


def random_scene(seed, frames, shape):
    """Boxes from a quarter of a pixel to several times the picture, some of them outside it."""
    random = np.random.default_rng(seed)
    return [[box(*random.integers(-200, 4 * np.array(shape[1::-1])) / 4,
                 *np.ceil(2 ** random.uniform(0, 12, 2)) / 4) for _ in range(1 + frame % 6)]
            for frame in range(frames)]


def test_fill_covers_each_pixel_that_a_box_touches_and_no_other(device):
    scene = random_scene(0, 30, WHITE.shape) + [[], [box(-1e9, -1e9, 3e9, 3e9)]]
    for rows, image in zip(scene, redact([WHITE] * len(scene), scene, device, method="fill")):
        assert np.array_equal(image, WHITE * ~touched(rows, WHITE.shape))


@pytest.mark.parametrize("side", [5, 24, 100, 333, 512])
def test_a_box_of_any_size_keeps_only_a_few_colours(side, device):
    photo = cv2.imread(str(packaged("skimage/astronaut.png")[0]))
    rows = [box((512 - side) // 3, (512 - side) // 5, side, side)]
    [image], inside = redact([photo], [rows], device), touched(rows, photo.shape)
    assert np.array_equal(image[~inside], photo[~inside])
    assert len(np.unique(image[inside], axis=0)) <= 49
    assert np.abs(image[inside].mean(0) - photo[inside].mean(0)).max() < 40


def test_the_order_of_the_boxes_does_not_matter(device):
    scene, images = random_scene(1, 12, WHITE.shape), [noise(*WHITE.shape, 4)] * 12
    assert np.array_equal(redact(images, scene), redact(images, [rows[::-1] for rows in scene],
                                                        device))


@pytest.mark.parametrize("kind", ["nv12", "i420", "yuy2"])
def test_yuv_is_covered_as_it_is(kind, device):
    rows = [box(31, 41, 77, 51)]
    path = graph(photo=node("source", path=save_frames([noise(*WHITE.shape, 3)])),
                 boxes=node("source", path=save_scene([rows])),
                 yuv=node("convert", "photo", format=kind),
                 before=node("sink", "yuv", path="0.npy"),
                 safe=node("redact", {"image": "yuv", "table": "boxes"}, method="fill"),
                 after=node("sink", "safe", path="1.npy"))
    plan = sgrun(path, "--plan").stdout
    assert [line for line in plan.splitlines() if "safe" in line and f"{kind} 301x203" in line]
    sgrun(path, device=device)
    (before, after), near = outputs(2), touched([box(30, 40, 78, 52)], WHITE.shape)
    assert not after[touched(rows, WHITE.shape)].any()
    assert np.array_equal(after[~near], before[~near])


def test_a_polygon_is_always_covered(device):
    polygon = [[-20, 10], [250, 40], [120, 90], [310, 220], [30, 150]]
    [image] = redact([WHITE], [[box(0, 0, 0, 0)]], device, method="fill", polygon=polygon)
    depth = np.array([[cv2.pointPolygonTest(np.float32(polygon), (x + 0.5, y + 0.5), True)
                       for x in range(301)] for y in range(203)])
    assert not image[depth > -0.4].any() and image[depth < -0.9].all()


def test_margin_grows_each_box(device):
    [image] = redact([WHITE], [[box(100, 80, 40, 20)]], device, method="fill", margin=0.25)
    assert np.array_equal(image == 0, touched([box(90, 75, 60, 30)], WHITE.shape))


def test_everything_is_covered_where_nobody_has_looked(device):
    more = {"some": node("filter", "boxes", where="1", every=2)}
    images = redact([WHITE] * 4, [[box(1, 1, 5, 5)]] * 4, device, "some", more, method="fill")
    assert [np.count_nonzero(image == 0) for image in images] == [25, WHITE.size] * 2


@pytest.mark.parametrize("table", ["found", "large", "tracks"])
def test_everything_is_covered_where_the_table_is_full(table, device):
    """Only the table of the first picture has room for its dots."""
    dots = np.zeros((2, 64, 64), np.uint8)
    dots[0, 9, 9:13:2] = dots[1, 9, 9:19:2] = 255
    more = {"found": node("blobs", "photo", max_blobs=3), "tracks": node("track", "found"),
            "large": node("filter", "found", where="area > 1")}
    few, many = redact(list(dots), [[box(1)]] * 2, device, table, more,
                       method="fill")
    assert not many.any() and few.any() == (table == "large")


def test_a_box_that_is_no_number_covers_everything(device):
    scene = [[box(1.5, 1, 5, 5)], [box(None, 1, 5, 5)]]
    known, unknown = redact([WHITE] * 2, scene, device, method="fill")
    assert known.any() and not unknown.any()


@pytest.mark.parametrize("turn", [(4, 0), (0, 0), (-4, 0), (0, 4)])
def test_someone_who_is_missed_stays_covered_even_if_they_turn(turn, device):
    """At ten frames a second, the detector misses them for half a second."""
    truth = [[box(60 + 4 * min(frame, 15) + turn[0] * max(frame - 15, 0),
                  40 + turn[1] * max(frame - 15, 0), 64, 160)] for frame in range(21)]
    scene = [rows * (frame <= 15) for frame, rows in enumerate(truth)]
    more = {"tracks": node("track", "boxes", hidden=True)}
    for rows, image in zip(truth, redact([WHITE] * 21, scene, device, "tracks", more,
                                         method="fill")):
        assert not image[touched(rows, WHITE.shape)].any() and image[:, -20:].all()


@pytest.mark.parametrize("params, message", [
    ({}, "nothing to cover"), ({"polygon": [[0, 0], [5, 5]]}, "3 to 64 points")])
def test_a_wrong_area_is_explained(params, message):
    path = graph(a=node("source"), b=node("redact", "a", **params),
                 c=node("sink", "b", path="a.png"))
    assert message in sgrun(path, status=2).stderr
