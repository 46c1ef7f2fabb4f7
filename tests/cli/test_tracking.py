"""track."""
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from support import chain, data, graph, node, records, require_gstreamer, sgrun
from tracks import SIDES, box, crowd, detector, measure, overlaps, read_mot, save_scene, seen

PERSON, BICYCLE, CAR, TRUCK = 0, 1, 2, 7
RATES = [2, 10, 60, None]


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
    first = {f"from_{side}": rows[0][side] for side in SIDES}
    first |= {"from_seconds": 0, "seen": 1, "age": 0}
    assert track([rows], device=device) == [[{**rows[0], "id": 1, **first}]]
    assert track([[{**rows[0], "id": 9, "from_x": 7.5}]]) == [[{**rows[0], "id": 1, **first}]]
    assert track([[], []]) == [[], []]


def test_a_row_says_where_its_object_came_from():
    found = track([[], [box(0)], [box(5)], [box(10)], [box(15)], [], [box(25)]], 4, min_hits=3)
    assert [(row["from_x"], row["from_seconds"]) for rows in found for row in rows] == [
        (0, 0.5), (10, 0.25), (15, 0.5)]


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


def test_classes_can_be_kept_apart_or_ignored():
    scene = [[box(0, **{"class": kind})] for kind in (0, 1, 1)]
    assert ids(scene, same_class=True) == [[1], [], [2]] and ids(scene) == [[1]] * 3
    scene[0][0]["width"] = 120
    assert ids(scene) == [[1], [], [2]] and ids(scene, same_class=False) == [[1]] * 3


def test_boxes_that_are_none_are_left_out():
    assert ids([[box(None), box(0, width=0), box(0, width=-5, height=-5), box(0)]] * 2) == [[1]] * 2


def test_the_stalest_track_makes_room():
    scene = [[box(0), *(box(1000 * (300 * frame + i + 1)) for i in range(300))]
             for frame in range(6)]
    found = ids(scene + scene[-2:-1], min_hits=1)
    assert found[-1] == found[-3] and {rows[0] for rows in found} == {1}


def assert_one_id_each(scene, fps=None, **params):
    """Each box names its object in the column `of`."""
    pairs = {(row["of"], row["id"]) for rows in track(scene, fps, **params) for row in rows}
    objects = {row["of"] for rows in scene for row in rows}
    assert len(pairs) == len(objects) == len(dict(pairs)) == len({each for _, each in pairs}), pairs


def road(seed, speed, headway, slope=0, waver=0, twins=0):
    """Four lanes of five vans, in both directions, cut off at the picture's edges. They move
    `speed` widths in a frame, and follow each other after `headway` frames."""
    random, scene = np.random.default_rng(seed), [[] for _ in range(int(20 / speed) + 6 * headway)]
    for lane in range(4):
        step, first, kind = 80 * speed * random.uniform(0.9, 1), random.uniform(-70, 0), CAR
        for van in range(5):
            for frame, x in enumerate(np.arange(first, 1270, step), 1 + van * headway):
                kind = CAR + TRUCK - kind if random.random() < waver else kind
                left, right = np.clip([x, x + 80] if lane % 2 else [1200 - x, 1280 - x], 0, 1280)
                scene[frame] += [
                    {**seen(random, left, 90 * lane + slope * left, right - left, 50, each),
                     "of": 5 * lane + van}
                    for each in [kind, CAR + TRUCK - kind][:1 + (random.random() < twins)]]
    return scene


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("speed", [0.2, 1.5])
def test_a_class_may_waver_or_come_twice(fps, speed):
    assert_one_id_each(road(0, speed, 20, waver=0.3), fps)
    assert_one_id_each(road(1, speed, 20, waver=0.3, twins=0.5), fps)


@pytest.mark.parametrize("labels", ["car truck", "car lorry truck"], ids=["of classes", "as text"])
def test_a_track_reports_the_class_that_it_has_most_often_had(labels):
    car, *trucks = labels.split()
    names = [car, trucks[0], car, *[trucks[-1]] * 3, car]
    scene = [[box(0, label=name, **{"class": CAR if name == car else TRUCK})] for name in names]
    assert [(row["class"], row["label"]) for row, in track(scene)] == (
        [(CAR, "car")] * 4 + [(TRUCK, "truck")] * 3)


@pytest.mark.parametrize("seed", range(3))
def test_objects_of_different_classes_stay_apart_where_they_overlap(seed):
    """Someone passes a parked car, and a rider goes by. The detector often misses each."""
    random = np.random.default_rng(seed)
    scene = [[{**seen(random, *each), "of": each[-1] + 10 * (i == 0)} for i, each in enumerate([
        (100 + 5 * frame, 380, 60, 140, PERSON), (300, 400, 220, 120, CAR),
        (8 * frame + 10, 50, 60, 110, PERSON), (8 * frame, 90, 80, 90, BICYCLE)])
        if random.random() > 0.2] for frame in range(120)]
    assert_one_id_each(scene, 10)


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("speed, headway, slope", [
    (0.6, 9, 0), (1, 4, 0), (1.5, 9, 0.5), (2, 2, 0), (3, 2, 0), (3, 9, -0.4)])
def test_fast_objects_are_followed(fps, speed, headway, slope):
    assert_one_id_each(road(2, speed, headway, slope), fps)


def test_a_fast_object_keeps_its_first_id_and_may_speed_up():
    assert ids([[box(100 * i)] for i in range(5)]) == [[1], [], [1], [1], [1]]
    assert_one_id_each([[box(100 * 1.1 ** i, of=0)] for i in range(30)])


@pytest.mark.parametrize("fps", RATES)
def test_an_odd_box_does_not_break_a_track(fps):
    odd_boxes = list(itertools.product(range(1, 6), [(20, 40), (-20, 40), (0, 80), (-40, 80)]))
    scene = [[box(3 * frame + (shift if frame == odd else 0), 200 * lane,
                  width if frame == odd else 40, of=lane)
              for lane, (odd, (shift, width)) in enumerate(odd_boxes) if frame]
             for frame in range(10)]
    assert_one_id_each(scene, fps)


@pytest.mark.parametrize("fps", [2, 5, 10])
def test_an_odd_box_does_not_lead_a_track_astray(fps):
    for shift in range(-60, 61, 15):
        assert_one_id_each([[box(3 * frame + shift * (frame == 6), of=0)] for frame in range(12)],
                           fps)


def test_false_boxes_are_not_taken_for_something_fast():
    """Few of these follow another closely enough to get an id by their overlap."""
    random = np.random.default_rng(0)
    scene = [[]] + [[box(*random.uniform(0, (1280, 720)), 40, 40) for _ in range(3)]
                    for _ in range(500)]
    rows = sum(track(scene, 10), [])
    assert len(rows) < 15
    assert sum(abs(row["x"] - row["from_x"]) > 40 for row in rows) <= 1


def stay(seconds, fps, *sides, **columns):
    """With no sides, nothing is seen."""
    random = np.random.default_rng(0)
    return [[{**seen(random, *sides), **columns}] if sides else [] for _ in range(seconds * fps)]


@pytest.mark.parametrize("fps", [1, 10, 30])
def test_a_still_object_outlives_a_long_miss(fps):
    def parked(seconds):
        return stay(seconds, fps, 200, 400, 220, 120, of=0)

    covered = [[seen(np.random.default_rng(0), 200, 400, width, 120) | {"of": 0}]
               for width in np.linspace(220, 60, 2 * fps)]
    assert_one_id_each(parked(5) + stay(60, fps) + parked(10) + covered + stay(150, fps) +
                       covered[::-1] + parked(2), fps)


def test_another_object_does_not_get_a_still_ones_id():
    def stands(x, of):
        return stay(20, 10, x, 100, 40, 100, of=of)

    def goes(xs, of):
        return [stands(x, of)[0] for x in xs]

    assert_one_id_each(stands(0, 0) + stay(200, 10) + stands(0, 1), 10)
    assert_one_id_each(stands(0, 0) + stay(5, 10) + stands(15, 1), 10)
    assert_one_id_each(stands(0, 0) + goes(range(0, 90, 9), 0) + stay(5, 10) + stands(0, 1), 10)
    assert_one_id_each(stands(0, 0) + stay(5, 10) + goes(range(90, 0, -9), 1) + stands(0, 1) +
                       stay(5, 10) + stands(0, 1), 10)
    assert_one_id_each(stands(0, 0) + stay(1, 10) + stands(0, 1), 10, max_age=0)


@pytest.mark.parametrize("period, outage", [(0.04, 1.5), (0.1, 3600), (0.5, 3), (5, 60), (0.1, -9)])
def test_no_id_survives_an_outage(period, outage):
    lengths = [100, 4, 4, 100]
    runs = np.repeat(range(len(lengths)), lengths)
    times = 100 + period * np.arange(len(runs)) + outage * runs
    assert ids([[box(0)]] * len(runs), times.tolist()) == [[run + 1] for run in runs]


def test_no_id_survives_a_reconnection():
    require_gstreamer()
    camera = ("videotestsrc is-live=true num-buffers=1 pattern=white ! "
              "video/x-raw,format=GRAY8,width=16,height=16")
    done = sgrun(chain(node("source", gst=camera, reconnect=True), node("blobs"),
                       node("track", max_age=60), node("sink", path="-")), "--frames=3")
    assert [row["id"] for each in records(done) for row in each["rows"]] == [1, 2, 3]


def test_a_slow_or_uneven_source_has_no_outages():
    random = np.random.default_rng(0)
    for gaps in [5] * 40, [0.1, 4] * 20, random.uniform(1, 3, 40), [0.1] * 9 + [2] * 31:
        times = np.cumsum(gaps).tolist()
        found = ids([[box(4 * time)] for time in times], times)
        assert found[12:] == [found[12]] * 28 and found[12]


def test_boxes_on_one_track_have_a_limit():
    rows = [{"x": 10, "y": 10, "width": 50, "height": 50}] * 1000
    Path("a.jsonl").write_text(3 * (json.dumps({"rows": rows}) + "\n"))
    path = graph(boxes=node("source", path="a.jsonl"), tracks=node("track", "boxes"),
                 out=node("sink", "tracks"))
    assert "more boxes than the limit of 300" in sgrun(path, status=1).stderr
