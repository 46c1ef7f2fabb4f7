"""Whole sgrun processes on a GPU, from compressed bytes to records: jobs.py BUILD [NAME ...]

Each is watched for a few seconds once it is steady, and then stopped, so start-up is left out."""
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from watching import DATA, clip, graph, included, table, watch


def decoding():
    bare = watch(["gst-launch-1.0", "-v", *f"filesrc location={clip()} ! h264parse ! nvh264dec ! "
                  "video/x-raw(memory:CUDAMemory) ! fakesink silent=false".split()], 2,
                 mark=b"chain")
    ours = watch(graph(find=included("motion.yaml", {"video.path": clip(), "table.path": "-"})), 2)
    table(["1080p H.264", "Frames a second", "CPU ms a frame", "Start-up s"],
          ["to motion records", *ours.cells()], ["the decoder alone", *bare.cells()])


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
        for job in (decoding, jpegs):
            if job.__name__ in sys.argv[2:] or not sys.argv[2:]:
                job()
