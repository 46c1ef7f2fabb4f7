"""The language of expr and filter, and how the planner groups nodes."""
import json
import math
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import (GRAPHS, ROOT, apply, graph, node, noise, outputs, packaged, records,
                     save_frames, sgrun)

F32 = np.float32
GREEN = "(2*in.g - in.r - in.b) / (in.r + in.g + in.b + 1) > 0.1"


def photo(name="opencv/fruits.jpg"):
    return cv2.imread(str(packaged(name)[0]))[..., ::-1].copy()


def as_bytes(values):
    return np.uint8(np.clip(np.rint(values), 0, 255))


def combine(value, device="cpu", params=(), **images):
    sources = {name: node("source", path=save_frames([image], name))
               for name, image in images.items()}
    sgrun(graph(**sources,
                result=node("expr", {name: name for name in images}, value=value, **dict(params)),
                out=node("sink", "result", path="%d.npy")), device=device)
    return outputs(1)[0]


def test_a_comparison_gives_a_mask(device):
    image = photo()
    r, g, b = np.moveaxis(F32(image), 2, 0)
    mask, = apply([image], node("expr", value=GREEN), device=device)
    assert mask.dtype == np.uint8 and 0.1 < mask.mean() / 255 < 0.6
    assert np.array_equal(mask, 255 * ((2 * g - r - b) / (r + g + b + 1) > F32(0.1)))


def test_each_channel_is_taken_in_turn(device):
    raw = photo()
    white = noise(*raw.shape)
    assert np.array_equal(combine("raw * 200 / max(white, 1)", device, raw=raw, white=white),
                          as_bytes(F32(raw) * 200 / np.maximum(F32(white), 1)))


@pytest.mark.parametrize("kind", ["nv12", "i420", "yuy2", "bgr", "argb"])
def test_any_colour_format_reads_as_rgb(device, kind):
    image, to_kind = photo()[:51, :333], node("convert", format=kind)
    if kind in ("nv12", "i420", "yuy2"):
        to_kind["matrix"] = "bt709"
    rgb, = apply([image], to_kind, node("convert", format="rgb"), device=device)
    value = ["in.b", "at(in.r, 1, -1)", "at(in, -3, 0).g"]
    result, = apply([image], to_kind, node("expr", value=value, format="rgb"), device=device)
    padded = np.pad(rgb, ((1, 0), (3, 1), (0, 0)), "reflect")
    assert np.array_equal(result, np.dstack([rgb[..., 2], padded[:-1, 4:, 0], padded[1:, :-4, 1]]))


def test_the_format_of_the_result():
    gray, colour, clear = noise(5, 7), noise(5, 7, 3), noise(5, 7, 4)
    deep, vectors = noise(5, 7, dtype=np.uint16), F32(colour)
    for value, images, params, expected in [
        ("z + a", {"z": deep // 2, "a": gray}, {}, deep // 2 + gray),
        ("z + a", {"z": gray, "a": deep}, {}, as_bytes(F32(gray) + deep)),
        ("mask > 99 ? photo : 0", {"mask": gray, "photo": colour}, {},
         colour * (gray > 99)[..., None]),
        ("v.z / 2", {"v": vectors}, {}, vectors[..., 2] / 2),
        ("255 - c", {"c": clear}, {}, 255 - clear),
        ("c.a", {"c": clear}, {}, clear[..., 3]),
        ("g", {"g": gray}, {"format": "rgba"}, np.dstack([gray] * 3 + [gray * 0 + 255])),
        (["g", "0", "g > 9", "7"], {"g": gray}, {},
         np.dstack([gray, gray * 0, np.uint8(255 * (gray > 9)), gray * 0 + 7])),
        ("c > 99", {"c": colour}, {"format": "rgb"}, np.uint8(255 * (colour > 99))),
        ("g > 99", {"g": gray}, {"format": "f32"}, F32(gray > 99)),
        ("not d % 2", {"d": deep}, {}, np.uint16(deep == 0)),
        ("not (d % 2)", {"d": deep}, {}, np.uint8(255 * (deep % 2 == 0))),
        ("g / 2", {"g": np.uint8([[1, 3, 5, 255]])}, {}, np.uint8([[0, 2, 2, 128]])),
        ("0 / (g - 1) + 900 * (g - 2)", {"g": np.uint8([[0, 1, 3]])}, {}, np.uint8([[0, 0, 255]])),
    ]:
        result = combine(value, params=params, **images)
        assert result.dtype == expected.dtype and np.array_equal(result, expected), value


@pytest.mark.parametrize("kind", ["f32", "gray8"])
def test_previous_is_the_last_result(device, kind):
    frames = list(noise(6, 9, 70))
    slow = node("expr", value="first ? in : previous * 0.9 + in * 0.1", format=kind)
    expected = frames[0]
    for index, result in enumerate(apply(frames, slow, device=device)):
        if index:
            expected = F32(expected) * F32(0.9) + F32(frames[index]) * F32(0.1)
            expected = expected if kind == "f32" else as_bytes(expected)
        assert np.array_equal(result, expected)


def parts_graph(**nodes):
    masks = np.zeros((3, 20, 40), np.uint8)
    masks[0, 1:4, 1:3] = masks[0, 8:10, 5:15] = masks[0, 12:18, 20:26] = masks[1, 2:4, 2:4] = 255
    return graph(mask=node("source", path=save_frames(masks), fps=1000),
                 parts=node("blobs", "mask"),
                 **nodes, out=node("sink", list(nodes)[-1], path="-"))


@pytest.mark.parametrize("value, expected", [
    ("count(in) != 1", [1, 0, 1]),
    ("sum(in.area) / 3", [62 / 3, 4 / 3, 0]),
    ("mean(in.cx)", [(1.5 + 9.5 + 22.5) / 3, 2.5, None]),
    ("max(in.area) - min(in.area, )", None),
    ("min(max(in.area), min(in.area) * 2, 99)", [12, 4, None]),
    ("in[1].width", [10, None, None]),
    ("previous + count(in) + first * 100", [103, 104, 104]),
    ("exp(frame) + pow(2, 0.1) * sin(1) - log(3) * cos(frame) + atan2(1, -2) + -7 % 3",
     [math.exp(n) + 2 ** 0.1 * math.sin(1) - math.log(3) * math.cos(n) + math.atan2(1, -2) + 2
      for n in range(3)]),
    ("16777217 + 0.25", [16777217.25] * 3),
])
def test_with_no_image_it_gives_a_record(device, value, expected):
    path = parts_graph(rule=node("expr", "parts", value=value))
    done = sgrun(path, device=device, status=0 if expected else 2)
    assert [record["value"] for record in records(done)] == pytest.approx(expected or [], rel=1e-14)


def areas(done):
    return [[row["area"] for row in record["rows"]] for record in records(done)]


def test_filter_keeps_rows(device):
    big = node("filter", "parts", where="area > 5 and width < 1.5 * height")
    assert areas(sgrun(parts_graph(big=big), device=device)) == [[6, 36], [], []]
    big = node("filter", {"t": "parts", "least": "rule"}, where="area >= least or x == min(t.x)")
    path = parts_graph(rule=node("expr", "parts", value="mean(in.area)"), big=big)
    assert areas(sgrun(path, device=device)) == [[6, 36], [4], []]


def test_filter_still_says_that_its_input_overflowed():
    path = parts_graph(big=node("filter", "parts", where="area > 10"))
    first = records(sgrun(path, "parts.max-blobs=2"))[0]
    assert [row["area"] for row in first["rows"]] == [20, 36] and first["overflow"]


def test_pixels_read_tables_and_records(device):
    image = photo()
    sgrun(graph(photo=node("source", path=save_frames([image])), stats=node("stats", "photo"),
                gain=node("expr", "stats", value="128 / mean(in.mean)"),
                even=node("expr", {"stats": "stats", "in": "photo", "gain": "gain"},
                          value="(in - stats[2].min) * gain + count(stats)"),
                out=node("sink", "even", path="%d.npy")), device=device)
    gain = F32(128 / image.mean(axis=(0, 1)).mean())
    assert np.array_equal(outputs(1)[0], as_bytes((F32(image) - image[..., 2].min()) * gain + 3))


WRONG = """nodes:
  photo: {type: source, pattern: chart}
  stats: {type: stats, in: photo}
  out: {type: sink, in: é}
  é: {in: {stats: stats, in: photo}, type: expr, value: %s}
"""


@pytest.mark.parametrize("value, message", [
    ("in + §inn", 'unknown name "inn"; the names here are stats, in, x, y, width, height, frame'),
    ("in.§h", "in is rgb, which has .r, .g, .b and no .h"),
    ("stats[0].§men", 'no column "men"; it has channel, min, max, mean, variance'),
    ("§stats + 1", "count(stats)"),
    ("§tan(x)", "there are abs, min"),
    ("§pow(x)", "write pow(a, b)"),
    ("x §^ 2", "write pow(a, b)"),
    ("x §** 2", "write pow(a, b)"),
    ("x > 1 §&& y", 'no "&&" in expressions; write and'),
    ("x §= 1", "write =="),
    ("(x + 1§", 'expected an operator or ")", but the expression ends'),
    ("x * 0§,5", 'expected an operator or the end, not ","'),
    ("x ? 1§", 'or ":"'),
    ("at(in, §x, 0)", "a constant whole number from -255 to 255"),
    ("at(in, 0, §256)", "from -255 to 255"),
    ("at(§previous, 1, 0)", "the name of an input"),
    ("mean(§in)", "a stats node measures an image"),
    ("in §> 9", 'name a channel after a point, convert in to gray8, or set "format: rgb"'),
    ("in.r + previous.§r", "previous is gray8, which has one channel"),
    ("§1e999", "too large"),
    ("(" * 65 + "§x" + ")" * 65, "limit of 64"),
    ("x" + "+x" * 511 + "§+x", "limit of 1024"),
])
def test_a_mistake_is_shown_at_its_line_and_column(value, message):
    text = WRONG % f'"{value}"'
    Path("g.yaml").write_text(text.replace("§", ""))
    column = text.splitlines()[4].index("§") + 1
    error = sgrun("g.yaml", status=2).stderr
    assert f'g.yaml:5:{column}: node "é": ' in error and message in error


@pytest.mark.parametrize("value", ["x + §z", "\n    - x\n    - 'y + §z'\n    - x",
                                   ">-\n      x +\n\n        y - §z",
                                   "|\n      x\n      + §z\n", "x +\n       y * §z"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_positions_hold_in_each_way_to_write_a_string(value, newline):
    text = ("nodes:\n  a: {type: source} # é\n  c: {type: sink, in: b}\n"
            f"  b:\n    type: expr\n    in: a\n    value: {value}")
    Path("g.yaml").write_bytes(text.replace("§", "").replace("\n", newline).encode())
    *above, line = text[:text.index("§")].split("\n")
    error = sgrun("g.yaml", "a.pattern=chart", status=2).stderr
    assert f"g.yaml:{len(above) + 1}:{len(line) + 1}: " in error


def test_a_mistake_on_the_command_line_has_its_column():
    Path("g.yaml").write_text(WRONG % "x")
    error = sgrun("g.yaml", "é.value=x + z", status=2).stderr
    assert 'at column 5 of "x + z": unknown name' in error
    assert "limit of 4096 bytes" in sgrun("g.yaml", "é.value=x" + " " * 5000, status=2).stderr


def plan_of(*options, device, sinks, **nodes):
    path = graph(photo=node("source", pattern="chart"), **nodes,
                 **{f"to-{name}": node("sink", name) for name in sinks})
    plan = json.loads(sgrun(path, "--plan=json", *options, device=device).stdout)
    steps = [step["nodes"] for step in plan["steps"] if step["kind"] == "node"]
    assert plan["not_run"] == []
    return ([sorted(names) for names in steps if len(names) > 1],
            {buffer["value"] for buffer in plan["buffers"] if "value" in buffer} - {"photo"})


def test_a_group_stores_only_what_is_read_elsewhere(device):
    nodes = dict(a=node("convert", "photo", format="gray8"), b=node("expr", "a", value="in / 2"),
                 c=node("absdiff", {"a": "a", "b": "b"}), d=node("binarize", "c"),
                 e=node("expr", "b", value="in + 1"))
    assert plan_of(device=device, sinks="bde", **nodes) == ([list("abcde")], set("bde"))
    assert plan_of("--no-fuse", device=device, sinks="bde", **nodes) == ([], set("abcde"))


def test_a_group_ends_where_a_value_has_to_be_whole(device):
    nodes = dict(a=node("convert", "photo", format="gray8"), b=node("binarize", "a"),
                 soft=node("blur", "b"), early=node("expr", "photo", value="in.r"),
                 c=node("expr", {"a": "a", "soft": "soft", "early": "early"},
                        value="a + soft + early"),
                 d=node("expr", "c", value="at(in, 1, 0)"), e=node("binarize", "d"))
    assert plan_of(device=device, sinks="e", **nodes) == (
        [["a", "b"], ["c", "early"], ["d", "e"]], {"a", "b", "soft", "c", "e"})


def test_a_long_chain_is_cut_into_groups(device):
    steps = [node("expr", value="(in + 3) % 251") for _ in range(70)]
    image = noise(4, 50) // 2
    result, = apply([image], *steps, device=device)
    assert np.array_equal(result, (np.int32(image) + 210) % 251)


def test_color_sort_finds_the_sweets_of_one_colour(device):
    def centres(*settings):
        done = sgrun(GRAPHS / "color-sort.yaml", f"photo.path={packaged('opencv/smarties.png')[0]}",
                     "table.path=-", *settings, device=device)
        return sorted((round(row["cx"]), round(row["cy"])) for row in records(done)[0]["rows"])

    assert np.allclose(centres(), [(33, 228), (99, 259), (219, 306), (287, 213)], atol=6)
    green = centres("chosen.value=abs(in.h - 60) < 20 and in.s > 100")
    assert np.allclose(green, [(15, 343), (269, 117), (387, 170)], atol=6)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_flat_field_takes_a_lens_out_of_a_photo(device, dtype):
    scene = F32(photo() if dtype == np.uint8 else photo()[..., 1] * 16.0)
    y, x = np.indices(scene.shape[:2])
    lens = 1 - ((x - 200) ** 2 + (y - 250) ** 2) / 300000
    lens = np.dstack([lens, lens ** 1.2, 0.8 * lens]) if scene.ndim == 3 else lens
    white = dtype(np.rint(lens * scene.max()))
    sgrun(GRAPHS / "flat-field.yaml",
          f"photo.path={save_frames([dtype(np.rint(scene * lens))] * 2)}",
          f"white.path={save_frames([white], 'white')}", "out.path=%d.npy", device=device)
    for flat in outputs(2):
        assert flat.dtype == dtype and abs(flat - scene * white.mean() / scene.max()).max() < 2


def test_the_manual_s_example_runs():
    Path("g.yaml").write_text((ROOT / "docs/expressions.md").read_text().split("~~~")[1][4:])
    sgrun("g.yaml")
    assert len(list(Path("rejects").iterdir())) == 1
