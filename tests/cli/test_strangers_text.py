"""A code's content is a stranger's, and stays text wherever it goes."""
import csv
import json
import os
from pathlib import Path

import numpy as np
import pytest

from codes import code, qr
from messages import needs_module, webhook
from support import HAS_READER, WITHOUT_READER, graph, node, records, save_frames, sgrun

pytestmark = pytest.mark.skipif(not HAS_READER, reason=WITHOUT_READER)

FORMULAS = ["=cmd()", "+1", "-rf", "@SUM(A1)", " =1+1", "\n=1", "\t=1"]
PLAIN = ["0123", "123", "1e5", "nan", "true", "a;=1+1", 'say "hi", twice', "two\nlines\r\n",
         "back\\slash", "../x", "/etc/x", "..", "<img src=x onerror=alert(1)>", "%s%n{text}",
         "\x1b[2J\x7f", "7" * 7089, *FORMULAS]
# What goes into a QR code, and the text that has to come out.
CASES = {**{text.encode(): text for text in PLAIN},
         "Grüße 日本語 🙂\u2028".encode(): "Grüße 日本語 🙂\u2028", b"a\0b\0": "a␀b␀",
         b"\xff\xfe\x85\x9b": "ÿþ\x85\x9b"}
TEXTS = list(CASES.values())


def pictures(*more):
    return [qr(content, "--scale=1.5") for content in (*CASES, *more)]


def reading(images=None, **nodes):
    folder = save_frames(images or pictures())
    return graph(photo=node("source", path=folder), codes=node("barcode", "photo"), **nodes)


def printed(images):
    done = sgrun(reading(images, out=node("sink", "codes", path="-")))
    return [row["text"] for record in records(done) for row in record["rows"]], done.stderr


def test_json_and_npy_hold_it_as_it_is():
    sgrun(reading(lines=node("sink", "codes", path="codes.jsonl"),
                  arrays=node("sink", "codes", path="%d.npy")))
    lines = Path("codes.jsonl").read_text().splitlines()
    assert [json.loads(line)["rows"][0]["text"] for line in lines] == TEXTS
    assert all(line.isprintable() for line in lines)
    assert [np.load(f"{frame}.npy")["text"][0] for frame in range(len(TEXTS))] == TEXTS
    again = graph(codes=node("source", path="codes.jsonl"), out=node("sink", "codes", path="-"))
    assert [record["rows"][0]["text"] for record in records(sgrun(again))] == TEXTS


def test_a_spreadsheet_finds_no_formula_and_no_number():
    sgrun(reading(out=node("sink", "codes", path="codes.csv")))
    with open("codes.csv", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == [
            "'" * (text in FORMULAS) + text for text in TEXTS]
    assert all(f',"{text}",' in Path("codes.csv").read_text() for text in ("0123", "1e5", "a;=1+1"))


def test_a_csv_that_is_torn_within_a_text_is_not_added_to():
    path = reading([qr("a\n0,out,forged\nb")], out=node("sink", "codes", path="codes.csv"))
    for _ in range(2):
        sgrun(path, "photo.loop=true", "--frames=1")
    whole = Path("codes.csv").read_text()
    assert whole.count("forged") == 2
    Path("codes.csv").write_text(torn := whole[:whole.rindex('b"')])
    assert "writing to codes-2.csv" in sgrun(path, "photo.loop=true", "--frames=1").stderr
    assert Path("codes.csv").read_text() == torn


def test_a_path_gets_one_harmless_name_for_each():
    shots = node("sink", {"value": "photo", "table": "codes"}, path="a/b/{text}.png")
    sgrun(reading(pictures(b"/etc/x", b"_etc_x"), out=shots))
    names = os.listdir("a/b")
    assert os.listdir("a") == ["b"] and len(names) == len(CASES) + 2
    assert all(name.isprintable() and name[0] not in ".-" and len(name) < 80 for name in names)
    assert {"0123.png", "_._x.png", "_etc_x.png", "_etc_x-2.png"} <= set(names)


def test_expressions_compare_it_as_text():
    kept = node("filter", "codes", where="text == '0123' and format == 'QRCode'")
    done = sgrun(reading(kept=kept, out=node("sink", "kept", path="-")))
    assert [row["text"] for record in records(done) for row in record["rows"]] == ["0123"]
    assert "text" in sgrun("graph.yaml", "kept.where=text == 123", status=2).stderr


def test_captions_are_the_same_on_every_device(device):
    path = reading([qr(content, "--scale=3") for content in CASES if len(content) < 99],
                   drawn=node("overlay", {"image": "photo", "table": "codes"}, label="text"),
                   out=node("sink", "drawn", path="here-%d.npy"))
    sgrun(path, device=device)
    sgrun(path, "out.path=cpu-%d.npy", "--threads=1")
    pictures = [np.load(f"here-{frame}.npy") for frame in range(len(CASES) - 1)]
    assert all((each == np.load(f"cpu-{frame}.npy")).all() for frame, each in enumerate(pictures))
    # Above the box, the caption of 0123 is wider than that of 123.
    assert (pictures[0][:25, :, 0] < 255).sum() > (pictures[1][:25, :, 0] < 255).sum() > 0


@needs_module
def test_messages_hold_it_as_it_is():
    with webhook() as hook:
        sgrun(reading(out=node("sink", "codes", path=hook.url(), spool="spool")))
    assert [fields["text"] for fields in hook.taken()] == TEXTS


def test_gs1_keeps_its_separator():
    fields = "[01]09501101530003[10]AB-1[21]7"
    images = [code("DATAMATRIX", fields, "--gs1"), code("GS1_128", fields)]
    assert printed(images)[0] == ["010950110153000310AB-1\x1d217"] * 2


def test_a_character_set_that_is_wrong_or_unknown_loses_no_code():
    (wrong, unknown), _ = printed([qr(b"a\xffb", "--eci=26"), qr(b"a\xffb", "--eci=9999")])
    assert wrong == "a?b" and unknown == "aÿb"


def test_text_that_is_too_long_shows_it_and_is_said():
    (fits, cut), said = printed([qr(b"\0" * 2730 + end, "--scale=1.5") for end in (b"ab", b"abc")])
    assert fits == "␀" * 2730 + "ab" and cut == "␀" * 2729 + "…"
    assert "in frame 1 is longer than 8192 bytes" in said
