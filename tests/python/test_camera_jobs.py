"""The shipped graphs about single objects, on a real street, from sgrun, Python and the element."""
import csv
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import streamgraph
from networks import fetched, yolox
from support import (BUILD, GRAPHS, ffmpeg, lines_of, long_when_sanitized, packaged, records,
                     require_gstreamer, sgrun)

pytestmark = [long_when_sanitized,
              pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)]


def street(frames):
    """Two men walk across x = 400 from right to left, one after the other."""
    require_gstreamer()
    ffmpeg(f"-i {packaged('opencv/vtest.avi')[0]} -vf trim=start_frame=265,setpts=PTS-STARTPTS "
           f"-frames {frames} -pix_fmt yuv420p -color_range tv", "street.y4m")
    return Path("street.y4m").resolve()


def in_sgrun(name, video, params, device):
    sgrun(name, f"video.path={video}", *(f"{key}={value}" for key, value in params.items()),
          device=device)


def in_python(name, video, params, device):
    frames = streamgraph.open({"nodes": {"video": {"type": "source", "path": video}}},
                              outputs=["video"], device="cpu")
    with streamgraph.open(name, params, device=device) as run:
        for frame in frames:
            run(streamgraph.Image(frame.image("video").planes, "i420", time=frame.time))


def in_element(name, video, params, device):
    subprocess.run(["gst-launch-1.0", "-q", "filesrc", f"location={video}", "!", "y4mdec", "!",
                    "streamgraph", f"graph={GRAPHS / name}.yaml", f"device={device}",
                    *(f"{key.replace('.', '::')}={value}" for key, value in params.items()),
                    *"! y4menc ! filesink location=out.y4m".split()], check=True, timeout=120,
                   env={**os.environ, "GST_PLUGIN_PATH": str(BUILD / "gst-plugin")})


def run_everywhere(name, frames, device, read, params):
    """`read` gives what a run has left in the folder, which has to be the same from each."""
    video, results = street(frames), []
    for host in in_sgrun, in_python, in_element:
        os.mkdir(video.parent / host.__name__)
        os.chdir(video.parent / host.__name__)
        host(name, video, {"net.model": yolox(), **params}, device)
        results.append(read())
    assert results[0] == results[1] == results[2]
    return results[0]


def events_and_shots(name):
    """Each row, and the height of its picture."""
    rows = list(csv.DictReader(lines_of(f"{name}.csv")))
    return rows, [Image.open(path).height for path in sorted(Path(name).iterdir())]


def tables():
    return [json.loads(line)["rows"] for line in lines_of("out.jsonl")]


def test_line_crossing(device):
    rows, shots = run_everywhere("line-crossing", 24, device, lambda: events_and_shots("crossings"),
                                 {})
    assert [row["event"] for row in rows] == ["leave"] * 2 and rows[0]["id"] != rows[1]["id"]
    assert shots == pytest.approx([float(row["height"]) for row in rows], abs=3)


def test_loitering(device):
    rows, shots = run_everywhere("loitering", 10, device, lambda: events_and_shots("loitering"),
                                 {"late.where": "dwell > 0.55 and seen"})
    assert len({row["id"] for row in rows}) == len(rows) == len(shots) >= 3
    assert all(0.55 < float(row["dwell"]) < 1 for row in rows)


def test_speed(device):
    last = run_everywhere("speed", 16, device, tables, {"table.path": "out.jsonl"})[-1]
    walkers = [row["kmh"] for row in last if row["class"] == 0 and row["kmh"]]
    assert len(walkers) >= 2 and 3 < np.median(walkers) < 7
    assert [row["kmh"] for row in last if row["class"] and row["kmh"] is not None] == [0]


def test_second_model(device):
    found = run_everywhere("second-model", 2, device, tables,
                           {"table.path": "out.jsonl", "second.model": fetched("resnet18.onnx")})
    assert len(found[1]) > 3 and all(row["kind"].isdigit() and 0 < row["kind_score"] <= 1
                                     for row in found[1])


def test_privacy(device):
    def pictures():
        return ffmpeg("-i out.y4m -f rawvideo -pix_fmt gray", "-")

    def detail(frames, area):
        part = np.frombuffer(frames, np.uint8).reshape(-1, 576, 768)[0][area]
        return np.median(np.abs(np.diff(np.int16(part), axis=1)))

    private = run_everywhere("privacy", 4, device, pictures, {"out.path": "out.y4m", "out.fps": 10})
    [found] = records(sgrun("detect", "video.path=../street.y4m", f"net.model={yolox()}",
                            "--frames=1"))
    people = [row for row in found["rows"] if row["class"] == 0]
    plain = ffmpeg("-i ../street.y4m -f rawvideo -pix_fmt gray", "-")
    assert len(people) >= 3 and len(private) == len(plain)
    for row in people:
        x, y, width, height = (round(row[key]) for key in ("x", "y", "width", "height"))
        area = np.s_[y:y + height, x:x + width]
        assert detail(private, area) <= 1 < detail(plain, area)
