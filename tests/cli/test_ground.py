"""ground, on a road that a camera on a pole looks along."""
import cv2
import numpy as np
import pytest

from support import chain, node, records, sgrun
from tracks import box, save_scene

CAR, PERSON = (1.8, 1.5), (0.5, 1.7)
WORLD = [[-6, 15], [6, 15], [6, 50], [-6, 50]]


def project(x, y, z=0):
    """The camera is 8 m up, turned a little to the side, and has 1920x1080 pixels."""
    tilt, turn = np.radians([20, 10])
    right, ahead = x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)
    depth = ahead * np.cos(tilt) + (8 - z) * np.sin(tilt)
    down = (8 - z) * np.cos(tilt) - ahead * np.sin(tilt)
    return [float(960 + 1400 * right / depth), float(540 + 1400 * down / depth)]


ROAD = {"image": [project(*point) for point in WORLD], "world": WORLD}


def detected(random, place, size, jitter, **more):
    """Each edge shakes by that share of the box."""
    (x, y), top = project(*place), project(*place, size[1])[1]
    width = (y - top) * size[0] / size[1]
    edges = [x - width / 2, top, x + width / 2, y] + random.normal(0, jitter, 4) * [
        width, y - top, width, y - top]
    return box(*edges[:2], *(edges[2:] - edges[:2]), **more)


def ground(scene, times=None, *before, **points):
    source = node("source", path=save_scene(scene, times))
    done = sgrun(chain(source, *before, node("ground", **{**ROAD, **points}),
                       node("sink", path="-")))
    return [each["rows"] for each in records(done)]


def speeds(way, size, seconds, fps=30, jitter=0.02, seed=0, copies=20):
    """The times, and a column of speeds for each copy. A fifth of the frames are dropped."""
    random = np.random.default_rng(seed)
    times = [frame / fps for frame in range(int(seconds * fps))
             if not frame or random.random() > 0.2]
    scene = [[detected(random, way(time), size, jitter, id=copy) for copy in range(copies)]
             for time in times]
    return np.array(times), np.array([[row["speed"] for row in rows]
                                      for rows in ground(scene, times)], float)


@pytest.mark.parametrize("fps", [10, 30])
@pytest.mark.parametrize("start, pace, size, seconds, settled", [
    ((-3, 60), (0, -14), CAR, 3.3, 1.5), ((3, 14), (0, 14), CAR, 3.3, 1.2),
    ((3, 14), (0, 33), CAR, 1.8, 1.2), ((-8, 25), (5, 0), CAR, 4, 1.5),
    ((-5, 20), (1.4, 0), PERSON, 8, 2), ((0, 15), (0.6, 1.2), PERSON, 8, 3.5)])
def test_a_steady_pace_is_within_three_percent(start, pace, size, seconds, settled, fps):
    times, found = speeds(lambda time: np.add(start, np.multiply(pace, time)), size, seconds, fps)
    assert np.abs(found[times > settled] / np.hypot(*pace) - 1).max() < 0.03


@pytest.mark.parametrize("fps", [2, 10, 30])
@pytest.mark.parametrize("jitter", [0, 0.01, 0.03])
@pytest.mark.parametrize("place, size", [((2, 15), PERSON), ((-3, 70), CAR)])
@pytest.mark.sampled
def test_what_stands_has_no_speed(place, size, jitter, fps):
    times, found = speeds(lambda time: place, size, 15, fps, jitter)
    assert np.nanmax(found) < 0.1 and not np.isnan(found[times > 2]).any()


def test_a_speed_follows_a_stop_and_a_start():
    times, found = speeds(lambda time: (0, 14 + np.interp(time, [0, 3, 9, 12], [0, 15, 15, 30])),
                          CAR, 12)
    assert found[(times > 5) & (times < 9)].max() < 0.1
    assert np.abs(found[times > 11] / 5 - 1).max() < 0.1


def test_an_odd_box_is_no_speed():
    """For one frame the legs are hidden."""
    random = np.random.default_rng(0)
    scene = [[detected(random, (0, 20), PERSON, 0.01, id=odd) for odd in range(40)]
             for _ in range(50)]
    for odd in range(40):
        scene[odd + 5][odd]["height"] *= 0.6
    assert max(row["speed"] or 0 for rows in ground(scene, 10) for row in rows) < 0.1


def test_a_speed_is_unknown_at_first_and_after_an_outage():
    random = np.random.default_rng(0)
    scene = [[detected(random, (0, 15 + frame), CAR, 0, id=1)] for frame in range(40)]
    found = [rows[0]["speed"] for rows in ground(scene, [i / 10 + 60 * (i >= 20)
                                                         for i in range(40)])]
    assert found[0] is found[20] is None
    assert found[12:20] + found[32:] == pytest.approx([10] * 16, rel=1e-4)


def test_boxes_that_track_only_expects_keep_their_speed():
    random = np.random.default_rng(0)
    scene = [[detected(random, (0, 15 + frame / 3), CAR, 0)] * (frame < 60) for frame in range(80)]
    rows = [each[0] for each in ground(scene, 30, node("track", hidden=True))[59:]]
    assert [row["seen"] for row in rows] == [1] + [0] * 20
    assert [row["speed"] for row in rows] == pytest.approx([10] * 21, rel=1e-3)


@pytest.mark.parametrize("count, origin", [(4, (0, 0)), (9, (0, 0)), (4, (691_000, 5_334_000))])
def test_places_are_opencvs(count, origin):
    random = np.random.default_rng(count)
    world = np.vstack([WORLD, random.uniform((-6, 15), (6, 50), (count - 4, 2))])
    image = [project(*point) for point in world]
    feet = random.uniform((0, 200), (1920, 1080), (50, 2))
    (rows,) = ground([[box(x - 20, y - 100) for x, y in feet]], image=image,
                     world=(world + origin).tolist())
    expected = cv2.perspectiveTransform(feet[None], cv2.findHomography(np.array(image), world)[0])
    assert np.abs([[row["gx"], row["gy"]] for row in rows] - expected[0] - origin).max() < 1e-3
    assert "speed" not in rows[0]


def test_above_the_horizon_there_is_no_place():
    rows = [each[0] for each in ground([[box(900, -100 - frame, id=1)] for frame in range(30)], 10)]
    assert {row[key] for row in rows for key in ("gx", "gy", "speed")} == {None}


@pytest.mark.parametrize("points, message", [
    ({"image": ROAD["image"][:3]}, "image takes 4 to 256 points"),
    ({"world": WORLD + [[0, 30]]}, "image has 4 points and world 5"),
    ({"image": [[0, 0], [100, 33], [300, 100], [50, 400]]}, "points of image give no mapping"),
    ({"world": [[0, 0], [1, 1], [2, 2], [0, 5]]}, "points of world give no mapping"),
    ({"world": [[0, 0], [0, 0], [9, 0], [0, 5]]}, "points of world give no mapping"),
    ({"world": [[1, 1]] * 4}, "points of world give no mapping"),
    ({"world": [WORLD[i] for i in (0, 1, 3, 2)]}, "in the same order"),
    ({"image": ROAD["image"] + [project(0, 30)], "world": WORLD + [[5, 20]]}, "in the same order")])
def test_points_that_give_no_mapping_are_an_error(points, message):
    path = chain(node("source", path=save_scene([[box(1)]])), node("ground", **{**ROAD, **points}),
                 node("sink", path="-"))
    assert message in sgrun(path, status=2).stderr
