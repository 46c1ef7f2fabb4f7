"""Structured arrays as tables and records, with text in them."""
import json
import random
from pathlib import Path

import numpy as np
import pytest

import streamgraph
from helpers import chain, unchanged
from streamgraph import Error, Image, node
from support import noise

BOXES = [("x", float), ("y", np.float32), ("width", int), ("height", np.uint8)]


def awkward_texts(count):
    rng = random.Random(2)
    return ["".join(rng.choices("a7 ,\"'\\=\n\x01é車🚌", k=length % 9)) for length in range(count)]


@pytest.mark.parametrize("kind", ["U8", object])
def test_a_table_comes_back_as_it_was_pushed(kind, device):
    rows = [(text, n % 2 == 0, -n, n / 3) for n, text in enumerate(awkward_texts(1100))]
    table = np.array(rows, [("label", kind), ("even", bool), ("n", int), ("third", ">f8")])
    with chain("delay", device=device) as run:
        result = run(table)
    assert result["out"].tolist() == rows and result.labels("out") == table["label"].tolist()
    with unchanged(device=device) as run:
        assert [each["out"].tolist() for each in run.map([table[:0], table[::-7], table[3]])] == [
            [], rows[::-7], rows[3]]
        assert run(result["out"])["out"].dtype == result["out"].dtype


def test_tracks_last_while_rows_and_their_text_come_and_go():
    def frame(time, *kinds):
        return Image(np.array([(50 * i, 0, 9, 9, kind) for i, kind in enumerate(kinds)],
                              BOXES + [("kind", f"U{max(map(len, kinds))}")]), time=time)

    with chain({"type": "track", "min-hits": 1},
               {"type": "filter", "where": "kind != 'bus'"}) as run:
        results = run.map([frame(0, "car"), frame(0.1, "car", "bus", "tramway"), frame(0.2, "car")])
        assert [each["out"][["kind", "id"]].tolist() for each in results] == [
            [("car", 1)], [("car", 1), ("tramway", 3)], [("car", 1)]]


def test_functions_give_and_get_text():
    @node(columns=[("plate", "U2"), ("note", str), ("raw", "S3")], rows=4)
    def read(image):
        return [("🚌🚌", "n" * 256, b"a\xc3"), dict(plate="B", note="", raw="é")]

    with chain(read, lambda rows: rows[rows["plate"] != "B"]) as run:
        assert run(noise(2, 2))["out"].tolist() == [("🚌🚌", "n" * 256, "a?")]


def test_a_record_with_text_is_written():
    graph = {"nodes": {"in": {"type": "source"},
                       "out": {"type": "sink", "in": "in", "path": "out.jsonl"}}}
    with streamgraph.open(graph, device="cpu") as run:
        run(np.array(("é\n", 3), [("gate", "U2"), ("n", int)]))
    assert json.loads(Path("out.jsonl").read_text()) == {"frame": 0, "sink": "out", "gate": "é\n",
                                                         "n": 3}


@pytest.mark.parametrize("cell, message", [("éé", "room for 3 bytes of UTF-8, and got 4"),
                                           ("a\0b", "NUL"), (7, "holds text, and got 7")])
def test_a_functions_text_is_never_cut(cell, message):
    with pytest.raises(Error, match=message):
        with chain(node(columns=[("kind", "S3")])(lambda image: (cell,))) as run:
            run(noise(2, 2))


@pytest.mark.parametrize("table, message", [
    (np.array([("a" * 8193,)], [("kind", object)]), "1 to 8192"),
    (np.array([(2 ** 31,)], [("n", int)]), "beyond 32 bits"),
    (np.zeros(1, [("z", complex)]), "use int, float, bool or str"),
    (np.zeros((2, 2), [("n", int)]), "one axis"),
    (np.zeros(1, [("n", "U1")]), "can only be compared")])
def test_a_wrong_table_is_refused_and_the_run_goes_on(table, message):
    with chain({"type": "filter", "where": "n > 0"}) as run:
        good = np.array([(0,), (5,)], [("n", int)])
        run(good)
        with pytest.raises(Error, match=message):
            run(table)
        assert run(good)["out"].tolist() == [(5,)]
