"""Installed graphs by name, graphs on stdin, and the schema."""
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from support import BINARIZE, BUILD, GRAPHS, ROOT, SGRUN, graph, node, sgrun

SMALL = ["photo.width=64", "photo.height=48"]


@pytest.mark.parametrize("name", ["binarize", "binarize.yaml"])
def test_an_installed_graph_runs_by_name(name):
    os.mkdir("binarize")
    sgrun(BINARIZE, *SMALL, "out.path=by-path.png")
    sgrun(name, *SMALL, "out.path=by-name.png")
    assert Path("by-name.png").read_bytes() == Path("by-path.png").read_bytes()


def test_a_file_wins_and_a_typo_gets_a_suggestion():
    os.rename(graph(mine=node("source"), out=node("sink", "mine")), "motion")
    assert "mine" in sgrun("motion", "--plan").stdout
    assert 'did you mean "binarize"?' in sgrun("binarise", status=2).stderr
    assert "cannot read the graph" in sgrun("./binarize", status=2).stderr


def test_a_moved_prefix_finds_its_own_graphs():
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    folders = {option["name"]: option["value"] for option in options}
    libraries = Path("prefix", folders["libdir"]).resolve()
    graphs = Path("prefix", folders["datadir"], "streamgraph/graphs")
    libraries.mkdir(parents=True)
    graphs.mkdir(parents=True)
    shutil.copy(BUILD / "libstreamgraph.so.1", libraries)
    (graphs / "moved.yaml").write_text("# It moved. Far.\n" + BINARIZE.read_text())
    program = shutil.copy(SGRUN, "prefix")
    listed = subprocess.check_output([program, "--list"], text=True,
                                     env={**os.environ, "LD_LIBRARY_PATH": str(libraries)})
    assert listed.splitlines()[-1].split(None, 1) == ["moved", "It moved"]


def test_a_graph_from_stdin():
    sgrun("-", *SMALL, input=BINARIZE.read_text())
    assert Path("mask.png").exists()
    assert ":1:19" in sgrun("-", input="nodes: {a: {type: sorce}}", status=2).stderr
    assert "UTF-8" in sgrun("-", input=BINARIZE.read_text() + "\0x", status=2).stderr
    assert "4 MiB" in sgrun("-", input=BINARIZE.read_text() + "#" * 9000000, status=2).stderr


def test_the_list_and_completion_have_the_graphs():
    types, graphs = sgrun("--list").stdout.split("\n\n")
    purposes = dict(line.split(None, 1) for line in graphs.splitlines()[1:])
    assert "\nblobs " in types and purposes.keys() == {path.stem for path in GRAPHS.iterdir()}
    for name, purpose in purposes.items():
        assert (GRAPHS / f"{name}.yaml").read_text().startswith(f"# {purpose}."), name
    script = f". {ROOT}/tools/sgrun/completion.bash; _sgrun {SGRUN} docu ''; echo ${{COMPREPLY[@]}}"
    assert subprocess.check_output(["bash", "-c", script], text=True) == "document\n"


def validator(*args):
    import jsonschema
    schema = json.loads(sgrun("--schema", *args).stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_every_shipped_graph_fits_the_schema():
    schema = validator()
    for path in GRAPHS.iterdir():
        schema.validate(yaml.safe_load(path.read_text()))
    schema.validate(yaml.safe_load(
        "nodes: {a: {type: source}, b: {type: graph, path: motion, in: {video: a}, mask.level: 3},"
        " c: {type: sink, in: b.mask, enabled: false}}"))


def test_the_schema_refuses_what_sgrun_refuses():
    schema = validator()
    nodes = ["{type: blurr, in: a}", "{in: a}", "{type: blur}", "{type: blur, in: a, sise: 3}",
             "{type: blur, in: a, size: 4}", "{type: blur, in: a, size: 999}",
             "{type: blur, in: a, size: 3.5}", "{type: blur, in: a, sigma: much}",
             "{type: blur, in: {picture: a}}", "{type: blur, in: [a]}", "{type: absdiff, in: a}",
             "{type: absdiff, in: {a: a}}", "{type: source, in: a}", "{type: source, loop: maybe}",
             "{type: source, pattern: pge}", "{type: source, path: [a, b]}",
             "{type: source, device: gpu}", "{type: convert, in: a}", "{type: graph}",
             "{type: graph, path: motion, level: 3}", "{type: graph, path: motion, in: [a]}",
             "{type: blur, in: a, enabled: false}", "{type: sink, in: a, enabled: maybe}"]
    texts = [f"nodes: {{a: {{type: source}}, b: {each}}}" for each in nodes]
    texts += ["node: {}", "nodes: {}", "nodes: {a.b: {type: source}}"]
    texts += [f"{line}\nnodes: {{a: {{type: source}}}}"
              for line in ("version: 2", "in-flight: 65", "memory: shared", "plugins: a.so")]
    for text in texts:
        sgrun("-", "--plan", input=text, status=2)
        assert not schema.is_valid(yaml.safe_load(text)), text
    schema.validate(yaml.safe_load(
        "{version: 1, in-flight: 64, device: 'sim:1', memory: copy, nodes: {a: {type: source}}}"))
