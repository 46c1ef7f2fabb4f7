"""Options, exit codes, reports and signals."""
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from conftest import has_gpu
from support import BINARIZE, DRAWN, ROOT, SGRUN, graph, node, records, sgrun

SMALL = ["photo.width=64", "photo.height=48"]


def levels_graph(**source):
    return graph(photo=node("source", width=64, height=48, **source),
                 gray=node("blur-gray", "photo"), hist=node("histogram", "gray"),
                 level=node("host-threshold", "hist"), out=node("sink", "level", path="-"),
                 table=node("sink", "level", path="levels.csv"))


@pytest.mark.parametrize("args, phrase", [
    ([], "name a graph"), (["missing.yaml"], "missing.yaml"), ([BINARIZE, "--fast"], "--fast"),
    ([BINARIZE, "--frames"], "needs a value"), ([BINARIZE, "--frames=-1"], "whole number"),
    ([BINARIZE, "--threads=9999"], "256"), ([BINARIZE, "--plan=svg"], "text, dot, json or ptx"),
    ([BINARIZE, "--device=tpu"], "tpu"), ([BINARIZE, "scan.png"], "node.param=value"),
    ([BINARIZE, "grey.size=3"], '"gray"'), ([BINARIZE, "gray.size=4"], "odd"),
    ([BINARIZE, "gray=4"], "node.param"), (["--describe", "blurr"], "--list")])
def test_bad_usage(args, phrase):
    done = sgrun(*args, status=2)
    assert phrase in done.stderr and done.stdout == ""


def test_a_named_device_must_exist_and_auto_says_which():
    assert "cuda:15" in sgrun(BINARIZE, device="cuda:15", status=1).stderr
    said = sgrun(BINARIZE, *SMALL, device=None).stderr
    assert ("using cuda:0" if has_gpu() else "using the cpu") in said


def test_plan_touches_no_file():
    text = sgrun(BINARIZE, "--plan", device="sim").stdout
    assert "4 copies a frame, 8.3 MB" in text and "gray + hist" in text
    assert os.listdir() == []


@pytest.mark.skipif(not shutil.which("dot"), reason="no Graphviz")
def test_dot_keeps_names_as_text_and_marks_copies():
    name = 'a "b" \\ <c>&amp;'
    path = graph(**{name: node("source")}, gray=node("blur-gray", name), out=node("sink", "gray"))
    drawn = subprocess.run(["dot", "-Tjson"], input=sgrun(path, "--plan=dot", device="sim").stdout,
                           text=True, capture_output=True, check=True)
    boxes = {next(op["text"] for op in box["_ldraw_"] if "text" in op): box["fillcolor"]
             for box in json.loads(drawn.stdout)["objects"]}
    assert set(boxes) == {name, "gray", "out", "copy 6.2 MB", "copy 2.1 MB"}
    assert boxes[name] == boxes["out"] != boxes["gray"]


def test_the_node_reference_is_current():
    reference = subprocess.run([ROOT / "tools/node-reference", SGRUN], capture_output=True,
                               text=True, check=True).stdout
    assert reference == (ROOT / "docs/nodes.md").read_text(), "run tools/node-reference"


def test_the_gallery_is_current():
    gallery = (ROOT / "docs/gallery.md").read_text()
    assert all(path.read_text() in gallery for path in ROOT.glob("graphs/*")), "run tools/gallery"


def test_records_leave_in_order(device):
    done = sgrun("--frames", 300, levels_graph(loop=True), "--threads=4", device=device)
    assert [record["frame"] for record in records(done)] == list(range(300))


def test_trace_has_a_track_for_each_stream_and_thread(device):
    sgrun(BINARIZE, *SMALL, "photo.frames=20", "out.path=", "--trace=t.json", "--threads=2",
          device=device)
    events = json.loads(Path("t.json").read_text())
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    spans = [e for e in events if e["name"] == "gray + hist" and e["cat"] == "node"]
    assert sorted(span["args"]["frame"] for span in spans) == list(range(20))
    expected = "worker" if device == "cpu" else "stream"
    assert all(tracks[s["tid"]].startswith(expected) and s["dur"] > 0 for s in spans)


@pytest.mark.parametrize("overrun", ["wait", "drop"])
def test_a_live_source_waits_or_drops(overrun):
    path = levels_graph(frames=2000, fps=1e6, overrun=overrun)
    frames = [record["frame"] for record in records(sgrun(path, "--stats=s.json", "--in-flight=1"))]
    stats = json.loads(Path("s.json").read_text())
    assert stats["frames"] == len(frames) and stats["frames"] + stats["dropped"] == 2000
    assert (stats["dropped"] > 0) == (overrun == "drop")
    assert frames == sorted(set(frames)) and frames[-1] == 1999


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_frames_in_flight(device, number):
    command = [SGRUN, levels_graph(loop=True), f"--device={device}", "--stats=s.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline()]
        process.send_signal(number)
        lines += process.stdout.readlines()
    assert process.returncode == 0
    assert json.loads(lines[-1])["frame"] == len(lines) - 1
    assert json.loads(Path("s.json").read_text())["frames"] == len(lines)
    assert len(Path("levels.csv").read_text().splitlines()) == len(lines) + 1


def test_a_closed_consumer_ends_the_run():
    command = [SGRUN, levels_graph(loop=True), "--device=cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 1 and b"stdout: cannot write" in process.stderr.read()


def test_a_stuck_consumer_holds_the_run_back_until_a_second_signal():
    command = [SGRUN, levels_graph(loop=True), "--device=cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # Each record waits for the pipe, so the run stalls once that is full.
        process.stdout.read(1)
        lines, before = 0, -1
        while lines != before or lines < 1000:
            time.sleep(0.3)
            lines, before = Path("levels.csv").read_text().count("\n"), lines
        assert lines < 5000
        process.send_signal(signal.SIGTERM)
        assert process.stderr.readline().decode() == DRAWN
        assert b"second signal" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT


def test_a_stalled_source_stops_on_a_signal():
    command = [SGRUN, levels_graph(loop=True, fps=0.001), "--device=cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(60) == 0 and process.stdout.read() == b""


def test_a_terminal_shows_progress():
    ours, theirs = pty.openpty()
    command = [SGRUN, levels_graph(loop=True, fps=100), "--device=cpu"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"frames/s" not in shown:
            shown += os.read(ours, 1000)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_the_man_page_and_completion_have_every_option():
    options = set(re.findall(r"--[-a-z]+", sgrun("--help").stdout))
    manual = (ROOT / "tools/sgrun/sgrun.1").read_text().replace("\\-", "-")
    script = f". {ROOT}/tools/sgrun/completion.bash; _sgrun {SGRUN} -- ''; echo ${{COMPREPLY[@]}}"
    assert set(subprocess.check_output(["bash", "-c", script], text=True).split()) == options
    assert set(re.findall(r"--[-a-z]+", manual)) == options
