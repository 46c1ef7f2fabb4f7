"""Seeded random expressions, with what NumPy's float32 makes of them, and random groups of nodes.

As a program, it writes graphs and their inputs into the current folder, for another processor to
run: random_formulas.py SEED
"""
import json
import random
import sys
from pathlib import Path

import numpy as np

from support import node, save_frames

F32 = np.float32
FRAMES = 2
ODD_FLOATS = F32([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-42, 3e38, 0.5, 1.5, 2.5, 254.5])
RANKS = [["or"], ["and"], ["==", "!="], ["<", "<=", ">", ">="], ["+", "-"], ["*", "/", "%"]]
TIGHTEST = len(RANKS)
BINARY = {"or": lambda a, b: holds(a) | holds(b), "and": lambda a, b: holds(a) & holds(b),
          "==": np.equal, "!=": np.not_equal,
          "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal,
          "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "%": np.remainder}
# np.minimum leaves open which of two zeros it gives, and a later division would show that.
EXACT = {"abs": (1, np.abs), "floor": (1, np.floor), "round": (1, np.round), "sqrt": (1, np.sqrt),
         "min": (2, lambda a, b: np.where((a < b) | np.isnan(a), a, b)),
         "max": (2, lambda a, b: np.where((a > b) | np.isnan(a), a, b))}
INEXACT = {"exp": 1, "log": 1, "sin": 1, "cos": 1, "pow": 2, "atan2": 2}
FORMATS = ["gray8", "gray16", "f32", "rgb", "bgr", "rgba", "argb", "f32x3", "lab", "hsv"]
YUV = ["nv12", "i420", "yuy2"]


def holds(values):
    return (values != 0) & ~np.isnan(values)


def draw_images(seed, width, height):
    rng = np.random.default_rng(seed)
    floats = F32(rng.normal(0, 1, (FRAMES, height, width))
                 * 10.0 ** rng.integers(-2, 4, (FRAMES, height, width)))
    odd = rng.random(floats.shape) < 0.15
    floats[odd] = rng.choice(ODD_FLOATS, odd.sum())
    return {"photo": rng.integers(0, 256, (FRAMES, height, width, 3), np.uint8),
            "deep": rng.integers(0, 65536, (FRAMES, height, width), np.uint16),
            "floats": floats}


def add_sources(nodes, images, box=None):
    """With a box (x, y, width, height), the names stand for views."""
    for name, frames in images.items():
        whole = f"whole-{name}" if box else name
        nodes[whole] = node("source", path=save_frames(frames, f"in-{name}"))
        if box:
            nodes[name] = node("crop", whole, **dict(zip(["x", "y", "width", "height"], box)))


def shifted(plane, dx, dy):
    """`plane` is frames by rows by columns."""
    rows, columns = (np.pad(np.arange(size), 40, "reflect")[40 + offset:][:size]
                     for size, offset in zip(plane.shape[1:], (dy, dx)))
    return plane[:, rows][:, :, columns]


class Expressions:
    """`planes` maps each name that may be sampled to its frames. With `exact`, draw() also gives
    the value, and uses only what NumPy defines to the bit."""

    def __init__(self, rng, planes, exact, neighbours=0.2):
        self.rng, self.planes, self.exact, self.neighbours = rng, planes, exact, neighbours

    def leaf(self):
        rng = self.rng
        name = rng.choice(list(self.planes))
        plane = F32(self.planes[name])
        frame, y, x = np.indices(plane.shape, F32)
        choice = rng.random()
        if choice < 0.25:
            text = rng.choice(["0", "1", "2", "0.1", ".5", "255", "1e-3", "3.7E2", "1e30", "7."])
            return text, F32(float(text))
        if choice < 0.35:
            return rng.choice([("x", x), ("y", y), ("frame", frame), ("width", F32(x.shape[2])),
                               ("height", F32(x.shape[1]))])
        if rng.random() < self.neighbours:
            dx, dy = (rng.choice([0, 0, 1, -1, 2, -3, 17, -33]) for _ in range(2))
            return f"at({name}, {dx}, {dy})", shifted(plane, dx, dy)
        return name, plane

    def within(self, depth, least_rank):
        text, value, rank = self.draw(depth - 1)
        return (text if rank >= least_rank else f"({text})"), value

    def draw(self, depth):
        """Gives the text, with no more parentheses than it needs, its value, and its rank."""
        rng, choice = self.rng, self.rng.random()
        if depth == 0 or choice < 0.08:
            return *self.leaf(), TIGHTEST
        if choice < 0.62:
            rank = rng.choice([0, 1, 2, 3, 4, 4, 4, 4, 5, 5, 5, 5])
            symbol = rng.choice(RANKS[rank])
            (left, a), (right, b) = self.within(depth, rank), self.within(depth, rank + 1)
            return f"{left} {symbol} {right}", F32(BINARY[symbol](a, b)), rank
        if choice < 0.70:
            (test, c), (left, a), (right, b) = (self.within(depth, rank) for rank in (0, -1, -1))
            return f"{test} ? {left} : {right}", np.where(holds(c), a, b), -1
        if choice < 0.76:
            text, a = self.within(depth, TIGHTEST)
            return rng.choice([(f"-{text}", -a, TIGHTEST), (f"not {text}", F32(a == 0), TIGHTEST)])
        name = rng.choice([*EXACT, *([] if self.exact else INEXACT)])
        count, function = EXACT.get(name) or (INEXACT[name], lambda a, *_: a)
        texts, values = zip(*(self.within(depth, -1) for _ in range(count)))
        return f"{name}({', '.join(texts)})", function(*values), TIGHTEST


def stored(value, kind):
    if kind == "f32":
        return F32(value)
    dtype = np.uint8 if kind == "gray8" else np.uint16
    return np.clip(np.rint(np.nan_to_num(value, nan=0)), 0, np.iinfo(dtype).max).astype(dtype)


def write_graph(path, nodes, outputs):
    sinks = {f"to-{name}": node("sink", name, path=f"{name}-%d.npy") for name in outputs}
    Path(path).write_text(json.dumps({"nodes": {**nodes, **sinks}}))


def write_expressions(path, seed, count, size, box=None, exact=True):
    """Gives each node's name, text and expected frames."""
    rng, images, nodes, cases = random.Random(seed), draw_images(seed, *size), {}, []
    add_sources(nodes, images, box)
    x, y, width, height = box or (0, 0, *size)
    seen = {name: frames[:, y:y + height, x:x + width] for name, frames in images.items()}
    planes = {"deep": seen["deep"], "floats": seen["floats"],
              **{f"photo.{letter}": seen["photo"][..., i] for i, letter in enumerate("rgb")}}
    for index in range(count):
        with np.errstate(all="ignore"):
            text, value, _ = Expressions(rng, planes, exact).draw(rng.randint(1, 5))
            kind = rng.choice(["f32", "f32", "gray8", "gray16"])
            # The product makes a number of a comparison, which would otherwise give a mask.
            nodes[f"e{index}"] = node("expr", {name: name for name in images},
                                      value=f"({text}) * 1", format=kind)
            cases.append((f"e{index}", text,
                          stored(np.broadcast_to(value, (FRAMES, height, width)), kind)))
    write_graph(path, nodes, [name for name, _, _ in cases])
    return cases


def draw_node(rng, formats):
    """Gives a node that reads recent ones, and its format."""
    def pick(kinds=None):
        names = [name for name, kind in formats.items() if not kinds or kind in kinds]
        return rng.choice(names[-3:] if rng.random() < 0.8 else names)

    first, choice = pick(), rng.random()
    if choice < 0.3:
        kind = rng.choice(FORMATS + YUV)
        return node("convert", first, format=kind, scale=rng.choice([0, 0, 0.37, 300])), kind
    if choice < 0.42 and formats[first] not in YUV:
        return node("absdiff", {"a": first, "b": pick([formats[first]])}), formats[first]
    if choice < 0.54:
        wires = {"image": pick(["gray8"]), **rng.choice([{}, {"threshold": "level"}])}
        return node("binarize", wires, level=rng.randrange(256), invert=rng.random() < 0.5), "gray8"
    if choice < 0.6:
        return node("blur", pick(["gray8"])), "gray8"
    expressions = Expressions(rng, dict.fromkeys("aab", np.ones((1, 2, 2))), False, 0.1)
    with np.errstate(all="ignore"):
        text = expressions.draw(rng.randint(1, 3))[0]
    text = rng.choice(["a + ({})", "{}", "first ? a : previous / 2 + ({})", "({}) - a + level",
                       "a * 100 / rows[1].mean + ({}) + max(rows.min)"]).format(text)
    wires = {"a": first, "b": pick(), "level": "level", "rows": "rows"}
    gray = {formats[wires["a"]], formats[wires["b"]]} <= set(FORMATS[:3])
    kind = rng.choice(FORMATS[:3] if gray else FORMATS[3:])
    return node("expr", wires, value=text, format=kind), kind


def write_groups(path, seed, count, size, box=None):
    """Gives the names of the nodes that are written."""
    rng = random.Random(seed)
    nodes = {"gray": node("convert", "photo", format="gray8"), "rows": node("stats", "photo"),
             "hist": node("histogram", "gray"),
             "level": node(rng.choice(["threshold", "host-threshold"]), "hist")}
    add_sources(nodes, draw_images(seed, *size), box)
    formats = {"gray": "gray8", "floats": "f32", "deep": "gray16", "photo": "rgb"}
    for index in range(count):
        nodes[f"g{index}"], formats[f"g{index}"] = draw_node(rng, formats)
    outputs = [name
               for name in list(formats)[4:] if formats[name] not in YUV and rng.random() < 0.4]
    write_graph(path, nodes, outputs)
    return outputs


if __name__ == "__main__":
    write_expressions("expressions.yaml", int(sys.argv[1]), 150, (331, 9), exact=False)
    write_groups("groups.yaml", int(sys.argv[1]), 150, (331, 9))
