"""Clashing paths, failed runs, full disks and kills."""
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import (BINARIZE, GRAPHS, SGRUN, copy_graph, graph, node, require_gstreamer, sgrun,
                     write_images)

STATS = GRAPHS / "color-stats.yaml"


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))


def test_nothing_is_overwritten():
    write_images("in/a.pgm", "in/a.ppm")
    for target, phrase in [("one.png", "%04d"), ("in/{name}.pgm", "reads this file"),
                           ("./in/../in/a.ppm", "reads this file"),
                           ("{name}.png", "already writes"),
                           ("new/../in/a.ppm", "reads this file")]:
        assert phrase in sgrun(BINARIZE, "photo.path=in", f"out.path={target}", status=1).stderr
    assert Path("in/a.pgm").read_bytes() == Path("in/a.ppm").read_bytes() == b"P5 1 1 255 x"
    twice = graph(photo=node("source"), a=node("sink", "photo", path="x%d.png"),
                  b=node("sink", "photo", path="./x%d.png"))
    assert "already writes" in sgrun(twice, status=1).stderr


@pytest.mark.parametrize("extension", ["png", "jpg", "tif", "ppm", "npy"])
def test_a_failed_write_leaves_the_old_file(extension):
    Path(f"old.{extension}").write_text("old")
    done = sgrun(copy_graph("", f"old.{extension}"), status=1, preexec_fn=limit_file_size)
    assert f"old.{extension}: cannot write" in done.stderr
    assert Path(f"old.{extension}").read_text() == "old"
    assert sorted(os.listdir()) == ["graph.yaml", f"old.{extension}"]


@pytest.mark.parametrize("first, second", [("x%d.png", "x%02d.png"), ("old.png", "link.png"),
                                           ("x%d.png", "x7.png")])
def test_two_outputs_never_share_a_file(first, second):
    Path("old.png").write_text("old")
    os.symlink("old.png", "link.png")
    path = graph(photo=node("source", width=4, height=4, frames=12),
                 a=node("sink", "photo", path=first), b=node("sink", "photo", path=second))
    message = sgrun(path, status=1).stderr
    assert "already writes" in message or "holds one frame" in message
    assert Path("old.png").read_text() == "old" and not Path("x10.png").exists()


@pytest.mark.parametrize("option", ["--stats", "--trace"])
@pytest.mark.parametrize("target", ["in/a.pgm", "link", "graph.yaml", "out.png", "new.png"])
def test_a_report_overwrites_nothing_of_the_run(option, target):
    write_images("in/a.pgm", "out.png")
    os.symlink("in/a.pgm", "link")
    path = graph(photo=node("source", path="in"), a=node("sink", "photo", path="out.png"),
                 b=node("sink", "photo", path="new.png"))
    before = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}
    assert "this file" in sgrun(path, option, target, status=1).stderr
    assert {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()} == before


def test_a_run_that_cannot_start_spares_old_reports():
    Path("s.json").write_text("old")
    sgrun(BINARIZE, "photo.path=none.png", "--stats=s.json", status=1)
    assert "already writes" in sgrun(BINARIZE, "--stats=s.json", "--trace=s.json", status=1).stderr
    assert Path("s.json").read_text() == "old" and os.listdir() == ["s.json"]


@pytest.mark.parametrize("extension", ["csv", "jsonl", "avi"])
def test_a_failed_run_spares_the_earlier_file_and_keeps_its_own_frames(extension):
    if extension == "avi":
        require_gstreamer()
    os.mkdir("in")
    for name, pixels in enumerate([256, 256, 9]):
        Path(f"in/{name}.pgm").write_text("P5 16 16 255 " + "x" * pixels)
    path = copy_graph("in", "") if extension == "avi" else STATS
    args = [path, f"out.path=a.{extension}", *([] if extension == "avi" else ["video.path=in"])]
    sgrun(*args, "--frames=2")
    two_frames = Path(f"a.{extension}").stat().st_size
    Path(f"a.{extension}").write_text("old")
    for name in ("partial", "partial1"):
        sgrun(*args, status=1)
        assert Path(f"a.{name}.{extension}").stat().st_size == two_frames
    assert Path(f"a.{extension}").read_text() == "old"
    sgrun(*args, "--frames=2")
    assert Path(f"a.{extension}").stat().st_size == two_frames
    assert len(list(Path().glob("a.*"))) == 3


def test_a_full_disk_leaves_whole_records():
    done = sgrun(STATS, "video.loop=true", "video.width=8", "video.height=8", "out.path=a.jsonl",
                 status=1, preexec_fn=limit_file_size)
    frames = [json.loads(line)["frame"] for line in Path("a.jsonl").read_text().splitlines()]
    assert "a.jsonl: cannot write" in done.stderr and frames == list(range(max(len(frames), 9)))


def test_a_kill_leaves_whole_images_and_the_old_records():
    Path("a.csv").write_text("old")
    path = graph(photo=node("source", width=400, height=300, loop=True), s=node("stats", "photo"),
                 out=node("sink", "photo", path="%d.ppm"), table=node("sink", "s", path="a.csv"),
                 said=node("sink", "s", path="-"))
    with subprocess.Popen([SGRUN, path, "--device=cpu"], stdout=subprocess.PIPE) as process:
        for _ in range(10):
            process.stdout.readline()
        process.kill()
    assert {file.stat().st_size for file in Path().glob("*.ppm")} == {400 * 300 * 3 + 15}
    assert Path("a.csv").read_text() == "old" and Path("a-2.csv").read_text().count("\n") > 20


def test_a_run_that_fails_after_its_start_replaces_old_reports():
    write_images("in/a.pgm", "in/b.pgm")
    Path("s.json").write_text("old")
    sgrun(BINARIZE, "photo.path=in", "out.path=one.png", "--stats=s.json", status=1)
    assert json.loads(Path("s.json").read_text())["frames"] == 1


def test_records_are_in_a_new_file_while_the_run_goes_on():
    command = [SGRUN, STATS, "--device=cpu", "video.loop=true", "video.fps=0.001",
               "out.path=a.jsonl"]
    with subprocess.Popen(command) as process:
        while not Path("a.jsonl").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert json.loads(Path("a.jsonl").read_text())["frame"] == 0
