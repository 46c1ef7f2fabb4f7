"""A source's `decoder`: where video and JPEG are decoded, and what that does to the results. The
cases with a device need no ffmpeg, which a GPU host may lack."""
import io
import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import (BUILD, GRAPHS, chain, ffmpeg, jetson, node, noise, outputs, packaged, records,
                     require_gstreamer, save_frames, sgrun)

TO_RGB = [node("convert", format="rgb"), node("sink", path="%d.npy")]
UNCHANGED = [node("expr", value="in"), node("sink", path="%d.npy")]


def test_video_stays_where_it_is_decoded_and_gives_the_same_results(device):
    require_gstreamer()
    # At this height GStreamer would guess BT.709, which the stream does not say.
    encoder = "video/x-raw,format=I420 ! openh264enc ! filesink location=in.h264"
    sgrun(chain(node("source", pattern="traffic", width=1000, height=600, frames=12),
                node("sink", gst=encoder)))
    job = [GRAPHS / "motion.yaml", "video.path=in.h264", "table.path=-", "out.path=%d.npy"]
    expected, pictures = records(sgrun(*job)), outputs(12)
    assert any(record["rows"] for record in expected)
    assert records(sgrun(*job, device=device)) == expected
    assert np.array_equal(outputs(12), pictures)
    if device == "cuda":
        sgrun(*job, "out.enabled=false", "--stats=stats.json", device=device)
        assert json.loads(Path("stats.json").read_text())["copies"]["bytes"] < 12 * 20000


def test_a_turned_video_is_upright_wherever_it_is_decoded(device):
    require_gstreamer()
    sgrun(chain(node("source", pattern="traffic", width=640, height=360, frames=3),
                node("sink", path="in.mp4")))
    # A phone says how it was held in the matrix of the track's header.
    video = bytearray(Path("in.mp4").read_bytes())
    struct.pack_into(">5i", video, video.index(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)
    Path("in.mp4").write_bytes(video)
    graph = chain(node("source", path="in.mp4"), *TO_RGB)
    sgrun(graph)
    expected = outputs(3)
    assert expected[0].shape == (640, 360, 3)
    sgrun(graph, device=device)
    assert np.array_equal(outputs(3), expected)


@pytest.mark.parametrize("colours", ["yuv420p", "yuvj420p", "yuvj420p -colorspace bt709"])
def test_the_gpus_decoder_runs_only_if_asked_and_keeps_the_colours(colours):
    require_gstreamer()
    ffmpeg(f"-f lavfi -i testsrc=s=64x48 -frames:v 2 -pix_fmt {colours}", "in.mp4")
    env = jetson(SG_NVDEC="1")
    results = {}
    choices = {"cpu": [], "auto": ["nvv4l2decoder"], "gpu": ["nvstandindec"]}
    for decoder, chosen in choices.items():
        log = sgrun(chain(node("source", path="in.mp4", decoder=decoder), *TO_RGB), env=env).stderr
        created = [name for name in ("nvstandindec", "nvv4l2decoder")
                   if f'creating element "{name}"' in log]
        assert created[:1] == chosen
        results[decoder] = outputs(2)
    if b"libgstcuda" in (BUILD / "nodes/video/video.so").read_bytes():
        assert np.array_equal(results["gpu"], results["cpu"])


def test_a_jetson_leaves_motion_jpeg_to_the_cpu():
    require_gstreamer()
    ffmpeg("-f lavfi -i testsrc=s=64x48 -frames:v 2 -c:v mjpeg -pix_fmt yuvj420p", "in.avi")
    env = jetson()
    for source in ({"path": "in.avi"}, {"gst": "filesrc location=in.avi"}):
        log = sgrun(chain(node("source", **source), *TO_RGB), env=env).stderr
        assert 'creating element "nvv4l2decoder"' not in log and outputs(2)[1].shape == (48, 64, 3)


def test_what_an_element_prints_stays_out_of_records_and_plans():
    require_gstreamer()
    talker = "videotestsrc num-buffers=2 ! video/x-raw,width=8,height=8 ! identity dump=true"
    graph = chain(node("source", gst=talker), node("stats"), node("sink", path="-"))
    done = sgrun(graph)
    assert [record["frame"] for record in records(done)] == [0, 1] and "00000000 (" in done.stderr
    assert json.loads(sgrun(graph, "--plan=json").stdout)
    assert json.loads(sgrun(graph, "n2.path=a.jsonl", "--stats=-").stdout)["frames"] == 2
    piped = chain(node("source", gst="videotestsrc num-buffers=1"),
                  node("sink", gst="y4menc ! fdsink"))
    assert sgrun(piped).stdout.startswith("YUV4MPEG2")


def jpeg(mode="RGB", orientation=1, **options):
    image = Image.open(packaged("opencv/fruits.jpg")[0]).convert(mode).crop((0, 0, 501, 333))
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x112] = orientation
    image.save(file, "JPEG", exif=exif, quality=90, **options)
    return file.getvalue()


def is_near(picture, expected):
    difference = np.abs(picture.astype(int) - expected)
    return picture.shape == expected.shape and difference.mean() < 1.5 and difference.max() < 40


def test_jpegs_of_every_kind_are_read_with_decoder_gpu(device):
    plain = [jpeg(), jpeg(subsampling=0), jpeg(subsampling=1), jpeg("L"), jpeg(optimize=True)]
    others = [jpeg(orientation=6), jpeg(progressive=True), jpeg("CMYK"), b"P5 2 1 255 xy"]
    os.mkdir("in")
    for index, data in enumerate(plain + others):
        Path(f"in/{index}.jpg").write_bytes(data)
    graph = chain(node("source", path="in"), *UNCHANGED)
    sgrun(graph, device=device)
    expected = outputs(len(plain + others))
    done = sgrun(graph, "n0.decoder=gpu", device=device)
    pictures = outputs(len(expected))
    exact = [np.array_equal(*pair) for pair in zip(pictures, expected)]
    assert all(map(is_near, pictures, expected)) and all(exact[len(plain):])
    assert exact[0] == ("the CPU decodes" in done.stderr) == (device != "cuda")


def test_damaged_jpegs_fail_in_the_same_words_with_decoder_gpu(device):
    whole = jpeg()
    middle = len(whole) // 2
    os.mkdir("in")
    for index, data in enumerate([whole[:middle], whole[:middle] + b"\xff\xc4" + whole[middle:],
                                  whole[:middle] + bytes(4096) + whole[middle + 4096:], whole]):
        Path(f"in/{index}.jpg").write_bytes(data)
    graph = chain(node("source", path="in", on_error="skip"), node("stats"), node("sink", path="-"))
    runs = [sgrun(graph, f"n0.decoder={decoder}", device=device, status=3)
            for decoder in ("cpu", "gpu")]
    complaints = [sorted(line for line in run.stderr.splitlines() if ".jpg" in line)
                  for run in runs]
    assert len(complaints[0]) == 3 and complaints[1] == complaints[0]
    assert [record["frame"] for record in records(runs[1])] == [3]


def test_motion_jpeg_is_decoded_as_its_pictures_are(device):
    require_gstreamer()
    Path("0.jpg").write_bytes(jpeg())
    sgrun(chain(node("source", path="0.jpg"), *UNCHANGED))
    expected = np.load("0.npy")
    Path("1.jpg").write_bytes(jpeg())
    camera = "multifilesrc location=%d.jpg caps=image/jpeg,width=501,height=333,framerate=10/1"
    sgrun(chain(node("source", gst=camera, decoder="gpu"), *UNCHANGED), device=device)
    assert all(is_near(picture, expected) for picture in outputs(2))
    assert np.array_equal(np.load("1.npy"), expected) == (device != "cuda")


def test_colour_comes_down_as_the_encoder_takes_it(device):
    require_gstreamer()
    picture = noise(34, 50, 3)
    graph = chain(node("source", path=save_frames([picture])), node("expr", value="in"),
                  node("sink", path="out.y4m"))
    sgrun(graph, "--stats=stats.json", device=device)
    copied = json.loads(Path("stats.json").read_text())["copies"]["bytes"]
    assert copied == (0 if device == "cpu" else picture.size * 3 // 2)
    assert "n2/format" in sgrun(graph, "--plan", device=device).stdout
    stored = np.frombuffer(Path("out.y4m").read_bytes()[-picture.size // 2:], np.uint8)
    means = picture.reshape(17, 2, 25, 2, 3).mean(axis=(1, 3))
    expected = [picture @ [65.481, 128.553, 24.966] / 255 + 16,
                means @ [-37.797, -74.203, 112] / 255 + 128,
                means @ [112, -93.786, -18.214] / 255 + 128]
    assert np.abs(stored - np.concatenate([plane.ravel() for plane in expected])).max() < 1.2
