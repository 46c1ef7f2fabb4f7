"""Damaged files in a batch, and input at and past the limits."""
import json
import os
import resource
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import (BINARIZE, GRAPHS, SANITIZED, chain, graph, long_when_sanitized, node, noise,
                     records, sgrun)


def under_two_gigabytes():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


# AddressSanitizer reserves terabytes.
CAP = {} if SANITIZED else {"preexec_fn": under_two_gigabytes}


def write_batch(folder, bad_headers=(), bad_pixels=(), count=12):
    os.mkdir(folder)
    for i in range(count):
        content = cv2.imencode(".png", np.full((40, 40), i, np.uint8) | noise(40, 40) & 128)[1]
        length = 10 if i in bad_headers else 200 if i in bad_pixels else None
        Path(f"{folder}/{i}.png").write_bytes(content.tobytes()[:length])


@pytest.mark.parametrize("in_flight", [1, 6])
def test_damaged_files_are_skipped_and_listed(device, in_flight):
    write_batch("in", bad_headers=[0, 5], bad_pixels=[1, 4, 11])
    path = chain(node("source", path="in"), node("delay"), node("stats"), node("sink", path="-"))
    assert "on-error: skip" in sgrun(path, device=device, status=1).stderr
    done = sgrun(path, "n0.on-error=skip", f"--in-flight={in_flight}", "--stats=s.json",
                 device=device, status=3)
    good = [2, 3, 6, 7, 8, 9, 10]
    assert [(r["frame"], r["name"], r["rows"][0]["min"]) for r in records(done)] == [
        (i, str(i), before) for i, before in zip(good, [2] + good)]
    assert all(done.stderr.count(f"skipped in/{i}.png: ") == 1 for i in (0, 1, 4, 5, 11))
    stats = json.loads(Path("s.json").read_text())
    assert (stats["frames"], stats["skipped"]) == (7, 5)
    assert len(records(sgrun(path, "n0.on-error=skip", "--frames=7", status=3))) == 3


def test_sources_stay_in_step_past_skipped_files(device):
    write_batch("a", bad_headers=[2], bad_pixels=[6])
    write_batch("b", bad_headers=[3], bad_pixels=[7])
    done = sgrun(graph(
        a=node("source", path="a", on_error="skip"), b=node("source", path="b", on_error="skip"),
        gap=node("absdiff", {"a": "a", "b": "b"}), stats=node("stats", "gap"),
        out=node("sink", "stats", path="-")), device=device, status=3)
    assert [(r["frame"], r["rows"][0]["max"]) for r in records(done)] == [
        (i, 0) for i in (0, 1, 4, 5, 8, 9, 10, 11)]


def test_skipping_ends_when_no_file_is_sound_and_is_silent_when_all_are():
    write_batch("bad", bad_headers=range(3), count=3)
    write_batch("good", count=3)
    args = [BINARIZE, "photo.on-error=skip", "out.path="]
    assert "3 skipped" in sgrun(*args, "photo.path=bad", "photo.loop=true", status=3).stderr
    assert sgrun(*args, "photo.path=good").stderr == ""


def test_the_file_that_a_graph_cannot_take_is_named():
    os.mkdir("in")
    cv2.imwrite("in/a.png", noise(4, 4))
    cv2.imwrite("in/b.png", noise(4, 4, 3))
    path = chain(node("source", path="in"), node("sauvola"), node("sink"))
    assert 'n0 gave "b"' in sgrun(path, status=1).stderr


def png_header(width, height):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return (b"\x89PNG\r\n\x1a\n\0\0\0\r" + chunk + struct.pack(">I", zlib.crc32(chunk)) +
            b"\0\0\0\x10IDAT")


def jpeg_header(width, height):
    content = bytearray(cv2.imencode(".jpg", noise(8, 8, 3))[1])
    at = content.index(b"\xff\xc0") + 5
    content[at:at + 4] = struct.pack(">HH", height, width)
    return bytes(content)


def tiff_header(width, height):
    tags = {256: width, 257: height, 258: 8, 262: 1, 273: 8, 279: 1}
    return b"II*\0\x08\0\0\0\x06\0" + b"".join(
        struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items()) + bytes(4)


def bmp_header(width, height):
    return b"BM" + struct.pack("<IIIIiiHH", 0, 0, 54, 40, width, height, 1, 24) + bytes(24)


def webp_header(width, height):
    """An animation's canvas may be larger than any frame. Its one frame here holds no pixels."""
    def chunk(tag, content):
        return tag + struct.pack("<I", len(content)) + content

    canvas = b"\2\0\0\0" + (width - 1).to_bytes(3, "little") + (height - 1).to_bytes(3, "little")
    frame = bytes(16) + chunk(b"VP8L", b"\x2f\0\0\0\0\xff")
    return chunk(b"RIFF", b"WEBP" + chunk(b"VP8X", canvas) + chunk(b"ANIM", bytes(6)) +
                 chunk(b"ANMF", frame))


@pytest.mark.parametrize("header", [png_header, jpeg_header, tiff_header, bmp_header, webp_header,
                                    lambda *size: b"P6 %d %d 255 " % size])
def test_a_header_that_promises_too_much(header):
    Path("huge.tif").write_bytes(header(60000, 60000))
    message = sgrun(BINARIZE, "photo.path=huge.tif", status=1, **CAP).stderr
    assert "huge.tif" in message and "too large" in message
    Path("empty.tif").write_bytes(header(9000, 9000))
    assert "empty.tif" in sgrun(BINARIZE, "photo.path=empty.tif", status=1, **CAP).stderr


def test_a_plan_past_the_memory_limit():
    sinks = {f"out{i}": node("sink", f"f{i}", path=f"{i}.npy") for i in range(8)}
    floats = {f"f{i}": node("convert", "photo", format="f32x3") for i in range(8)}
    path = graph(photo=node("source", width=23000, height=23000), **floats, **sinks)
    assert "limit of 32 GiB" in sgrun(path, status=2, **CAP).stderr
    path = graph(**{f"n{i}": node("source") for i in range(10001)})
    assert "10000" in sgrun(path, status=2, **CAP).stderr


@pytest.mark.skipif(not CAP, reason="no memory cap")
def test_memory_that_is_not_there_names_the_node():
    path = chain(node("source", width=9, height=9), node("resize", width=20000),
                 node("convert", format="f32x3"), node("sink"))
    message = sgrun(path, status=1, **CAP).stderr
    assert '"n2"' in message and "out of memory" in message


@long_when_sanitized
def test_a_scan_of_200_megapixels(device):
    scan = np.full((12500, 16000), 210, np.uint8)
    scan[100::500, 50:-50] = scan[101::500, 50:-50] = 30
    cv2.imwrite("scan.tif", scan)
    sgrun(GRAPHS / "document.yaml", "scan.path=scan.tif", "out.path=out.pgm", "--threads=2",
          device=device, **(CAP if device != "cuda" else {}))
    assert np.array_equal(np.fromfile("out.pgm", np.uint8)[-scan.size:] > 0, scan.ravel() > 128)
    os.remove("out.pgm")
