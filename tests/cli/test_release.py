"""What was written from the docs of the last release still works, and stored files still open.

The sources and graphs come from git. What is in release/ was written by a build of that release.
"""
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import networks
from support import (BUILD, ROOT, SANITIZED, copy_graph, ffmpeg, lines_of, packaged,
                     require_gstreamer, sgrun)

RELEASE = "ba40175"
STORED = Path(__file__).parent / "release"
DIGESTS = dict(line.split() for line in lines_of(STORED / "digests"))

pytestmark = pytest.mark.skipif(SANITIZED, reason="other tests run this code under the sanitizers")


def git(command, commit, *args):
    if subprocess.run(["git", "-C", ROOT, "cat-file", "-e", commit]).returncode:
        pytest.skip("no history; run git fetch --unshallow")
    return subprocess.check_output(["git", "-C", ROOT, command, *args])


def extract(folder, commit=RELEASE):
    subprocess.run(["tar", "-x"], input=git("archive", commit, commit, folder), check=True)
    return Path(folder).resolve()


def page(name):
    return git("show", RELEASE, f"{RELEASE}:docs/{name}.md").decode()


def c_blocks(name):
    return re.findall(r"~~~c\n(.*?)~~~", page(name), re.S)


def compile_c(*args):
    subprocess.run(["cc", "-Wall", "-Werror", *args, f"-I{ROOT}/core/include", f"-L{BUILD}",
                    f"-Wl,-rpath,{BUILD}", "-lstreamgraph"], check=True)


def digest(printed):
    """Of what a run has left in the current folder. A PNG's bytes would depend on zlib."""
    total = hashlib.sha256(printed.encode())
    for path in sorted(Path().iterdir()):
        total.update(path.name.encode())
        total.update(cv2.imread(path.name, cv2.IMREAD_UNCHANGED) if path.suffix == ".png"
                     else path.read_bytes())
    return total.hexdigest()[:16]


def settings_for(graph):
    if graph == "record-events":
        return ["out.path=%d.npy", "--frames=40"]
    if graph not in ("classify", "count-people", "detect"):
        return ["--frames=5"]
    shape = (1, 10) if graph == "classify" else (1, 126, 7)
    answer = np.float32(np.arange(np.prod(shape)) * 37 % 64 / 64).reshape(shape)
    return [f"net.model={networks.always({'answer': answer})}", "--frames=5",
            *([] if graph == "classify" else ["table.path=-", "out.path=%d.npy"])]


@pytest.mark.parametrize("name", DIGESTS)
def test_graphs_give_the_same_results(name):
    commit, graph = name.split("/")
    job = [extract("graphs", commit) / f"{graph}.yaml", *settings_for(graph)]
    os.mkdir("results")
    os.chdir("results")
    # Tracks have gained columns.
    assert digest(re.sub(r',"seen":1,"age":[-.\de]+', "", sgrun(*job).stdout)) == DIGESTS[name]


@pytest.mark.parametrize("graph, table", [("motion", "motion.csv"), ("cameras", "gate.csv")])
def test_motion_gives_the_boxes_that_its_page_showed(graph, table):
    """These have no digest, since the distances of background have changed a little."""
    sgrun(extract("graphs") / f"{graph}.yaml", "--frames=2")
    shown = re.search(r"## motion.*?overflow\n(.*?)\n~~~", page("gallery"), re.S)[1].splitlines()
    before, now = ([line.split(",")[2:6] for line in lines]
                   for lines in (shown, lines_of(table)[1:]))
    assert len(before) == 3 and now == before


@pytest.mark.parametrize("name", ["blobs.jsonl", "tracks.jsonl"])
def test_stored_tables_open_whole(name):
    sgrun(copy_graph(STORED / name, name))
    stored, again = ([{**json.loads(line), "sink": ""} for line in lines_of(path)]
                     for path in (STORED / name, name))
    assert stored[-1]["rows"] and again == stored


def test_the_c_in_the_docs_runs():
    graphs = extract("graphs")
    shutil.copy(graphs / "binarize.yaml", ".")
    first, tap = c_blocks("embedding")
    Path("first.c").write_text(first)
    compile_c("first.c", "-o", "first")
    assert subprocess.check_output("./first") == b"0 0 255 255\n"

    [tensor], [invert, halve] = c_blocks("networks"), c_blocks("plugins")
    for name, text in dict(tap=tap, tensor=tensor, invert=invert, halve=halve).items():
        Path(f"{name}.inc").write_text(text)
    compile_c(STORED / "fragments.c", "-I.", "-o", "fragments")
    subprocess.run(["./fragments", graphs / "count-parts.yaml"], check=True, timeout=60)


def test_the_example_plugin_runs():
    os.chdir(extract("examples/add-one"))
    compile_c("-shared", "-fPIC", "add_one.c", "-o", "add-one.so")
    sgrun("add-one.yaml")
    assert Path("sums.pgm").read_bytes().endswith(bytes(range(1, 11)))


def test_the_python_in_the_docs_prints_the_same():
    require_gstreamer()
    if not (BUILD / "python/streamgraph").is_dir():
        pytest.skip("built without Python")
    shutil.copy(*packaged("skimage/coins.png"), "coins.png")
    ffmpeg(f"-i {packaged('opencv/vtest.avi')[0]} -frames:v 3 -c copy", "yard.avi")
    examples = re.findall(r"~~~python\n(.*?)~~~\n(?:\n~~~text\n(.*?)~~~)?", page("python"), re.S)
    code, printed = map("".join, zip(*(each for each in examples if "torch" not in each[0])))
    # The first frames of motion have no rows now, as CHANGELOG.md says.
    printed = printed.replace("1 0.1 3\n2 0.2 3\n", "1 0.1 0\n2 0.2 0\n")
    assert printed == subprocess.check_output([sys.executable, "-c", code], text=True,
                                              env={**os.environ, "PYTHONPATH": BUILD / "python"})


def ports_and_params(description):
    """The words that say what each takes, by its section and name."""
    return {(section, name): set(re.findall(r"default [^;]*|[a-z][-\w]*", takes))
            for section, body in re.findall(r"^(\w+)\n((?: .*\n)+)", description, re.M)
            for name, takes in re.findall(r"^  (\S+) +(.*)", body, re.M)}


def test_documented_names_remain():
    # CHANGELOG.md says what each of these asks of users.
    changed = {("source", "background"): {"default none"}, ("infer", "replay"): {"default true"},
               ("track", "same-class"): {"default true"}}
    types = re.findall(r"^## (\S+)\n\n~~~\n(.*?)~~~", page("nodes"), re.S | re.M)
    assert len(types) == 39
    for kind, description in types:
        now = ports_and_params(sgrun("--describe", kind).stdout)
        for (section, name), words in ports_and_params(description).items():
            assert words - now[section, name] == changed.get((kind, name), set()), (kind, name)

    options = set(re.findall(r"--[a-z][-a-z]+", page("sgrun").partition("| Exit status")[0]))
    assert options and options <= set(re.findall(r"--[-a-z]+", sgrun("--help").stdout))
    assert set(os.listdir(extract("graphs"))) <= set(os.listdir(ROOT / "graphs"))


def test_documented_properties_remain():
    require_gstreamer()
    for element, own in {"streamgraph": "input in-flight qos", "streamgraphmux": ""}.items():
        text = subprocess.check_output(["gst-inspect-1.0", element], text=True)
        for name in f"graph device output post-messages stats {own}".split():
            assert re.search(rf"^  {name} +:", text, re.M), (element, name)
