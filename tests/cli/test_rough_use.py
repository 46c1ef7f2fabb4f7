"""Seeded histories of one folder: batches and endless runs that end in every way. No record or
frame that was once whole on the disk is ever gone, unless a whole batch has replaced it."""
import contextlib
import os
import random
import re
import resource
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from support import BUILD, SGRUN, graph, node

SEEDS, RUNS = 200 if os.environ.get("SG_SOAK") else 6, 20
SIDE = 8
HEADER = b"P5\n%d %d\n255\n" % (SIDE, SIDE)
TORN = b"torn"
ENDINGS = ["itself", "itself", "signal", "kill", "full disk", "bad input", "rival"]
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
# The names that a batch may replace. Those with -2 or .partial in them are not among them.
TARGETS = re.compile(r"out/(log\.csv|log\.jsonl|film\.y4m|shots/\d+\.pgm|hours/\d+\.csv)")


def whole_items(file):
    data = file.read_bytes()
    if file.suffix == ".pgm":
        assert len(data) == len(HEADER) + SIDE * SIDE, f"{file} is torn"
        return [data]
    if file.suffix == ".y4m":
        return [each for each in data.split(b"FRAME\n")[1:] if len(each) == SIDE * SIDE * 3 // 2]
    return [line for line in data.split(b"\n")[:-1] if not line.startswith(b"frame,")]


def survey(only=re.compile(".*")):
    """Counts each whole record and frame, with the kind of output that it belongs to."""
    return Counter(((file.parent.name, file.suffix), item)
                   for file in Path("out").rglob("[!.]*.*") if only.fullmatch(str(file))
                   for item in whole_items(file))


class Run:
    """Its number is in the name and the pixels of each of its frames."""

    def __init__(self, number, chance):
        self.chance, self.number = chance, number
        self.endless, self.frames = chance.random() < 0.5, chance.randint(1, 25)
        self.folder = Path(f"in{number}")
        self.folder.mkdir()
        for frame in range(self.frames):
            pixels = bytes([20 + 4 * number, 20 + 4 * frame]) * (SIDE * SIDE // 2)
            (self.folder / f"run{number}-{frame}.pgm").write_bytes(HEADER + pixels)
        # Another node gives the CSV files another header.
        self.measure = chance.choice(["stats", "stats", "histogram"])
        self.sinks = {"log.csv": "light", "log.jsonl": "light", "shots/%03d.pgm": "video",
                      "hours/%d.csv": "light"}
        if (BUILD / "nodes/video/video.so").exists() and chance.random() < 0.5:
            self.sinks["film.y4m"] = "video"

    def start(self, *args, room=resource.RLIM_INFINITY):
        sinks = {f"sink{index}": node("sink", value, path=f"out/{path}",
                                      **({"segment": 0.02} if "hours" in path else {}))
                 for index, (path, value) in enumerate(self.sinks.items())}
        source = node("source", path=str(self.folder), loop=self.endless, fps=400)
        path = graph(video=source, light=node(self.measure, "video"), **sinks,
                     said=node("sink", "light", path="-"))
        return subprocess.Popen(
            [SGRUN, path, "--device=cpu", *args], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))

    def is_whole_on_disk(self, items):
        name = b"run%d-" % self.number
        records = Counter(kind for kind, item in items.elements() if name in item)
        return len(records) == 3 and min(records.values()) >= self.frames


@contextlib.contextmanager
def frozen(process):
    """Unlike the process's own methods, this does not reap it."""
    os.kill(process.pid, signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    yield
    os.kill(process.pid, signal.SIGCONT)


def interrupt(run, ending):
    """Returns the status, what was on the disk at some moment, and what of that is replaceable."""
    chance, process = run.chance, run.start()
    for _ in range(chance.randint(1, run.frames)):
        process.stdout.readline()
    time.sleep(chance.uniform(0, 0.003))
    with frozen(process):
        meanwhile = survey()
        if ending == "rival":
            rival = run.start("--frames=30", "video.loop=true")
            rival.communicate()
            assert rival.returncode in (0, 1) and not meanwhile - survey()
            meanwhile = survey()
        replaceable = survey(TARGETS)
    process.send_signal(signal.SIGKILL if ending == "kill" else chance.choice(SIGNALS))
    process.communicate()
    return process.returncode, meanwhile, replaceable


def let_end(run, ending):
    if ending == "bad input":
        run.chance.choice(sorted(run.folder.iterdir())).write_bytes(HEADER)
    room = {"room": run.chance.randint(1, 9000)} if ending == "full disk" else {}
    process = run.start(*(["--frames=40"] if run.endless else []), **room)
    process.communicate()
    return process.returncode


def tear_last_line(chance):
    """As a power cut may."""
    name, half = chance.choice([("out/log.csv", b"7,"), ("out/log.jsonl", b'{"frame": 7, "')])
    if Path(name).exists() and Path(name).read_bytes().endswith(b"\n"):
        Path(name).write_bytes(Path(name).read_bytes() + half + TORN)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.sampled
def test_nothing_that_was_whole_is_ever_gone(seed):
    chance = random.Random(seed)
    for number in range(RUNS):
        run, ending = Run(number, chance), chance.choice(ENDINGS)
        story = f"run {number}, {'endless' if run.endless else 'a batch'}, ended by {ending}"
        if chance.random() < 0.2:
            tear_last_line(chance)
        seen, replaceable = survey(), survey(TARGETS)
        if ending in ("signal", "kill", "rival"):
            status, meanwhile, also_replaceable = interrupt(run, ending)
            seen, replaceable = seen | meanwhile, replaceable | also_replaceable
        else:
            status = let_end(run, ending)
        assert status == {"itself": 0, "bad input": 1}.get(ending, status), story
        assert not (run.endless and ending == "signal" and status), story

        now = survey()
        if not run.endless and status == 0:
            assert run.is_whole_on_disk(survey(TARGETS)), story
        has_replaced = not run.endless and status in (0, -signal.SIGKILL) and \
            run.is_whole_on_disk(now)
        assert not seen - now - (replaceable if has_replaced else Counter()), story
        assert not any(TORN in item for _, item in now), story
