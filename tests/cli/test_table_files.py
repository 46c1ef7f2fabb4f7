"""A source replays the tables that a sink wrote to .jsonl."""
import csv
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest

from support import chain, copy_graph, graph, node, noise, records, save_frames, sgrun
from tracks import box, save_scene

LINES = ['{"time": 0, "rows": [{"x": 1, "class": 2, "label": "v\u00e9lo"}], "name": "first"}',
         '{"time": 0.25, "rows": []}',
         '{"time": 1.5, "rows": [{"class": 0, "x": 0.1, "label": "a,b"}], "overflow": true}']


def replay(content, *options, sink="-", **run):
    Path("in.jsonl").write_bytes(content if isinstance(content, bytes) else content.encode())
    return sgrun(chain(node("source", path="in.jsonl"), node("sink", path=sink)), *options, **run)


@pytest.mark.parametrize("maker", [node("blobs", max_blobs=7), node("stats")])
def test_a_replay_writes_the_same_file(maker):
    frames = save_frames([np.uint8(noise(20, 30, seed=i) > 255 - 3 * i) for i in range(6)])
    sgrun(graph(a=node("source", path=frames, fps=7000), b={**maker, "in": "a"},
                n1=node("sink", "b", path="first.jsonl")))
    first = Path("first.jsonl").read_text()
    assert first.count("\n") == 6 and replay(first).stdout == first


def test_columns_get_the_narrowest_type_that_holds_them():
    rows = [{"a": 1, "b": 0.100000001, "c": 0.1, "d": True, "e": 2 ** 31 + 1, "f": 1},
            {"a": -2 ** 31, "b": 3, "c": 2.5, "d": False, "e": 0, "f": None}]
    replay(json.dumps({"rows": rows}), sink="out.npy")
    table = np.load("out.npy")
    assert [table.dtype[name].str for name in "abcdef"] == "<i4 <f4 <f8 |b1 <f8 <f4".split()
    assert table[0].tolist() == (1, np.float32(0.1), 0.1, True, 2 ** 31 + 1, 1)
    assert np.isnan(table["f"][1])


def test_times_names_and_labels_are_kept_however_the_file_was_saved():
    clean = replay("\n".join(LINES) + "\n")
    for line, record in zip(LINES, records(clean), strict=True):
        assert json.loads(line).items() <= record.items()
    assert replay("\ufeff" + "\r\n".join(LINES) + "\r\n\r\n").stdout == clean.stdout
    assert replay(" \n\n".join(LINES)).stdout == clean.stdout
    replay("\n".join(LINES), sink="out.csv")
    header, *rows = csv.reader(Path("out.csv").read_text().splitlines())
    assert header[-5:] == ["x", "class", "overflow", "label", "time"]
    assert [row[-2] for row in rows] == ["v\u00e9lo", "a,b"]


def test_start_frames_and_loop_count_lines():
    done = replay("\n".join(LINES), "n0.start=1", "n0.loop=true", "--frames=5")
    assert [len(record["rows"]) for record in records(done)] == [0, 1, 0, 1, 0]
    assert np.all(np.diff([record["time"] for record in records(done)]) > 0)


@pytest.mark.parametrize("line, message", [
    ('{"rows": [{"x": 1, "cla', "not valid JSON"),
    ('{"rows": []} {"rows": []}', "more follows"),
    ('{"count": 3}', "not a table"),
    ('[1]', "not a table"),
    ('{"rows": [7]}', "row 1 is not an object"),
    ('{"rows": [{"x": "7", "class": 1}]}', '"x" of row 1 is not a number'),
    ('{"rows": [{"x": [7], "class": 1}]}', '"x" of row 1 is not a number, a boolean or text'),
    ('{"rows": [{"x": 7, "class": 1, "label": 3}]}', '"label" of row 1 is not text'),
    ('{"rows": [{"x": 7, "class": 1, "label": "a\\u0000b"}]}', "has \\u0000 in its text"),
    pytest.param('{"rows": [{"x": 7, "class": 1, "label": "%s"}]}' % ("é" * 4097),
                 "longer than the limit of 8192 bytes", id="long"),
    ('{"rows": [{"x": 7}]}', 'row 1 has no "class"'),
    ('{"rows": [{"x": 7, "y": 1, "class": 1}]}', "more columns"),
    ('{"rows": [], "time": "noon"}', '"time" is not')])
def test_a_damaged_line_is_named_or_skipped(line, message):
    text = "\n".join([LINES[0], "", line, LINES[2]])
    done = replay(text, status=1)
    assert "in.jsonl:3: " in done.stderr and message in done.stderr and not done.stdout
    done = replay(text, "n0.on-error=skip", status=3)
    assert "in.jsonl:3: " in done.stderr and [each["frame"] for each in records(done)] == [0, 2]


@pytest.mark.parametrize("content, message", [
    ("\n", "no tables"),
    (LINES[0].encode("utf-16"), "in UTF-8"),
    ('{"frame":0,"sink":"a","rows":[]}\n{"frame":0,"sink":"b","rows":[]}', "several sinks")])
def test_a_file_that_makes_no_sense_is_refused(content, message):
    assert message in replay(content, status=1).stderr


def test_the_file_is_not_overwritten_and_what_is_left_of_it_is_said():
    replay(LINES[0], sink="in.jsonl", status=1)
    assert Path("in.jsonl").read_text() == LINES[0]
    done = sgrun(graph(a=node("source", path=save_frames([noise(9, 9)])),
                       b=node("source", path=save_scene([[box(1)]] * 3)),
                       drawn=node("overlay", {"image": "a", "table": "b"}),
                       out=node("sink", "drawn")))
    assert "left unread" in done.stderr


def test_frames_keep_their_numbers_and_times():
    lines = [{"frame": frame, "time": frame / 10, "rows": [{"x": frame}]} for frame in (2, 3, 7)]
    Path("a.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    found = records(sgrun(copy_graph("a.jsonl", "-")))
    assert [{key: record[key] for key in lines[0]} for record in found] == lines
    pictures = save_frames([np.full((4, 4), frame, np.uint8) for frame in range(9)])
    path = graph(boxes=node("source", path="a.jsonl"), video=node("source", path=pictures),
                 light=node("stats", "video"), out=node("sink", "same", path="-"),
                 same=node("expr", {"a": "boxes", "b": "light"}, value="max(a.x) == max(b.mean)"))
    assert [(each["frame"], each["value"]) for each in records(sgrun(path))] == [
        (2, 1), (3, 1), (7, 1)]


def test_classes_as_other_programs_write_them():
    Path("a.jsonl").write_text('{"rows": [{"class": 0.0, "label": null}]}\n'
                               '{"rows": [{"class": 2.0, "label": "car"}]}\n')
    first, second = (record["rows"][0] for record in records(sgrun(copy_graph("a.jsonl", "-"))))
    assert first["class"] == 0 and not first.get("label") and second == {"class": 2, "label": "car"}


def test_a_line_has_a_limit():
    Path("a.jsonl").write_text('{"rows": [')
    os.truncate("a.jsonl", 3 << 30)
    assert "longer than the limit of 64 MiB" in sgrun(copy_graph("a.jsonl", "-"), status=1).stderr


@pytest.mark.parametrize("name", ["two\nlines", "it's", "back\\slash", "größe"])
def test_any_name_of_a_column_can_be_read_from_npy(name):
    Path("a.jsonl").write_text(json.dumps({"rows": [{name: 5}]}))
    sgrun(copy_graph("a.jsonl", "a.npy"))
    assert np.load("a.npy")[name].tolist() == [5]


def test_the_columns_of_a_csv_have_distinct_names():
    Path("a.jsonl").write_text('{"time": 0.5, "rows": [{"frame": 7, "frame_": 8, "time": 9}]}')
    sgrun(copy_graph("a.jsonl", "a.csv"))
    header, cells = (line.split(",") for line in Path("a.csv").read_text().splitlines())
    assert len(set(header)) == len(header) and header[:2] == ["frame", "sink"]
    assert cells[:5] == ["0", "out", "7", "8", "9"]


def test_awkward_text_comes_back_from_each_kind_of_file():
    rng = random.Random(1)
    letters = "a7 ,;\"'\\/=+-@\t\r\n\x01\x7fé車🚌\u2028"
    texts = ["é" * 4096] + ["".join(rng.choices(letters, k=length % 9)) for length in range(400)]
    rows = [{"label": text, "n": n, "note": text[::-1], "x": 0.1} for n, text in enumerate(texts)]
    replay(json.dumps({"rows": rows}), sink="out.jsonl")
    written = Path("out.jsonl").read_bytes()
    assert json.loads(written)["rows"] == rows
    replay(written, sink="out.npy")
    assert np.load("out.npy").tolist() == [tuple(row.values()) for row in rows]
    replay(written, sink="out.csv")
    with open("out.csv", newline="", encoding="utf-8") as file:
        assert [row["label"] for row in csv.DictReader(file)] == [
            "'" * text.lstrip(" \n").startswith(tuple("=+-@\t\r")) + text for text in texts]


def test_a_stray_byte_becomes_a_question_mark():
    content = b'{"rows": [{"kind": "a\xff\xe8\xbb"}, {"kind": null}]}'
    assert records(replay(content))[0]["rows"] == [{"kind": "a???"}, {"kind": ""}]
    replay(content, sink="out.csv")
    assert ",a???," in Path("out.csv").read_text()
    replay(content, sink="out.npy")
    assert np.load("out.npy")["kind"].tolist() == ["a???", ""]


@pytest.mark.parametrize("pairs, is_column", [
    ([(0, "car"), (2, "bus"), (1, ""), (-1, ""), (70000, ""), (0, "car")], False),
    ([(0, "car"), (0, "bus")], True), ([(0, ""), (0, "car")], True), ([(-1, "car")], True),
    ([(0, "car"), (0.5, "bus")], True)])
def test_a_label_is_a_column_unless_its_class_decides_it(pairs, is_column):
    rows = [{"class": number, "label": label} for number, label in pairs]
    assert records(replay(json.dumps({"rows": rows})))[0]["rows"] == rows
    replay(json.dumps({"rows": rows}), sink="out.npy")
    assert ("label" in np.load("out.npy").dtype.names) == is_column


def test_text_may_start_late():
    done = replay('{"rows": [{"kind": null}]}\n{"rows": [{"kind": "bus", "label": "7"}]}')
    assert [record["rows"] for record in records(done)] == [[{"kind": "", "label": ""}],
                                                            [{"kind": "bus", "label": "7"}]]
