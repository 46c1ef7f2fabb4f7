"""What the tests of messages share: events to send, a webhook, and a spool's bytes."""
import contextlib
import json
import os
import re
import struct
import time
import zlib
from pathlib import Path
from typing import NamedTuple

import pytest

from broker import MOSQUITTO, fields_of
from servers import serving
from support import BUILD, graph, node

SOAK = bool(os.environ.get("SG_SOAK"))
needs_module = pytest.mark.skipif(not (BUILD / "nodes/messages/messages.so").exists(),
                                  reason="built without MQTT and HTTP")
# A machine that only runs the GPU's tests may lack it.
needs_broker = pytest.mark.skipif(bool(os.environ.get("SG_TEST_NEED_GPU")) and not MOSQUITTO,
                                  reason="no mosquitto")


def events(url, numbers, per_frame=1, text=None, fps=0, loop=False, **sink):
    """A graph that sends a row for each number, or has one frame with none. With `fps` it is
    live, and a camera sets the pace."""
    rows = [{"n": n, **({"text": text} if text else {})} for n in numbers]
    frames = [rows[at:at + per_frame] for at in range(0, len(rows), per_frame)]
    nodes = {"in": node("source", path="in.jsonl", loop=loop)}
    if fps:
        nodes |= {"camera": node("source", pattern="page", width=8, height=8, fps=fps, loop=True),
                  "light": node("stats", "camera"),
                  "paced": node("filter", {"rows": "in", "light": "light"},
                                where="count(light) > 0")}
    if not frames:
        frames, nodes["none"] = [[{"n": 0}]], node("filter", "in", where="n < 0")
    Path("in.jsonl").write_text("".join(json.dumps({"rows": each}) + "\n" for each in frames))
    return graph(**nodes, out=node("sink", list(nodes)[-1], path=url, **sink))


def numbers_of(messages):
    return [message["n"] for message in messages]


def said():
    return Path("said").read_text()


def spooled(folder="spool"):
    """The bytes of the segments, which a run may be deleting."""
    content = b""
    for path in sorted(Path(folder).glob("*/*.messages")):
        with contextlib.suppress(FileNotFoundError):
            content += path.read_bytes()
    return content


def spooled_numbers(folder="spool"):
    return [int(n) for n in re.findall(rb'"n":(\d+)[,}]', spooled(folder))]


def record(number, payload, kind=1):
    """As docs/messages.md has it."""
    rest = struct.pack("<QII", number, len(payload), kind) + payload
    return b"\xffSGM" + struct.pack("<I", zlib.crc32(rest)) + rest


def with_names():
    """An environment with the made-up hosts of tests/plugins/names.c, and with none of the
    system's certificates, which are slow to load."""
    return {**os.environ, "LD_PRELOAD": str(BUILD / "tests/names.so"), "SSL_CERT_FILE": os.devnull,
            "ASAN_OPTIONS": "verify_asan_link_order=0:" + os.environ.get("ASAN_OPTIONS", "")}


class Post(NamedTuple):
    head: str
    body: bytes
    status: int
    time: float


class Webhook:
    """judge(fields) gives a status, perhaps with more lines of the head, or None to hang up."""

    def __init__(self, judge):
        self.judge, self.posts, self.address = judge, [], None

    def answer(self, head, client, stream):
        size = int(re.search(r"(?i)content-length: (\d+)", head)[1])
        if len(body := stream.read(size)) < size:
            return False
        status, _, more = str(self.judge(fields_of(body)) or "0").partition("\n")
        self.posts.append(Post(head, body, int(status), time.monotonic()))
        if int(status):
            lines = [f"HTTP/1.1 {status} X", *more.splitlines(), "Content-Length: 2", "", "ok"]
            client.sendall("\r\n".join(lines).encode())
        return int(status)

    def url(self, path="hook", scheme="http"):
        return f"{scheme}://{self.address}/{path}"

    def taken(self):
        return [fields_of(post.body) for post in self.posts[:] if post.status == 200]


@contextlib.contextmanager
def webhook(judge=lambda fields: 200, tls=None, port=0):
    hook = Webhook(judge)
    with serving(hook.answer, tls, port, with_stream=True) as hook.address:
        yield hook
