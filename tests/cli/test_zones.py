"""zone, alone and after track."""
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import chain, graph, node, records, sgrun
from tracks import box, save_scene, seen

LINE = [[400, 0], [400, 576]]
SQUARE = [[400, 0], [700, 0], [700, 300], [400, 300]]
# For many objects at once, each in a lane of its own. The inside is on the right.
LONG_LINE = {"line": [[400, -1], [400, 1e5]]}
either_outline = pytest.mark.parametrize(
    "zone", [LONG_LINE, {"polygon": [[400, -1e3], [9e3, -1e3], [9e3, 1e5], [400, 1e5]]}],
    ids=["line", "polygon"])


def totals(scene, fps, *steps, **zone):
    """entered and left, for each frame."""
    done = sgrun(graph(n0=node("source", path=save_scene(scene, fps)),
                       **{f"n{i + 1}": {**step, "in": f"n{i}"} for i, step in enumerate(steps)},
                       door=node("zone", f"n{len(steps)}", **zone),
                       out=node("sink", "door.totals", path="-")))
    return [(each["entered"], each["left"]) for each in records(done)]


def in_lanes(paths, after=40):
    """A path has the x of its object's feet in each frame, from the second on."""
    scene = [[] for _ in range(1 + max(map(len, paths)) + after)]
    for lane, path in enumerate(paths):
        for frame, x in enumerate(path, 1):
            if x is not None:
                scene[frame].append(box(float(x) - 20, 500 * lane, id=lane))
    return scene


@pytest.mark.parametrize("seed, fps, min_hits", [
    (0, 10, None), (1, 60, None), (2, 2, 2), (3, 10, 1), (4, None, 2), (5, 25, 5)])
def test_the_totals_are_the_net_movement(seed, fps, min_hits):
    """They wander about the outline, and begin and end anywhere. Without `min_hits`, the ids are
    their own."""
    random, paths, net = np.random.default_rng(seed), [], 0
    for _ in range(150):
        steps = random.uniform(-8, 8, random.integers(min_hits or 2, 60)) + random.uniform(-4, 4)
        xs = random.uniform(360, 440) + np.cumsum(steps)
        net += int(xs[-1] >= 400) - int(xs[0] >= 400)
        paths.append([None] * random.integers(30) + list(xs))
    steps = [node("track", min_hits=min_hits)] if min_hits else []
    entered, left = totals(in_lanes(paths), fps, *steps, **LONG_LINE)[-1]
    assert entered - left == net and min(entered, left) > 10


@either_outline
@pytest.mark.parametrize("fps, length, min_hits", [
    (2, 1, 2), (10, 1, 2), (10, 1, 5), (30, 1, 1), (30, 2, 2), (60, 2, 2)])
def test_odd_boxes_are_no_crossing(zone, fps, length, min_hits):
    """Each walks along the outline. Its box grows or slips across, each at another time."""
    random, scene = np.random.default_rng(fps), [[] for _ in range(60)]
    for lane, (start, grows) in enumerate(np.ndindex(21 - length, 2)):
        for frame in range(20):
            is_odd = start <= frame < start + length
            scene[1 + frame].append(seen(random, 280 + 35 * (is_odd and not grows),
                                         500 * lane + 4 * frame, 100 + 35 * (is_odd and grows), 50))
    assert totals(scene, fps, node("track", min_hits=min_hits), point="right", **zone)[-1] == (0, 0)


def test_an_odd_box_hides_no_crossing():
    paths = [[x - 30 * (i == odd) for i, x in enumerate(range(330, 410, 5))] for odd in range(15)]
    assert totals(in_lanes(paths), 30, **LONG_LINE)[-1] == (15, 0)


@either_outline
@pytest.mark.parametrize("min_hits, speed", [(2, 3), (2, 100), (3, 10), (10, 10)])
def test_a_crossing_before_the_id_counts(zone, min_hits, speed):
    scene = in_lanes([401 + speed * np.arange(-early, 12 - early)
                      for early in range(1, min_hits + 1)], after=0)
    steps = node("track", min_hits=min_hits), node("filter", where="width > 9")
    assert totals(scene, 10, *steps, **zone)[-1] == (min_hits, 0)
    stored = records(sgrun(chain(node("source", path="in.jsonl"), *steps, node("sink", path="-"))))
    assert totals([each["rows"] for each in stored], 10, **zone)[-1] == (min_hits, 0)


def test_a_miss_before_the_id_hides_no_crossing():
    scene = in_lanes([[396, None, *range(406, 450, 5)]])
    assert totals(scene, 10, node("track"), line=LINE)[-1] == (1, 0)


def test_a_crossing_in_rows_that_were_filtered_out_does_not_count():
    steps = node("track"), node("filter", where="x > 450")
    assert totals(in_lanes([range(300, 600, 10)]), 10, *steps, line=LINE)[-1] == (0, 0)


@either_outline
@pytest.mark.parametrize("fps", [2, 60])
def test_a_crossing_in_the_last_frames_counts(zone, fps):
    paths = [range(302, 403, 10), range(312, 413, 10), [None] * 8 + [387, 395, 403],
             [395] * 9 + [405, 415]]
    assert totals(in_lanes(paths, after=0), fps, node("track"), **zone)[-1] == (4, 0)


def test_what_stands_on_the_outline_counts_seldom_if_it_is_often_missed():
    stands = [[398 + 4 * (visit % 2)] * 30 + [None] * 20 for visit in range(20)]
    assert totals(in_lanes([sum(stands, [])], after=0), 10, node("track"), line=LINE)[-1] == (1, 0)


def test_nobody_crosses_in_an_outage():
    scene = in_lanes([[380] * 5 + [420] * 5], after=0)
    for outage, entered in (0.5, 1), (5, 0), (3600, 0), (-60, 0):
        times = [100 + frame / 10 + outage * (frame > 5) for frame in range(11)]
        assert totals(scene, times, line=LINE)[-1] == (entered, 0)


@pytest.mark.parametrize("zone", [{"line": [[400, 0], [400, 360]]},
                                  {"polygon": [[400, 0], [640, 0], [640, 360], [400, 360]]}])
def test_boxes_that_the_pictures_edge_cuts_still_cross(zone):
    """In floats, they end a little before or after the edge."""
    tops = np.random.default_rng(0).uniform(20, 60, (10, 40)).astype(np.float32)
    scene = [[box(340 + 5 * step, float(top), 40, float(np.float32(360) - top), id=number)]
             for number, each in enumerate(tops) for step, top in enumerate(each)]
    assert totals(scene, 10, **zone)[-1] == (10, 9 if "polygon" in zone else 0)


def count(path, status=0, **zone):
    """`path` has the point under the feet in each frame: x, (x, y), or None while hidden."""
    points = [(each, 200) if np.isscalar(each) else each for each in path]
    scene = [[box(float(each[0]) - 20, float(each[1]) - 100)] if each else [] for each in points]
    done = sgrun(graph(a=node("source", path=save_scene(scene)), b=node("track", "a"),
                       door=node("zone", "b", **zone), out=node("sink", "door.totals", path="-")),
                 status=status)
    return done.stderr if status else tuple(
        records(done)[-1][key] for key in ("count", "entered", "left"))


def walk(start, end):
    return list(np.linspace(start, end, 40))


@pytest.mark.parametrize("zone", [{"line": LINE}, {"polygon": SQUARE}], ids=["line", "polygon"])
def test_each_crossing_counts_once(zone):
    linger = [400 + 12 * np.sin(i / 9) + 3 * (-1) ** i for i in range(300)]
    assert count(walk(300, 500), **zone) == (1, 1, 0)
    assert count(walk(500, 300), **zone) == (0, "polygon" in zone, 1)
    assert count(walk(300, 400) + linger + walk(400, 500), **zone) == (1, 1, 0)
    assert count(walk(300, 400) + linger + walk(400, 300), **zone) == (0, 1, 1)
    assert count((walk(300, 450) + walk(450, 300)) * 3, **zone) == (0, 3, 3)
    assert count([None if 370 < x < 430 else x for x in walk(300, 500)], **zone) == (1, 1, 0)
    assert count(walk(300, 400) + linger, margin=0, **zone)[1] > 4


def test_a_line_has_ends_and_a_direction():
    assert count(walk(300, 500), line=[[400, 0], [400, 150]]) == (1, 0, 0)
    assert count(walk(300, 500), line=[[400, 0], [400, 160]], point="center") == (1, 1, 0)
    assert count(walk(300, 500), line=LINE[::-1]) == (0, 0, 1)
    assert count([(9, y) for y in walk(400, 200)], line=[[0, 300], [99, 300]]) == (1, 1, 0)


def test_a_lines_tick_is_in_view_and_points_inside():
    (table,) = records(sgrun(graph(
        a=node("source", width=64, height=48), gray=node("blur-gray", "a"), b=node("blobs", "gray"),
        door=node("zone", "b", line=[[10, -500], [10, 4000]]),
        out=node("sink", "door.outline", path="-"))))
    assert table["rows"][1] == pytest.approx({"ax": 10, "ay": 24, "bx": 12, "by": 24})


def test_a_polygon_narrower_than_the_box_counts_too():
    assert count(walk(300, 500), polygon=[[400, 0], [410, 0], [410, 300], [400, 300]]) == (0, 1, 1)


def test_the_rows_inside_are_opencvs(device):
    polygon = [[0, 0], [20, 4], [9, 9], [20, 20], [4, 20], [4, 10]]
    rows = [box(x - 1, y - 2, 2, 2, label="car", **{"class": 1})
            for x in range(-1, 22) for y in range(-1, 22)]
    (table,) = records(sgrun(chain(node("source", path=save_scene([rows])),
                                   node("zone", polygon=polygon), node("sink", path="-")),
                             device=device))
    assert table["rows"] == [row for row in rows if cv2.pointPolygonTest(
        np.int32(polygon), (row["x"] + 1, row["y"] + 2), False) >= 0]


def test_a_wrong_zone_is_explained():
    assert "either a line" in count([1], 2)
    assert "set the other to []" in count([1], 2, line=LINE, polygon=SQUARE)
    assert "two different points" in count([1], 2, line=[[1, 1], [1, 1]])
    assert "three or more points" in count([1], 2, polygon=LINE)
    assert "put a track node" in sgrun(graph(
        a=node("source", path="in.jsonl"), door=node("zone", "a", line=LINE),
        out=node("sink", "door.totals")), status=2).stderr


def test_a_polygon_counts_no_entries_without_ids():
    Path("a.jsonl").write_text('{"rows": [{"x": 10, "y": 10, "width": 5, "height": 5}]}')
    path = graph(boxes=node("source", path="a.jsonl"),
                 door=node("zone", "boxes", polygon=[[0, 0], [90, 0], [0, 90]]),
                 out=node("sink", "door.totals", path="-"))
    assert records(sgrun(path)) == [{"frame": 0, "sink": "out", "count": 1}]
