"""Node types, installed graphs, options and properties keep all that a release had."""
import functools
import json
import math
import re
from pathlib import Path

from installation import CURRENT

# CHANGELOG.md has the step that each of these asks of users.
CHANGED_DEFAULTS = {"source.background": "auto"}


@functools.lru_cache
def describer(release):
    program = release.prefix.parent / "describe"
    release.compile(Path(__file__).parent / "describe.c", program)
    return program


def describe(release, library, *graph):
    nodes = [json.loads(line) for line in library.run(describer(release), *graph).splitlines()]
    assert nodes
    return {node["name"]: node for node in nodes}


def bounds(param):
    return (param["min"], param["max"]) if param["min"] or param["max"] else (-math.inf, math.inf)


def assert_ports_kept(old, new, where):
    assert [port["name"] for port in new[:len(old)]] == [port["name"] for port in old], where
    for was, now in zip(old, new):
        assert was["formats"] & ~now["formats"] == 0, (where, was["name"])
        assert now["optional"] >= was["optional"], (where, was["name"])


def assert_param_kept(old, new, where):
    assert new["type"] == old["type"], where
    if "default" in old:
        assert new.get("default") == CHANGED_DEFAULTS.get(where, old["default"]), where
    assert new["choices"][:len(old["choices"])] == old["choices"], where
    assert bounds(new)[0] <= bounds(old)[0] and bounds(new)[1] >= bounds(old)[1], where
    assert new["limits"] & ~old["limits"] == 0, where


def test_types_keep_their_ports_params_and_defaults(release):
    types = describe(release, CURRENT)
    for name, old in describe(release, release).items():
        new = types[name]
        assert_ports_kept(old["inputs"], new["inputs"], name)
        assert_ports_kept(old["outputs"], new["outputs"], name)
        assert all(port["optional"] for port in new["inputs"][len(old["inputs"]):]), name
        for key, param in old["params"].items():
            assert_param_kept(param, new["params"][key], f"{name}.{key}")
        for key in new["params"].keys() - old["params"].keys():
            assert "default" in new["params"][key], f"{name}.{key}"


def test_the_old_sgrun_describes_the_types_that_it_knew(release):
    for name, old in describe(release, release).items():
        text = CURRENT.run(release.sgrun, "--describe", name)
        assert all(f"\n  {key} " in text for key in old["params"]), name


def test_installed_graphs_keep_the_nodes_that_have_params(release, graph):
    nodes = describe(release, CURRENT, CURRENT.graphs / graph.name)
    for name, old in describe(release, release, graph).items():
        assert not old["params"] or nodes[name]["type"] == old["type"], name


def test_sgrun_keeps_its_options(release):
    old, new = (set(re.findall(r"--[-a-z]+", each.run(each.sgrun, "--help")))
                for each in (release, CURRENT))
    assert old and old <= new


def test_elements_keep_their_properties(release):
    def properties(installation, element):
        """Each one's name, with its type and default."""
        text = installation.run("gst-inspect-1.0", element).partition("Element Properties:")[2]
        return set(re.findall(r"^  (\S+) *: .*\n +flags: .*\n +(.*)", text, re.MULTILINE))

    for element in ("streamgraph", "streamgraphmux"):
        old = properties(release, element)
        assert old and old <= properties(CURRENT, element), element
