"""No message shows a secret, however it and the URL around it are spelt."""
import os
import random
import subprocess

import pytest

from servers import serving
from support import SGRUN, chain, node, require_gstreamer, sgrun

SEEDS, SPELLINGS = 40 if os.environ.get("SG_SOAK") else 4, 40
# A secret is made of these, with signs between them. No message has one for another reason.
PIECES = ["Zq9", "xK7", "Wv3", "83517"]
SIGNS = [*"!#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\" ", "%40", "://", "é", ""]
WORDS = ["password", "passwd", "pass", "pwd", "pw", "passphrase", "secret", "token", "key", "auth",
         "credentials", "signature", "psk"]


def draw_secret(chance):
    pieces = chance.choices(PIECES, k=chance.randint(1, 4))
    return "".join(piece + chance.choice(SIGNS) for piece in pieces[1:]) + pieces[0]


def draw_key(chance):
    word = chance.choice(WORDS)
    joint = chance.choice(["-", "_", ""])
    key = joint.join([*chance.sample(["user", "api", "access", "x", "proxy"], chance.randint(0, 2)),
                      word])
    return chance.choice([key, key.upper(), key.title()])


def draw_url(chance, host):
    """Only a proper URL makes a connection, and so those have a scheme that is known here."""
    secret = draw_secret(chance)
    start = chance.choice(["rtspt://", "rtspt://", "http://", "rtspt:/", "rtspt:", "rtspt//",
                           "rtspt:\\\\", "rtspt:///", "rtps://", " rtspt://", "://", "//", ""])
    if chance.random() < 0.6:
        # A client would take what stands before one of these for the host, and look it up.
        if start in ("rtspt://", "http://", " rtspt://") and set(secret) & set("/?#@\\"):
            start = "none://"
        user = chance.choice(["admin", "", "a.b", "first last"])
        return f"{start}{user}:{secret}@{host}{chance.choice(['', '/', '/live?channel=1'])}"
    key = chance.choice([draw_key(chance), "p", "loginpas", "sig", "usr.code"])
    return (f"{start}{host}/live{chance.choice(['?', '?channel=1&', '?a=1;'])}{key}={secret}"
            f"{chance.choice(['', '&stream=0'])}")


def draw_property(chance):
    secret = draw_secret(chance)
    escaped = secret.replace("\\", "\\\\").replace('"', '\\"').replace("'", "\\'")
    value = chance.choice([secret, f'"{escaped}"', f"'{escaped}'"])
    return f"{chance.choice(['user-pw', draw_key(chance)])}{chance.choice(['=', ' = '])}{value}"


def draw_setting(chance, host):
    url = draw_url(chance, host)
    return chance.choice([
        f"n0.path={url}", f"n0.path={url}", f"n1.path={url}", f"n0.pth={url}", f"n0.fps={url}",
        f"n0.gst=rtspsrc location=rtspt://{host}/ {draw_property(chance)}",
        f"n0.gst=rtspsrc location=rtspt://{host}/ {draw_property(chance)} ! fakesink",
        f"n1.gst=nosuchsink {draw_property(chance)} sync=false",
        f"n0.gst=nosuchsrc location={url}"])


@pytest.fixture
def host(monkeypatch):
    """It hangs up on RTSP, and refuses any password for HTTP."""
    require_gstreamer()
    monkeypatch.setenv("no_proxy", "*")

    def refuse(request, client):
        if "HTTP/" in request:
            client.sendall(b"HTTP/1.0 401 No\r\nContent-Length: 0\r\n\r\n")
    with serving(refuse) as address:
        yield address


def camera_graph():
    return chain(node("source", width=8, height=8, reconnect=False, timeout=1), node("sink"))


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.sampled
def test_no_spelling_of_a_secret_is_shown(host, seed):
    chance, path, leaks = random.Random(seed), camera_graph(), []
    for _ in range(SPELLINGS):
        setting = draw_setting(chance, host)
        done = subprocess.run([SGRUN, path, setting, "--device=cpu"], capture_output=True,
                              text=True, errors="replace", timeout=60)
        assert done.returncode in (1, 2), setting
        if any(piece in done.stdout + done.stderr for piece in PIECES):
            leaks.append((setting, done.stderr))
    assert not leaks


def test_a_message_still_says_which_camera(host):
    said = sgrun(camera_graph(), f"n0.path=rtspt://admin:Zq9@{host}/live?channel=2&pw=Zq9",
                 status=1).stderr
    assert f"rtspt://admin:*@{host}/live?channel=2&pw=*: " in said
