"""`when` and `every` on any node. test_when.py has what is special to a sink."""
import csv
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from judge import play, probe
from support import GRAPHS, graph, node, records, require_gstreamer, save_frames, sgrun
from tracks import box, save_scene

FRAMES = 12


def numbered(due="frame % 4 < 2", **nodes):
    """Frame n is flat, with the gray 4 n."""
    frames = [np.full((48, 64), 4 * n, np.uint8) for n in range(FRAMES)]
    return graph(photo=node("source", path=save_frames(frames)), light=node("stats", "photo"),
                 due=node("expr", "light", value=due), **nodes)


def written(*args, **options):
    return [line["frame"] for line in records(sgrun(*args, **options))]


def measured(**nodes):
    return numbered(**nodes, seen=node("stats", "x"), out=node("sink", "seen", path="-"))


@pytest.mark.parametrize("kind, params", [("blur-gray", {}), ("crop", {}), ("crop", {"width": 9}),
                                          ("expr", {"value": "in"}), ("median", {})])
def test_the_node_and_its_readers_are_held_back(device, kind, params):
    path = measured(x=node(kind, "photo", **params))
    for keys, frames in [(["x.every=5"], [0, 5, 10]), (["x.in.when=due"], [0, 1, 4, 5, 8, 9]),
                         (["x.every=3", "x.in.when=due"], [0, 9])]:
        lines = records(sgrun(path, *keys, device=device))
        assert [(line["frame"], line["rows"][0]["max"]) for line in lines] == \
            [(n, 4 * n) for n in frames]


@pytest.mark.parametrize("keys, frames", [
    (["photo.every=4"], [0, 4, 8]), (["out.every=5"], [0, 5, 10]),
    (["x.every=2", "seen.every=3"], [0, 6]), (["due.every=5", "x.in.when=due"], [0, 5]),
    (["due.every=5", "out.in.when=due"], [0, 5]), (["due.value=0 / 0", "x.in.when=due"], []),
    (["x.in.when=due", "x.in.when="], range(FRAMES))])
def test_conditions_add_up(keys, frames):
    assert written(measured(x=node("blur-gray", "photo")), *keys) == list(frames)


def test_an_including_file_sets_them():
    Path(measured(x=node("blur-gray", "photo"))).rename("inner.yaml")
    for keys, frames in [({"x.every": 5}, [0, 5, 10]), ({"every": 6}, [0, 6]),
                         ({"x.in.when": "a.due", "x.every": 3}, [0, 9])]:
        assert written(graph(a={"type": "graph", "path": "inner.yaml", "out.path": "-", **keys})) \
            == frames


def test_an_expression_that_names_when_reads_it():
    def values(wires, value, *keys):
        path = numbered(x=node("expr", wires, value=value), out=node("sink", "x", path="-"))
        return [line["value"] for line in records(sgrun(path, "--frames=4", *keys))]

    assert values({"when": "due", "a": "due"}, "when + a") == [2, 2, 0, 0]
    assert values({"when": "due"}, "7") == [7] * 4
    assert values({"when": "due", "a": "due"}, "a + 1") == [2, 2]
    assert values({"when": "due", "a": "light"}, "a + 1", "x.in=due") == [2, 2]


@pytest.mark.parametrize("key, phrase", [
    ("x.every=0", "too small"), ("x.every=1.5", "whole number"), ("x.evry=2", '"every"'),
    ("x.when=due", '"when" is an input'), ("x.in.when=photo", "x.when takes"),
    ("x.in.when=light", "scalar"), ("x.in.when=seen", "cycle"), ("x.in.whem=due", '"when"'),
    ("photo.in.when=due", "has no input")])
def test_mistakes_are_named(key, phrase):
    assert phrase in sgrun(measured(x=node("blur-gray", "photo")), key, status=2).stderr


def test_mistakes_on_an_included_graph_are_named():
    for key, phrase in [("find.in.when=event", "first of its nodes"),
                        ("find.video.every=2", "no effect")]:
        assert phrase in sgrun(GRAPHS / "record-events.yaml", key, status=2).stderr


def test_the_plan_and_the_statistics_show_them():
    job = [measured(x=node("blur-gray", {"image": "photo", "when": "due"}, every=3)),
           "light.device=cpu", "out.path="]
    only = "every 3 and when due"
    steps = json.loads(sgrun(*job, "--plan=json", device="sim").stdout)["steps"]
    assert [step.get("only") for step in steps if step["kind"] == "copy"] == [only] * 2
    assert [step["value"] for step in steps if step["kind"] == "test"] == ["due"]
    for form in ("--plan", "--plan=dot"):
        assert f"only {only}" in sgrun(*job, form).stdout
    stats = json.loads(sgrun(*job, "--stats=-", device="sim").stdout)
    assert (stats["frames"], stats["copies"]["count"]) == (FRAMES, 4)
    assert [(step["count"], step["held_back"]) for step in stats["steps"] if step["name"] == "x"] \
        == [(2, 10)]


def test_a_picture_stays_on_the_gpu_unless_it_is_written():
    path = numbered(x=node("blur-gray", "photo"),
                    out=node("sink", {"value": "x", "when": "due"}, path="%d.npy"))
    stats = json.loads(sgrun(path, "light.device=cpu", "--stats=-", device="sim").stdout)
    assert stats["copies"]["count"] == FRAMES + 6


def test_overlay_draws_what_it_has_and_nothing_stale(device):
    """There are enough frames for a GPU to replay its kernels."""
    def pictures(*keys, **options):
        sgrun(GRAPHS / "count-parts.yaml", "photo.width=320", "photo.height=240", "photo.frames=30",
              "out.path=%d.npy", "--in-flight=2", *keys, **options)
        return [np.load(f"{frame}.npy") for frame in range(30)]

    drawn, bare = pictures(), pictures("parts.min-area=1000000")
    assert not np.array_equal(drawn[1], bare[1])
    for frame, picture in enumerate(pictures("gray.every=3", device=device)):
        assert np.array_equal(picture, (bare if frame % 3 else drawn)[frame]), frame


def test_a_table_that_is_held_back_is_not_full(device):
    job = [GRAPHS / "count-parts.yaml", "photo.frames=9", "out.path=", "parts.max-blobs=1"]
    sgrun(*job, "gray.every=4", "--stats=stats.json", "--in-flight=1", device=device)
    assert json.loads(Path("stats.json").read_text())["overflowed"] == 3


def test_a_file_of_records_has_its_header_though_nothing_comes():
    sgrun(numbered("0", mask=node("binarize", {"image": "photo", "when": "due"}, level=1),
                   parts=node("blobs", "mask"), out=node("sink", "parts", path="a.csv")))
    [header] = csv.reader(open("a.csv"))
    assert "width" in header


def test_every_makes_a_time_lapse_and_breaks_no_clip():
    require_gstreamer()

    def frames_in(path):
        return list(np.round(play(path, 64, 48)[:, 9, 9, 1] / 4))

    sgrun(numbered(out=node("sink", "photo", path="quick.mp4", every=3, fps=10)))
    assert frames_in("quick.mp4") == [0, 3, 6, 9]
    assert probe("quick.mp4")["times"] == pytest.approx(np.arange(4) / 10, abs=0.002)
    path = numbered("frame == 3 or frame == 4 or frame == 10", x=node("crop", "photo", every=2),
                    out=node("sink", {"value": "x", "when": "due"}, path="clips/%d.mp4", fps=10,
                             before=0.1, after=0.2))
    sgrun(path)
    assert [frames_in(clip) for clip in sorted(Path("clips").iterdir())] == [[2, 4, 6], [10]]


def test_a_live_part_writes_only_what_passes(device):
    """Its sinks get copies, on threads of their own."""
    path = graph(a=node("source", width=64, height=48, fps=100, loop=True),
                 x=node("blur-gray", "a", every=4), light=node("stats", "x"),
                 pictures=node("sink", "x", path="out/%d.npy"),
                 out=node("sink", "light", path="-"))
    frames = written(path, "--frames=20", device=device)
    assert 5 <= len(frames) == len({frame // 4 for frame in frames})
    assert sorted(int(file.stem) for file in Path("out").iterdir()) == frames


def test_a_format_is_made_only_for_the_frames_that_a_video_may_get():
    require_gstreamer()
    path = numbered(out=node("sink", {"value": "photo", "when": "due"}, path="a.mp4", every=2))
    for keys, count in [([], 3), (["out.before=0.1"], 6)]:
        steps = json.loads(sgrun(path, *keys, "--stats=-").stdout)["steps"]
        assert [step["count"] for step in steps if step["name"] == "out/format"] == [count]


def test_the_element_sets_them():
    require_gstreamer()
    path = graph(a=node("source"), light=node("stats", "a"), x=node("blur-gray", "a"),
                 due=node("expr", "light", value="frame < 7"), out=node("sink", "x"))
    pipeline = ("videotestsrc num-buffers=12 ! video/x-raw,format=GRAY8,width=8,height=8 ! "
                f"streamgraph graph={path} device=cpu x::every=3 x::in=when=due ! "
                "filesink location=raw")
    subprocess.run(["gst-launch-1.0", "-q", *pipeline.split()], check=True, timeout=120)
    assert Path("raw").stat().st_size == 3 * 8 * 8


def followed(scene, looks, *keys, fps=10):
    """The tracks and the totals of each frame, with a detector that looks only where it may."""
    path = graph(boxes=node("source", path=save_scene(scene, fps)),
                 due=node("expr", "boxes", value=looks),
                 found=node("filter", {"in": "boxes", "when": "due"}, where="width > 0"),
                 tracks=node("track", "found"),
                 door=node("zone", "tracks", line=[[400, 0], [400, 576]]),
                 table=node("sink", "tracks", path="-"),
                 totals=node("sink", "door.totals", path="-"))
    lines = records(sgrun(path, *keys))
    return ([line["rows"] for line in lines if line["sink"] == "table"],
            [{key: line[key] for key in ("count", "entered", "left")} for line in lines
             if line["sink"] == "totals"])


@pytest.mark.parametrize("every", [3, 10])
def test_tracks_start_and_move_on_between_looks(every):
    scene = [[box(300 + 2 * n, score=0.9)] if n >= 5 else [] for n in range(120)]
    tables, totals = followed(scene, "1", f"found.every={every}", fps=30)
    confirmed = -(-5 // every) * every + every
    assert [len(rows) for rows in tables] == [0] * confirmed + [1] * (120 - confirmed)
    for n, [row] in enumerate(tables[confirmed:], confirmed):
        assert (row["id"], row["seen"], row["score"]) == (1, n % every == 0, pytest.approx(0.9))
        assert row["x"] == pytest.approx(300 + 2 * n, abs=1 if n > 60 else 6)
    assert totals[-1] == {"count": 1, "entered": 1, "left": 0}


def test_a_car_that_parks_keeps_its_id_and_crosses_nothing():
    """It stops dead before the line, so it is expected beyond it. The first look misses it."""
    scene = [[box(min(100 + 12 * n, 340), width=80, height=40)] for n in range(3010)]
    scene[3000] = []
    tables, totals = followed(scene, "frame <= 20 or frame >= 3000")
    assert tables[30][0]["x"] == pytest.approx(460, abs=3)
    assert tables[2999][0]["x"] == tables[31][0]["x"]
    assert {row["id"] for rows in tables for row in rows} == {1}
    assert [(row["x"], row["seen"]) for row in tables[3001]] == [(340, 1)]
    assert totals[-1] == {"count": 0, "entered": 0, "left": 0}


def test_a_hidden_track_ages_only_while_somebody_looks():
    scene = [[] if 5 <= n < 200 else [box(100)] for n in range(205)]
    for looks, expected in [("frame < 12 or frame >= 200", 1), ("frame % 3 == 0", 2)]:
        assert followed(scene, looks)[0][-1][0]["id"] == expected


def test_after_a_long_rest_a_newcomer_is_not_taken_for_one_who_had_gone():
    """It comes where the first would have got to, and beside a false box from before the rest."""
    scene = [[box(10 * n)] if n < 35 else [] for n in range(1000)]
    scene[39] = [box(700)]
    scene += [[box(470 - 10 * n)] + [box(700)] * (n == 0) for n in range(3)]
    tables, totals = followed(scene, "frame < 40 or frame >= 1000")
    assert [[row["id"] for row in rows] for rows in tables[1000:]] == [[], [2], [2]]
    assert totals[-1]["entered"] == totals[-1]["left"] == 0


def test_an_outage_ends_the_tracks_though_nobody_looks():
    times = [n / 10 + 60 * (n >= 15) for n in range(25)]
    tables, _ = followed([[box(100)]] * 25, "frame < 10 or frame >= 20", fps=times)
    assert [[row["id"] for row in rows] for rows in tables] == [[1]] * 15 + [[]] * 5 + [[2]] * 5
