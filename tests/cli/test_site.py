"""site.yaml against two cameras and a broker, which fail in turn. With SG_SOAK, for an hour."""
import contextlib
import json
import os
import random
import time
from pathlib import Path

import pytest

from broker import MOSQUITTO, Broker, without_repeats
from films import pictures_of
from looping_camera import Reel, looping_camera
from networks import yolox
from support import (BUILD, GRAPHS, ffmpeg, graph, lines_of, long_when_sanitized, node,
                     packaged, require_gstreamer, running, wait_until)

SOAK = bool(os.environ.get("SG_SOAK"))
NAMES, RATE = ["gate", "yard"], 10
SECONDS, SEGMENT, CAP = (3600, 20, 20e6) if SOAK else (0, 1, 5e5)
START, PICTURES = (0, 795) if SOAK else (13, 100)  # in which several people cross the line
LONGEST = 60 if SOAK else 1  # of the outages


def site(addresses, broker):
    settings = {}
    for name, address in zip(NAMES, addresses):
        own = {"video.path": f"rtsp://{address}/", "net.model": str(yolox()),
               "film.path": f"film/{name}/{{time}}.mp4", "film.segment": SEGMENT,
               "film.max-size": f"{CAP / 1e6}M", "tell.path": broker.url(f"{name}/crossings"),
               "shots.path": broker.url(f"{name}/snapshots")}
        settings |= {f"{name}.{key}": value for key, value in own.items()}
    return graph(site={"type": "graph", "path": str(GRAPHS / "site.yaml"), **settings},
                 **{name: node("sink", f"site.{name}.door.events", path=f"{name}.jsonl")
                    for name in NAMES})


def crossings(name):
    return [(record["frame"], row["id"], row["event"])
            for record in map(json.loads, lines_of(f"{name}.jsonl")) for row in record["rows"]]


def look_at_disk(name):
    """Gives the bytes of a camera's files, and links each into an archive that nothing tidies."""
    total = 0
    for path in Path("film", name).glob("2*.mp4"):
        with contextlib.suppress(FileNotFoundError, FileExistsError):
            total += path.stat().st_size
            os.link(path, Path(name, path.name))
    return total


def usage(process):
    status = dict(line.split(":") for line in lines_of(f"/proc/{process.pid}/status"))
    return (int(status["RssAnon"].split()[0]) // 1000, int(status["Threads"]),
            len(os.listdir(f"/proc/{process.pid}/fd")))


@long_when_sanitized
def test_every_event_is_delivered_and_the_disk_stays_under_its_cap(monkeypatch):
    require_gstreamer()
    if not MOSQUITTO or not (BUILD / "nodes/messages/messages.so").exists():
        pytest.skip("no broker, or built without messages")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    ffmpeg(f"-i {packaged('opencv/vtest.avi')[0]} -ss {START} -frames:v {PICTURES} -c:v libx264 "
           f"-bf 0 -preset veryfast -g {RATE} -sc_threshold 0 -b:v 600k", "film.mkv")
    chance, down, outages, fullest, usages = random.Random(0), set(), [], [0], []
    reels = [Reel("film.mkv", RATE, lambda name=name: name not in down) for name in NAMES]
    for name in NAMES:
        os.mkdir(name)

    def watch(seconds):
        for _ in range(round(seconds / 0.1)):
            assert process.poll() is None, Path("said").read_text()
            fullest[0] = max(*fullest, *map(look_at_disk, NAMES))
            time.sleep(0.1)

    with (looping_camera(reels[0]) as gate, looping_camera(reels[1]) as yard, Broker() as broker,
          running(site([gate, yard], broker), "--stats=stats.json", "--no-step-times") as process):
        subscriber = broker.subscribe()
        wait_until(lambda: watch(0.1) or all(map(os.listdir, NAMES)), 60)
        began = time.monotonic()
        while time.monotonic() < began + SECONDS or not outages:
            for victim in chance.sample([*NAMES, "broker"], 3):
                outages.append(victim)
                down.add(victim)
                if victim == "broker":
                    broker.kill()
                watch(chance.uniform(0.5, LONGEST))
                down.remove(victim)
                if victim == "broker":
                    broker.start()
                watch(chance.uniform(LONGEST / 2, 2 * LONGEST))
            usages.append(usage(process))

        def delivered(name, topic):
            return [(each["frame"], each["id"], each["event"])
                    for each in without_repeats(subscriber.fields(f"{name}/{topic}"))]
        wait_until(lambda: watch(0.3) or all(
            len(os.listdir(name)) > len(os.listdir(f"film/{name}")) and
            [] != delivered(name, "crossings") == delivered(name, "snapshots") == crossings(name)
            for name in NAMES), 120)
        process.terminate()
        assert process.wait(30) == 0
        wait_until(lambda: all(delivered(name, "crossings") == crossings(name) for name in NAMES))
    stats = json.loads(Path("stats.json").read_text())
    print(f"{time.monotonic() - began:.0f} s, {len(outages)} outages,",
          f"{sum(len(crossings(name)) for name in NAMES)} events, at most {fullest[0]} bytes;",
          f"MB, threads and descriptors: {usages}; {stats}")
    assert fullest[0] <= CAP and not stats["dropped_by_sinks"]
    assert usages[-1][0] <= usages[len(usages) // 4][0] + 20
    place = {picture: at for at, picture in enumerate(pictures_of("film.mkv")[0])}
    for name in NAMES:
        look_at_disk(name)
        paths = sorted(Path(name).iterdir())
        shown = [place[picture] for at in range(0, len(paths), 16)
                 for file in pictures_of(*paths[at:at + 16]) for picture in file]
        gaps = sum((later - earlier) % PICTURES != 1 for earlier, later in zip(shown, shown[1:]))
        print(f"{name}: {len(shown)} pictures in {len(paths)} files, with {gaps} gaps")
        assert gaps <= outages.count(name)
