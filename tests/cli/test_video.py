"""Video files and GStreamer descriptions in sgrun."""
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import (BINARIZE, BUILD, SANITIZED, SGRUN, copy_graph, graph, node, packaged, records,
                     require_gstreamer, save_frames, sgrun, without_libav)


@pytest.fixture(autouse=True)
def gstreamer():
    require_gstreamer()


def frames_of(path):
    capture = cv2.VideoCapture(path)
    while (frame := capture.read()[1]) is not None:
        yield frame


def means_graph(**source):
    return graph(video=node("source", **source), gray=node("blur-gray", "video", size=1),
                 hist=node("histogram", "gray"), mean=node("threshold", "hist", method="mean"),
                 out=node("sink", "mean", path="-"))


def film_a_photo(path, count):
    """Another program's encoder pans over a photo, with the frame number in bars on top."""
    photo = cv2.imread(str(packaged("opencv/aloeL.jpg")[0]))
    writer = cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*"avc1"), 24, (640, 352))
    if not writer.isOpened():
        pytest.skip("OpenCV has no H.264 encoder")
    for index in range(count):
        frame = photo[index:index + 352, index:index + 640].copy()
        frame[:32] = np.repeat(index >> np.arange(10) & 1, 64)[:, None] * 255
        writer.write(frame)
    writer.release()


def peak_kilobytes(*args):
    command = ["/usr/bin/time", "-f%M", SGRUN, "--device=cpu", *args]
    return int(subprocess.run(command, capture_output=True, check=True).stderr.split()[-1])


def test_a_film_loses_no_frame_and_memory_stays_flat():
    film_a_photo("a film.mp4", 300)
    sgrun(BINARIZE, "photo.path=a film.mp4", "out.path=masks.mkv")
    bars = np.array([frame[16, 32::64, 0] > 127 for frame in frames_of("masks.mkv")])
    numbers = list(bars @ (1 << np.arange(10)))
    assert numbers == list(range(300))
    assert cv2.VideoCapture("masks.mkv").get(cv2.CAP_PROP_FPS) == pytest.approx(24, abs=0.1)
    if SANITIZED:  # They hold on to freed memory.
        return
    job = [BINARIZE, "photo.path=a film.mp4", "photo.loop=true", "out.path="]
    assert peak_kilobytes(*job, "--frames=3000") < peak_kilobytes(*job, "--frames=600") + 15000


@pytest.mark.parametrize("extension", ["mp4", "mov", "mkv", "webm", "avi", "y4m"])
def test_round_trip_keeps_order_and_brightness(extension):
    grays = list(range(0, 256, 15))
    folder = save_frames([np.full((49, 65), gray, np.uint8) for gray in grays])
    sgrun(copy_graph(folder, f'a "b" !.{extension}'))
    found = records(sgrun(means_graph(path=f'a "b" !.{extension}')))
    assert [record["frame"] for record in found] == list(range(len(grays)))
    assert np.abs(np.array([record["value"] for record in found]) - grays).max() <= 3


def test_ctrl_c_leaves_a_playable_file():
    path = graph(a=node("source", gst="videotestsrc is-live=true"), gray=node("blur-gray", "a"),
                 hist=node("histogram", "gray"), say=node("sink", "hist", path="-"),
                 out=node("sink", "gray", path="out.mp4"))
    with subprocess.Popen([SGRUN, path, "--device=cpu"], stdout=subprocess.PIPE) as process:
        lines = [process.stdout.readline() for _ in range(5)]
        process.send_signal(signal.SIGINT)
        lines += process.stdout.readlines()
    assert process.returncode == 0 and len(list(frames_of("out.mp4"))) == len(lines)


def test_a_stalled_source_still_stops():
    path = means_graph(gst="videotestsrc ! valve drop=true")
    with subprocess.Popen([SGRUN, path, "--device=sim"], stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 128 + signal.SIGTERM


def test_a_stream_can_drop_its_oldest_frames():
    path = means_graph(gst="videotestsrc num-buffers=300 pattern=black", overrun="drop", fps=500)
    frames = [record["frame"] for record in records(sgrun(path, "--stats=s.json"))]
    stats = json.loads(Path("s.json").read_text())
    assert stats["dropped"] > 0 and stats["dropped"] + len(frames) == 300 and frames[-1] == 299


def test_a_gst_sink_gets_the_exact_bytes():
    job = [BINARIZE, "photo.width=64", "photo.height=36"]
    sgrun(*job, "out.gst=filesink location=raw")
    sgrun(*job, "out.path=mask.npy")
    assert Path("raw").read_bytes() == np.load("mask.npy").tobytes()


def test_a_phones_video_arrives_upright():
    sgrun(graph(a=node("source", width=64, height=32, frames=3),
                out=node("sink", "a", path="plain.mov")))
    content = bytearray(Path("plain.mov").read_bytes())
    matrix = content.index(b"tkhd") + 44
    content[matrix:matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    Path("turned.mov").write_bytes(content)
    for name in ("plain", "turned"):
        sgrun(graph(a=node("source", path=f"{name}.mov"),
                    out=node("sink", "a", path=f"{name}%d.npy")))
    for frame in range(3):
        assert np.array_equal(np.load(f"turned{frame}.npy"),
                              np.rot90(np.load(f"plain{frame}.npy"), -1))


def test_a_path_is_no_part_of_a_description():
    name = 'a b ! fakesink "c" \\ é.avi'
    sgrun(graph(a=node("source", width=32, height=32), out=node("sink", "a", path=name)))
    sgrun(graph(a=node("source", path=name), out=node("sink", "a", path="a.npy")))
    assert np.load("a.npy").shape == (32, 32, 3)


def test_a_missing_or_foreign_module_is_named():
    shutil.copy(BUILD / "libstreamgraph.so.1", ".")
    job, alone = [BINARIZE, "out.path=a.mkv"], {**os.environ, "LD_LIBRARY_PATH": os.getcwd()}
    assert "install gstreamer1.0-streamgraph" in sgrun(*job, status=1, env=alone).stderr
    version = sgrun("--version").stdout.split()[1].encode()
    os.mkdir("streamgraph")
    Path("streamgraph/video.so").write_bytes((BUILD / "nodes/video/video.so").read_bytes().replace(
        version + b"\0", b"9" * len(version) + b"\0"))
    assert "is not from this streamgraph" in sgrun(*job, status=1, env=alone).stderr


def test_trouble_is_named():
    sgrun(BINARIZE, "photo.width=64", "photo.height=48", "out.path=a.webm")
    ranks = without_libav(GST_PLUGIN_FEATURE_RANK="vp9dec:NONE,avdec_vp9:NONE,nvvp9dec:NONE")
    assert "no VP9 decoder" in sgrun(BINARIZE, "photo.path=a.webm", status=1, env=ranks).stderr
    Path("notes").write_bytes(bytes(range(200)) * 9)
    assert "not an image or a video" in sgrun(BINARIZE, "photo.path=notes", status=1).stderr
    assert "nosuchsrc" in sgrun(BINARIZE, "photo.gst=nosuchsrc", status=2).stderr
    assert "notes/a.mkv" in sgrun(BINARIZE, "out.path=notes/a.mkv", status=1).stderr
    assert "reads this" in sgrun(BINARIZE, "photo.path=a.webm", "out.path=a.webm", status=1).stderr
