"""Sinks that publish to a real mosquitto, and to brokers that mosquitto cannot imitate."""
import contextlib
import io
import json
import os
import random
import re
import signal
import socket
import socketserver
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from broker import (CONNACK, CONNECT, PUBACK, PUBLISH, Broker, Message, fields_of, packet,
                    read_packet, split_counted, without_repeats)
from messages import (SOAK, events, needs_broker, needs_module, numbers_of, said, spooled,
                      spooled_numbers, with_names)
from servers import certificate
from support import graph, node, noise, records, running, save_frames, sgrun, wait_until

pytestmark = [needs_module, needs_broker]


@pytest.fixture
def broker():
    with Broker() as started:
        yield started


def await_numbers(subscriber, numbers, topic="t"):
    wait_until(lambda: subscriber.payloads(topic) and
               fields_of(subscriber.payloads(topic)[-1])["n"] == numbers[-1])
    assert numbers_of(without_repeats(subscriber.fields(topic))) == list(numbers)


def test_records_and_rows_are_what_a_file_would_hold(broker):
    subscriber, masks = broker.subscribe(), np.zeros((3, 20, 30), np.uint8)
    masks[0, 2:4, 2:5] = masks[0, 9:12, 20:22] = masks[2, 5, 5] = 255
    kinds = ["blobs", "stats", "histogram"]
    nodes = {"in": node("source", path=save_frames(masks), fps=1000)}
    nodes |= {kind: node(kind, "in") for kind in kinds}
    lines = records(sgrun(graph(**nodes, **{
        f"{kind}-out": node("sink", kind, path="-") for kind in kinds})))
    sgrun(graph(**nodes, **{
        f"{kind}-out": node("sink", kind, path=broker.url(kind)) for kind in kinds}))
    wait_until(lambda: all(len(subscriber.fields(kind)) == 3 for kind in kinds))
    ids = set()
    for kind in kinds:
        expected = [{**line, **row} for line in lines if line["sink"] == f"{kind}-out"
                    for row in line.get("rows", [{}])]
        for got, line in zip(subscriber.fields(kind), expected, strict=True):
            ids.add(got.pop("message"))
            assert got == {key: line[key] for key in line.keys() - {"rows", "overflow"}}
            assert {"frame", "sink", "time"} < got.keys()
    assert len(ids) == 9


def test_a_live_message_has_its_utc(broker):
    subscriber = broker.subscribe()
    with running(graph(camera=node("source", width=8, height=8, fps=50, loop=True),
                       out=node("sink", "camera", path=broker.url("t")))):
        wait_until(lambda: subscriber.payloads("t"))
    assert re.fullmatch(r"\d{4}-.*T.*Z", subscriber.fields("t")[0]["utc"])


def test_a_snapshot_is_a_jpeg_that_says_what_it_shows(broker):
    subscriber, image = broker.subscribe(), np.zeros((2, 40, 60), np.uint8)
    image[0, 4:20, 8:32] = image[0, 30:38, 40:56] = 255
    sgrun(graph(photo=node("source", path=save_frames(image)), found=node("blobs", "photo"),
                whole=node("sink", "photo", path=broker.url("whole")),
                boxes=node("sink", {"value": "photo", "table": "found"}, path=broker.url("boxes"))))
    wait_until(lambda: len(subscriber.payloads("whole")) == len(subscriber.payloads("boxes")) == 2)
    for payload, frame in zip(subscriber.payloads("whole"), image):
        assert np.abs(np.int16(Image.open(io.BytesIO(payload))) - frame).max() < 32
    assert [each["frame"] for each in subscriber.fields("whole")] == [0, 1]
    for payload, size in zip(subscriber.payloads("boxes"), [(24, 16), (16, 8)]):
        picture = Image.open(io.BytesIO(payload))
        fields = json.loads(picture.app["COM"])
        assert picture.size == size == (fields["width"], fields["height"])
        assert fields["sink"] == "boxes" and fields["message"]
    assert len(set(re.findall(r" as (sg\w+) ", broker.log()))) == 2
    assert not Path("spool").exists()


def test_status_will_and_retain(broker):
    def kept():
        late = broker.subscribe()
        wait_until(lambda: len(late.messages) == 2)
        assert all(message.retained for message in late.messages)
        return late.payloads("a b/t/status"), numbers_of(late.fields("a b/t"))

    subscriber = broker.subscribe()
    url = broker.url("a%20b/t", scheme="MQTT")
    for count, ending in enumerate([signal.SIGTERM, signal.SIGKILL], 1):
        with running(events(url, [5], fps=50, loop=True)) as process:
            wait_until(lambda: subscriber.payloads("a b/t/status").count(b"online") == count)
            process.send_signal(ending)
            assert process.wait() == (0 if ending == signal.SIGTERM else -ending)
        wait_until(lambda: subscriber.payloads("a b/t/status") == [b"online", b"offline"] * count)
    sgrun(events(url, [6, 7], retain=True))
    wait_until(lambda: subscriber.payloads("a b/t/status") == [b"online", b"offline"] * 3)
    assert kept() == ([b"offline"], [7])


def test_a_password_comes_from_the_environment_and_stays_secret():
    with Broker(password="Zq9/x@K7") as broker:
        subscriber = broker.subscribe()
        path = Path(events("URL", range(3)))
        path.write_text(path.read_text().replace('"URL"', "!env BROKER"))

        def run(login, *args, **options):
            done = sgrun(path, *args, env={**os.environ, "BROKER": broker.url("t", login)},
                         **options)
            assert "Zq9" not in done.stdout + done.stderr
            return done.stderr

        assert "needs a user and password" in run("", status=1)
        assert "refuses the user or password" in run("site:Zq9", status=1)
        for file in Path("spool").glob("*/*"):
            assert not re.search(rb"Zq9|site|127\.0", bytes(file) + file.read_bytes())
        for option in "--plan", "--plan=json", "--plan=dot", "--nodes", "--stats=-", "--trace=-":
            run("site:Zq9%2Fx%40K7", option)
        wait_until(lambda: numbers_of(subscriber.fields("t"))[:9] == [0, 1, 2] * 3)
        with running(events(broker.url("t", "site:Zq9"), [1], fps=50, loop=True)):
            wait_until(lambda: "refuses the user or password; trying again" in said())


def test_what_a_user_may_not_publish_is_kept():
    with Broker(password="pw", acl="user site\ntopic write mine/#\n") as broker:
        subscriber = broker.subscribe()
        done = sgrun(events(broker.url("theirs", "site:pw"), [1], spool="kept"), status=1)
        assert "does not let this user publish there" in done.stderr
        sgrun(events(broker.url("mine", "site:pw"), [2], spool="kept"))
        await_numbers(subscriber, [1, 2], "mine")


def test_certificates_are_checked():
    certificate("authority")
    certificate("broker", "127.0.0.1", "authority")
    with Broker(password="pw", tls="broker") as broker:
        subscriber = broker.subscribe()

        def run(number, host="127.0.0.1", status=0, **sink):
            url = broker.url("t", "site:pw", "mqtts", host)
            return sgrun(events(url, [number], spool="kept", **sink), status=status,
                         env=with_names()).stderr

        assert "no known authority has signed it" in run(0, status=1)
        assert "for another host" in run(1, "site.test", 1, certificate="authority.pem")
        assert not subscriber.messages
        run(2, certificate="authority.pem")
        run(3, "site.test", certificate="broker.pem")
        await_numbers(subscriber, range(4))


def test_a_large_picture_in_yuv_arrives_whole_through_tls():
    certificate("broker")
    with Broker(tls="broker") as broker:
        subscriber = broker.subscribe()
        sgrun(graph(photo=node("source", path=save_frames([noise(1080, 1920, 3)] * 2)),
                    yuv=node("convert", "photo", format="nv12"),
                    file=node("sink", "yuv", path="%d.jpg"),
                    out=node("sink", "yuv", path=broker.url("t", scheme="mqtts"),
                             certificate="broker.pem")), env=with_names())
        wait_until(lambda: len(subscriber.payloads("t")) == 2)
    pixels = Path("1.jpg").read_bytes()[20:]
    assert len(pixels) > 1e6 and all(each.endswith(pixels) for each in subscriber.payloads("t"))


def test_mqtts_never_speaks_in_the_clear(broker):
    with running(events(broker.url("t", scheme="mqtts"), [1], fps=50, loop=True)):
        wait_until(lambda: "trying again" in said())
    assert " as sg" not in broker.log()


def test_each_address_of_a_host_is_tried(broker):
    with socket.socket() as refuser:
        refuser.bind(("127.0.0.2", broker.port))
        subscriber = broker.subscribe()
        assert not sgrun(events(broker.url("t", host="twin.test"), [1]), env=with_names()).stderr
    await_numbers(subscriber, [1])


def with_a_large_one(url):
    path = events(url, range(30), text="x")
    lines = Path("in.jsonl").read_text().splitlines(True)
    lines[7] = lines[7].replace('"x"', '"%s"' % ("x" * 200))
    Path("in.jsonl").write_text("".join(lines))
    return path


@pytest.mark.parametrize("limit", ["max_packet_size 200", "message_size_limit 200"])
def test_a_message_that_is_too_large_blocks_no_other(limit):
    with Broker(settings=limit) as broker:
        subscriber = broker.subscribe()
        done = sgrun(with_a_large_one(broker.url("t")), status=3)
        assert "1 message is set aside" in done.stderr
        await_numbers(subscriber, [n for n in range(30) if n != 7])
        assert subscriber.payloads("t/status").count(b"online") == 1
    [aside] = Path("spool").glob("*/refused/*.json")
    assert json.loads(aside.read_text())["n"] == 7


@contextlib.contextmanager
def old_broker(most_bytes, tls=None):
    """It speaks only 3.1.1, and hangs up on a larger message. Gives its port and what it took."""
    taken = []

    def serve(client, stream):
        kind, _, body = read_packet(stream)
        assert kind == CONNECT
        client.sendall(packet(CONNACK, bytes([0, body[6] != 4])))
        while body[6] == 4 and (got := read_packet(stream))[0] == PUBLISH:
            topic, rest = split_counted(got[2])
            if len(rest) > most_bytes:
                return
            taken.append(Message(topic.decode(), rest[2:]))
            client.sendall(packet(PUBACK, rest[:2]))

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            plain = self.request
            with (contextlib.suppress(OSError, EOFError),
                  tls.wrap_socket(plain, server_side=True) if tls else plain as client,
                  client.makefile("rb") as stream):
                serve(client, stream)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_address[1], taken
        finally:
            server.shutdown()


def test_an_old_broker_that_hangs_up_on_a_message_gets_the_rest():
    with old_broker(200) as (port, taken):
        done = sgrun(with_a_large_one(f"mqtt://127.0.0.1:{port}/t"), status=3)
    assert "1 message is set aside" in done.stderr and "broke each time" in done.stderr
    fields = [fields_of(each.payload) for each in taken if each.topic == "t"]
    assert numbers_of(without_repeats(fields)) == [n for n in range(30) if n != 7]


def test_a_broker_that_hangs_up_on_everything_costs_no_message():
    with old_broker(0) as (port, taken):
        done = sgrun(events(f"mqtt://127.0.0.1:{port}/t", range(20), fps=10))
    assert spooled_numbers() == list(range(20)) and "set aside" not in done.stderr and not taken


def test_a_shared_server_is_told_the_name_of_its_host():
    tls, names = certificate("broker"), []
    tls.sni_callback = lambda client, name, context: names.append(name)
    with old_broker(200, tls) as (port, _):
        sgrun(events(f"mqtts://site.test:{port}/t", [1], certificate="broker.pem"),
              env=with_names())
    assert set(names) == {"site.test"}


def test_an_outage_is_said_once_and_sigpipe_is_left_alone(broker):
    subscriber = broker.subscribe()
    with running(events(broker.url("t"), range(9000), fps=200), "--stats=stats.json") as process:
        wait_until(lambda: subscriber.payloads("t"))
        broker.kill()
        last = max(spooled_numbers()) + 80
        wait_until(lambda: last in spooled_numbers())
        broker.start()
        wait_until(lambda: last in numbers_of(subscriber.fields("t")))
        ignored = re.search(r"SigIgn:\s+(\w+)", Path(f"/proc/{process.pid}/status").read_text())
        assert not int(ignored[1], 16) >> signal.SIGPIPE - 1 & 1
        process.terminate()
        assert process.wait() == 0
    assert said().count("trying again") == said().count("takes messages again") == 1
    stats = json.loads(Path("stats.json").read_text())
    assert stats["losses"] == stats["dropped"] == stats["undelivered"] == 0


@pytest.mark.parametrize("seed", range(8 if SOAK else 1))
def test_no_event_is_lost_through_kills(broker, seed):
    """Each new run goes on after the last event that the killed one took from its camera."""
    chance, subscriber, total, first = random.Random(seed), broker.subscribe(), 10000, 0
    moments = sorted(chance.sample(range(200, total - 1000), 9))
    victims = chance.sample(["broker"] * 6 + ["sgrun"] * 3, 9)
    plan = list(zip(moments, victims))

    def newest():
        return max([first - 1, *map(int, re.findall(rb'"n":(\d+)}', spooled()[-400:]))])

    while first < total:
        path = events(broker.url("t"), range(first, total), per_frame=10, fps=400)
        with running(path, "--stats=stats.json") as process:
            while plan:
                moment, victim = plan.pop(0)
                wait_until(lambda: newest() >= moment or process.poll() is not None)
                if victim == "sgrun":
                    process.kill()
                    break
                broker.kill() if broker.process else broker.start()
            assert process.wait() in (0, -signal.SIGKILL), said()
        first = newest() + 1 if process.returncode and Path("spool").exists() else total
    if not process.returncode:
        assert json.loads(Path("stats.json").read_text())["dropped"] == 0
    if not broker.process:
        broker.start()
    sgrun(events(broker.url("t"), []))
    await_numbers(subscriber, range(total))
    assert not Path("spool").exists()
