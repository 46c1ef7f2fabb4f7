"""Recording 32 cameras of 1080p as they come, beside ffmpeg -c copy: recording.py BUILD [recording]

The cameras send H.264 of 4 Mbit/s over RTSP on loopback. Both sides take it by TCP, and write
fragmented MP4 in segments. Memory is the sum of the processes' proportional shares, so that
ffmpeg's libraries count once."""
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from watching import ROOT, STREET, cpu_seconds, graph, table

sys.path.append(str(ROOT / "tests/cli"))
from looping_camera import Reel, looping_camera  # noqa: E402
from support import ffmpeg  # noqa: E402

CAMERAS, RATE, SETTLING, SECONDS = 32, 30, 12, 20


def megabytes_held(process, kind="Pss:"):
    fields = Path(f"/proc/{process.pid}/smaps_rollup").read_text().split()
    return int(fields[fields.index(kind) + 1]) * 1024 / 1e6


def megabytes_in(folder):
    return sum(path.stat().st_size for path in Path(folder).rglob("*.mp4")) / 1e6


@contextlib.contextmanager
def settled(commands):
    processes = [subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                 for command in commands]
    try:
        time.sleep(SETTLING)
        yield processes
        assert all(process.poll() is None for process in processes)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def measure(commands, folder):
    with settled(commands) as processes:
        used, written = sum(map(cpu_seconds, processes)), megabytes_in(folder)
        time.sleep(SECONDS)
        return [(sum(map(cpu_seconds, processes)) - used) / SECONDS,
                sum(map(megabytes_held, processes)), (megabytes_in(folder) - written) / SECONDS]


def ours(url):
    nodes = {}
    for index in range(CAMERAS):
        nodes[f"video{index}"] = {"type": "source", "path": url}
        nodes[f"film{index}"] = {"type": "sink", "in": f"video{index}.stream", "segment": 10,
                                 "path": f"ours/{index}/{{time}}.mp4"}
    return measure([graph(**nodes) + ["--device=cpu"]], "ours")


def peers(url):
    os.mkdir("peers")
    return measure([f"ffmpeg -v error -rtsp_transport tcp -i {url} -c copy -f segment "
                    "-segment_time 10 -segment_format_options frag_duration=500000:"
                    f"movflags=empty_moov peers/{index}-%d.mp4".split()
                    for index in range(CAMERAS)], "peers")


def held_for(url, before):
    """The event never comes."""
    command = graph(video={"type": "source", "path": url}, light={"type": "stats", "in": "video"},
                    event={"type": "expr", "in": "light", "value": "frame < 0"},
                    clip={"type": "sink", "in": {"value": "video.stream", "when": "event"},
                          "path": "{time}.mp4", "before": before})
    with settled([command + ["--device=cpu", "--in-flight=1"]]) as [process]:
        time.sleep(5)
        return megabytes_held(process, "Anonymous:")


def main():
    os.environ["no_proxy"] = "127.0.0.1"
    ffmpeg(f"-r {RATE} -i {STREET} -frames:v {4 * RATE} -s 1920x1080 "
           f"-c:v libx264 -preset ultrafast -g {2 * RATE} -b:v 4M -maxrate 4M -bufsize 4M",
           "film.mkv")
    with looping_camera(Reel("film.mkv", RATE)) as address:
        url = f"rtsp://{address}/"
        we, they = ours(url), peers(url)
        table([f"{CAMERAS} cameras", "Cores", "MB of memory", "MB/s written"],
              ["streamgraph", *(f"{each:.2f}" for each in we)],
              ["ffmpeg", *(f"{each:.2f}" for each in they)],
              ["ratio", *(f"{a / b:.2f}" for a, b in zip(we, they))])
        print(f"Ten seconds of before take {held_for(url, 10) - held_for(url, 0):.1f} MB.")


if __name__ == "__main__" and ("recording" in sys.argv[2:] or not sys.argv[2:]):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
