"""track and zone."""
import json
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from support import SANITIZED, SGRUN, chain, data, graph, node, records, sgrun
from tracks import box, crowd, detector, measure, overlaps, read_mot, save_scene

LINE = [[400, 0], [400, 576]]
SQUARE = [[400, 0], [700, 0], [700, 300], [400, 300]]


def track(scene, fps=None, device="cpu", **params):
    steps = node("source", path=save_scene(scene, fps)), node("track", **params)
    return [each["rows"] for each in records(sgrun(chain(*steps, node("sink", path="-")),
                                                   device=device))]


def ids(scene, fps=None, **params):
    return [[row["id"] for row in rows] for rows in track(scene, fps, **params)]


def test_pedestrians_are_followed_at_least_as_well_as_by_bytetrack():
    truth = read_mot(data("tracks/*_truth.txt")[0], "id")
    mota, idf1 = measure(truth, track(read_mot(data("tracks/*_detections.txt")[0], "score"), 25))
    assert mota >= 70.6 and idf1 >= 76.0


@pytest.mark.parametrize("fps", [30, 3])
def test_a_crowd_is_followed_at_any_frame_rate(fps):
    truth = crowd(seed=fps, seconds=300 // fps, fps=fps)
    mota, idf1 = measure(truth, track(detector(truth, seed=0), fps))
    assert mota > 85 and idf1 > 75


def test_the_pairing_is_the_best_there_is():
    random = np.random.default_rng(0)
    scene = [[box(*random.uniform(0, 150, 2), 50, 50) for _ in range(60)] for _ in range(2)]
    gains = (overlaps(*scene) - 0.2).clip(0)
    best = {(i + 1, scene[1][j]["x"]) for i, j in zip(*linear_sum_assignment(gains, maximize=True))
            if gains[i, j]}
    assert len(best) > 40 and best <= {(row["id"], row["x"]) for row in track(scene)[1]}


def test_rows_keep_their_columns_and_labels(device):
    rows = [box(5.5, score=0.75, label="bus", **{"class": 3}), box(90, score=0.3, **{"class": 0})]
    assert track([rows], device=device) == [[{**rows[0], "id": 1}]]
    assert track([[box(1, id=9)]]) == [[box(1, id=1)]]
    assert track([[], []]) == [[], []]


def test_a_track_survives_for_seconds_and_not_frames():
    scene = [[box(3 * i)] if not 10 <= i < 20 else [] for i in range(23)]
    assert ids(scene, 30)[20:] == ids(scene)[20:] == ids(scene, 5, max_age=3)[20:] == [[1]] * 3
    assert ids(scene, 5)[20:] == [[], [2], [2]]
    assert ids([[box(0)]] * 3, 0.01) == [[1]] * 3


def test_the_prediction_spans_dropped_frames():
    times = [i / 30 for i in [*range(20), 35]]
    Path("in.jsonl").write_text("\n".join(
        json.dumps({"time": time, "rows": [box(300 * time), box(300 * time - 150)]})
        for time in times))
    done = sgrun(chain(node("source", path="in.jsonl"), node("track"), node("sink", path="-")))
    assert [row["id"] for row in records(done)[-1]["rows"]] == [1, 2]


def test_a_low_score_continues_a_track_but_starts_none():
    scene = [[box(0, score=score), box(200, score=0.3)] for score in (0.9, 0.2, 0.2, 0.9)]
    assert ids(scene) == [[1]] * 4


def test_a_box_that_shows_once_gets_no_id():
    assert ids([[], [box(0)], [], [box(0)], [box(0)]]) == [[], [], [], [], [1]]
    assert ids([[], [box(0)]], min_hits=1) == [[], [1]]


def test_classes_are_kept_apart():
    scene = [[box(0, **{"class": kind})] for kind in (0, 1, 1)]
    assert ids(scene) == [[1], [], [2]] and ids(scene, same_class=False) == [[1]] * 3


def test_boxes_that_are_none_are_left_out():
    assert ids([[box(None), box(0, width=0), box(0, width=-5, height=-5), box(0)]] * 2) == [[1]] * 2


def test_the_stalest_track_makes_room():
    scene = [[box(0), *(box(1000 * (300 * frame + i + 1)) for i in range(300))]
             for frame in range(6)]
    found = ids(scene + scene[-2:-1], min_hits=1)
    assert found[-1] == found[-3] and {rows[0] for rows in found} == {1}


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
    assert count(walk(500, 300), **zone) == (0, 0, 1)
    assert count(walk(300, 400) + linger + walk(400, 500), **zone) == (1, 1, 0)
    assert count(walk(300, 400) + linger + walk(400, 300), **zone) == (0, 1, 1)
    assert count((walk(300, 450) + walk(450, 300)) * 3, **zone) == (0, 3, 3)
    assert count([None if 370 < x < 430 else x for x in walk(300, 500)], **zone) == (1, 1, 0)
    assert count(walk(300, 400) + linger, margin=0, **zone)[1] > 10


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


@pytest.mark.skipif(SANITIZED, reason="the sanitizers hold on to freed memory")
def test_memory_stays_flat_while_people_come_and_go():
    """Someone new crosses in every ten frames."""
    scene = [[box(340 + 10 * step, 150 * lane)] for lane in range(10) for step in range(10)]
    path = graph(a=node("source", path=save_scene(scene), loop=True), b=node("track", "a"),
                 door=node("zone", "b", line=[[400, 0], [400, 2000]]),
                 out=node("sink", "door.totals", path="totals.csv"))
    peaks = []
    for frames in (50_000, 1_000_000 if os.environ.get("SG_SOAK") else 100_000):
        done = subprocess.run(["/usr/bin/time", "-f%M", SGRUN, path, f"--frames={frames}",
                               "--device=cpu"], capture_output=True, text=True, check=True)
        peaks.append(int(done.stderr.split()[-1]))
        assert Path("totals.csv").read_text().split()[-1].endswith(f",{frames // 10},0")
    assert peaks[1] < peaks[0] + 1024, peaks


def test_a_polygon_counts_no_entries_without_ids():
    Path("a.jsonl").write_text('{"rows": [{"x": 10, "y": 10, "width": 5, "height": 5}]}')
    path = graph(boxes=node("source", path="a.jsonl"),
                 door=node("zone", "boxes", polygon=[[0, 0], [90, 0], [0, 90]]),
                 out=node("sink", "door.totals", path="-"))
    assert records(sgrun(path)) == [{"frame": 0, "sink": "out", "count": 1}]


def test_boxes_on_one_track_have_a_limit():
    rows = [{"x": 10, "y": 10, "width": 50, "height": 50}] * 1000
    Path("a.jsonl").write_text(3 * (json.dumps({"rows": rows}) + "\n"))
    path = graph(boxes=node("source", path="a.jsonl"), tracks=node("track", "boxes"),
                 out=node("sink", "tracks"))
    assert "more boxes than the limit of 300" in sgrun(path, status=1).stderr
