"""Dependencies point one way, as docs/architecture.md draws them."""
import graphlib
import re
import subprocess

from support import BUILD, ROOT

LAYERS = ["base", "device", "graph", "formula", "plan", "executor", "report", "frame", "run"]


def includes(folder):
    for path in (ROOT / folder).rglob("*.[ch]"):
        for included in re.findall(r'^#include "([^"]+/[^"]+)"', path.read_text(), re.MULTILINE):
            yield path, included.split("/")


def test_each_folder_of_the_core_includes_only_those_below_it():
    for index, layer in enumerate(LAYERS):
        for path, (top, other, *_) in includes(f"core/{layer}"):
            assert top == "core" and other in LAYERS[:index + 1], path


def test_the_rest_uses_only_public_headers():
    allowed = {"kernels": {"kernels"}, "nodes": {"nodes", "kernels"},
               "gst-plugin": {"gst-plugin", "nodes"}, "tools": {"tools"}, "python": {"python"}}
    for folder, tops in allowed.items():
        for path, (top, *_) in includes(folder):
            assert top in tops, path


def test_the_elements_share_only_the_code_for_frames_and_text():
    shared = {"/".join(parts) for _, parts in includes("gst-plugin") if parts[0] == "nodes"}
    assert shared == {"nodes/video/cuda_memory.h", "nodes/video/nvmm.h", "nodes/support/utf8.h"}


def test_the_library_knows_a_module_by_one_header():
    modules = {ROOT / "nodes/video": "module.h", ROOT / "nodes/network/onnx": "params.h",
               ROOT / "nodes/messages": "module.h"}
    for path, parts in includes("nodes"):
        folder = ROOT.joinpath(*parts[:-1])
        if folder in modules and folder not in path.parents:
            assert parts[-1] == modules[folder], path


def test_only_its_own_file_names_a_feed_a_writer_or_a_codec():
    tables = [name for path in (ROOT / "nodes").rglob("*.[ch]") for name in re.findall(
        r"(const Sg\w+ |&)(sg_(?:feed|writer|codec)_\w+)(?: =|\b(?!\())", path.read_text())]
    assert len(tables) == len(set(tables)) > 15 and all(use != "&" for use, _ in tables)


def test_no_files_of_a_run_call_each_other_in_a_circle():
    def symbols(path, kind):
        return set(subprocess.check_output(["nm", kind, "-j", path], text=True).split())

    objects = [BUILD / f"libinternals.a.p/core_{layer}_{source.name}.o"
               for layer in LAYERS[5:] for source in (ROOT / "core" / layer).glob("*.c")]
    assert len(objects) > 20
    owners = {name: path for path in objects for name in symbols(path, "--defined-only")
              if name.startswith("sg_")}
    calls = {path.name: {owners[name].name for name in symbols(path, "-u") if name in owners}
             for path in objects}
    graphlib.TopologicalSorter(calls).prepare()
