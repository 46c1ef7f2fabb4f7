"""A sink's `when`, `before` and `after`. Frame n is flat, with the gray 4 n."""
import csv
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from judge import play, probe
from support import (GRAPHS, SGRUN, ffmpeg, graph, node, packaged, records, require_gstreamer,
                     save_frames, sgrun)

FRAMES = 50
EVENTS = [1, 15, 16, 21, 35, 49]
# At 10 frames a second, with 0.3 s before and 0.2 s after.
CLIPS = [range(0, 4), range(12, 24), range(32, 38), range(46, 50)]
MARGINS = {"fps": 10, "before": 0.3, "after": 0.2}


def mean_of(name, source):
    return {f"{name}-hist": node("histogram", source),
            name: node("threshold", f"{name}-hist", method="mean")}


def gated(value, path, events=EVENTS, **params):
    frames = [np.full((48, 64), 4 * n, np.uint8) for n in range(FRAMES)]
    flags = [np.full((2, 2), n in events, np.uint8) for n in range(FRAMES)]
    return graph(photo=node("source", path=save_frames(frames)), **mean_of("level", "photo"),
                 flags=node("source", path=save_frames(flags, "flags")), **mean_of("bad", "flags"),
                 light=node("stats", "photo"),
                 out=node("sink", {"value": value, "when": "bad"}, path=path, **params))


def frames_in(path):
    return list(np.round(play(path, 64, 48)[:, 9, 9, 1] / 4))


@pytest.mark.parametrize("margins, expected", [({}, EVENTS),
                                               (MARGINS, [n for clip in CLIPS for n in clip])])
def test_only_the_chosen_pictures_and_records_are_written(device, margins, expected):
    sgrun(gated("photo", "rejects/{name}.npy", **margins), device=device)
    assert {int(file.stem): np.load(file).mean() for file in Path("rejects").iterdir()} == \
        {n: 4 * n for n in expected}
    lines = records(sgrun(gated("light", "-", **margins), device=device))
    assert [(line["frame"], line["name"], line["rows"][0]["max"]) for line in lines] == \
        [(n, str(n), 4 * n) for n in expected]


@pytest.mark.parametrize("kind", ["mp4", "avi"])
def test_each_event_gets_a_clip_and_near_ones_share_it(kind):
    require_gstreamer()
    assert sgrun(gated("photo", f"clips/%d.{kind}", **MARGINS)).stderr == ""
    paths = sorted(Path("clips").iterdir())
    assert [frames_in(path) for path in paths] == [list(clip) for clip in CLIPS]
    assert probe(paths[1])["times"] == pytest.approx(np.arange(12) / 10, abs=0.002)


def test_clips_follow_the_frames_time_and_segment_splits_a_long_one():
    require_gstreamer()
    sgrun(gated("photo", "clips/{time}.mkv", segment=0.05, before=0.03, after=0.02),
          "photo.fps=100")
    assert [frames_in(path) for path in sorted(Path("clips").iterdir())] == \
        [list(clip[first:first + 5]) for clip in CLIPS for first in range(0, len(clip), 5)]


def test_record_events_films_people_and_not_a_still_scene():
    """People cross an empty yard from 4 to 5 s and from 13 to 14 s. The light jumps at 9 s.
    They count once they have travelled."""
    require_gstreamer()
    raw = ffmpeg(f"-i {packaged('opencv/vtest.avi')[0]} -frames:v 200 -s 384x288 -f rawvideo "
                 "-pix_fmt gray", "-")
    film = np.frombuffer(raw, np.uint8).reshape(200, 288, 384)
    frames = np.uint8(np.median(film[::8], axis=0))[None].repeat(200, 0)
    frames[40:50], frames[130:140] = film[40:50], film[130:140]
    frames[90:] = np.minimum(frames[90:], 225) + 30
    frames.tofile("yard.raw")
    ffmpeg("-f rawvideo -pix_fmt gray -s 384x288 -r 10 -i yard.raw -pix_fmt yuv420p", "yard.y4m")
    sgrun(GRAPHS / "record-events.yaml", "video.path=yard.y4m", "out.path=clips/{time}.mp4")
    clips = sorted(Path("clips").iterdir())
    assert [float(clip.stem) for clip in clips] == pytest.approx([2.4, 11.4], abs=0.21)
    assert [probe(clip)["duration"] for clip in clips] == pytest.approx([5.6, 5.6], abs=0.21)


def test_one_video_can_hold_all_the_events():
    require_gstreamer()
    sgrun(gated("photo", "all.mp4", fps=10))
    assert frames_in("all.mp4") == EVENTS
    assert probe("all.mp4")["times"] == pytest.approx(np.arange(6) / 10, abs=0.002)


def test_with_no_event_an_earlier_file_does_not_pass_for_the_result():
    for name in ("a.csv", "a.jsonl", "a.png"):
        Path(name).write_text("old")
    sgrun(gated("level", "a.csv", events=[]))
    sgrun(gated("level", "a.jsonl", events=[]))
    assert list(csv.reader(open("a.csv"))) == [["frame", "sink", "name", "value"]]
    assert Path("a.jsonl").read_text() == ""
    assert "a.png is not written" in sgrun(gated("photo", "a.png", events=[])).stderr
    assert sgrun(gated("photo", "a.png", events=[7])).stderr == ""


def test_a_failed_run_still_writes_the_frames_that_wait():
    path = gated("level", "-", events=[20], fps=10, before=1)
    Path("in/21.npy").write_text("damaged")
    assert [line["frame"] for line in records(sgrun(path, status=1))] == list(range(10, 21))


def test_mistakes_are_named():
    nodes = {"a": node("source", width=64, height=64), "light": node("stats", "a"),
             "gray": node("blur-gray", "a"),
             "match": node("corner-match", {"a": "gray", "b": "gray"})}
    for wires, params, phrase in [("a", {"after": 1}, "need an event"),
                                  ({"value": "a", "when": "match"}, {}, 'field called "value"'),
                                  ({"value": "a", "when": "light"}, {}, "scalar")]:
        path = graph(**nodes, out=node("sink", wires, path="%d.png", **params))
        assert phrase in sgrun(path, status=2).stderr


@pytest.mark.skipif(not os.environ.get("SG_SOAK"), reason="it takes 1 GiB; set SG_SOAK=1")
def test_before_has_a_limit():
    path = graph(a=node("source", width=2000, height=2000, loop=True),
                 flags=node("source", path=save_frames([np.zeros((2, 2), np.uint8)]), loop=True),
                 **mean_of("bad", "flags"),
                 out=node("sink", {"value": "a", "when": "bad"}, path="%d.npy", before=60))
    done = subprocess.run(["/usr/bin/time", "-f%M", SGRUN, "--device=cpu", "--frames=300", path],
                          capture_output=True, text=True, check=True)
    assert done.stderr.count("before is cut to 3.0 s") == 1
    assert int(done.stderr.split()[-1]) < 1_200_000


@pytest.mark.parametrize("element", ["streamgraph", "streamgraphmux"])
@pytest.mark.parametrize("value, frames", [("a", 0), ("bad", 40)])
def test_a_pipeline_prerolls_and_ends_though_all_is_held_back(element, value, frames):
    """With no image sink, the video passes through, and only the records are held back."""
    require_gstreamer()
    path = graph(a=node("source"), mask=node("binarize", "a", level=128),
                 **mean_of("bad", "mask"),
                 out=node("sink", {"value": value, "when": "bad"}, path="-"))
    # The short queue fills unless the element's branch prerolls.
    pipeline = ("videotestsrc num-buffers=40 pattern=black "
                "! video/x-raw,format=GRAY8,width=8,height=8 ! tee name=t "
                "t. ! queue max-size-buffers=2 ! fakesink t. ! queue "
                f"! {element} graph={path} device=cpu post-messages=true ! filesink location=raw")
    said = subprocess.run(["gst-launch-1.0", "-m", *pipeline.split()], capture_output=True,
                          text=True, check=True, timeout=120).stdout
    assert Path("raw").stat().st_size == frames * 8 * 8 and "sink=(string)out" not in said
