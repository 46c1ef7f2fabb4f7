"""Sinks that post to an HTTP server."""
import json
import os
import random
import re
import socket
import ssl
from pathlib import Path

import numpy as np
import pytest

from broker import reserved_port, without_repeats
from messages import (SOAK, events, needs_module, numbers_of, said, spooled_numbers, webhook,
                      with_names)
from servers import certificate
from support import BINARIZE, chain, node, running, sgrun, wait_until

pytestmark = needs_module


def in_turn(*answers):
    """And 200 from then on."""
    rest = iter(answers)
    return lambda fields: next(rest, 200)


def test_a_post_has_its_type_login_and_headers_whatever_a_column_says():
    text = '"}\r\nX-Key: theirs\r\n\r\n{n}/../%0a'
    with webhook() as hook, reserved_port() as proxy:
        url = hook.url("a%20b?c=%d0%b0", "HTTP").replace("//", "//me:p%40ss@")
        done = sgrun(events(url, range(3), 2, text, header=["X-Key: Zq9", "X-Site: gate"]),
                     env={**os.environ, "http_proxy": f"127.0.0.1:{proxy}", "no_proxy": "",
                          "ALL_PROXY": f"127.0.0.1:{proxy}"})
        sgrun(BINARIZE, "photo.width=64", "photo.height=64", f"out.path={hook.url('a.png')}")
    *rows, picture = hook.posts
    assert [(each["frame"], each["n"], each["text"]) for each in hook.taken()[:3]] == [
        (0, 0, text), (0, 1, text), (1, 2, text)]
    for post in rows:
        assert post.head.startswith("POST /a%20b?c=%d0%b0 HTTP/1.1\n") and "theirs" not in post.head
        assert {"X-Key: Zq9", "X-Site: gate", "Content-Type: application/json",
                "Authorization: Basic bWU6cEBzcw=="} <= set(post.head.splitlines())
    assert "Content-Type: image/jpeg" in picture.head and picture.body.endswith(b"\xff\xd9")
    assert not done.stderr and not Path("spool").exists()


@pytest.mark.parametrize("header", ["[!env KEY]", "!env KEY"])
def test_a_header_comes_from_the_environment(header):
    with webhook() as hook:
        path = Path(events(hook.url(), [1], header="HEADER"))
        path.write_text(path.read_text().replace('"HEADER"', header))
        sgrun(path, env={**os.environ, "KEY": "Authorization: Bearer a,b"})
    assert "Authorization: Bearer a,b" in hook.posts[0].head.splitlines()


def test_a_refused_message_is_set_aside_and_blocks_no_other():
    with webhook(lambda fields: {1: 400, 4: 422}.get(fields["n"], 200)) as hook:
        done = sgrun(events(hook.url(), range(6)), "--stats=-", status=3)
    assert numbers_of(hook.taken()) == [0, 2, 3, 5] and len(hook.posts) == 6
    assert "set aside" in done.stderr and "HTTP 400" in done.stderr
    assert json.loads(done.stdout)["undelivered"] == 2
    assert [path.read_bytes() for path in sorted(Path("spool").glob("*/refused/*.json"))] == [
        hook.posts[1].body, hook.posts[4].body]


def test_what_is_set_aside_is_bounded_and_fails_no_live_run():
    with webhook(lambda fields: 400) as hook:
        with running(events(hook.url(), range(9000), fps=300, max_size="0.032M"),
                     "--stats=stats.json") as process:
            wait_until(lambda: len(hook.posts) > 60)
            process.terminate()
            assert process.wait() == 0
    assert json.loads(Path("stats.json").read_text())["undelivered"] >= 60
    assert said().count("set aside") < 10
    aside = [path.read_bytes() for path in Path("spool").glob("*/refused/*")]
    assert 1000 < sum(map(len, aside)) <= 2000 and hook.posts[0].body not in aside


def test_a_busy_server_is_asked_again_after_a_growing_pause():
    with webhook(in_turn(503, 429, 408, 200, None, None, 200, "429\nRetry-After: 1")) as hook:
        done = sgrun(events(hook.url(), range(3)))
    assert numbers_of(hook.taken()) == [0, 1, 2]
    assert len({post.body for post in hook.posts[:4]}) == 1
    pauses = np.diff([post.time for post in hook.posts])
    assert all(pauses[[0, 1, 2, 7]] >= [0.1, 0.2, 0.4, 1])
    assert done.stderr.count("HTTP 503; trying again") == 1 and "HTTP 408" not in done.stderr


@pytest.mark.parametrize("status, words", [
    (401, "refuses the password"), (403, "refuses the password"), (404, "check the URL"),
    (307, "not followed")])
def test_a_wrong_key_or_address_fails_a_batch_and_keeps_its_messages(status, words):
    with (webhook() as elsewhere,
          webhook(lambda fields: f"{status}\nLocation: {elsewhere.url()}") as hook):
        url = hook.url("api/Zq9?key=xK7").replace("//", "//me:Wv3@")
        done = sgrun(events(url, [1], header=["Authorization: Bearer 83517z"]), status=1)
        assert words in done.stderr and f"http://{hook.address}:" in done.stderr
        kept = b"".join(bytes(file) + file.read_bytes() for file in Path("spool").glob("*/*"))
        plans = "".join(sgrun("graph.yaml", option).stdout for option in
                        ["--plan", "--plan=json", "--plan=dot", "--nodes"])
        assert not re.search("Zq9|xK7|Wv3|83517z", done.stderr + plans + kept.decode("latin-1"))
        hook.judge = in_turn()
        sgrun(events(hook.url("api/Zq9?key=new"), [2]))
    assert numbers_of(without_repeats(hook.taken())) == [1, 2] and not elsewhere.posts


def test_a_live_run_outlasts_a_refused_key():
    with webhook(in_turn(401, 401)) as hook, running(events(hook.url(), range(9000), fps=50)):
        wait_until(lambda: "takes messages again" in said())
    assert said().count("refuses the password") == 1 and hook.taken()[0]["n"] == 0


def test_certificates_are_the_systems_and_one_more():
    certificate("other")
    certificate("authority")
    tls = certificate("server", "127.0.0.1", "authority")
    Path("server.der").write_bytes(ssl.PEM_cert_to_DER_cert(Path("server.pem").read_text()))
    with webhook(tls=tls) as hook:
        def run(number, host="127.0.0.1", status=0, system="other.pem", **sink):
            url = hook.url(scheme="https").replace("127.0.0.1", host)
            return sgrun(events(url, [number], spool="kept", **sink), status=status,
                         env={**with_names(), "SSL_CERT_FILE": system}).stderr

        assert "no known authority has signed it" in run(0, status=1)
        assert "no known authority has signed it" in run(1, status=1, certificate="other.pem")
        assert "for another host" in run(2, "site.test", 1, certificate="authority.pem")
        assert "for another host" in run(3, "site.test", 1, system="authority.pem")
        assert not hook.posts
        run(4, certificate="authority.pem")
        run(5, system="authority.pem", certificate="other.pem")
        run(6, "site.test", certificate="server.der")
    assert numbers_of(hook.taken()) == list(range(7))


@pytest.mark.parametrize("url, sink, words", [
    ("ftp://HOST/Zq9.png", {}, "mqtt://, mqtts://, http:// or https://"),
    ("http://HOST/Zq9/{n}", {}, "no fields"), ("mqtt://HOST/a/{time}", {}, "no fields"),
    ("http://HOST/%04d.jpg", {}, "no fields"), ("mqtt://HOST/%d", {}, "no fields"),
    ("mqtt://HOST", {}, "needs a topic"), ("mqtt://HOST/", {}, "needs a topic"),
    ("mqtt://HOST/a/+/b", {}, "subscribing"), ("mqtt://HOST/a/#", {}, "subscribing"),
    ("mqtt://HOST/a/%23", {}, "subscribing"), ("mqtt://HOST/$SYS", {}, "start with $"),
    ("mqtt://HOST/%ff", {}, "UTF-8"), ("mqtt://HOST/a%00b", {}, "cannot be read"),
    ("mqtt://me:Zq9/x@HOST/a", {}, "cannot be read"), ("mqtt://me:1/Zq9@HOST/a", {}, "%2F"),
    ("mqtt:///a/b", {}, "no host"), ("http://HOST/Zq9 b", {}, "cannot be read"),
    ("mqtt://HOST/a", {"header": ["A: Zq9"]}, "header is for HTTP"),
    ("http://HOST/a", {"retain": True}, "retain is for MQTT"),
    ("http://HOST/a", {"header": ["A: b", "C: Zq9\r\nD: e"]}, "header 2 has a line break"),
    ("http://HOST/a", {"header": ["Zq9"]}, "a name, a colon and a value"),
    ("http://HOST/a", {"header": ["content-length: 1"]}, "length"),
    ("http://HOST/a", {"certificate": "in.jsonl"}, "not encrypted; use https"),
    ("https://HOST/a", {"certificate": "in.jsonl"}, "neither PEM nor DER"),
    ("mqtts://HOST/a", {"certificate": "none.pem"}, "No such file")])
def test_a_mistake_is_said_before_anything_is_made(url, sink, words):
    with reserved_port() as port:
        path = events(url.replace("HOST", f"127.0.0.1:{port}"), [1], **sink)
        said = sgrun(path, status=2, env=with_names()).stderr
    assert words in said and "Zq9" not in said and not Path("spool").exists()


@pytest.mark.parametrize("setting", [
    "out.pth=https://hooks.site.test/services/T1/B2/Zq9",
    "out.fps=http://site.test/api/webhook/Zq9",
    'out.headr=["Authorization: Bearer Zq9"]', 'out.header=["X-Key: Zq9"',
    "out.header=[Authorization: Bearer Zq9]", "nobody.path=https://site.test/botZq9/send"])
def test_a_mistyped_setting_shows_no_key(setting):
    assert "Zq9" not in sgrun(events("", [1]), setting, status=2).stderr


def test_what_a_message_cannot_hold_is_refused():
    with reserved_port() as port:
        sink = node("sink", path=f"http://127.0.0.1:{port}/")
        source = node("source", width=8, height=8)
        tensor = node("tensor", width=8, height=8)
        assert "cannot hold a tensor" in sgrun(chain(source, tensor, sink), status=2).stderr
        named = node("column", name="message", value="1")
        assert "would hide" in sgrun(chain(source, node("stats"), named, sink), status=2).stderr


@pytest.mark.parametrize("scheme", ["http", "mqtt", "mqtts"])
@pytest.mark.parametrize("host", ["127.0.0.1", "stuck.test"])
def test_a_server_or_a_lookup_that_hangs_does_not_hold_up_a_stop(scheme, host):
    """sgrun would name a sink that is not closed by its deadline."""
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        url = f"{scheme}://{host}:{deaf.getsockname()[1]}/t"
        with running(events(url, range(9000), fps=100), env=with_names()) as process:
            wait_until(lambda: len(spooled_numbers()) > 3)
            process.terminate()
            assert process.wait() == 0
    assert "stuck, " not in said() and f"{len(spooled_numbers())} messages wait" in said()


def test_a_host_that_is_not_found_is_an_outage():
    with running(events("mqtt://none.test/t", range(9000), fps=50), env=with_names()):
        wait_until(lambda: "its host is not found" in said() and "trying again" in said())


@pytest.mark.parametrize("seed", range(8 if SOAK else 1))
def test_no_event_is_lost_when_the_server_dies(seed):
    """It dies before an answer or after it, and for a while. The camera does not notice."""
    chance, total, taken = random.Random(seed), 10000 if SOAK else 1000, []
    deaths = sorted(chance.sample(range(total - 100), 4))

    with (reserved_port() as port,
          running(events(f"http://127.0.0.1:{port}/", range(total), 10, fps=200),
                  "--stats=stats.json") as process):
        for death in deaths:
            def judge(fields, death=death, keeps_it=chance.random() < 0.5):
                if fields["n"] < death + keeps_it:
                    taken.append(fields)
                return 200 if fields["n"] < death else None

            with webhook(judge, port=port) as hook:
                wait_until(lambda: any(not post.status for post in hook.posts[-1:]) or
                           process.poll() is not None)
        assert process.wait() == 0
        with webhook(port=port) as hook:
            sgrun(events(hook.url(""), []))
    assert numbers_of(without_repeats(taken + hook.taken())) == list(range(total))
    assert json.loads(Path("stats.json").read_text())["dropped"] == 0
