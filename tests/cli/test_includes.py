"""Graphs as nodes, sinks that are off, rewiring and taps."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from support import BUILD, GRAPHS, ROOT, SGRUN, graph, node, packaged, records, save_frames, sgrun

COINS = "skimage/coins.png"
INNER = """nodes:
  in:   {type: source, width: 32, height: 16, frames: 2}
  gray: {type: blur-gray, in: in}
  mask: {type: binarize, in: gray, level: 100}
  size: {type: stats, in: mask}
  log:  {type: sink, in: size, path: log.csv}
  out:  {type: sink, in: mask, path: "%d.png"}
"""


def write(path, text):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(text)
    return path


def include(path, source=None, **keys):
    return node("graph", source, path=path, **keys)


def written():
    return sorted(path.name for path in Path().iterdir() if path.suffix != ".yaml")


def rows(done):
    return [record["rows"] for record in records(done)]


def plan(*args, **options):
    return json.loads(sgrun(*args, "--plan=json", **options).stdout)


def refusal(*args):
    return sgrun(*args, status=2).stderr


def test_an_included_graph_gives_what_it_gives_alone(device):
    (coins,) = packaged(COINS)
    outer = graph(photo=node("source", path=str(coins)),
                  find=include("count-parts", {"photo": "photo"}, **{"parts.min-area": 1200}),
                  out=node("sink", "find.parts", path="-"))
    included = rows(sgrun(outer, "find.gray.size=7", device=device))
    assert written() == []
    alone = rows(sgrun("count-parts", f"photo.path={coins}", "parts.min-area=1200", "gray.size=7",
                       "table.path=-"))
    assert included == alone and 5 < len(alone[0]) < 24


def test_every_shipped_graph_can_be_a_node():
    for path in GRAPHS.iterdir():
        alone = sgrun(path, "--nodes").stdout
        sinks = [line.split()[0] for line in alone.splitlines() if line.endswith(" sink")]
        included = sgrun(graph(x=include(str(path))), "--nodes",
                         *(f"x.{sink}.enabled=true" for sink in sinks)).stdout
        assert included.replace("x.", "").split() == alone.replace("x.", "").split(), path
    steps = plan(graph(x=include("binarize", **{"out.path": "a.png"})), device="sim")["steps"]
    assert json.loads(json.dumps(steps).replace('"x.', '"')) == plan(
        "binarize", device="sim")["steps"]


def test_an_inner_sink_writes_only_if_the_outermost_graph_says_where():
    write("lib/inner.yaml", INNER.replace('path: "%d.png"', "gst: no-such-element"))
    write("lib/middle.yaml", "nodes: {a: {type: graph, path: inner.yaml, log.path: middle.csv}}")
    outer = graph(m=include("lib/middle.yaml"))
    assert "no sink is switched on; set m.a.log.path" in refusal(outer)
    sgrun(outer, "m.a.out.path=%d.npy")
    assert written() == ["0.npy", "1.npy", "lib"]
    sgrun(outer, "m.a.log.enabled=true")
    assert "middle.csv" in written()


def test_nodes_that_nothing_needs_are_not_opened():
    write("inner.yaml", INNER + "  absent: {type: source, path: absent}\n"
          "  model: {type: project, in: gray, basis: absent.npy}\n"
          "  unset: {type: convert, in: absent, device: 'cuda:7'}\n")
    outer = graph(a=include("inner.yaml"), out=node("sink", "a.size", path="-"))
    assert len(records(sgrun(outer))) == 2
    assert plan(outer)["not_run"] == ["a.absent", "a.log", "a.model", "a.out", "a.unset"]
    assert "absent.npy" in sgrun(outer, "--tap=a.model", status=1).stderr


def test_a_sink_that_is_off_takes_with_it_what_only_it_needs():
    top = write("top.yaml", INNER + "  absent: {type: source, path: absent}\n"
                "  copy: {type: sink, in: absent, path: a.png, enabled: false}\n")
    sgrun(top, "out.enabled=false")
    assert written() == ["log.csv"]

    def copied(*overrides):
        steps = plan(top, *overrides, device="sim")["steps"]
        return {step["value"] for step in steps if step["kind"] == "copy"}

    assert "mask" in copied("out.path=") and "mask" not in copied("out.enabled=no")
    assert "not needed: absent, copy, log, size" in sgrun(top, "log.enabled=no", "--plan").stdout
    assert "nothing would run" in refusal(top, "out.enabled=no", "log.enabled=no")


def test_sources_are_replaced_through_several_levels_and_can_still_be_read():
    write("inner.yaml", INNER)
    write("middle.yaml", "nodes: {cam: {type: source}, a: {type: graph, path: inner.yaml, in: cam},"
          " b: {type: graph, path: inner.yaml, in: {in: a.mask.mask}}}")
    image = np.arange(48, dtype=np.uint8).reshape(6, 8)
    outer = graph(one=node("source", path=save_frames([image])), two=node("crop", "one", x=3),
                  m=include("middle.yaml", "one"), out=node("sink", "m.a.in", path="out.npy"))
    sgrun(outer)
    assert np.array_equal(np.load("out.npy"), image)
    sgrun(outer, "m.in.cam=two")
    assert np.array_equal(np.load("out.npy"), image[:, 3:])
    assert 'a wire replaces "m.cam"' in refusal(outer, "m.cam.path=a.png")


def test_included_graphs_end_and_fail_on_their_own():
    write("inner.yaml", INNER)
    outer = graph(a=include("inner.yaml", **{"in.frames": 5}), b=include("inner.yaml"),
                  own=node("source", width=8, height=8, frames=3), size=node("stats", "own"),
                  x=node("sink", "a.size", path="-"), y=node("sink", "b.size", path="-"),
                  z=node("sink", "size", path="-"))

    def counts(*overrides, status=0):
        sinks = [record["sink"] for record in records(sgrun(outer, *overrides, status=status))]
        return [sinks.count(sink) for sink in "xyz"]

    assert counts() == [5, 2, 3]
    assert counts("b.in=own") == [5, 3, 3]
    assert counts(f"b.in.path={write('bad.pgm', 'P5 9 9 255 x')}", "a.in.pattern=page",
                  "own.pattern=page", status=1) == [5, 0, 3]


def test_the_sources_of_one_included_file_advance_together():
    write("inner.yaml", INNER + "  long: {type: source, width: 8, height: 8, frames: 9}\n"
          "  more: {type: stats, in: long}\n")
    done = sgrun(graph(a=include("inner.yaml")), "--tap=a.size", "--tap=a.more")
    assert len(records(done)) == 4


def test_the_nearest_device_wins():
    write("inner.yaml", "device: 'cuda:7'\n" + INNER.replace("level: 100", "device: cpu"))
    outer = graph(a=include("inner.yaml", device="sim",
                            **{"size.device": "sim:1", "log.path": "-"}))

    def devices(*overrides):
        return {name: step["device"] for step in plan(outer, "--no-fuse", *overrides)["steps"]
                for name in step.get("nodes", [])}

    assert devices().items() >= {"a.gray": "sim:0", "a.mask": "cpu", "a.size": "sim:1"}.items()
    assert devices("a.device=cpu").items() >= {"a.gray": "cpu", "a.size": "sim:1"}.items()


def test_a_plugin_is_found_beside_its_file_and_belongs_to_it():
    os.mkdir("lib")
    shutil.copy(ROOT / "examples/add-one/add-one.yaml", "lib")
    shutil.copy(ROOT / "examples/add-one/digits.pgm", ".")
    shutil.copy(BUILD / "tests/add-one.so", "lib")
    twice = {"a": include("lib/add-one.yaml"), "b": include("lib/add-one.yaml", "a.sums")}
    sgrun(graph(**twice), "--tap=b.sums=out.npy")
    assert np.load("out.npy").ravel().tolist() == list(range(2, 12))
    assert 'unknown type "add-one"' in refusal(graph(**twice, c=node("add-one", "b.sums")))


@pytest.mark.parametrize("old, new, message", [
    ("level: 100", "levl: 100", 'inner.yaml:4:36: node "m.a.mask": binarize has no param "levl"'),
    ("in: gray", "in: grey", 'inner.yaml:4:30: node "m.a.mask": there is no node "grey"; did you '
                             'mean "gray"?'),
    ("  size:", "\tsize:", "inner.yaml:5:1: YAML does not allow a tab"),
    ("blur-gray, in: in", "blur, in: in", "inner.yaml:4:30: m.a.mask.image takes"),
    ("type: stats", "type: crop, x: 99", 'inner.yaml:5:3: node "m.a.size": ')])
def test_an_error_gives_the_inner_line_and_the_chain(old, new, message):
    write("lib/inner.yaml", INNER.replace(old, new))
    write("lib/middle.yaml", "nodes:\n  a: {type: graph, path: inner.yaml}")
    said = refusal(write("top.yaml", "\nnodes:\n  m: {type: graph, path: lib/middle.yaml}"),
                   "m.a.log.path=")
    assert f"lib/{message}" in said and "(included from lib/middle.yaml:2, from top.yaml:3)" in said


@pytest.mark.parametrize("keys, message", [
    ("", "a graph needs a path"),
    ("path: motoin", 'did you mean "motion"?'),
    ("path: ./absent.yaml", "No such file"),
    ("path: pipe", "not a regular file"),
    ("path: top.yaml", "top.yaml includes itself"),
    ("path: motion, in: {vidoe: s}", 'no source "vidoe"; did you mean "video"?'),
    ("path: motion, in: {gray: s}", 'no source "gray"'),
    ("path: motion, in: a.gray", "the graph has a cycle"),
    ("path: motion, in: a.video", "the graph has a cycle: a.video -> a.video"),
    ("path: motion, in: a", '"a" is a graph; read one of its nodes: a.boxes'),
    ("path: motion, in: s, gray.in: a.table", "is a sink, which has no output"),
    ("path: corner-match, in: s", "say which source to replace"),
    ("path: motion, level: 3", "as in a.NODE.PARAM"),
    ("path: motion, msk.level: 3", 'did you mean "a.mask"?'),
    ("path: motion, mask.level: 1e9", "level"),
    ("path: motion, mask.tap: a.png", "add a sink"),
    ("path: motion, in: s, video.path: a.png", 'a wire replaces "a.video"')])
def test_a_wrong_include_says_what_is_wrong(keys, message):
    os.mkfifo("pipe")
    write("top.yaml", f"nodes:\n  s: {{type: source}}\n  a: {{type: graph, {keys}}}")
    said = refusal("top.yaml")
    assert message in said and "top.yaml:3" in said


@pytest.mark.parametrize("names, padding, message", [
    (["a", "b"], 0, "limit of 10000 nodes"), (["a"], 0, "deeper than the limit of 32"),
    (["a", "b"], 100000, "limit of 4 MiB"), (["a" * 90], 0, "limit of 200 bytes")])
def test_the_limits_count_the_flattened_graph(names, padding, message):
    levels = 30 if len(names) > 1 else 40
    write(f"{levels}.yaml", INNER + "#" * padding)
    for level in range(levels):
        write(f"{level}.yaml",
              json.dumps({"nodes": {name: include(f"{level + 1}.yaml") for name in names}}))
    assert message in refusal("0.yaml")


def test_an_included_file_is_not_overwritten():
    outer = graph(a=include(write("inner.yaml", INNER), **{"log.path": "-"}))
    sgrun(outer, "--stats=inner.yaml", status=1)
    assert Path("inner.yaml").read_text() == INNER


def test_rewiring_is_the_same_as_editing_the_file():
    common = [f"photo.path={packaged(COINS)[0]}", "table.path=-", "out.enabled=false"]
    text = (GRAPHS / "count-parts.yaml").read_text()
    edited = write("edited.yaml", text.replace("in: clean", "in: mask").replace(
        ", threshold: level}", "}, level: 140"))
    rewired = rows(sgrun("count-parts", *common, "parts.in=mask", "mask.in.threshold=",
                         "mask.level=140"))
    assert rewired == rows(sgrun(edited, *common)) != rows(sgrun("count-parts", *common))
    # The first of these makes a cycle, which the second undoes.
    sgrun("count-parts", *common, "mask.in.image=clean", "clean.in=gray", "parts.in=mask")
    assert "has a cycle" in refusal("count-parts", "gray.in=mask")
    assert "parts.mask takes gray8" in refusal("count-parts", "parts.in=hist")
    assert 'did you mean "threshold"' in refusal("count-parts", "mask.in.treshold=level")
    assert "has no input" in refusal("count-parts", "photo.in=gray")


def test_taps(device):
    outer = graph(a=include(write("inner.yaml", INNER)))
    done = sgrun(outer, "--tap", "a.gray", "--tap=a.size", "--tap=a.mask.mask=mask%d.npy",
                 device=device)
    assert written() == ["a.gray-0000.png", "a.gray-0001.png", "mask0.npy", "mask1.npy"]
    assert [record["sink"] for record in records(done)] == ["a.size.tap"] * 2
    assert set(np.unique(np.load("mask1.npy"))) <= {0, 255}


def test_a_wrong_tap_says_what_is_wrong():
    outer = graph(a=include("motion"))
    for taps, message in [(["a.msk"], 'did you mean "a.mask"?'), (["a"], "read one of its nodes"),
                          (["a.out"], "has no output"), (["a.mask.x"], 'no output "x"'),
                          (["a.mask", "a.mask=b.png"], "given twice")]:
        assert message in refusal(outer, *(f"--tap={tap}" for tap in taps))


def test_the_shell_completes_a_tap():
    script = (f"source {ROOT}/tools/sgrun/completion.bash; COMP_WORDS=(sgrun graph.yaml --tap a.m);"
              f" _sgrun {SGRUN} a.m --tap; echo ${{COMPREPLY[@]}}")
    graph(a=include("motion"))
    assert subprocess.check_output(["bash", "-c", script], text=True) == "a.mask a.moving\n"
