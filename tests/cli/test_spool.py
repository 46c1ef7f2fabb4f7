"""The messages that wait on disk."""
import json
import os
import random
import re
import resource
import shutil
import signal
import struct
import subprocess
import threading
from pathlib import Path

import pytest

from broker import reserved_port, without_repeats
from messages import (SOAK, events, needs_module, numbers_of, record, said, spooled,
                      spooled_numbers, webhook)
from support import BUILD, SANITIZED, SGRUN, graph, node, running, sgrun, wait_until

pytestmark = needs_module
JPEG = b'\xff\xd8\xff\xfe\x00\x09{"n":9}\xff\xda\xff\xd9'


@pytest.fixture
def port():
    with reserved_port() as reserved:
        yield reserved


@pytest.fixture
def url(port):
    return f"http://127.0.0.1:{port}/hook"


def make_spool(segments, position=None, version="1\n"):
    Path("kept/out").mkdir(parents=True)
    Path("kept/out/version").write_text(version)
    for first, content in segments.items():
        Path(f"kept/out/{first:020}.messages").write_bytes(content)
    if position is not None:
        Path("kept/out/position").write_bytes(struct.pack("<Qq", position, ~position))


def numbered(numbers):
    return [record(n, b'{"n":%d}' % n) for n in numbers]


def drain(port=0, status=0, **sink):
    with webhook(port=port) as hook:
        done = sgrun(events(hook.url(), [], **sink), "--stats=-", status=status)
    return hook, done


def size_of(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())


def test_a_spool_of_version_1_is_delivered():
    """Every later release has to pass this as it stands."""
    seventh = bytes.fromhex("ff53474d b62feb41 0700000000000000 07000000 01000000") + b'{"n":7}'
    make_spool({5: b"".join(numbered([5, 6])) + seventh,
                8: numbered([8])[0] + record(9, JPEG, kind=2)}, position=6)
    hook, done = drain(spool="kept")
    assert numbers_of(hook.taken()) == [6, 7, 8, 9] and "sending 4 messages" in done.stderr
    assert hook.posts[3].body == JPEG and "image/jpeg" in hook.posts[3].head
    assert not os.listdir("kept")


def test_what_is_written_is_version_1_and_private(url):
    sgrun(events(url, [3, 4], fps=500, spool="a/b", sync=True), umask=0)
    files = {path.name: path.read_bytes() for path in Path("a/b/out").iterdir()}
    content = files["0" * 20 + ".messages"]
    assert files["version"] == b"1\n" and content == b"".join(
        record(number, payload) for number, payload in enumerate(
            re.findall(rb'{"frame".*?}', content))) and spooled_numbers("a/b") == [3, 4]
    assert {path.stat().st_mode & 0o777 for path in Path("a").rglob("*")} == {0o700, 0o600}


def test_a_newer_version_is_refused_and_left_alone():
    make_spool({0: b"anything"}, version="2\n")
    assert "version 2, from a newer streamgraph" in drain(spool="kept", status=1)[1].stderr
    assert spooled("kept") == b"anything" and len(os.listdir("kept/out")) == 2


@pytest.mark.parametrize("name", ["position", "version"])
def test_a_folder_of_the_users_is_left_alone(name):
    Path("out").mkdir()
    Path("out", name).write_text("1.5\n")
    assert "is no spool" in drain(spool=".", status=1)[1].stderr
    assert [path.read_text() for path in Path("out").iterdir()] == ["1.5\n"]


@pytest.mark.parametrize("seed", range(200 if SOAK else 8))
def test_damage_costs_only_the_messages_that_it_touches(seed):
    chance, records = random.Random(seed), [bytearray(each) for each in numbered(range(30))]
    hurt = set(chance.sample(range(28), chance.randint(1, 4)))
    for n in hurt:
        if chance.random() < 0.3:
            records[n] = bytes(chance.choice([len(records[n]), 9000]))
        else:
            records[n][chance.randrange(len(records[n]))] ^= 1 << chance.randrange(8)
    if seed % 2:
        hurt.add(29)
        del records[29][chance.randrange(1, len(records[29])):]
    make_spool({first: b"".join(records[first:first + 10]) for first in (0, 10, 20)},
               version=chance.choice(["1\n", ""]))
    Path("kept/out/position").write_bytes(chance.randbytes(chance.choice([0, 7, 16])))
    with webhook() as hook:
        done = sgrun(events(hook.url(), [30], spool="kept"), "--stats=-", status=3)
    assert numbers_of(hook.taken()) == [n for n in range(31) if n not in hurt]
    assert json.loads(done.stdout)["undelivered"] == len(hurt) and "damage" in done.stderr


def test_a_position_that_has_outlived_its_messages_costs_no_new_one():
    make_spool({0: b"".join(numbered(range(3))), 3: b""}, position=50)
    with webhook() as hook:
        sgrun(events(hook.url(), [7, 8], spool="kept"))
    assert numbers_of(hook.taken()) == [7, 8] and not os.listdir("kept")


def test_a_plan_and_a_run_with_no_frame_touch_nothing():
    make_spool({0: numbered([0])[0]})
    with webhook() as hook:
        for spool in "kept", "":
            sgrun(events(hook.url(), [1], spool=spool), "--plan")
            Path("bad.png").write_text("no picture")
            sgrun("graph.yaml", "in.path=bad.png", status=1)
    assert not hook.posts and len(os.listdir("kept/out")) == 2 and not Path("spool").exists()


def test_a_second_run_is_refused_and_a_kill_loses_nothing(port, url):
    with running(events(url, range(9000), fps=100)):
        wait_until(lambda: len(spooled_numbers()) > 3)
        assert "another run is using this spool" in sgrun("graph.yaml", status=1).stderr
        sgrun("graph.yaml", "--plan")
    waiting = spooled_numbers()
    assert numbers_of(drain(port)[0].taken()) == waiting == list(range(len(waiting)))


def test_ids_never_repeat():
    with webhook() as hook:
        for _ in range(2):
            sgrun(graph(camera=node("source", width=8, height=8, frames=3),
                        **{name: node("sink", "camera", path=hook.url()) for name in "ab"}))
    assert len({each["message"] for each in hook.taken()}) == 12


def test_messages_for_another_address_are_said_and_not_sent(port, url):
    sgrun(events(url + "/other", [1], fps=500))
    [theirs] = Path("spool").iterdir()
    hook, done = drain(port)
    assert not hook.posts and f"{theirs} holds messages for another address" in done.stderr
    theirs.rename(Path("spool", re.search(r"rename it to (\S+)", done.stderr)[1]))
    assert numbers_of(drain(port)[0].taken()) == [1]


def test_a_live_run_drops_the_oldest_past_max_size(port, url):
    done = sgrun(events(url, range(3000), 50, fps=1000, max_size="0.06M"), "--stats=-")
    assert "has reached max-size" in done.stderr and 45000 < size_of("spool") <= 60000
    dropped = json.loads(done.stdout)["undelivered"]
    assert numbers_of(drain(port)[0].taken()) == list(range(dropped, 3000))


def test_a_message_that_is_larger_than_the_spool_displaces_no_other(url):
    sgrun(events(url, [1], fps=500, max_size="0.0002M"))
    done = sgrun(events(url, [2], text="x" * 200, fps=500, max_size="0.0002M"))
    assert "too large for max-size" in done.stderr and spooled_numbers() == [1]


def test_a_full_disk_fails_a_batch_and_costs_a_live_run_only_messages(port, url):
    def run(*args, **options):
        return sgrun(*args, **options, preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_FSIZE, (1000, 1000)))

    done = run(events(url, range(100), 10, fps=500), "--stats=-")
    stats, kept = json.loads(done.stdout), spooled_numbers()
    assert "disk is full" in done.stderr and not stats["losses"] and stats["frames"] == 10
    assert len(kept) + stats["undelivered"] == 100 and numbers_of(drain(port)[0].taken()) == kept
    assert "cannot write the spool" in run(events(url, range(100)), status=1).stderr


def test_a_batch_waits_for_room():
    sizes, is_open = [], threading.Event()

    def judge(fields):
        is_open.wait(30)
        sizes.append(len(spooled()))
        return 200

    with (webhook(judge) as hook,
          running(events(hook.url(), range(150), 5, max_size="0.004M")) as run):
        wait_until(lambda: len(spooled()) > 3400)
        is_open.set()
        assert run.wait() == 0
    assert numbers_of(hook.taken()) == list(range(150)) and max(sizes) <= 4000


@pytest.mark.parametrize("room", ["1G", "0.004M"], ids=["at its end", "for room"])
def test_ctrl_c_stops_a_batch_that_waits(port, url, room):
    with running(events(url, range(100), max_size=room)) as process:
        wait_until(lambda: "trying again" in said() and len(spooled()) > 3400)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 128 + signal.SIGINT
    waiting = spooled_numbers()
    assert f"{len(waiting)} messages wait" in said()
    assert numbers_of(drain(port)[0].taken()) == waiting == list(range(len(waiting)))


@pytest.mark.skipif(not SOAK, reason="waits for 30 s; set SG_SOAK")
def test_a_batch_gives_up_without_progress(port, url):
    assert "has taken no message for 30 s" in sgrun(events(url, range(5)), status=1).stderr
    assert numbers_of(drain(port)[0].taken()) == list(range(5))


def test_a_part_that_is_opened_again_goes_on_with_its_spool(port, url):
    path = Path(events(url, range(9000), fps=100))
    nodes = json.loads(path.read_text())["nodes"]
    with running(graph(**nodes, shots=node("sink", "camera", path="shots/%d.pgm"))):
        wait_until(lambda: len(spooled_numbers()) > 3)
        os.symlink("graph.yaml", "blocked")
        os.rename("shots", "old")
        while os.path.lexists("blocked"):
            shutil.rmtree("shots", ignore_errors=True)
            subprocess.run(["mv", "-T", "blocked", "shots"], stderr=subprocess.DEVNULL)
        wait_until(lambda: "for the next run" in said())
        before = spooled_numbers()
        os.remove("shots")
        with webhook(port=port) as hook:
            wait_until(lambda: len(hook.posts) > len(before) + 20)
    assert numbers_of(without_repeats(hook.taken()))[:len(before)] == before
    assert "another run" not in said()


@pytest.mark.skipif(SANITIZED, reason="a sanitizer keeps freed memory")
@pytest.mark.parametrize("scheme", ["http", "mqtt"])
def test_memory_is_flat_through_an_outage(port, scheme):
    def resident_at(megabytes):
        wait_until(lambda: size_of("spool") > megabytes << 20, 30 + megabytes)
        return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{run.pid}/status").read_text())[1])

    path = events(f"{scheme}://127.0.0.1:{port}/t", range(50), 50, "x" * 200, loop=True)
    with running(path) as run:
        first = resident_at(2)
        assert resident_at(500 if SOAK else 30) - first < 1000


def test_without_the_module_it_says_what_to_install(url):
    Path("lib").mkdir()
    Path("lib/libstreamgraph.so.1").symlink_to(BUILD / "libstreamgraph.so.1")
    alone = {**os.environ, "LD_LIBRARY_PATH": f"lib:{os.environ.get('LD_LIBRARY_PATH', 'lib')}"}
    assert "install streamgraph-messages" in sgrun(events(url, [1]), status=1, env=alone).stderr
    needed = subprocess.check_output(["readelf", "-d", SGRUN, BUILD / "libstreamgraph.so"])
    assert b"libc.so" in needed and not re.search(b"curl|mosquitto|libssl", needed)
