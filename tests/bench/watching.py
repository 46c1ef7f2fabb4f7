"""Watching a whole process that prints a line for each frame, for the benchmarks that start sgrun.

The build folder is the program's first argument. SG_CLIP names 1080p H.264 at 30 frames a second
with no container and no B-frames, in place of the clip that is made here."""
import functools
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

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
            sys.exit(f"{command[0]} ended early")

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
    """A row may be a function that measures it."""
    for row in [rows[0], ["---"] + ["---:"] * (len(rows[0]) - 1), *rows[1:]]:
        print("|", " | ".join(row() if callable(row) else row), "|", flush=True)
    print(flush=True)


@functools.cache
def clip():
    """Some minutes of video, which are three seconds of a street over and over."""
    if not CLIP:
        subprocess.run(f"ffmpeg -v error -i {STREET} -frames:v 90 -r 30 -vf "
                       "scale=1920:1080,settb=1/30,setpts=N -c:v libx264 -preset veryfast -bf 0 "
                       "-g 30 -b:v 3M short.h264".split(), check=True)
    Path("clip.h264").write_bytes(Path(CLIP or "short.h264").read_bytes() * 100)
    return "clip.h264"
