"""Plugin nodes, a second device, and devices that share the host's memory."""
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from support import BINARIZE, BUILD, GRAPHS, ROOT, node, noise, sgrun

PLUGINS = [str(BUILD / f"tests/{name}.so") for name in ("add-one", "awkward")]
ONLY_CUDA = pytest.mark.parametrize("device", ["cuda"], indirect=True)


def chain(*middle, plugins=PLUGINS):
    np.save("in.npy", np.arange(10, dtype=np.uint8))
    nodes = {f"n{i + 1}": {"in": f"n{i}", **each} for i, each in enumerate(middle)}
    Path("g.yaml").write_text(json.dumps({"plugins": plugins, "nodes": {
        "n0": node("source", path="in.npy"), **nodes,
        "out": node("sink", f"n{len(middle)}", path="out.npy")}}))
    return "g.yaml"


def plan(*args, **options):
    steps = json.loads(sgrun(*args, "--plan=json", **options).stdout)["steps"]
    return ([(s["value"], s["from"], s["to"]) for s in steps if s["kind"] == "copy"],
            sum(step["kind"] == "wait" for step in steps))


def test_the_tutorial_plugin_is_found_beside_its_graph(device):
    shutil.copytree(ROOT / "examples/add-one", "lesson")
    os.symlink(PLUGINS[0], "lesson/add-one.so")
    job = ["lesson/add-one.yaml", "digits.path=lesson/digits.pgm", "out.path=out.npy"]
    sgrun(*job, device=device)
    assert np.load("out.npy").tolist() == [list(range(1, 11))]
    assert len(plan(*job, device=device)[0]) == (0 if device == "cpu" else 2)


@pytest.mark.parametrize("device", ["sim", "cuda"], indirect=True)
def test_copies_appear_around_a_host_only_node(device):
    path, gpu = chain(node("add-one"), node("flip"), node("add-one", amount=10)), f"{device}:0"
    assert plan(path, device=device)[0] == [("n0", "host", gpu), ("n1", gpu, "host"),
                                            ("n2", "host", gpu), ("n3", gpu, "host")]
    sgrun(path, device=device)
    assert np.load("out.npy").tolist() == [list(range(20, 10, -1))]


def test_a_value_goes_straight_to_a_second_device():
    path = chain(node("add-one"), node("add-one", device="sim:1"))
    assert plan(path, device="sim")[0] == [("n0", "host", "sim:0"), ("n1", "sim:0", "sim:1"),
                                           ("n2", "sim:1", "host")]
    sgrun(path, device="sim")
    assert np.load("out.npy").tolist() == [list(range(2, 12))]


@pytest.mark.parametrize("plugins, phrase", [
    ([str(BUILD / "tests/future.so")], "built for node ABI 3, but this library has ABI 2"),
    ([str(BUILD / "libstreamgraph.so")], "not a streamgraph plugin"),
    (["none.so"], "./none.so"), ("one.so", "needs a list")])
def test_a_bad_plugin_is_explained(plugins, phrase):
    message = sgrun(chain(node("add-one"), plugins=plugins), status=2).stderr
    assert "g.yaml:1:" in message and phrase in message


@ONLY_CUDA
def test_a_kernel_that_faults_is_named(device):
    message = sgrun(chain(node("fault")), device=device, status=1).stderr
    assert '"n1"' in message and "illegal memory access" in message


@ONLY_CUDA
def test_running_out_of_device_memory_is_an_error(device):
    message = sgrun(chain(node("greedy")), device=device, status=1).stderr
    assert '"n1"' in message and "out of cuda:0 memory" in message


@pytest.mark.parametrize("device", ["sim", "cuda"], indirect=True)
@pytest.mark.parametrize("job", ["binarize", "binarize-resident", "normal-map", "corner-match",
                                 "project"])
def test_mapped_memory_has_waits_and_no_copies(device, job):
    def outputs(folder, *args, **options):
        os.mkdir(folder)
        text = sgrun(GRAPHS / f"{job}.yaml", *args, cwd=folder, **options).stdout
        return text, {file.name: file.read_bytes() for file in Path(folder).iterdir()}

    copies, waits = plan(GRAPHS / f"{job}.yaml", "--memory=mapped", device=device)
    assert copies == [] and waits == (2 if job == "binarize" else 1)
    assert outputs("mapped", "--memory=mapped", device=device) == outputs("cpu")


def test_an_integrated_device_copies_only_what_it_reads_twice():
    orin = dict(device="sim", env={**os.environ, "SG_SIM_INTEGRATED": "1"})
    assert plan(BINARIZE, **orin) == ([], 2)
    Path("copy.yaml").write_text("memory: copy\n" + BINARIZE.read_text())
    assert len(plan("copy.yaml", **orin)[0]) == 4
    np.save("in.npy", noise(9, 9))
    Path("twice.yaml").write_text(BINARIZE.read_text().replace("image: gray", "image: photo"))
    assert plan("twice.yaml", "photo.path=in.npy", **orin)[0] == [("photo", "host", "sim:0")]


def test_a_graphs_plugins_are_listed_and_described():
    path = chain(node("add-one"))
    assert "Inputs" in sgrun(path, "--describe", "add-one").stdout
    assert "flip: No description" in sgrun("--describe", "flip", path).stdout
    assert "add-one" in sgrun(path, "--list").stdout
    assert "unknown node type" in sgrun("--describe", "add-one", status=2).stderr
