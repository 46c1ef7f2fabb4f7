"""One sink's or one camera's trouble is its own, and a stop ends the process whatever is stuck."""
import json
import os
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from judge import probe
from support import (SGRUN, graph, lines_of, node, require_gstreamer, running, sgrun, wait_until)

CAMERA = node("source", width=64, height=48, fps=50, loop=True)


def logged(name, path, **camera):
    return {name: {**CAMERA, **camera}, f"{name}-light": node("stats", name),
            f"{name}-log": node("sink", f"{name}-light", path=path)}


def said():
    return Path("said").read_text()


def frames_in(path, sink=None):
    found = map(json.loads, lines_of(path))
    return [each["frame"] for each in found if sink in (None, each["sink"])]


def stop(process):
    """The status. A process that missed its own deadline would not end at all."""
    process.terminate()
    return process.wait(30)


def test_a_camera_comes_back_with_its_folder():
    Path("blocker").touch()
    path = graph(**logged("gate", "gate.jsonl"), **logged("yard", "disk/%d.jsonl"))
    with running(path, "--stats=stats.json") as process:
        wait_until(lambda: Path("disk/2.jsonl").exists())
        os.rename("disk", "earlier")
        while Path("blocker").exists():
            try:
                os.rename("blocker", "disk")
            except IsADirectoryError:
                os.rename("disk", f"earlier/{time.monotonic_ns()}")
        wait_until(lambda: "trying again" in said())
        os.remove("disk")
        wait_until(lambda: "working again" in said())
        assert stop(process) == 0
    assert 'node "yard-log": disk/' in said()
    assert frames_in("gate.jsonl") == list(range(len(lines_of("gate.jsonl"))))
    before, after = ([json.loads(each.read_text()) for each in Path(folder).glob("*.jsonl")]
                     for folder in ("earlier", "disk"))
    for key in "frame", "time":
        assert min(each[key] for each in after) > max(each[key] for each in before)
    parts = json.loads(Path("stats.json").read_text())["parts"]
    assert {each["source"]: each["losses"] for each in parts} == {"gate": 0, "yard": 1}


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_records_go_on_in_their_file_when_the_disk_has_room_again(kind):
    """As JSON, two cameras share the file."""
    other = logged("b", "log.jsonl") if kind == "jsonl" else {}
    path = graph(**logged("a", f"log.{kind}"), **other)
    with running(path) as process:
        wait_until(lambda: len(lines_of(f"log.{kind}")) > 40)
        limit = os.path.getsize(f"log.{kind}") + 333
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        wait_until(lambda: said().count("trying again") == 1 + bool(other))
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        wait_until(lambda: said().count("working again") == 1 + bool(other))
        assert stop(process) == 0
    assert [each.name for each in Path().glob("log*")] == [f"log.{kind}"]
    assert os.path.getsize(f"log.{kind}") > limit
    if other:
        numbers = [frames_in("log.jsonl", sink) for sink in ("a-log", "b-log")]
    else:
        header, *rows = (line.split(",") for line in lines_of("log.csv"))
        assert {len(row) for row in rows} == {len(header)}
        numbers = [[int(row[0]) for row in rows[::3]]]  # A row for each channel.
    assert all(each == sorted(set(each)) for each in numbers)


def test_with_reconnect_false_a_failure_ends_the_run():
    path = graph(**logged("a", "%d.jsonl", reconnect=False))
    with running(path) as process:
        wait_until(lambda: Path("0.jsonl").exists())
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, 1))
        assert process.wait(30) == 1


def test_what_another_try_cannot_mend_ends_the_run():
    assert "holds one frame" in sgrun(graph(a=CAMERA, b=node("sink", "a", path="a.pgm")),
                                      status=1).stderr
    with running(graph(**logged("a", "-")), stdout=subprocess.PIPE) as process:
        for _ in range(3):
            process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) == 1
    assert "stdout: cannot write" in said()


def test_a_description_that_writes_a_file_is_not_started_again():
    require_gstreamer()
    film = node("sink", "a", gst="identity error-after=6 ! filesink location=raw buffer-mode=2")
    sgrun(graph(a=CAMERA, film=film), status=1)
    assert os.path.getsize("raw") == 5 * 64 * 48 * 3


def test_a_viewer_that_never_reads_spares_the_other_sinks():
    require_gstreamer()
    with socket.create_server(("127.0.0.1", 0)) as viewer:
        send = f"tcpclientsink host=127.0.0.1 port={viewer.getsockname()[1]} sync=false"
        path = graph(**logged("a", "log.jsonl", width=640, height=360, fps=25),
                     view=node("sink", "a", gst=send), small=node("resize", "a", width=64),
                     film=node("sink", "small", path="film.mp4"))
        with running(path, "--stats=stats.json") as process:
            wait_until(lambda: 'node "view": it is blocked' in said())
            seen = len(lines_of("log.jsonl"))
            wait_until(lambda: len(lines_of("log.jsonl")) > seen + 10)
            assert stop(process) == 0
    stats = json.loads(Path("stats.json").read_text())
    assert frames_in("log.jsonl") == list(range(stats["frames"]))
    assert len(probe("film.mp4")["times"]) == stats["frames"]
    assert f'node "view": it has dropped {stats["dropped_by_sinks"]} frames' in said()
    assert stats["dropped"] == stats["dropped_by_sinks"] > 10
    assert 'node "view": it is stuck' in said()


@pytest.mark.parametrize("threads", [1, 2])
def test_pipes_that_nobody_opens_spare_the_other_camera(threads):
    for number in range(40):
        os.mkfifo(f"{number}.ppm")
    os.mkdir("in")
    for number in range(40):
        Path(f"in/{number}.pgm").write_bytes(b"P5 1 1 255 x")
    # With names, the pipes are not taken for an earlier run's files.
    path = graph(files=node("source", path="in"), stuck=node("sink", "files", path="{name}.ppm"),
                 **logged("b", "b.jsonl", pattern="page"))
    with running(path, f"--threads={threads}") as process:
        wait_until(lambda: len(lines_of("b.jsonl")) > 30)
        assert stop(process) == 0
    assert 'node "stuck": it is stuck' in said()


def test_a_stuck_batch_ends_and_keeps_the_earlier_file():
    Path("old.csv").write_text("earlier\n")
    os.mkfifo("pipe.jsonl")
    path = graph(a=node("source", width=8, height=8, frames=100), light=node("stats", "a"),
                 new=node("sink", "light", path="new.csv"),
                 old=node("sink", "light", path="old.csv"),
                 pipe=node("sink", "light", path="pipe.jsonl"))
    with running(path) as process:
        wait_until(lambda: lines_of("old.partial.csv"))
        assert stop(process) == 128 + signal.SIGTERM
    assert Path("old.csv").read_text() == "earlier\n" and not Path("new.csv").exists()
    assert lines_of("new.partial.csv") and "left in" in said()


def test_a_stop_ends_a_process_that_cannot_even_say_so():
    _, theirs = os.pipe()
    command = [SGRUN, "--device=cpu", graph(a=node("source", width=8, height=8, loop=True),
                                            light=node("stats", "a"),
                                            out=node("sink", "light", path="-"),
                                            log=node("sink", "light", path="log.jsonl"))]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs) as process:
        try:
            size = -1
            while size != (size := len(lines_of("log.jsonl"))) or size < 100:
                time.sleep(0.3)
            # A short message would still fit behind the last record.
            filler = os.open(f"/proc/self/fd/{theirs}", os.O_WRONLY | os.O_NONBLOCK)
            with pytest.raises(BlockingIOError):
                while True:
                    os.write(filler, b" ")
            assert stop(process) == 128 + signal.SIGTERM
        finally:
            process.kill()
