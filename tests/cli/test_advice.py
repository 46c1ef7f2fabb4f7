"""Follows the advice that a wrong format gets, for every input of every node and every format."""
import functools
import re
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from support import ROOT, SGRUN, graph, node, packaged, records, save_frames, sgrun

REFERENCE = (ROOT / "docs/nodes.md").read_text()
FORMATS = re.search(r"format +(gray8, .*?); required", REFERENCE)[1].replace(" or", ",").split(", ")
INPUTS = {kind: re.findall(r"^  (\S+) +(.*)", text, re.M) for kind, text in
          re.findall(r"^([-\w]+): .*\n.*\n\nInputs\n((?:  .*\n)+)", REFERENCE, re.M)}
PARAMS = {"convert": {"format": "rgb"}, "expr": {"value": "in"}, "filter": {"where": "area > 9"},
          "normal-map": {"fx": 500, "fy": 500, "cx": 0, "cy": 0}, "resize": {"width": 50},
          "zone": {"polygon": [[0, 0], [90, 0], [0, 90]]}, "warp": {"matrix": [1, 0, 2, 0, 1, 2]},
          "undistort": {"camera": [90, 90, 50, 50], "distortion": [0.1, 0, 0, 0]},
          "tensor": {"width": 32, "height": 32}, "column": {"value": "area"},
          "locate": {"template": "photo.npy"}, "caliper": {"from": [0, 35], "to": [90, 35]},
          "anomaly": {"good": "good"},
          "ground": dict.fromkeys(("image", "world"), [[0, 0], [90, 0], [90, 90], [0, 90]])}
# What to wire to a node's other inputs.
OTHERS = {"gray": node("blur-gray", "photo"), "record": node("corner-match", {"a": "gray"}),
          "table": node("blobs", "gray"), "tensor": node("tensor", "photo", width=8, height=8)}
# No node makes what these inputs take of a mere picture.
NOT_FROM_A_PICTURE = {"depth", "normals", "zone", "totals", "match", "pose", "when", "stream"}
# Advice for these is followed as far as the tensor, since what comes then needs a model.
NEED_A_MODEL = {"infer", "detect", "classify", "segment", "text"}


@functools.cache
def coins():
    """Six of them, on an even ground."""
    return cv2.imread(str(packaged("skimage/coins.png")[0]), cv2.IMREAD_GRAYSCALE)[160:230, :380]


def picture_in(format):
    """As such files really are: 12 bits of the 16, and floats from 0 to 1."""
    colour = np.dstack([coins(), coins() * 0.9, coins() * 0.7]).astype(np.uint8)
    deep = {"gray16": np.uint16(coins()) << 4, "f32": np.float32(coins() / 255),
            "f32x3": np.float32(colour / 255)}
    np.save("given.npy", deep.get(format, colour))
    np.save("photo.npy", colour)
    save_frames([colour - dimmer for dimmer in range(3)], "good")
    return {"photo": node("source", path="photo.npy"), "stored": node("source", path="given.npy"),
            "given": node("convert", "stored", format=format)}


def steps_in(message):
    advice = re.search(r"put (an? .* node.*) between them", message)
    return tuple(re.findall(r'an? ([-\w]+) node(?: with "([^"]*)")?', advice[1])) if advice else ()


def after(steps):
    """The nodes, of which the last is called "end"."""
    names = ["given", *(f"step{index}" for index in range(1, len(steps))), "end"]
    return {name: node(kind, before, **dict(re.findall(r"(\w+): ([^,]+)", params)),
                       **(PARAMS["tensor"] if kind == "tensor" else {}))
            for before, name, (kind, params) in zip(names, names[1:], steps)}


def other_for(takes):
    return next((name for name in OTHERS if takes.startswith(name)), "gray")


def is_deep(nodes):
    return nodes["given"]["format"] == "gray16"


def try_wire(nodes, kind, port, steps):
    value = "end" if steps else "given"
    wires = {name: value if kind == "absdiff" else other_for(takes)
             for name, takes in INPUTS[kind] if "optional" not in takes or name == "table"}
    if kind == "binarize" and is_deep(nodes):
        wires["image"] = "given"
    path = graph(**nodes, **after(steps), **OTHERS,
                 tried=node(kind, {**wires, port: value}, **PARAMS.get(kind, {})),
                 **({} if kind == "sink" else {"out": node("sink", "tried")}))
    return subprocess.run([SGRUN, path, "--device=cpu"], capture_output=True, text=True)


def follow_advice(nodes, kind, port):
    """A format that only the file can tell may bring more advice, for the first step's input."""
    steps = ()
    for _ in range(3):
        done = try_wire(nodes, kind, port, steps)
        if not steps_in(done.stderr):
            return steps, done
        steps = steps_in(done.stderr) + steps
    pytest.fail(done.stderr)


def assert_shows_the_coins(nodes, steps):
    last = steps[-1][0]
    if last in ("binarize", "blobs"):
        count = {"blobs": node("blobs", "end")} if last == "binarize" else {}
        large = node("filter", "blobs" if count else "end", where="area > 300 and area < 4000")
        done = sgrun(graph(**nodes, **count, large=large, out=node("sink", "large", path="-")))
        assert len(records(done)[0]["rows"]) == 6
    elif last in ("histogram", "threshold"):
        (record,) = records(sgrun(graph(**nodes, out=node("sink", "end", path="-"))))
        low, high = (80 << 4, 150 << 4) if is_deep(nodes) else (80, 150)
        assert (low < record["value"] < high if "value" in record else
                sum(record["bins"][low:]) > 5000)
    elif last == "tensor":
        sgrun(graph(**nodes, out=node("sink", "end", path="seen.npy")))
        assert np.load("seen.npy").max() > 0.5 and len(np.unique(np.load("seen.npy"))) > 50
    else:
        sgrun(graph(**nodes, rgb=node("convert", "end", format="f32x3"),
                    out=node("sink", "rgb", path="seen.npy")))
        seen = np.load("seen.npy").mean(axis=2)
        assert np.corrcoef(seen.flat, coins().flat)[0, 1] > 0.99 and np.ptp(seen) > 150


def test_the_reference_is_understood():
    assert len(FORMATS) == 15 and len(INPUTS) > 30 and len(INPUTS["sink"]) == 6


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.sampled
def test_advice_leads_to_a_right_result(format):
    nodes, followed = picture_in(format), set()
    for kind, ports in INPUTS.items():
        for port, takes in ports:
            if format in re.findall(r"\w+", takes) or "any" in takes:
                continue
            steps, done = follow_advice(nodes, kind, port)
            assert steps or port in NOT_FROM_A_PICTURE, done.stderr
            assert not (steps and done.returncode) or kind in NEED_A_MODEL or \
                "go into a .ply" in done.stderr, done.stderr
            followed |= {steps} - {()}
    for steps in followed:
        assert_shows_the_coins({**nodes, **after(steps)}, steps)


def test_advice_for_a_table_as_a_condition():
    Path("t.jsonl").write_text('{"rows": []}\n{"rows": [{"x": 0}]}\n')
    nodes = {"t": node("source", path="t.jsonl"), "given": node("filter", "t", where="x < 1")}
    said = sgrun(graph(**nodes, out=node("sink", {"value": "given", "when": "given"})), status=2)
    out = node("sink", {"value": "given", "when": "end"}, path="-")
    done = sgrun(graph(**nodes, **after(steps_in(said.stderr)), out=out))
    assert [record["frame"] for record in records(done)] == [1]


@pytest.mark.parametrize("kind", ["blur-gray", "overlay", "tensor"])
def test_a_table_in_place_of_an_image_is_blamed_on_the_users_own_node(kind):
    Path("t.jsonl").write_text('{"rows": [{"x": 0}]}\n')
    path = graph(t=node("source", path="t.jsonl"), tried=node(kind, "t"), out=node("sink", "tried"))
    said = sgrun(path, status=2).stderr
    assert re.search(r" tried\.image takes .*, but t\.image gives table", said)
