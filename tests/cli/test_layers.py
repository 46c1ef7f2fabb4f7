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
