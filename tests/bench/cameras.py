"""How many 1080p cameras one sgrun process carries on a GPU: cameras.py BUILD [NAME ...]

The cameras are RTP streams on loopback, which other processes send. A frame's latency lasts from
when its packets came until its record is read here. The detector is models/yolox_nano.onnx in
SG_DATA, after tools/free-batch."""
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import numpy as np

from watching import DATA, ROOT, clip, graph, included, table, watch

RATE, FIRST_PORT, SENDERS = 30, 20000, 8
SECONDS = 3
# After the last camera has started. A model makes its larger batches only then.
SETTLING, MODELS_SETTLING = 5, 11
MODEL = DATA / "models/yolox_nano.onnx"
HEADER = ["1080p cameras at 30 fps", "Frames a second", "Dropped", "Slowest camera's rate",
          "Median ms", "99% within ms", "Cores", "GPU MB", "First record s", "All started s"]


def camera(number):
    return (f"udpsrc address=127.0.0.1 port={FIRST_PORT + number} buffer-size=4000000 ! "
            "application/x-rtp,media=video,encoding-name=H264,clock-rate=90000 ! rtph264depay ! "
            "h264parse ! queue")


@contextlib.contextmanager
def sending(count):
    def sender(first):
        clients = ",".join(f"127.0.0.1:{FIRST_PORT + i}" for i in range(first, count, SENDERS))
        return subprocess.Popen(
            f"gst-launch-1.0 -q filesrc location={clip()} ! video/x-h264,framerate={RATE}/1 ! "
            "h264parse ! video/x-h264,alignment=au ! identity sync=true ! rtph264pay mtu=60000 "
            f"config-interval=-1 ! multiudpsink sync=false clients={clients}".split())

    senders = []
    try:
        # Cameras do not share a clock, so their key frames are spread over the second.
        for first in range(min(count, SENDERS)):
            senders.append(sender(first))
            time.sleep(1 / SENDERS)
        yield
    finally:
        for each in senders:
            each.kill()
            each.wait()


def watch_cameras(count, command, name_in, mark, settling=SETTLING):
    """Also gives the time by which each camera had been heard of."""
    heard = {}

    def have_settled(now, line):
        heard.setdefault(name_in(line), now - began)
        if now > began + 60:
            sys.exit(f"cameras.py: only {len(heard)} of {count} cameras have started")
        return len(heard) == count and now > began + max(heard.values()) + settling

    with sending(count):
        began = time.time()
        return watch(command, SECONDS, have_settled, mark), sorted(heard.values())


def measure(count, name, params, settling=SETTLING, label=""):
    params = {"video.overrun": "drop", **params}
    each = {f"camera{i}": included(name, {"video.gst": camera(i), **params}) for i in range(count)}
    seen, heard = watch_cameras(count, graph(**each), lambda line: json.loads(line)["sink"],
                                b'"frame"', settling)
    frames, latencies = defaultdict(list), []
    for now, line in seen.lines:
        record = json.loads(line)
        frames[record["sink"]].append(record["frame"])
        came = datetime.fromisoformat(record["utc"].replace("Z", "+00:00")).timestamp()
        latencies.append(now - came)
    dropped = sum(given[-1] - given[0] + 1 - len(given) for given in frames.values())
    slowest = min(map(len, frames.values())) if len(frames) == count else 0
    return [f"{count} through {Path(name).stem}{label}", f"{seen.rate:.0f}", f"{dropped}",
            f"{slowest / seen.seconds:.1f}",
            *(f"{1000 * value:.1f}" for value in np.percentile(latencies, [50, 99])),
            f"{seen.cores:.2f}", f"{seen.gpu_megabytes:.0f}", f"{heard[0]:.1f}", f"{heard[-1]:.1f}"]


def motion(count):
    return measure(count, "motion.yaml", {"table.path": "-"})


def people(count, model, label="", **params):
    return measure(count, "count-people.yaml",
                   {"net.model": str(model), "totals.path": "-", **params},
                   MODELS_SETTLING if count > 1 else 1, label)


def decoders(count):
    """Each says twice a second how many frames it has given. A line for each would slow it."""
    each = " ".join(f"{camera(i)} ! nvh264dec ! video/x-raw(memory:CUDAMemory) ! fpsdisplaysink "
                    f"video-sink=fakesink text-overlay=false sync=false name=camera{i}"
                    for i in range(count))
    seen, heard = watch_cameras(count, ["gst-launch-1.0", "-v", *each.split()],
                                lambda line: line.split(b":")[2], b"rendered")
    counts = defaultdict(list)
    for now, line in seen.lines:
        counts[line.split(b":")[2]].append((now, int(re.search(rb"rendered: (\d+)", line)[1])))
    rates = [(said[-1][1] - said[0][1]) / (said[-1][0] - said[0][0]) for said in counts.values()]
    return [f"{count} decoders alone", f"{sum(rates):.0f}", "", f"{min(rates):.1f}", "", "",
            f"{seen.cores:.2f}", f"{seen.gpu_megabytes:.0f}", "", ""]


def detector(name, *options):
    subprocess.run([sys.executable, ROOT / "tools/free-batch", MODEL, name, *options], check=True,
                   stdout=subprocess.DEVNULL)
    return Path(name).resolve()


def peers(*models):
    ran = subprocess.run([sys.executable, ROOT / "tests/bench/camera_peer.py", *models, clip()],
                         stdout=subprocess.PIPE)
    if ran.returncode:
        print("cameras.py: the peers are left out; they need PyTorch, torchvision, onnxruntime-gpu "
              "and PyNvVideoCodec", file=sys.stderr)
        return
    rates = json.loads(ran.stdout.splitlines()[-1])
    table(["Peers", "Frames a second", f"Cameras at {RATE} fps"],
          *([name, f"{rates[key]:.0f}", f"{rates[key] // RATE:.0f}"] for key, name in (
              ("model", "the model alone, in batches of 32"),
              ("half", "the same in fp16"),
              ("loop", "a loop of PyNvVideoCodec, PyTorch and ONNX Runtime"))))


def main(names):
    if "cameras" in names:
        table(HEADER, lambda: decoders(150), lambda: motion(150), lambda: motion(200))
    if "people" in names and not MODEL.exists():
        print(f"cameras.py: count-people is left out, as there is no {MODEL}", file=sys.stderr)
    elif "people" in names:
        model, half = detector("batch.onnx"), detector("half.onnx", "--fp16")
        table(HEADER, lambda: people(1, model), lambda: people(120, model),
              lambda: people(150, model, ", `every: 3`", **{"input.every": 3}),
              lambda: people(150, half, ", in fp16"), lambda: people(200, model))
        peers(model, half)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(sys.argv[2:] or ["cameras", "people"])
