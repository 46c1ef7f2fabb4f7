"""A run whose input has no end never replaces a file."""
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from judge import probe
from support import (SANITIZED, SGRUN, graph, lines_of, node, require_gstreamer, running, sgrun,
                     wait_until, write_images)

CAMERA = node("source", pattern="traffic", width=64, height=48, loop=True, fps=500)


def logger(path, source=CAMERA, measure="stats", **sink):
    return graph(video=source, gray=node("blur-gray", "video"), light=node(measure, "gray"),
                 out=node("sink", "light", path=path, **sink))


def filmer(path, source=CAMERA, **sink):
    return graph(video=source, out=node("sink", "video", path=path, **sink))


def frames_in(path):
    return [int(re.search(r"\d+", line)[0]) for line in lines_of(path)
            if not line.startswith("frame,")]


@pytest.mark.parametrize("source", [CAMERA, node("source", path="in", loop=True),
                                    node("source", gst="videotestsrc is-live=true")],
                         ids=["pattern", "loop", "camera"])
@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_records_are_appended(name, source):
    if "gst" in source:
        require_gstreamer()
    write_images("in/a.pgm")
    for frames in 3, 2:
        sgrun(logger(name, source), "--frames", frames)
    assert frames_in(name) == [0, 1, 2, 0, 1] and len(lines_of(name)) == 5 + (name == "log.csv")
    assert len(list(Path().glob("log*"))) == 1


@pytest.mark.parametrize("cut, kept", [(1, [0, 1]), (40, [0])], ids=["newline", "half"])
@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_only_a_torn_last_line_is_dropped(name, cut, kept):
    sgrun(logger(name), "--frames=2")
    os.truncate(name, os.path.getsize(name) - cut)
    sgrun(logger(name), "--frames=1")
    assert frames_in(name) == [*kept, 0]
    assert len({line.count(",") for line in lines_of(name)}) == 1


def test_a_csv_with_another_header_gets_the_next_name():
    Path("log.csv").write_text("someone's own\n1,2")
    for measure in "stats", "histogram", "stats", "histogram":
        done = sgrun(logger("log.csv", measure=measure), "--frames=1")
    assert "log.csv exists and is kept; writing to log-3.csv" in done.stderr
    assert Path("log.csv").read_text() == "someone's own\n1,2"
    assert frames_in("log-2.csv") == frames_in("log-3.csv") == [0, 0]


def test_numbers_go_on_after_the_highest():
    write_images("shots/a-007.pgm", "shots/a-1200.pgm", "shots/b-5000.pgm")
    sgrun(filmer("shots/a-%03d.pgm"), "--frames=2")
    assert sorted(os.listdir("shots")) == ["a-007.pgm", "a-1200.pgm", "a-1201.pgm", "a-1202.pgm",
                                           "b-5000.pgm"]


def test_without_a_table_a_word_in_braces_stands_for_itself():
    write_images("shots/{a}-7.pgm", "shots/b-50.pgm")
    sgrun(filmer("shots/{a}-%d.pgm"), "--frames=1")
    assert sorted(os.listdir("shots")) == ["b-50.pgm", "{a}-7.pgm", "{a}-8.pgm"]


@pytest.mark.parametrize("path, names", [("a.png", ["a-2.png", "a-3.png", "a.png"]),
                                         ("a.mkv", ["a-2.mkv", "a-3.mkv", "a.mkv"]),
                                         ("%d.mp4", ["0.mp4", "1.mp4", "2.mp4"])])
def test_any_other_name_that_is_taken_gets_a_number(path, names):
    if path != "a.png":
        require_gstreamer()
    earlier = {}
    for _ in names:
        sgrun(filmer(f"out/{path}", **({"segment": 9} if "%" in path else {})), "--frames=1")
        assert all(file.read_bytes() == data for file, data in earlier.items())
        earlier = {file: file.read_bytes() for file in Path("out").iterdir()}
    assert sorted(os.listdir("out")) == names


def test_event_clips_survive_a_restart():
    require_gstreamer()
    small = ["record-events", "video.width=160", "video.height=96", "video.fps=500"]
    sgrun(*small)
    clips = {file: file.read_bytes() for file in Path().rglob("*.mp4")}
    sgrun(*small)
    assert clips and all(file.read_bytes() == data for file, data in clips.items())
    assert len(list(Path().rglob("*.mp4"))) == 2 * len(clips)


def test_two_videos_with_the_same_times_both_keep_their_clips():
    require_gstreamer()
    for frames in 3, 5:
        sgrun(filmer("in.y4m", node("source", width=64, height=48, pattern="traffic")),
              "--frames", frames)
        sgrun(filmer("clips/{time}.mp4", node("source", path="in.y4m"), segment=60))
    assert {file.name: len(probe(file)["times"]) for file in Path("clips").iterdir()} == {
        "000000.000000.mp4": 3, "000000.000000-2.mp4": 5}


@pytest.mark.parametrize("is_batch", [False, True])
@pytest.mark.parametrize("name", ["log.csv", "film.avi"])
def test_a_second_run_on_a_file_is_refused(name, is_batch):
    if name == "film.avi":
        require_gstreamer()
    path = logger(name) if name == "log.csv" else filmer(name)
    with running(path) as first:
        wait_until(Path(name).exists)
        again = ["video.loop=false", "video.fps=0"] if is_batch else []
        assert "another run is writing it" in sgrun(path, *again, status=1).stderr
        first.send_signal(signal.SIGINT)
        assert first.wait() == 0
    assert sorted(os.listdir()) == sorted(["graph.yaml", "said", name])


@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer does not work under strace")
@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl"])
def test_a_frames_records_go_out_in_one_write(name):
    rows = [{"x": x} for x in range(5000)]
    Path("in.jsonl").write_text(3 * (json.dumps({"rows": rows}) + "\n"))
    subprocess.run(["strace", "-fo", "calls", "-e", "write", SGRUN, "--device=cpu",
                    filmer(name, node("source", path="in.jsonl"))], check=True)
    sizes = [int(size) for size in re.findall(r"= (\d{3,})$", Path("calls").read_text(), re.M)]
    assert len(sizes) == 3 and sum(sizes) == os.path.getsize(name)
