"""sgrun --serve: who may ask, and what the answers hold."""
import concurrent.futures
import contextlib
import json
import re
import socket
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from networks import always
from served import drawn_camera, require_server, served
from support import (GRAPHS, SANITIZED, graph, lines_of, long_when_sanitized, node, noise,
                     packaged, require_gstreamer, save_frames, sgrun, wait_until)

GUARDED = ["/", "/page.js", "/metrics", "/api/stats", "/api/nodes", "/api/nodes/video/latest",
           "/nothing"]


def picture(answer):
    assert (answer.code, answer.headers["Content-Type"]) == (200, "image/jpeg"), answer.body
    return cv2.imdecode(np.frombuffer(answer.body, np.uint8), cv2.IMREAD_UNCHANGED)


def masks():
    return graph(video=drawn_camera(), gray=node("blur-gray", "video"),
                 mask=node("binarize", "gray", level=100), out=node("sink", "mask"))


def raw(site, request):
    """All that comes back, until the server hangs up."""
    with socket.create_connection(("127.0.0.1", site.port), 30) as client:
        with contextlib.suppress(ConnectionError):
            client.sendall(request)
            return b"".join(iter(lambda: client.recv(65536), b""))
    return b""


def test_it_listens_on_loopback_alone_and_draws_a_new_token_each_time():
    with served(masks()) as one, served(masks(), log="other") as other:
        listening = [line.split()[1] for line in lines_of("/proc/net/tcp")
                     if line.split()[3] == "0A" and line.split()[1].endswith(f":{one.port:04X}")]
        assert listening == [f"0100007F:{one.port:04X}"]
        assert one.token != other.token and len(one.token) == 32
        assert other.ask("/", Authorization=f"Bearer {one.token}").code == 401


def test_everything_but_health_needs_the_token():
    with served(masks(), variables={"SG_TOKEN": "a+b/c=d"}) as site:
        assert site.token == "a+b/c=d"
        for path in GUARDED:
            for wrong in (None, "Bearer ", "Bearer a+b/c=", "Bearer a+b/c=dd", "Basic a+b/c=d",
                          "Bearer " + "a" * 999):
                assert site.ask(path, Authorization=wrong).code == 401, (path, wrong)
            assert site.ask(path).code == (404 if path == "/nothing" else 200)
        path = "/api/nodes/mask/params/level"
        assert site.ask(path, "PUT", "9", Authorization=None).code == 401
        assert site.nodes()["mask"]["params"]["level"]["value"] == 100
        assert site.ask("/health", Authorization=None)[::2] == (200, b"ok\n")


def test_the_printed_url_gives_a_cookie_which_is_enough_from_then_on():
    with served(masks(), variables={"SG_TOKEN": "a+b/c=d"}) as site:
        query = site.url[site.url.index("?"):]
        page = site.ask("/" + query, Authorization=None)
        cookie, *rules = page.headers["Set-Cookie"].split("; ")
        assert page.code == 200 and rules == ["HttpOnly", "SameSite=Strict"]
        assert site.ask("/api/nodes", Authorization=None, Cookie=cookie).code == 200
        assert site.ask("/api/nodes", Authorization=None, Cookie=cookie[:-1]).code == 401
        assert site.ask("/api/nodes" + query, Authorization=None).code == 401
        assert "Set-Cookie" not in site.ask("/?token=wrong", Authorization=None).headers
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
        assert not [name for name in page.headers if name.startswith("Access-Control")]


def test_a_foreign_host_or_origin_is_refused_even_with_the_token():
    with served(masks(), variables={"SG_HOST": "cameras.example"}) as site:
        own = f"127.0.0.1:{site.port}"
        for host in ("evil.example", f"evil.example:{site.port}", "127.0.0.1.evil.example",
                     "localhost.evil.example", "localhost:80@evil.example", "192.0.2.1", "",
                     "[::1]evil", "cameras.example.evil.example"):
            assert {site.ask(path, Host=host).code for path in [*GUARDED, "/health"]} == {403}, host
        for host in (own, "localhost:9000", "LOCALHOST", "[::1]:1", "cameras.example"):
            assert site.ask("/api/nodes", Host=host, Origin=f"https://{host}").code == 200, host
        for origin in ("http://evil.example", "null", "http://127.0.0.1:1", f"http://{own}0",
                       f"ftp://{own}", ""):
            assert site.ask("/api/nodes", Origin=origin).code == 403, origin
            assert site.ask("/api/nodes/mask/params/level", "PUT", "9", Origin=origin).code == 403
        assert b" 403 " in raw(site, b"GET /health HTTP/1.0\r\n\r\n")


def test_the_page_fetches_nothing_from_elsewhere():
    with served(masks()) as site:
        for file in (GRAPHS.parent / "tools/server/page").iterdir():
            assert site.ask(f"/{file.name}").body == file.read_bytes()
            text = file.read_text().replace("http://www.w3.org/2000/svg", "")
            assert not re.search(r"https?:|innerHTML|insertAdjacentHTML|\beval\b", text), file
        assert site.ask("/../../../etc/passwd").code == 404


@pytest.mark.parametrize("address", ["x", "", "65536", ":80", "localhost:", "-1", "1 2"])
def test_a_wrong_address_is_bad_usage(address):
    require_server()
    assert "HOST:PORT" in sgrun(masks(), f"--serve={address}", status=2).stderr


def test_a_port_that_is_taken_or_an_unusable_token_stops_the_start():
    with served(masks()) as site:
        assert "another port" in sgrun(masks(), f"--serve={site.port}", status=1).stderr
    said = sgrun(masks(), "--serve=0", status=2, env={"SG_TOKEN": "two words"}).stderr
    assert "SG_TOKEN" in said and "two words" not in said


@long_when_sanitized
def test_bodies_connections_and_idle_time_have_limits():
    with served(masks()) as site, contextlib.ExitStack() as stack:
        head = ("PUT /api/nodes/mask/params/level HTTP/1.1\r\nHost: localhost\r\n"
                f"Authorization: Bearer {site.token}\r\n").encode()
        assert b" 413 " in raw(site, head + b"Content-Length: 65537\r\n\r\n")
        chunks = (b"1000\r\n" + b" " * 4096 + b"\r\n") * 17
        assert b" 200 " not in raw(site, head + b"Transfer-Encoding: chunked\r\n\r\n" + chunks)
        assert b" 200 " not in raw(site, head + b"Long: " + b"x" * 40000 + b"\r\n\r\n")
        assert site.ask("/api/nodes/mask/params/level", "PUT", "9".ljust(65536)).code == 200

        idle = [stack.enter_context(socket.create_connection(("127.0.0.1", site.port), 60))
                for _ in range(300)]
        tasks = Path(f"/proc/{site.process.pid}/task")
        wait_until(lambda: len(list(tasks.iterdir())) >= 256)
        assert len(list(tasks.iterdir())) < 300
        assert all(client.recv(1) == b"" for client in idle[:256])
        site.wait_until_well()


def test_the_nodes_come_with_their_wires_devices_times_and_params(device):
    with served(masks(), device=device) as site:
        wait_until(lambda: "seconds" in site.nodes()["gray"])
        nodes = site.nodes()
        assert list(nodes) == ["video", "gray", "mask", "out"]
        assert nodes["gray"]["inputs"] == [{"name": "image", "node": "video"}]
        assert nodes["gray"]["device"] == device + ":0" * (device != "cpu")
        assert nodes["out"]["device"] == "cpu" and 0 < nodes["gray"]["seconds"] < 1
        assert nodes["mask"]["outputs"][0]["shape"] == "gray8 320x180"
        level = nodes["mask"]["params"]["level"]
        assert (level["value"], level["fixed"], level["max"]) == (100, False, 65535)
        assert site.ask("/api/nodes?part=nobody").code == 404


def test_a_param_changes_or_is_refused_with_the_reason(device):
    with served(masks(), device=device) as site:
        text = Path("graph.yaml").read_text()
        assert picture(site.latest("mask")).mean() > 20
        assert site.put("mask", "level", 255).code == 200
        wait_until(lambda: picture(site.latest("mask")).max() == 0)
        assert site.nodes()["mask"]["params"]["level"]["was"] == 100
        for name, key, value, reason in [
                ("mask", "level", 256, "255"), ("mask", "level", "much", "level"),
                ("mask", "level", None, "takes a number"), ("mask", "level", {}, "takes a number"),
                ("mask", "level", "1\0x", "takes a number"), ("mask", "levl", 1, "level"),
                ("gray", "size", 4, "odd"), ("out", "path", "x.png", "cannot change"),
                ("video", "gst", "fakesrc", "cannot change"), ("mask", "in", "video", "cannot"),
                ("mask", "tap", "x.png", "cannot"), ("mask", "", [1], "an object"),
                ("mask", "", {"level": 1, "invert": "perhaps"}, "true or false")]:
            answer = site.put(name, key, value)
            assert answer.code == 400 and reason in answer.body.decode(), (key, value, answer.body)
        for body in ("", "1 2", "{", "'1'", b"1\0", b'"\xff"'):
            assert site.ask("/api/nodes/mask/params/level", "PUT", body).code == 400, body
        assert site.put("nobody", "level", 1).code == 404
        assert site.ask("/api/nodes/mask/params/level").code == 405
        assert site.ask("/metrics", "POST").code == 405
        assert site.nodes()["mask"]["params"]["level"]["value"] == 255
    assert Path("graph.yaml").read_text() == text and not list(Path().glob("*.png"))


def test_a_real_picture_is_what_each_node_makes_of_it_fused_or_not(device):
    photo = packaged("opencv/messi5.jpg")[0]
    path = graph(photo=node("source", path=str(photo), loop=True, fps=50),
                 dark=node("expr", "photo", value="in / 2"),
                 lit=node("expr", "dark", value="in + 9"), out=node("sink", "lit"),
                 deep=node("expr", "photo", value="in.g * 4", format="gray16"))
    with served(path, device=device) as site:
        assert site.nodes()["dark"]["step"] == "dark + lit"
        original = cv2.imread(str(photo)).astype(float)
        for name, expected in (("photo", original), ("dark", original / 2),
                               ("out", original / 2 + 9)):
            assert np.abs(picture(site.latest(name)) - expected).mean() < 2.5, name
        assert site.nodes()["deep"]["reason"] == "nothing reads it"
        assert np.corrcoef(picture(site.latest("deep")).flat, original[..., 1].flat)[0, 1] > 0.99


@pytest.mark.sampled
@pytest.mark.parametrize("kind", "gray8 gray16 bgr rgba argb nv12 i420 yuy2 f32 f32x3 lab".split())
def test_every_format_is_shown_in_each_size(kind):
    path = graph(video=drawn_camera("chart", width=1920, height=1080, fps=20),
                 odd=node("convert", "video", format=kind), out=node("sink", "odd"))
    with served(path) as site:
        shown = [picture(site.latest("odd", query))
                 for query in ("?size=small", "?size=medium", "")]
        assert [each.shape[:2] for each in shown] == [(360, 640), (540, 960), (1080, 1920)]
        assert shown[0].std() > 10 and site.latest("odd", "?size=huge").code == 400


def test_tables_records_and_what_nothing_reads_are_json_and_reset_no_count(device):
    path = graph(video=drawn_camera(fps=120), find=node("graph", "video", path="motion.yaml"),
                 tracks=node("track", "find.moving"), levels=node("histogram", "find.gray"),
                 door=node("zone", "tracks", line=[[160, 0], [160, 180]]),
                 log=node("sink", "door.totals", path="totals.jsonl"),
                 never=node("expr", "tracks", value="count(in) < 0"),
                 rare=node("stats", {"image": "video", "when": "never"}), out=node("sink", "rare"))
    with served(path, device=device) as site, concurrent.futures.ThreadPoolExecutor() as pool:
        held_back = pool.submit(site.latest, "rare") if device == "cpu" else None
        wait_until(lambda: site.latest("door").json()["entered"])
        assert sum(site.latest("levels").json()["bins"]) == 320 * 180
        assert site.latest("door.events").json()["rows"] is not None
        assert site.latest("door.outline").json()["rows"][0]["ax"] == 160
        wait_until(lambda: any(row["id"] for row in site.latest("tracks").json()["rows"]))
        totals = site.latest("log").json()
        assert site.latest("door.nothing").code == site.latest("nobody").code == 404
        assert site.latest("video.stream").code == 409
        assert not held_back or held_back.result()[::2] == (503, b"it is held back\n")
    logged = [json.loads(line) for line in lines_of("totals.jsonl")]
    assert logged[totals["frame"]]["entered"] == totals["entered"]
    assert [each["entered"] for each in logged] == sorted(each["entered"] for each in logged)


def test_a_models_input_is_a_picture_and_its_output_the_first_numbers():
    model = always({"y": np.float32([[0.25, 0.75]])})
    path = graph(video=drawn_camera(), input=node("tensor", "video"),
                 net=node("infer", "input", model=str(model)), out=node("sink", "net"))
    with served(path) as site:
        assert picture(site.latest("input")).std() > 5
        assert site.latest("net").json()["first"] == [0.25, 0.75]


def test_no_answer_holds_a_password():
    require_gstreamer()
    with socket.create_server(("127.0.0.1", 0)) as unused:
        host = "127.0.0.1:%d" % unused.getsockname()[1]
    path = graph(a=node("source", path=f"rtsp://admin:SECRET@{host}/SECRET?x=SECRET"),
                 b=node("source", gst=f"rtspsrc location=rtsp://{host}/ user-pw=SECRET",
                        reconnect=True),
                 c=drawn_camera(), light=node("stats", "c"),
                 tell=node("sink", "light", path=f"http://me:SECRET@{host}/SECRET",
                           header=["Authorization: Bearer SECRET"]))
    with served(path, well=False, variables={"no_proxy": "127.0.0.1"}) as site:
        wait_until(lambda: [part["state"] for part in site.parts().values()]
                   == ["lost", "lost", "running"])
        answers = [site.ask(path) for path in ("/health", "/metrics", "/api/stats", "/api/nodes")]
        answers += [site.latest("a"), site.put("a", "path", "x"), site.put("tell", "header", [])]
        assert not [answer.body for answer in answers if b"SECRET" in answer.body]
        assert answers[0].code == answers[4].code == 503 and b"a is lost" in answers[0].body
        assert site.nodes()["a"]["params"]["path"]["value"] == f"rtsp://admin:*@{host}/*"
        assert site.ask("/health", Authorization=None)[::2] == (503, b"not ok\n")


def test_viewers_that_stall_or_crowd_cost_no_frame(device):
    """The camera is slow enough for a busy test machine; tests/bench/viewers.py has fast ones."""
    folder = save_frames([noise(720, 1280, 3)])
    path = graph(video=node("source", path=folder, loop=True, fps=2 if SANITIZED else 5),
                 dark=node("expr", "video", value="in / 2"),
                 lit=node("expr", "dark", value="in + 9"), light=node("stats", "lit"),
                 log=node("sink", "light", path="log.jsonl"))
    with served(path, device=device) as site, contextlib.ExitStack() as stack:
        for _ in range(50):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect(("127.0.0.1", site.port))
            client.sendall(("GET /api/nodes/video/latest HTTP/1.1\r\nHost: localhost\r\n"
                            f"Authorization: Bearer {site.token}\r\n\r\n").encode() * 9)
        with concurrent.futures.ThreadPoolExecutor(50) as pool:
            asked = [("video", "dark")[i % 2] for i in range(150)]
            assert set(pool.map(lambda name: site.latest(name, "?size=small").code, asked)) == {200}
        began = time.monotonic()
        assert site.parts()["video"]["dropped"] == 0
        site.stop()
        assert time.monotonic() - began < 5
    frames = [json.loads(line)["frame"] for line in lines_of("log.jsonl")]
    assert frames == list(range(len(frames)))
