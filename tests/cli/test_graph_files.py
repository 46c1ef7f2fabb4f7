"""Good graphs in any spelling give one plan, and bad ones say where, what and what to do."""
import json
from pathlib import Path

import numpy as np
import pytest

from support import BINARIZE, graph, node, sgrun

CLEAN = BINARIZE.read_text()
START = "nodes:\n  photo: {type: source}\n"


def plan_of(content, *args):
    Path("g.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return sgrun("g.yaml", "--plan=json", *args, device="sim").stdout


SPELLINGS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "markers": f"---\nversion: 1\n{CLEAN}---\n",
    "reversed": "nodes:\n" + "".join(reversed(CLEAN.splitlines(True)[3:])),
    "ports": CLEAN.replace("in: gray}", "in: {image: gray.gray}}"),
    "merge": CLEAN.replace("{type: blur-gray, in: bytes, size: 5}",
                           "{size: 5, <<: [&a {type: blur-gray, size: 9}, *a, {in: bytes}]}"),
    "json": json.dumps({"nodes": {
        "photo": node("source"), "bytes": node("to-8bit", "photo"),
        "gray": node("blur-gray", "bytes"),
        "hist": node("histogram", "gray"), "level": node("host-threshold", "hist"),
        "mask": node("binarize", {"image": "gray", "threshold": "level"}),
        "out": node("sink", "mask", path=None)}}, indent="\t"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings_give_the_same_plan(name):
    assert plan_of(SPELLINGS[name]) == plan_of(CLEAN)


def blur(keys):
    return START + f"  gray: {{type: blur-gray, in: photo, {keys}}}\n"


def converted(format, reader):
    return (START + f"  c: {{type: convert, in: photo, format: {format}}}\n"
            f"  r: {{in: c, type: {reader}}}")


MISTAKES = {
    "typo": (blur("sigam: 2"), "g.yaml:3:38:", 'did you mean "sigma"'),
    "no params": (START + "  d: {type: delay, in: photo, size: 1}", "g.yaml:3:31:", '"size"'),
    "twice": (blur("size: 3,\n    size: 5"), "g.yaml:4:5:", "line 3", "line 4"),
    "node twice": (START + "  photo: {type: source}\n", "line 2", "line 3"),
    "range": (blur("size: 99"), "g.yaml:3:44:", "too large", "1 to 31"),
    "even": (blur("size: 4"), "odd"),
    "fraction": (blur("size: 3.5"), "whole"),
    "nan": (blur("sigma: nan"), "needs a number"),
    "comma": (blur("sigma: 1,5"), "decimal comma"),
    "quoted comma": (blur("sigma: '1,5'"), "decimal point"),
    "list": (blur("size: [3]"), "single value"),
    "device": (blur("device: gpu"), "g.yaml:3:", "cuda[:N]"),
    "type": (START + "  h: {type: histgram, in: photo}", "g.yaml:3:13:", '"histogram"'),
    "no type": (START + "  h: {in: photo}", "g.yaml:3:3:", "no type"),
    "type typo": (START + "  h: {tpye: sink}", "g.yaml:3:7:", 'did you mean "type"'),
    "no node": (START + "  o: {type: sink, in: foto}", "g.yaml:3:23:", 'did you mean "photo"'),
    "no port": (START + "  o: {type: sink, in: photo.imag}", 'did you mean "image"'),
    "unwired": (START + "  o: {type: sink}", "g.yaml:3:3:", "not wired"),
    "from a sink": (START + "  o: {type: sink, in: photo}\n  p: {type: sink, in: o}", "no output"),
    "format": (START + "  h: {type: histogram, in: photo}", "g.yaml:3:28:", "h.image takes gray8",
               "photo.image gives rgb", "format: gray8"),
    "lab": (converted("lab", "blur-gray"), 'put a convert node with "format: rgb" between'),
    "f32": (converted("f32", "stats"), "put a to-8bit node between"),
    "unset variable": (blur("size: !env SG_NOT_SET"), "g.yaml:3:", '"SG_NOT_SET"'),
    "kind": (START + "  t: {type: threshold, in: photo}", "takes histogram", "a histogram node"),
    "cycle": ("nodes:\n  a: {type: blur-gray, in: c}\n  b: {type: blur-gray, in: a}\n"
              "  c: {type: blur-gray, in: b}", "g.yaml:2:3:", "a -> b -> c -> a"),
    "self": ("nodes: {a: {type: blur-gray, in: a}}", "a -> a"),
    "section": ("node: {}", "g.yaml:1:1:", 'did you mean "nodes"'),
    "version": ("version: 2\nnovelty: 1\n" + START, "version 2", "newer"),
    "empty": ("# nothing\n", "empty"),
    "no nodes": ("nodes: {}", "from 1"),
    "text": ("hello", "key: value"),
    "tab": ("nodes:\n\tphoto: {type: source}", "g.yaml:2:1:", "tab"),
    "no-break space": (blur("size:\u00a05"), "g.yaml:3:", "no-break space"),
    "fence": (f"```yaml\n{START}```", "Markdown fence"),
    "braces": (START + "  o: {type: sink, in: photo, path: a/{name}.png}", "g.yaml:3:", "quote"),
    "extension": (START + "  o: {type: sink, in: photo, path: a.gif}", "a.gif", ".png"),
    "image as text": (START + "  o: {type: sink, in: photo, path: a.csv}", "cannot hold", ".png"),
    "two graphs": (START + "---\n" + START, "second YAML document"),
    "deep": ("nodes: " + "[" * 100000, "nested deeper"),
    "alias loop": ("nodes: &n {<<: *n}", "aliases expand"),
    "alias bomb": ("nodes: {<<: [&a0 {x: 1}, " + "".join(
        f"&a{i + 1} [*a{i}, *a{i}, *a{i}, *a{i}], " for i in range(20)) + "]}", "aliases expand"),
    "huge": (START + "#" * 5000000, "4 MiB"),
    "binary": (b"\x89PNG\r\n\x1a\n\0\0", "UTF-8"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes_are_explained(name):
    content, *phrases = MISTAKES[name]
    Path("g.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    done = sgrun("g.yaml", status=2)
    assert done.stdout == "" and "g.yaml" in done.stderr
    for phrase in phrases:
        assert phrase in done.stderr


def test_a_value_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("SG_WIDTH", "12")
    monkeypatch.setenv("SG_FILE", "from: env.npy")
    Path("g.yaml").write_text("nodes: {photo: {type: source, width: !env SG_WIDTH, height: 5},"
                              " out: {type: sink, in: photo, path: !env SG_FILE }}")
    sgrun("g.yaml")
    assert np.load("from: env.npy").shape == (5, 12, 3)


def test_a_node_that_nothing_reads_is_checked_but_not_run():
    path = graph(photo=node("source"), out=node("sink", "photo"), part=node("crop", "photo"),
                 gray=node("blur-gray", "part"))
    plan = json.loads(sgrun(path, "--plan=json", device="sim").stdout)
    assert [step["nodes"] for step in plan["steps"]] == [["photo"], ["out"]]
    assert sorted(plan["not_run"]) == ["gray", "part"]
    assert "does not fit" in sgrun(path, "part.x=5000", status=2).stderr


def test_a_nodes_device_beats_the_command_line_which_beats_the_file():
    Path("g.yaml").write_text("device: sim:1\n" + CLEAN.replace("size: 5", "device: 'sim:2'"))

    def devices(*args):
        steps = json.loads(sgrun("g.yaml", "--plan=json", *args, device=None).stdout)["steps"]
        return [step["device"] for step in steps if step["kind"] == "node"]

    assert devices() == ["cpu", "sim:2", "sim:1", "cpu", "sim:1", "cpu"]
    assert devices("--device=sim") == ["cpu", "sim:2", "sim:0", "cpu", "sim:0", "cpu"]
    assert devices("--device=cpu", "gray.device=cpu") == ["cpu"] * 5


def test_a_long_chain_reuses_its_buffers():
    nodes = {f"n{i + 1}": node("blur-gray", f"n{i}", size=1) for i in range(5000)}
    path = graph(n0=node("source", width=64, height=1000), **nodes)
    plan = json.loads(sgrun(path, "--plan=json", "--threads=1").stdout)
    scratch = sum(-(-b["bytes"] // 256) * 256 for b in plan["buffers"] if b["role"] == "scratch")
    assert plan["slot_bytes"]["host"] - scratch == 64000 * 3 + 64000
