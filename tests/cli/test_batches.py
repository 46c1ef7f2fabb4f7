"""A batch replaces a file only when it is whole, and only a file that is its to replace."""
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import (BINARIZE, SGRUN, copy_graph, graph, lines_of, node, require_gstreamer, running,
                     sgrun, wait_until, write_images)


def batch():
    write_images(*(f"in/{number}.pgm" for number in range(6)))
    return graph(photo=node("source", path="in"), light=node("stats", "photo"),
                 log=node("sink", "light", path="out/log.csv"),
                 copy=node("sink", "photo", path="out/{name}.png"))


def contents():
    return {file.name: file.read_bytes() for file in Path("out").iterdir()}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("is_rerun", [False, True])
def test_a_stopped_batch_leaves_its_work_as_partial(number, is_rerun):
    path = batch()
    if is_rerun:
        sgrun(path)
    earlier = contents() if is_rerun else {}
    with running(path, "photo.fps=0.01") as process:
        wait_until(lambda: len(lines_of(f"out/log{'.partial' * is_rerun}.csv")) == 2)
        process.send_signal(number)
        assert process.wait() == 128 + number
    new = {name: data for name, data in contents().items() if earlier.get(name) != data}
    assert sorted(new) == ["0.partial.png" if is_rerun else "0.png", "log.partial.csv"]
    assert earlier.items() <= contents().items()
    assert "its work is left in" in Path("said").read_text()
    assert "log.partial.csv" in Path("said").read_text()


def test_a_failed_batch_replaces_none_of_its_files_and_names_its_work():
    path = batch()
    sgrun(path)
    earlier = contents()
    Path("in/0.pgm").write_bytes(b"P5 1 1 255 y")
    Path("in/3.pgm").write_bytes(b"P5 9 9 255 x")
    said = sgrun(path, status=1).stderr
    assert "log.partial.csv" in said and "0.partial.png" in said
    assert earlier.items() < contents().items() and len(lines_of("out/log.partial.csv")) == 4


def test_a_whole_batch_replaces_its_files_and_leaves_no_others():
    path = batch()
    sgrun(path)
    earlier = contents()
    Path("in/0.pgm").write_bytes(b"P5 1 1 255 y")
    sgrun(path)
    assert contents().keys() == earlier.keys()
    assert sorted(name for name, _ in contents().items() - earlier.items()) == ["0.png", "log.csv"]


@pytest.mark.parametrize("name", ["a.png", "a.csv"])
def test_a_read_only_file_is_kept(name):
    Path(name).write_text("precious")
    Path(name).chmod(0o444)
    path = graph(photo=node("source", width=8, height=8), light=node("stats", "photo"),
                 out=node("sink", "photo" if name == "a.png" else "light", path=name))
    assert "Permission denied" in sgrun(path, status=1).stderr
    assert Path(name).read_text() == "precious"


@pytest.mark.parametrize("name, file", [("../keep", ".._keep"), ("..", "__"), ("/a/b", "_a_b")])
def test_a_name_is_one_component_of_a_path(name, file):
    Path("in.jsonl").write_text(json.dumps({"name": name, "rows": [{"x": 1}]}))
    sgrun(copy_graph("in.jsonl", "out/{name}/rows.csv"))
    assert list(Path().rglob("*.csv")) == [Path("out", file, "rows.csv")]


@pytest.mark.parametrize("description", ["filesrc location=a.avi", 'filesrc location="./a.avi"',
                                         "uridecodebin uri=file://{}/a.avi"])
def test_a_file_that_a_description_reads_is_not_replaced(description):
    require_gstreamer()
    sgrun(BINARIZE, "photo.gst=videotestsrc num-buffers=2", "out.path=a.avi")
    before = Path("a.avi").read_bytes()
    done = sgrun(BINARIZE, f"photo.gst={description.format(os.getcwd())}", "out.path=a.avi",
                 status=1)
    assert "reads this file" in done.stderr and Path("a.avi").read_bytes() == before


@pytest.mark.parametrize("setting", ["out.path=ftp://", "out.path=mqtt:/", "--stats=http://"])
def test_a_url_is_no_folder(setting):
    said = sgrun(BINARIZE, f"{setting}me:secret@127.0.0.1/a.png", status=2).stderr
    assert "a URL" in said and "file's path" in said and "secret" not in said and not os.listdir()


@pytest.mark.parametrize("closed", [[1], [2], [0, 1, 2]])
def test_a_closed_stdout_or_stderr_stays_out_of_files(closed):
    path = graph(video=node("source", pattern="traffic", width=8, height=8),
                 light=node("stats", "video"), log=node("sink", "light", path="log.csv"),
                 said=node("sink", "light", path="-"))
    done = subprocess.run([SGRUN, path, "--device=cpu"], capture_output=True,
                          preexec_fn=lambda: [os.close(number) for number in closed])
    assert done.returncode == (1 in closed)
    assert len({line.count(",") for line in lines_of("log.csv")}) <= 1


@pytest.mark.parametrize("option", ["--schema", "--list", "--help", "--describe=source"])
def test_text_that_cannot_be_printed_is_a_failure(option):
    with open("/dev/full", "w") as full:
        done = subprocess.run([SGRUN, option], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "stdout: cannot write" in done.stderr
