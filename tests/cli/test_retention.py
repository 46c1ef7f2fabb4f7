"""keep and max-size delete the oldest files that a sink's path could have made, and no others."""
import fcntl
import os
import random
import struct
import time
from datetime import datetime, timezone
from glob import glob
from pathlib import Path

import numpy as np
import pytest

from films import X264
from support import ffmpeg, graph, lines_of, node, running, sgrun, wait_until

DAY = 86400
# For each field: what it can stand for, and near misses.
FIELDS = {
    "%04d": (["0007", "1234", "98765"], ["007", "00007", "-007", "12a4", "1234.5", ""]),
    "%d": (["7", "1234"], ["07", "+7", "7 ", "seven", ""]),
    "{time}": (["000012.480000", "1234567.000001", "20310504T132006.250000Z"],
               ["12.480000", "000012.48", "20310504T132006Z", "20311304T132006.250000Z",
                "20310504T132006.250000", "20310504T132006.250000Zx", "holiday", ""]),
    "{id}": (["3", "41"], ["03", "3.5", "keep", "nan", ""]),
}
WORDS = ["a", "cam_", "x.y", "[z]", "*", "?", "é", " ", "%%", "{", "\\"]
BOXES = '{"rows": [{"x": 0, "y": 0, "width": 4, "height": 4, "id": 900}]}\n'


def plant(path, age=10 * DAY, size=1):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(b"x" * size)
    os.utime(path, (time.time() - age,) * 2)
    return path


def everything():
    return {os.path.join(folder, name)[2:] for folder, folders, files in os.walk(".")
            for name in files + [each for each in folders if Path(folder, each).is_symlink()]}


def drawn(path, frames=1, source={}, **params):
    return graph(video=node("source", pattern="traffic", width=100, height=100, frames=frames,
                            **source), out=node("sink", "video", path=path, **params))


@pytest.mark.parametrize("seed", range(300 if os.environ.get("SG_SOAK") else 12))
def test_only_what_the_path_could_have_made_is_deleted(seed):
    chance = random.Random(seed)
    fields = [chance.choice(list(FIELDS)[:3]), *chance.sample(list(FIELDS), chance.randrange(3))]
    chance.shuffle(fields)
    # Letters part the fields, so that a near miss cannot be read in another way.
    pieces = ["top/" + chance.choice(WORDS) + "q"]
    for field in fields:
        pieces += [field, "q" + chance.choice(WORDS) + chance.choice(["q", "q/q"])]
    pieces.append(".pgm")

    def name(**instead):
        return "".join(instead.get(f"at{at}", chance.choice(FIELDS[piece][0]) if piece in FIELDS
                                   else piece.replace("%%", "%"))
                       for at, piece in enumerate(pieces))
    last = f"at{len(pieces) - 1}"
    doomed = {plant(name(**{last: end + ".pgm"})) for end in ["", "", "", "-2", "-31", ".partial"]}
    for at, piece in enumerate(pieces):
        for miss in FIELDS[piece][1] if piece in FIELDS else [piece + "x", "x" + piece, piece[:-1]]:
            plant(name(**{f"at{at}": miss}))
    for end in [".PGM", ".pgm.bak", "-1.pgm", "-02.pgm", "-.pgm", " copy.pgm", "-5.pgm/inside.pgm"]:
        plant(name(**{last: end}))
    plant(name(**{last: "-6.pgm"}), age=DAY / 2)
    os.chmod(plant(name(**{last: "-7.pgm"})), 0o444)
    link = Path(name(**{last: "-8.pgm"}))
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(Path(plant("precious.pgm")).resolve())
    os.utime(link, (0, 0), follow_symlinks=False)
    folder = Path(name(at1="55555" if fields[0] != "{time}" else "055555.000000")).parent
    if "55555" in str(folder):
        plant(folder / Path(name()).name)
        folder.rename("elsewhere")
        folder.symlink_to(Path("elsewhere").resolve())
    Path("boxes.jsonl").write_text(BOXES)
    path = graph(video=node("source", pattern="traffic", width=8, height=8, frames=1),
                 boxes=node("source", path="boxes.jsonl"),
                 out=node("sink", {"value": "video", "table": "boxes"}, path="".join(pieces),
                          **chance.choice([{"keep": "1d"}, {"keep": "24h", "max_size": "1T"}])))
    with open(plant(name(**{last: "-9.pgm"})), "r+") as written:
        fcntl.fcntl(written, fcntl.F_OFD_SETLK, struct.pack("hhqqi", fcntl.F_WRLCK, 0, 0, 0, 0))
        before = everything()
        assert "delete" not in sgrun(path).stderr
    assert before - everything() == doomed and len(everything() - before) == 1


def test_the_folder_that_the_user_has_typed_may_be_a_link_and_emptied_ones_go():
    plant("disk/000001.000000/a.pgm")
    os.symlink("disk", "film")
    sgrun(drawn("film/{time}/a.pgm", keep="1h"))
    assert os.listdir("disk") == ["000000.000000"]


def test_nothing_is_deleted_without_a_limit_or_by_a_plan_or_of_the_input():
    plant("0009.pgm")
    sgrun(drawn("%04d.pgm"))
    sgrun(drawn("%04d.pgm", keep="1s"), "--plan")
    Path("0009.pgm").write_bytes(b"P5 1 1 255 x")
    os.utime("0009.pgm", (0, 0))
    sgrun(graph(photo=node("source", path="0009.pgm"), out=node("sink", "photo", path="%04d.pgm",
                                                                keep="1d")))
    assert Path("0009.pgm").exists()


def test_the_newest_files_that_fit_are_left_with_earlier_runs_counted():
    # More than are listed at a time.
    for number in range(5000):
        plant(f"out/{100000 + number}.pgm", age=DAY + number, size=10)
    sgrun(drawn("out/%d.pgm", 1, max_size="0.0102M"), "--in-flight=1")
    spare = (10200 - os.path.getsize("out/0.pgm")) // 10
    assert sorted(os.listdir("out")) == ["0.pgm", *(f"{100000 + at}.pgm" for at in range(spare))]
    os.rename("out/0.pgm", "out/99.pgm")
    for _ in range(2):
        sgrun(drawn("out/%d.pgm", 30, max_size="0.055M"), "--in-flight=1")
        assert sorted(os.listdir("out")) == [f"{number}.pgm" for number in range(25, 30)]


def test_the_newest_file_stays_whatever_its_size():
    done = sgrun(drawn("%d.pgm", 3, max_size="0.001M"), "--in-flight=1")
    assert glob("*.pgm") == ["2.pgm"] and done.stderr.count("max-size is exceeded") == 1


@pytest.mark.parametrize("wire, path", [("video.stream", "out/{time}.mp4"), ("video", "out/%d.avi"),
                                        ("light", "out/%d.csv"), ("light", "out/{time}.jsonl")])
def test_segments_of_every_kind_stay_under_their_size(street, wire, path):
    ffmpeg(f"-i {street} -c:v {X264}", "film.mp4")

    def run(**limit):
        sgrun(graph(video=node("source", path="film.mp4"), light=node("stats", "video"),
                    out=node("sink", wire, path=path, segment=0.24, **limit)))
        return {name: os.path.getsize(name) for name in sorted(glob("out/*"))}
    every = list(run().items())
    os.rename("out", "first")
    assert len(every) == 8
    assert run(max_size=f"{(sum(size for _, size in every[5:]) + 10) / 1e6:f}M") == dict(every[5:])


def test_a_live_run_deletes_as_it_goes_but_not_the_file_that_it_writes():
    """The sink has no event, so its file grows old while it is open."""
    plant("quiet/0.jsonl")
    path = graph(video=node("source", pattern="traffic", width=100, height=100, fps=50, loop=True),
                 light=node("stats", "video"), never=node("expr", "light", value="frame < 0"),
                 quiet=node("sink", {"value": "light", "when": "never"}, path="quiet/%d.jsonl",
                            segment=1e9, keep="0.1s"),
                 aged=node("sink", "video", path="aged/%d.pgm", keep="0.2s"),
                 sized=node("sink", "video", path="sized/%d.pgm", max_size="0.1M"))
    with running(path) as process:
        wait_until(lambda: any(int(Path(name).stem) > 50 for name in glob("sized/*")))
        wait_until(lambda: not glob("aged/[0-9].pgm") and not glob("sized/[0-9].pgm"))
        assert len(glob("quiet/*")) == 1 and not any(map(lines_of, glob("quiet/*")))
        process.terminate()
        assert process.wait(30) == 0
    assert len(glob("sized/*")) in (7, 8, 9)  # with room for up to two more


def test_a_live_run_makes_room_before_it_needs_it():
    """Seven files of 10 kB fit, but the next would not."""
    path = graph(video=node("source", pattern="traffic", width=100, height=100, fps=20, loop=True,
                            overrun="wait"),
                 light=node("stats", "video"), early=node("expr", "light", value="frame < 7"),
                 out=node("sink", {"value": "video", "when": "early"}, path="%d.pgm",
                          max_size="0.079M"))
    with running(path):
        wait_until(lambda: Path("6.pgm").exists() and not Path("0.pgm").exists(), 30)


def test_a_live_segment_ends_where_the_clock_is_a_multiple_of_its_length():
    sgrun(graph(video=node("source", pattern="traffic", width=64, height=64, fps=50, frames=60),
                light=node("stats", "video"),
                out=node("sink", "light", path="%d.csv", segment=0.3)))

    def span(line):
        utc = datetime.strptime(line.split(",")[-1], "%Y-%m-%dT%H:%M:%S.%fZ")
        return np.floor(utc.replace(tzinfo=timezone.utc).timestamp() / 0.3)
    spans = [{span(line) for line in lines_of(f"{at}.csv")[1:]} for at in range(len(glob("*.csv")))]
    assert {len(each) for each in spans} == {1} and len(set.union(*spans)) == len(spans) > 3


@pytest.mark.parametrize("path, params, words", [
    ("%d.pgm", {"keep": "7"}, "give a time in s, m, h or d"),
    ("%d.pgm", {"keep": "0d"}, "give a time"), ("%d.pgm", {"keep": "-1d"}, "give a time"),
    ("%d.pgm", {"keep": "1M"}, "give a time"), ("%d.pgm", {"keep": "1d12h"}, "give a time"),
    ("%d.pgm", {"max_size": 500}, "give a size in M, G or T"),
    ("%d.pgm", {"max_size": "1,5G"}, "give a size"),
    ("{name}.pgm", {"keep": "1d"}, "numbered or named by time"),
    ("a.pgm", {"max_size": "1G"}, "numbered or named by time"),
    ("{time}.mp4", {"max_size": "1G"}, "set segment, or wire when")])
def test_a_limit_that_is_unclear_is_refused(path, params, words):
    assert words in sgrun(drawn(path, **params), status=2).stderr
