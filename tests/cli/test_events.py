"""What a graph knows of one object: its age, its crossings and its stay, and rules on those."""
import os
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

from support import SANITIZED, SGRUN, chain, graph, node, records, sgrun
from tracks import box, crowd, detector, save_scene

AREA = {"polygon": [[400, 0], [900, 0], [900, 600], [400, 600]]}
LINE = {"line": [[640, 0], [640, 720]]}


def rows_after(scene, times, *steps):
    path = chain(node("source", path=save_scene(scene, times)), *steps, node("sink", path="-"))
    return [each["rows"] for each in records(sgrun(path))]


def watch(scene, times, tracking=None, **zone):
    """Each frame's events, totals and rows inside. Without `tracking`, the ids are the scene's."""
    nodes = {"boxes": node("source", path=save_scene(scene, times))}
    if tracking is not None:
        nodes["tracks"] = node("track", "boxes", **tracking)
    ports = "events", "totals", "inside"
    done = sgrun(graph(**nodes, door=node("zone", list(nodes)[-1], **zone),
                       **{port: node("sink", f"door.{port}", path="-") for port in ports}))
    assert not done.stderr
    return [[each.get("rows", each) for each in records(done) if each["sink"] == port]
            for port in ports]


def told(events):
    return [(frame, row["event"], round(row["dwell"], 2))
            for frame, rows in enumerate(events) for row in rows]


@pytest.mark.parametrize("zone", [AREA, LINE], ids=["polygon", "line"])
@pytest.mark.parametrize("seed, fps, tracking", [
    (0, 30, {}), (1, 10, {"hidden": True}), (2, 3, {"max_age": 3}), (3, 10, {"min_hits": 1})])
@pytest.mark.sampled
def test_there_is_one_event_for_each_count(zone, seed, fps, tracking):
    """A crowd under a poor detector, with an outage half way, and then an empty scene."""
    scene = detector(crowd(seed, 30, fps, 20), seed, misses=0.2) + [[]] * (12 * fps)
    times = [frame / fps + 60 * (frame > 15 * fps) for frame in range(len(scene))]
    events, totals, _ = watch(scene, times, tracking, **zone)
    of_id, so_far = defaultdict(list), {"enter": 0, "leave": 0}
    for rows, total in zip(events, totals):
        for row in rows:
            so_far[row["event"]] += 1
            of_id[row["id"]].append(row["event"])
            assert row["dwell"] >= 0 and row["width"] > 0
        assert so_far == {"enter": total["entered"], "leave": total["left"]}
    assert min(so_far.values()) > 5
    if zone is AREA:
        assert all(each == ["enter", "leave"] * (len(each) // 2) for each in of_id.values())


def test_an_event_has_its_objects_columns_and_stay():
    scene = [[box(305 + 10 * frame, id=7, plate="B 42")] for frame in range(80)]
    events, _, inside = watch(scene, 10, **AREA)
    assert told(events) == [(8, "enter", 0), (58, "leave", 5)]
    assert events[58] == [{**scene[58][0], "event": "leave", "dwell": pytest.approx(5)}]
    assert [rows[0]["dwell"] for rows in inside[8:58]] == pytest.approx(np.arange(50) / 10)


@pytest.mark.parametrize("tracking", [None, {}])
def test_what_vanishes_in_a_polygon_leaves_it(tracking):
    scene = [[box(305 + 10 * frame, id=1)] for frame in range(29)] + [[]] * 30
    events, totals, _ = watch(scene, 10, tracking, **AREA)
    (_, _, _), (frame, event, dwell) = told(events)
    assert (event, dwell) == ("leave", 2) and frame in (38, 39)
    assert events[frame][0]["x"] == 585 and totals[-1]["left"] == 1


def test_an_outage_ends_a_stay():
    times = [frame / 10 + 600 * (frame >= 30) for frame in range(40)]
    events, _, inside = watch([[box(500)]] * 40, times, {}, **AREA)
    assert [each[1:] for each in told(events)] == [("enter", 0.2), ("leave", 2.9), ("enter", 0.2)]
    assert inside[-1][0]["dwell"] == pytest.approx(0.9)


def test_a_miss_does_not_end_a_long_stay():
    scene = [[box(500)] * (not 300 <= frame < 340) for frame in range(400)]
    events, _, inside = watch(scene, 10, {}, **AREA)
    assert len(told(events)) == 1 and inside[-1][0]["dwell"] == pytest.approx(39.9)


def test_a_crowd_that_vanishes_at_once_all_leaves():
    """More come and go within max-age than one frame has room for."""
    scene = [[box(450 + 10 * lane, id=40 * (frame // 3) + lane) for lane in range(40)]
             for frame in range(60)] + [[]] * 40
    times = [frame / 60 + 9 * (frame >= 60) for frame in range(100)]
    events, totals, _ = watch(scene, times, **AREA)
    assert sorted(row["id"] for rows in events for row in rows) == sorted(2 * list(range(800)))
    assert totals[-1]["entered"] == totals[-1]["left"] == 800


def test_events_need_ids():
    path = graph(a=node("source", path=save_scene([[box(1)]])), door=node("zone", "a", **AREA),
                 out=node("sink", "door.events", path="-"))
    assert "put a track node" in sgrun(path, status=2).stderr


def test_a_track_that_is_missed_has_a_row_only_with_hidden():
    scene = [[box(100 + 5 * frame)] * (frame < 20 or 24 <= frame < 30) for frame in range(50)]
    assert [len(rows) for rows in rows_after(scene, 10, node("track"))] == list(map(len, scene))
    found = rows_after(scene, 10, node("track", hidden=True))
    rows = [each[0] for each in found[:39]]
    assert not any(found[41:]) and {row["id"] for row in rows} == {1}
    assert [row["seen"] for row in rows] == list(map(len, scene[:39]))
    assert [row["age"] for row in rows] == pytest.approx(np.arange(39) / 10)
    assert [row["x"] for row in rows] == pytest.approx(100 + 5 * np.arange(39), abs=2)


def test_once_passes_each_id_the_first_time_that_it_holds():
    random = np.random.default_rng(0)
    scene = [[{"id": int(number), "n": int(random.integers(9))}
              for number in random.choice(frame + 20, 15, replace=False) - 10]
             for frame in range(500)]
    passed, expected = set(), []
    for rows in scene:
        expected.append([row for row in rows if row["n"] > 6 and row["id"] not in passed])
        passed |= {row["id"] for row in expected[-1]}
    assert rows_after(scene, 10, node("filter", where="n > 6", once=True)) == expected


def test_once_remembers_one_who_stays_while_thousands_pass():
    scene = [[{"id": 0}] + [{"id": 1 + 50 * frame + i} for i in range(50)] for frame in range(400)]
    found = rows_after(scene, 10, node("filter", where="1", once=True))
    assert [row["id"] for rows in found for row in rows] == list(range(20_001))


def test_column_adds_a_column_or_replaces_it():
    rows = [{"speed": 10, "kind": "car"}, {"speed": 0.5, "kind": "=cat"}]
    steps = (node("column", name="kmh", value="speed * 3.6"),
             node("column", name="is_car", value="kind == 'car'"),
             node("column", name="speed", value="kmh / max(in.kmh)"))
    assert rows_after([rows, []], 10, *steps) == [
        [{"speed": 1, "kind": "car", "kmh": 36, "is_car": True},
         {"speed": pytest.approx(0.05), "kind": "=cat", "kmh": 1.8, "is_car": False}], []]


@pytest.mark.parametrize("step, message", [
    (node("filter", where="n > 0", once=True), "put a track node"),
    (node("column", name="", value="1"), "needs a name"),
    (node("column", value="kind"), "can only be compared"),
    (node("column", name="kind", value="n"), "text"), (node("column", value="speed"), "speed")])
def test_a_wrong_rule_is_explained(step, message):
    path = chain(node("source", path=save_scene([[{"n": 1, "kind": "a"}]])), step,
                 node("sink", path="-"))
    assert message in sgrun(path, status=2).stderr


@pytest.mark.skipif(SANITIZED, reason="the sanitizers hold on to freed memory")
def test_memory_for_ids_stays_flat():
    """Someone new crosses in every ten frames."""
    scene = [[box(340 + 10 * step, 150 * lane)] for lane in range(10) for step in range(10)]
    square = [[0, 0], [2000, 0], [2000, 2000], [0, 2000]]
    path = graph(a=node("source", path=save_scene(scene), loop=True),
                 tracks=node("track", "a", hidden=True),
                 road=node("ground", "tracks", image=square, world=square),
                 door=node("zone", "road", line=[[400, 0], [400, 2000]]),
                 area=node("zone", "road", polygon=[[400, 0], *square[1:3], [400, 2000]]),
                 first=node("filter", "area.inside", where="seen", once=True),
                 **{name: node("sink", wire, path=f"{name}.csv") for name, wire in
                    (("crossed", "door.events"), ("stays", "area.events"), ("came", "first"))})
    peaks = []
    for frames in (20_000, 1_000_000 if os.environ.get("SG_SOAK") else 100_000):
        done = subprocess.run(["/usr/bin/time", "-f%M", SGRUN, path, f"--frames={frames}",
                               "--device=cpu"], capture_output=True, text=True, check=True)
        peaks.append(int(done.stderr.split()[-1]))
        for name, word in ("crossed", ",enter,"), ("stays", ",enter,"), ("came", ",came,"):
            assert Path(f"{name}.csv").read_text().count(word) == frames // 10
            os.remove(f"{name}.csv")
    assert peaks[1] < peaks[0] + 1024, peaks
