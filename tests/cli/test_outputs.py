"""Where outputs go, and what records and pictures say about themselves."""
import csv
import datetime
import json
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from support import (BINARIZE, DRAWN, GRAPHS, SANITIZED, SGRUN, copy_graph, graph, node, packaged,
                     records, require_gstreamer, save_frames, sgrun)

OUTPUTS = ["a.png", "a.tif", "a.csv", "a.avi", "stats", "trace"]


def writing(kind, path=None, **params):
    """The arguments that make sgrun write one output of this kind."""
    path = path or kind
    nodes = {"photo": node("source", width=32, height=32), "light": node("stats", "photo")}
    if kind in ("stats", "trace"):
        return [graph(**nodes, out=node("sink", "light", path="")), f"--{kind}={path}"]
    if kind == "a.avi":
        require_gstreamer()
    value = "light" if kind == "a.csv" else "photo"
    return [graph(**nodes, out=node("sink", value, path=path, **params))]


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def levels(**source):
    return {"photo": node("source", width=8, height=8, **source),
            "gray": node("blur-gray", "photo"), "hist": node("histogram", "gray"),
            "level": node("threshold", "hist")}


@pytest.mark.parametrize("kind", OUTPUTS)
def test_links_are_followed_folders_made_and_modes_kept(kind):
    target = Path("new/folder/file")
    os.symlink(target, kind)
    sgrun(*writing(kind))
    assert Path(kind).is_symlink() and target.stat().st_size > 20
    target.write_text("old")
    target.chmod(0o600)
    sgrun(*writing(kind))
    assert Path(kind).is_symlink() and target.stat().st_size > 20
    assert target.stat().st_mode & 0o777 == 0o600 and os.listdir(target.parent) == ["file"]


@pytest.mark.parametrize("kind", OUTPUTS)
def test_a_pipe_or_a_device_is_written_through(kind):
    arguments = writing(kind)
    os.mkfifo(kind)
    with subprocess.Popen(["timeout", "60", "cat", kind], stdout=subprocess.PIPE) as reader:
        sgrun(*arguments)
        piped = reader.stdout.read()
    assert Path(kind).is_fifo() and len(piped) > 20
    if kind in ("a.png", "a.tif", "a.csv"):
        sgrun(*writing(kind, f"plain/{kind}"))
        assert piped == Path("plain", kind).read_bytes()
    os.remove(kind)
    os.symlink("/dev/full", kind)
    assert "No space left" in sgrun(*writing(kind), status=1).stderr
    assert Path(kind).is_char_device()


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_log_behind_a_descriptor_is_appended_to(stream):
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([SGRUN, "--device=cpu", *writing("stats", f"/dev/{stream}")], check=True,
                       **{stream: log})
    earlier, report = Path("log").read_text().replace(DRAWN, "").split("\n", 1)
    assert earlier == "earlier" and json.loads(report)["frames"] == 1


@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer does not work under strace")
@pytest.mark.parametrize("kind", ["a.png", "a.csv", "a.avi"])
def test_sync_puts_the_data_on_the_disk_and_then_its_name(kind):
    def calls(sync):
        subprocess.run(["strace", "-f", "-y", "-o", "calls", "-e", "trace=/sync|rename", SGRUN,
                        "--device=cpu", *writing(kind, f"{sync}/{kind}", sync=sync)], check=True)
        return re.findall(rf"(fdatasync|fsync|rename)\w*\(.*/{sync}", Path("calls").read_text())
    assert calls(True)[:3] == ["fdatasync", "rename", "fsync"] and calls(False) == ["rename"]


def test_two_record_sinks_share_a_jsonl_but_not_a_csv():
    path = graph(**levels(frames=3), a=node("sink", "hist", path="a.jsonl"),
                 b=node("sink", "level", path="./a.jsonl"))
    sgrun(path)
    assert Path("a.jsonl").read_text() == sgrun(path, "a.path=-", "b.path=-").stdout
    assert len(Path("a.jsonl").read_text().splitlines()) == 6
    assert "already writes" in sgrun(path, "a.path=a.csv", "b.path=a.csv", status=1).stderr


def test_an_empty_table_can_leave_a_line_in_csv():
    part = np.zeros((40, 40), np.uint8)
    part[10:30, 10:30] = 255
    path = graph(mask=node("source", path=save_frames([part, 0 * part, part])),
                 parts=node("blobs", "mask"), out=node("sink", "parts", path="a.csv"))
    sgrun(path)
    assert [row["frame"] for row in rows_of("a.csv")] == ["0", "2"]
    sgrun(path, "out.mark-empty=true")
    assert [(row["name"], row["area"], row["overflow"]) for row in rows_of("a.csv")] == \
        [("0", "400", "false"), ("1", "", "false"), ("2", "400", "false")]


def test_live_records_and_paths_have_the_frames_times():
    before = time.time()
    lines = records(sgrun(graph(
        **levels(frames=3, fps=50), said=node("sink", "level", path="-"),
        table=node("sink", "level", path="a.csv"), out=node("sink", "gray", path="p/{time}.png"))))
    assert [line["time"] for line in lines] == [0, 0.02, 0.04]
    assert all(before - 1 < datetime.datetime.strptime(line["utc"], "%Y-%m-%dT%H:%M:%S.%f%z")
               .timestamp() < time.time() + 1 for line in lines)
    rows = rows_of("a.csv")
    assert list(rows[0])[-3:] == ["value", "time", "utc"]
    assert [(float(row["time"]), row["utc"]) for row in rows] == \
        [(line["time"], line["utc"]) for line in lines]
    assert sorted(os.listdir("p")) == [re.sub("[-:]", "", line["utc"]) + ".png" for line in lines]


def test_a_still_has_no_time():
    assert not {"time", "utc"} & set(records(sgrun(GRAPHS / "color-stats.yaml", "out.path=-"))[0])
    sgrun(BINARIZE, "photo.frames=2", "out.path=p/{time}.png", "out.fps=4")
    assert sorted(os.listdir("p")) == ["000000.000000.png", "000000.250000.png"]


def test_segments_of_records_lose_no_frame():
    path = graph(**levels(frames=25), out=node("sink", "level", path="%d.csv", fps=10, segment=1))
    sgrun(path)
    assert [[int(row["frame"]) for row in rows_of(f"{index}.csv")] for index in range(3)] == \
        [list(range(first, min(first + 10, 25))) for first in (0, 10, 20)]
    assert "each segment needs a name" in sgrun(path, "out.path=a.csv", status=2).stderr


@pytest.mark.parametrize("extension", ["png", "tif"])
def test_a_mask_is_written_with_one_bit(extension):
    page = f"photo.path={packaged('opencv/imageTextN.png')[0]}"
    sgrun(BINARIZE, page, "out.path=mask.npy")
    sgrun(BINARIZE, page, f"out.path=mask.{extension}", "out.bits=1")
    with Image.open(f"mask.{extension}") as image:
        assert image.mode == "1" and image.info.get("compression", "group4") == "group4"
        assert np.array_equal(np.array(image) * 255, np.load("mask.npy"))
    gray = copy_graph(save_frames([np.uint8([[0, 255, 7]])]), f"gray.{extension}")
    assert "pixel at 2, 0 is 7" in sgrun(gray, "out.bits=1", status=1).stderr
    assert not Path(f"gray.{extension}").exists()


@pytest.mark.parametrize("extension", ["png", "tif", "jpg"])
def test_dpi_is_written(extension):
    page = Image.open(packaged("opencv/imageTextN.png")[0]).convert("L").resize((400, 200))
    page.save(f"in.{extension}", dpi=(300, 200))
    sgrun(BINARIZE, f"photo.path=in.{extension}", f"out.path=mask.{extension}")
    with Image.open(f"mask.{extension}") as image:
        assert np.float64(image.info["dpi"]) == pytest.approx([300, 200], abs=0.02)


def test_stills_keep_a_videos_pixel_aspect():
    require_gstreamer()
    wide = "videotestsrc num-buffers=1 ! video/x-raw,pixel-aspect-ratio=4/3"
    sgrun(graph(a=node("source", gst=wide),
                **{kind: node("sink", "a", path=f"a.{kind}") for kind in ("png", "jpg", "tif")}))
    for kind, key in [("png", "aspect"), ("jpg", "jfif_density"), ("tif", "resolution")]:
        with Image.open(f"a.{kind}") as image:
            assert image.info[key] == (3, 4), kind
