"""Whole sgrun processes on a GPU, from compressed bytes to records: jobs.py BUILD [NAME ...]

Each process prints a line for each frame. It is watched for a few seconds once it is steady, and
then stopped, so start-up is left out. SG_CLIP names 1080p H.264 with no container, in place of the
clip that is made here. count-people needs models/yolox_nano.onnx in SG_DATA."""
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
SGRUN = [Path(sys.argv[1]).resolve() / "tools/sgrun"]
DATA = Path(os.environ.get("SG_DATA", ROOT.parent / "shared/data")).resolve()
CLIP = os.environ.get("SG_CLIP") and Path(os.environ["SG_CLIP"]).resolve()
STREET = Path("/usr/share/doc/opencv-doc/examples/data/vtest.avi")


@dataclass
class Watch:
    start_up: float
    seconds: float
    cores: float
    gpu_megabytes: float
    lines: list  # each with the time when it came

    @property
    def rate(self):
        return len(self.lines) / self.seconds

    def cells(self):
        return [f"{self.rate:.0f}", f"{1000 * self.cores / self.rate:.2f}", f"{self.start_up:.1f}"]


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def gpu_megabytes():
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    try:
        return float(subprocess.check_output(query)) * 2**20 / 1e6
    except (OSError, ValueError):
        return float("nan")


def watch(command, seconds, is_ready=lambda now, line: True, mark=b'"frame"', cores=None):
    """Start-up lasts until a line `is_ready`."""
    idle, began = gpu_megabytes(), time.time()
    pin = cores and (lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:]))
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=pin) as process:
        lines = ((time.time(), line) for line in process.stdout if mark in line)

        def read_until(is_last):
            read = []
            for each in lines:
                read.append(each)
                if is_last(*each):
                    return read
            sys.exit(f"jobs.py: {command[0]} ended early")

        ready = read_until(is_ready)[-1][0]
        first = read_until(lambda now, _: now > ready + 0.5)[-1][0]
        before = cpu_seconds(process)
        read = read_until(lambda now, _: now > first + seconds)
        used, length = cpu_seconds(process) - before, read[-1][0] - first
        memory = gpu_megabytes() - idle
        process.kill()
    return Watch(ready - began, length, used / length, memory, read)


def graph(**nodes):
    Path("graph.yaml").write_text(json.dumps({"nodes": nodes}))
    return [*SGRUN, "graph.yaml"]


def included(name, params):
    return {"type": "graph", "path": str(ROOT / "graphs" / name), **params}


def table(*rows):
    for row in [rows[0], ["---"] + ["---:"] * (len(rows[0]) - 1), *rows[1:]]:
        print("|", " | ".join(row), "|")
    print(flush=True)


@functools.cache
def clip():
    """Some minutes of video, which are three seconds over and over."""
    if not CLIP:
        source = {"path": str(STREET)} if STREET.exists() else {"pattern": "traffic"}
        encoder = "video/x-raw,format=I420 ! openh264enc bitrate=3000000 gop-size=30 ! filesink"
        subprocess.run(graph(
            video={"type": "source", "frames": 90, **source},
            large={"type": "resize", "in": "video", "width": 1920, "height": 1080},
            out={"type": "sink", "in": "large", "fps": 30, "gst": encoder + " location=short.h264"})
            + ["--device=cpu"], check=True, capture_output=True)
    Path("clip.h264").write_bytes(Path(CLIP or "short.h264").read_bytes() * 100)
    return "clip.h264"


def decoding():
    bare = watch(["gst-launch-1.0", "-v", *f"filesrc location={clip()} ! h264parse ! nvh264dec ! "
                  "video/x-raw(memory:CUDAMemory) ! fakesink silent=false".split()], 2,
                 mark=b"chain")
    ours = watch(graph(find=included("motion.yaml", {"video.path": clip(), "table.path": "-"})), 2)
    table(["1080p H.264", "Frames a second", "CPU ms a frame", "Start-up s"],
          ["to motion records", *ours.cells()], ["the decoder alone", *bare.cells()])


def age(now, record):
    """A frame's utc is when its compressed bytes were due, so this includes decoding."""
    return now - datetime.fromisoformat(record["utc"].replace("Z", "+00:00")).timestamp()


def many_cameras(count, name, params):
    # The idle cudaupload loads NVDEC's plugin before any camera's clock starts.
    camera = (f"cudaupload  filesrc location={clip()} ! video/x-h264,framerate=30/1 ! h264parse ! "
              "identity sync=true")
    each = included(name, {"video.gst": camera, "video.overrun": "drop", **params})
    current, give_up_at = set(), time.time() + 15

    def all_have_caught_up(now, line):
        record = json.loads(line)
        if age(now, record) < 0.1:
            current.add(record["sink"])
        return len(current) == count or now > give_up_at

    seen = watch(graph(**{f"camera{i}": each for i in range(count)}), 3, all_have_caught_up)
    if seen.rate > 33 * count:
        sys.exit("jobs.py: the cameras are not paced; set SG_CLIP to H.264 that states its rate")
    frames, latencies = {}, []
    for now, line in seen.lines:
        record = json.loads(line)
        frames.setdefault(record["sink"], []).append(record["frame"])
        latencies.append(age(now, record))
    dropped = sum(given[-1] - given[0] + 1 - len(given) for given in frames.values())
    table(["1080p cameras at 30 fps", "Frames a second", "Dropped", "GPU MB each", "Cores each",
           "Median ms", "99% within ms", "Start-up s"],
          [f"{count} through {name}", f"{seen.rate:.0f}", f"{dropped}",
           f"{seen.gpu_megabytes / count:.0f}", f"{seen.cores / count:.3f}",
           *(f"{1000 * value:.1f}" for value in np.percentile(latencies, [50, 99])),
           f"{seen.start_up:.1f}"])


def cameras():
    many_cameras(32, "motion.yaml", {"table.path": "-"})


def people():
    model = DATA / "models/yolox_nano.onnx"
    if model.exists():
        many_cameras(8, "count-people.yaml", {"net.model": str(model), "totals.path": "-"})
    else:
        print(f"jobs.py: count-people is left out, as there is no {model}", file=sys.stderr)


def jpegs():
    os.mkdir("jpegs")
    subprocess.run(graph(video={"type": "source", "path": clip(), "frames": 50},
                         out={"type": "sink", "in": "video", "path": "jpegs/%d.jpg"})
                   + ["--device=cpu"], check=True)
    for i in range(50, 1000):
        Path(f"jpegs/{i}.jpg").write_bytes(Path(f"jpegs/{i % 50}.jpg").read_bytes())
    rows = []
    for decoder in ("gpu", "cpu"):
        params = {"video.path": "jpegs", "video.loop": True, "video.decoder": decoder}
        command = graph(find=included("color-stats.yaml", {**params, "out.path": "-"}))
        rows.append([f"decoder: {decoder}", *watch(command, 1, cores=2).cells()])
    table([f"1,000 JPEGs of {Path('jpegs/0.jpg').stat().st_size // 1000} kB to colour statistics, "
           "on two cores", "Frames a second", "CPU ms a frame", "Start-up s"], *rows)
    compare_jpeg_decoders()


def compare_jpeg_decoders():
    os.mkdir("photos")
    for i, path in enumerate([*Path("jpegs").glob("?.jpg"), *(DATA / "jpeg").glob("*.jpg")]):
        os.symlink(path.resolve(), f"photos/{i}.jpg")
    for decoder in ("cpu", "gpu"):
        os.mkdir(decoder)
        subprocess.run(graph(
            photo={"type": "source", "path": "photos", "decoder": decoder, "on-error": "skip"},
            out={"type": "sink", "in": "photo", "path": decoder + "/{name}.npy"}),
            capture_output=True)
    gaps = [np.abs(np.load(path).astype(np.int16) - np.load(Path("gpu", path.name)))
            for path in Path("cpu").iterdir()]
    table(["nvJPEG beside libjpeg", "Pictures that differ", "Largest mean", "Largest difference"],
          [f"{len(gaps)} pictures", f"{sum(gap.any() for gap in gaps)}",
           f"{max(gap.mean() for gap in gaps):.2g}", f"{max(gap.max() for gap in gaps)}"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for job in (decoding, cameras, people, jpegs):
            if job.__name__ in sys.argv[2:] or not sys.argv[2:]:
                job()
