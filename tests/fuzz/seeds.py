"""Writes a small corpus for each fuzzer: seeds.py FOLDER"""
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
COLOUR = np.random.default_rng(0).integers(0, 256, (9, 18, 3), np.uint8)
GRAPHS = [
    "version: 1\nin-flight: 2\nmemory: mapped\nnodes:\n  a: &s {type: source}\n  b: *s\n"
    "  c: {<<: [{type: crop, x: 2, y: 4}], in: a, width: 9, device: 'sim:1'}\n"
    "  d: {type: resize, in: {image: c.image}, height: 30, filter: area}\n"
    "  e: {type: convert, in: d, format: f32, scale: 0.5}\n  out: {type: sink, in: e}\n",
    '{"nodes": {"a": {"type": "source"}, "\\u00e9": {"type": "sink", "in": "a"}}}']
# See graph.c for the form feeds.
INNER = (b"\fnodes: {in: {type: source}, gray: {type: blur-gray, in: in},"
         b" mask: {type: binarize, in: gray}, out: {type: sink, in: mask, path: a.png}}")
INCLUDES = [
    b"nodes: {a: {type: source}, b: {type: graph, path: 101, in: {in: a}, mask.level: 3},"
    b" c: {type: sink, in: b.mask.mask}, d: {type: sink, in: b.in, enabled: false}}" + INNER,
    b"nodes: {a: {type: graph, path: 101, device: cpu, out.path: b.png},"
    b" b: {type: graph, path: 101, in: a.gray, mask.in.image: a.mask}}" + INNER
    + b"\fb.mask.tap=auto\fb.gray.in=a.in\fb.out.enabled=true\fb.mask.tap.fps=1",
    b"nodes: {a: {type: graph, path: 101}}\fnodes: {b: {type: graph, path: ./101}}"]
EXPRESSIONS = [
    b"(2*in.g - in.r - in.b) / (in.r + in.g + in.b + 1) > 0.1", b"in * 200 / max(yuv, deep, 1)",
    b"first ? in : previous * 0.98 + at(yuv, -1, 2) * 2e-2", b"[x % 7, y / height, not frame]",
    b"pow(deep, 1 / 2.2) + atan2(sin(x), cos(time)) - clamp(exp(log(level)), 0, round(.5))",
    b"count(rows) != 12 and rows[0].mean <= sum(rows.max) or mean(rows.min) == -floor(level)",
    b"variance > 2 * mean and channel < min(rows.max)",
    b"'car' == 'bus' or '' != 'first' ? 1 : level"]
PNMS = [b"P1\n# a\n3 2\n101 010", b"P2 2 1 4095 7 4095", b"P3 1 1 15 1 2 3", b"P4 9 1\n\xa0\x80",
        b"P5\r\n2 1\r\n255\r\nAB", b"P5 1 1 65535 AB", b"P6 1 1 255 ABC",
        b"P2 1 1 9 7\nP5 1 1 255 A"]
PATHS = [b"f%04d.png", b"{name}-%d%%.png", b"*.{png,jpg}", b"[a-f]?*", b"."]
TABLES = [b'{"frame":0,"sink":"a","name":"n","time":0.5,"rows":[{"x":1.5,"y":null,"class":2,'
          b'"label":"car"},{"x":0.1,"y":3,"class":0,"label":""}],"overflow":true}\n{"rows":[]}\n',
          b'\xef\xbb\xbf{"rows":[{"ok":true,"n":4000000000}]}\r\n\r\n{"rows":[{"ok":fal',
          b'{"rows":[{"kind":null,"class":1,"label":"a"}]}\n'
          b'{"rows":[{"kind":"v\\u00e9lo\xff","class":1,"label":"b"}]}\n']


def write_all(folder, contents):
    for index, content in enumerate(contents):
        (folder / str(index)).write_bytes(content)


def write_words(folder, words):
    folder.with_suffix(".words").write_text("".join(f'"{word}"\n' for word in sorted(words)))


def graph(folder):
    for path in (ROOT / "graphs").glob("*.yaml"):
        shutil.copy(path, folder)
    texts = [text.encode(code) for text in GRAPHS for code in ("utf-8", "utf-16")]
    write_all(folder, texts + INCLUDES)
    words = set(re.findall(r"[a-z][-a-z0-9]+", (ROOT / "docs/nodes.md").read_text()))
    words |= {"graph", "101", "enabled", ".tap=", ".in=", ".in."}
    write_words(folder, words)


def expression(folder):
    write_all(folder, EXPRESSIONS)
    words = set(re.findall(r"[a-z][a-z0-9]*\(?|[<>=!]=", b" ".join(EXPRESSIONS).decode()))
    write_words(folder, words | {"abs(", "sqrt(", "width", "'a'"})


def npy(folder):
    arrays = [COLOUR, COLOUR[0, :, 0], np.float32(COLOUR), COLOUR[..., 0].astype(">u2").T,
              np.int16(COLOUR).T, np.float16([COLOUR, COLOUR]), COLOUR[..., 0] > 99]
    for index, array in enumerate(arrays):
        np.save(folder / str(index), array)


def codecs(folder):
    exif = Image.Exif()
    exif[0x112] = 6
    for mode in ("1", "L", "P", "RGB", "RGBA", "CMYK"):
        image = Image.fromarray(COLOUR).convert(mode)
        image.save(folder / f"{mode}.tif", compression="group4" if mode == "1" else "tiff_lzw")
        if mode != "CMYK":
            image.save(folder / f"{mode}.png", exif=exif, dpi=(300, 200))
            image.save(folder / f"{mode}.bmp")
        if mode in ("RGB", "RGBA"):
            image.save(folder / f"{mode}.webp", exif=exif, lossless=mode == "RGB")
        if mode in ("L", "RGB", "CMYK"):
            image.save(folder / f"{mode}.jpg", exif=exif, progressive=mode == "RGB")
    image = Image.fromarray(COLOUR)
    image.save(folder / "jpeg.tif", compression="jpeg")
    for kind in ("png", "webp", "mpo"):
        image.save(folder / f"several.{kind}", save_all=True, append_images=[image.rotate(9)])
    write_all(folder, [(folder / name).read_bytes() * 2 for name in ("L.jpg", "P.bmp", "L.png")])
    with tifffile.TiffWriter(folder / "pages.tif") as file:
        file.write(np.uint16(COLOUR[..., 0]), tile=(16, 16))
        file.write(COLOUR.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
        file.write(np.float32(COLOUR[..., 0]), rowsperstrip=2, subifds=1)
        file.write(np.int8(COLOUR[..., 0]), resolution=(300, 300))
        file.write(np.int16(COLOUR[..., 0]))


for name, write in {"graph": graph, "expression": expression, "npy": npy, "codecs": codecs,
                    "pnm": lambda folder: write_all(folder, PNMS),
                    "tables": lambda folder: write_all(folder, TABLES),
                    "path": lambda folder: write_all(folder, PATHS)}.items():
    Path(sys.argv[1], name).mkdir(parents=True, exist_ok=True)
    write(Path(sys.argv[1], name))
