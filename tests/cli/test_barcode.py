"""What the barcode node reads, against zxing-cpp's own tool and against what zint has written."""
import os
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from codes import code, qr, stacked
from support import (HAS_READER, WITHOUT_READER, chain, node, packaged, records, save_frames, sgrun,
                     without_libav)

pytestmark = pytest.mark.skipif(not HAS_READER, reason=WITHOUT_READER)

SAMPLES = {"QRCode": ("QRCODE", "https://example.org/a?b=1"), "DataMatrix": ("DATAMATRIX", "Lot 7"),
           "EAN-13": ("EANX", "4006381333931"), "EAN-8": ("EANX_CHK", "96385074"),
           "Code128": ("CODE128", "Box-0042")}
TEXTS = {name: text for name, (_, text) in SAMPLES.items()}


def sample(name):
    return code(*SAMPLES[name])


def run(images, *steps, status=0, options=(), **params):
    source = node("source", path=images if isinstance(images, str) else save_frames(images))
    return sgrun(chain(source, *steps, node("barcode", **params), node("sink", path="-")), *options,
                 status=status)


def texts(done):
    return [[(row["format"], row["text"]) for row in record["rows"]] for record in records(done)]


def scene(seed):
    """Up to three codes on a photo: turned, scaled, tinted, and perhaps blurred or inverted."""
    random = np.random.default_rng(seed)
    image = cv2.resize(cv2.imread(str(packaged("opencv/building.jpg")[0])), (560, 400))
    for place, name in enumerate(random.choice(list(SAMPLES), random.integers(1, 4), False)):
        bars = sample(name)
        angle = random.choice([0, 90, 180, random.uniform(-8, 8), random.uniform(0, 360)])
        centre = np.float64(bars.shape[::-1]) / 2
        turn = cv2.getRotationMatrix2D(centre, angle, random.uniform(0.6, 1.6))
        turn[:, 2] += [(140, 120), (420, 140), (280, 300)][place] - centre
        tinted = np.uint8(bars[..., None] * random.uniform(0.5, 0.8, 3) + random.uniform(0, 50, 3))
        cv2.warpAffine(tinted, turn, (560, 400), image, borderMode=cv2.BORDER_TRANSPARENT)
    image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.1, 1))
    return 255 - image if seed % 8 == 7 else image


def read_by_tool(path):
    """Gives None where the tool itself aborts, as that of version 1.4 can."""
    if not shutil.which("ZXingReader"):
        pytest.skip("without zxing-cpp's tool")
    done = subprocess.run(["ZXingReader", path], capture_output=True, text=True)
    rows = []
    for text, name, place in re.findall(r'Text: +"(.*)"\n(?s:.*?)Format: +(.*)\n(?s:.*?)'
                                        r"Position: +(.*)\n", done.stdout):
        size = np.array(cv2.imread(path).shape[1::-1])
        corners = np.int32([each.split("x") for each in place.split()]).clip(0, size - 1)
        rows.append((*corners.min(0), *np.ptp(corners, axis=0) + 1, name, text))
    return None if done.returncode == -6 else sorted(rows)


def test_it_reads_what_the_tool_does():
    os.mkdir("scenes")
    for seed in range(32):
        cv2.imwrite(f"scenes/{seed:02}.png", scene(seed))
    found = [sorted(tuple(row.values()) for row in record["rows"])
             for record in records(run("scenes"))]
    by_tool = [read_by_tool(f"scenes/{seed:02}.png") for seed in range(32)]
    compared = [(ours, its) for ours, its in zip(found, by_tool, strict=True) if its is not None]
    assert all(ours == its for ours, its in compared) and len(compared) > 25
    assert {row[4:] for rows in found for row in rows} >= set(TEXTS.items())


def test_the_shipped_graph_reads_its_label(device):
    (record,) = records(sgrun("barcode", device=device))
    (row,) = record["rows"]
    assert list(row) == ["x", "y", "width", "height", "format", "text"]
    assert (row["format"], row["text"]) == ("EAN-13", "2001234567893")
    assert np.allclose(list(row.values())[:4], [177, 105, 285, 150], atol=4)


def test_copies_of_a_label_and_a_large_one_are_each_read_once():
    label = sample("Code128")
    large = cv2.resize(label, None, fx=6, fy=6, interpolation=cv2.INTER_NEAREST)
    row = ("Code128", TEXTS["Code128"])
    twice = stacked(label, np.full((300, 1), 255, np.uint8), label)
    assert texts(run([twice, large, code("DBAR_OMN", "123456", "--scale=2")])) == [
        [row, row], [row], [("DataBar", "00000001234565")]]


@pytest.mark.parametrize("format", "gray8 gray16 f32 f32x3 bgr rgba argb abgr nv12 yuy2".split())
@pytest.mark.sampled
def test_any_picture_will_do(format):
    bars = stacked(sample("QRCode"), sample("EAN-13"))
    blue = np.dstack([bars, bars, np.full_like(bars, 255)])
    assert texts(run([blue], node("convert", format=format))) == [
        [(name, TEXTS[name]) for name in ("QRCode", "EAN-13")]]


def test_files_of_12_bits_and_with_a_clear_ground():
    os.mkdir("files")
    bars = sample("QRCode")
    cv2.imwrite("files/deep.png", np.uint16(bars) * 12 + 300)
    cv2.imwrite("files/clear.png", np.dstack([0 * bars] * 3 + [255 - bars]))
    assert texts(run("files")) == [[("QRCode", TEXTS["QRCode"])]] * 2


@pytest.mark.parametrize("formats, names", [
    ("qr", ["QRCode"]), (["data-matrix", "CODE 128"], ["DataMatrix", "Code128"]),
    ("ean", ["EAN-13", "EAN-8"]), ("EAN13", ["EAN-13"]), ("any", list(SAMPLES))])
def test_formats_chooses(formats, names):
    assert texts(run(list(map(sample, SAMPLES)), formats=formats)) == [
        [row] * (row[0] in names) for row in TEXTS.items()]


@pytest.mark.parametrize("formats", ["qr2", [], "-"])
def test_a_wrong_format_gets_the_list(formats):
    said = run([sample("QRCode")], formats=formats, status=2).stderr
    assert "list some of any, Aztec" in said and "EAN-13" in said


def test_a_full_table_keeps_the_largest_and_says_so():
    sheet = stacked(*(qr(f"{scale}", f"--scale={scale}") for scale in (1, 3, 1.5, 2)))
    done = run([sheet], max_codes=2, options=["--stats=-"])
    record, stats = done.stdout.split("\n", 1)
    assert re.findall(r'"text":"(.*?)"', record) == ["3", "2"] and '"overflow":true' in record
    assert "room for 2 of the 4 rows" in done.stderr and '"overflowed": 1' in stats


def test_thin_and_empty_pictures_have_no_codes():
    random = np.random.default_rng(0)
    shapes = [(1, 1), (1, 700), (700, 1), (2, 5000), (5, 700), (39, 41)] * 5
    images = [np.uint8(random.integers(0, 2, shape) * 255) for shape in shapes]
    assert texts(run(images)) == [[]] * len(images)
    assert "up to 65535 pixels" in run([np.zeros((1, 65536), np.uint8)], status=2).stderr


def test_a_decoder_that_fails_costs_no_other_code():
    """This noise ends version 1.4's search for Aztec codes."""
    image = np.uint8(np.random.default_rng(18).integers(0, 2, (5, 700)) * 255)
    bars = sample("Code128")[20:25]
    image[:, :bars.shape[1]] = bars
    done = run([image] * 3)
    assert texts(done) == [[("Code128", TEXTS["Code128"])]] * 3
    cv2.imwrite("noise.png", image)
    tool_aborts = read_by_tool("noise.png") is None
    assert done.stderr.count("failed while looking for Aztec") == tool_aborts


def test_without_the_module_it_says_what_to_install():
    assert "install streamgraph-barcode" in sgrun("barcode", status=1, env=without_libav()).stderr
