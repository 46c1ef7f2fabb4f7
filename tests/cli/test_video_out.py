"""The videos that a sink writes: their colours, shape and time, their segments and encoders."""
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from judge import CONTAINERS, play, probe
from support import (BINARIZE, copy_graph, ffmpeg, graph, jetson, node, packaged, records,
                     require_gstreamer, save_frames, sgrun)

COLOURS = [(32, 192, 64), (200, 40, 40), (30, 60, 220), (0, 0, 0), (255, 255, 255), (90, 90, 90)]


@pytest.fixture(autouse=True)
def gstreamer():
    require_gstreamer()


def bars(width, height):
    return np.uint8(COLOURS)[np.arange(width) * len(COLOURS) // width][None].repeat(height, 0)


def colour_error(path, width, height, expected=COLOURS):
    middles = (2 * np.arange(len(COLOURS)) + 1) * width // (2 * len(COLOURS))
    return np.abs(play(path, width, height)[:, height // 2, middles] - expected).max()


def film_bars(path, width, height, matrix, levels, *filters):
    Path("bars.rgb").write_bytes(bars(width, height).tobytes())
    scale = f"scale=out_color_matrix={matrix}:out_range={levels}:flags=accurate_rnd"
    tag, primaries, curve = {"bt601": ["smpte170m"] * 3, "bt709": ["bt709"] * 3,
                             "bt2020": ["bt2020nc", "bt2020", "bt2020-10"]}[matrix]
    ffmpeg(f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -i bars.rgb "
           f"-vf {','.join([scale, 'format=yuv420p', *filters])} -colorspace {tag} "
           f"-color_primaries {primaries} -color_trc {curve} -color_range {levels} "
           "-c:v libx264 -qp 4 -preset ultrafast", path)


def copy_to_all(source, **options):
    sinks = {kind: node("sink", "a", path=f"out.{kind}") for kind in CONTAINERS}
    return sgrun(graph(a=node("source", path=source), **sinks), **options)


@pytest.mark.parametrize("width, height, matrix, levels", [
    (1280, 720, "bt601", "tv"), (640, 360, "bt709", "tv"), (854, 480, "bt2020", "tv"),
    (320, 180, "bt709", "pc"), (320, 180, "bt601", "pc")])
@pytest.mark.sampled
def test_a_copy_plays_in_true_colours(width, height, matrix, levels):
    film_bars("in.mkv", width, height, matrix, levels)
    assert copy_to_all("in.mkv").stderr == ""
    errors = {kind: colour_error(f"out.{kind}", width, height) for kind in CONTAINERS}
    assert max(errors.values()) <= 3, errors


@pytest.mark.parametrize("width, height, gray", [(1280, 720, False), (854, 480, False),
                                                 (1280, 720, True)])
@pytest.mark.sampled
def test_rgb_and_gray_frames_play_in_true_colours(width, height, gray):
    picture = bars(width, height)
    copy_to_all(save_frames([picture[..., 1] if gray else picture] * 2))
    expected = np.array(COLOURS)[:, 1:2] if gray else COLOURS
    errors = {kind: colour_error(f"out.{kind}", width, height, expected) for kind in CONTAINERS}
    assert max(errors.values()) <= 3, errors


def test_pixels_keep_their_aspect():
    film_bars("in.mp4", 360, 288, "bt601", "tv", "setsar=4/3")
    copy_to_all("in.mp4")
    assert {kind: probe(f"out.{kind}").get("sample_aspect_ratio") for kind in CONTAINERS} == \
        dict.fromkeys(CONTAINERS, "4:3")


def film_unevenly(path):
    """Real footage at 25 frames a second, with every other frame gone from its middle."""
    ffmpeg(f"-r 25 -i {packaged('opencv/vtest.avi')[0]} -frames:v 60 -vsync vfr -c:v libx264 -bf 0 "
           "-vf scale=192:144,select='not(between(n,12,83)*mod(n,2))'", path)
    return probe(path)


@pytest.mark.parametrize("source", ["in.mp4", "in.mkv"])
def test_a_variable_rate_keeps_its_length(source):
    given = film_unevenly(source)
    assert given["duration"] == pytest.approx(3.84, abs=0.01)
    said = copy_to_all(source).stderr
    for kind in CONTAINERS:
        copy = probe(f"out.{kind}")
        assert copy["duration"] == pytest.approx(3.84, abs=0.081), kind
        if kind not in ("avi", "y4m"):
            assert copy["times"] == pytest.approx(given["times"], abs=0.002), kind
    left_out = 60 - len(probe("out.avi")["times"])
    assert f"left out {left_out} " in said if left_out else said == ""


def test_fps_spaces_the_frames_evenly():
    film_unevenly("in.mkv")
    for kind in ("mp4", "avi"):
        sgrun(copy_graph("in.mkv", f"out.{kind}"), "out.fps=50")
        assert probe(f"out.{kind}")["times"] == pytest.approx(np.arange(60) / 50, abs=0.001)


def test_frames_too_fast_for_one_rate_are_counted():
    ffmpeg("-f lavfi -i testsrc=size=64x48:rate=100:duration=1 -pix_fmt yuv420p", "fast.mkv")
    source = node("source", gst="filesrc location=fast.mkv ! decodebin ! "
                                "capssetter caps=video/x-raw,framerate=10/1")
    said = sgrun(graph(a=source, out=node("sink", "a", path="out.y4m"))).stderr
    copy = probe("out.y4m")
    assert copy["duration"] == pytest.approx(1, abs=0.21)
    assert f"left out {100 - len(copy['times'])} " in said


@pytest.mark.parametrize("kind", ["mp4", "mkv", "avi"])
def test_segments_lose_no_frame(kind):
    grays = list(range(10, 240, 10))
    folder = save_frames([np.full((48, 64), gray, np.uint8) for gray in grays])
    sgrun(copy_graph(folder, f"clips/%02d.{kind}"), "out.fps=10", "out.segment=0.5")
    assert sorted(os.listdir("clips")) == [f"0{index}.{kind}" for index in range(5)]
    clips = [play(path, 64, 48)[:, 9, 9, 0] for path in sorted(Path("clips").iterdir())]
    assert [len(clip) for clip in clips] == [5, 5, 5, 5, 3]
    assert np.abs(np.concatenate(clips) - grays).max() <= 3
    assert probe(f"clips/03.{kind}")["times"][0] == 0


def test_segments_follow_the_frames_time():
    times = np.array(film_unevenly("in.mp4")["times"])
    done = sgrun(graph(a=node("source", path="in.mp4"), s=node("stats", "a"),
                       said=node("sink", "s", path="-"),
                       out=node("sink", "a", path="v{time}.mp4", segment=1)))
    assert [record["time"] for record in records(done)] == pytest.approx(times, abs=1e-3)
    for second in range(4):
        part = times[np.floor(times) == second]
        clip = probe(f"v{part[0]:013.6f}.mp4")
        assert clip["times"] == pytest.approx(part - part[0], abs=0.002)


def test_a_new_size_starts_a_segment_or_is_an_error():
    folder = save_frames([np.zeros(size, np.uint8) for size in [(48, 64), (48, 64), (32, 32)]])
    assert "one size, 64x48" in sgrun(copy_graph(folder, "a.mkv"), status=1).stderr
    sgrun(copy_graph(folder, "%d.mkv"), "out.segment=60")
    assert [(len(clip["times"]), clip["width"]) for clip in map(probe, ["0.mkv", "1.mkv"])] == \
        [(2, 64), (1, 32)]


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_video_goes_through_a_pipe(kind):
    os.mkfifo(f"pipe.{kind}")
    reader = ["timeout", "60", "cat", f"pipe.{kind}"]
    with open(f"copy.{kind}", "wb") as copy, subprocess.Popen(reader, stdout=copy):
        sgrun(copy_graph(save_frames([bars(96, 48)] * 20), f"pipe.{kind}"))
    assert len(probe(f"copy.{kind}")["times"]) == 20 and colour_error(f"copy.{kind}", 96, 48) <= 3


@pytest.mark.parametrize("lack", [{}, {"SG_NO_NVENC": "1"}, {"SG_NO_NVVIDCONV": "1"}])
def test_a_jetsons_encoder_is_used_if_it_works(lack):
    film_bars("in.mkv", 320, 180, "bt709", "tv", "setsar=4/3")
    sgrun(copy_graph("in.mkv", "out.mp4"), env=jetson(**lack))
    copy = probe("out.mp4")
    assert colour_error("out.mp4", 320, 180) <= 3 and copy["sample_aspect_ratio"] == "4:3"
    # Only that encoder is held to BT.601.
    assert copy["color_space"] == ("bt709" if lack else "smpte170m")


@pytest.mark.parametrize("description, phrase", [
    ("fakesink queue name=loose ! fakesink", "nothing is linked to the input of loose"),
    ("audioconvert ! fakesink", "could not link"),
    ("jpegenc ! decodebin ! audioconvert ! fakesink", "audioconvert")])
@pytest.mark.parametrize("frames", [1, 50])
def test_a_pad_that_cannot_be_linked_is_an_error(description, phrase, frames):
    done = sgrun(BINARIZE, "photo.width=32", "photo.height=32", f"photo.frames={frames}",
                 f"out.gst={description}", status=2 if phrase == "could not link" else 1)
    assert phrase in done.stderr
