"""The Python package beside the C API, and beside CV-CUDA if that is installed.

    python.py BUILD [python-cpu] [python-gpu]

The method is that of the other benchmarks. The GPU's frames are PyTorch's tensors.
"""
import ctypes
import importlib
import importlib.util
import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(sys.argv[1]).resolve()
DATA = Path(os.environ.get("SG_DATA", ROOT.parent / "shared/data"))
PHOTOS = ["jpeg/flower_progressive_420.jpg", "pairs/zircon_color_a.jpg", "depth/tum_fr2_color.png",
          "documents/2john.ppm"]
DEPTH = 8
LEGACY_STREAM = 1

sys.path.insert(0, str(BUILD / "python"))
streamgraph = importlib.import_module("streamgraph")
peer = ctypes.CDLL(str(BUILD / "tests/bench/python-peer.so"))
peer.peer_open.restype = ctypes.c_void_p


def load(name):
    graph = {"nodes": {"photo": {"type": "source", "path": DATA / name}}}
    return next(iter(streamgraph.open(graph, outputs=["photo"], device="cpu")))["photo"]


def make_frames(width, height, most=1000):
    """All different, and enough to pass 400 MB."""
    count = min(400_000_000 // (3 * width * height) + 1, most)
    tilings = [np.pad(photo, ((0, max(height + 7 * count - photo.shape[0], 0)),
                              (0, max(width + count - photo.shape[1], 0)), (0, 0)), "symmetric")
               for photo in map(load, PHOTOS)]
    return [tilings[i % len(tilings)][7 * i:7 * i + height, i:i + width].copy()
            for i in range(count)]


def race(count, contenders):
    """Median microseconds a frame, over seven rounds that take turns, after one to warm up."""
    times = [[] for _ in contenders]
    for _ in range(8):
        for contender, own in zip(contenders, times):
            start = time.perf_counter()
            contender()
            own.append((time.perf_counter() - start) * 1e6 / count)
    return [statistics.median(own[1:]) for own in times]


def print_heading(*columns):
    print("\n|", " | ".join(columns), "|\n|---|" + "---:|" * (len(columns) - 1))


def print_row(name, *cells):
    texts = (cell if isinstance(cell, str) else f"{cell:.{int(cell < 150)}f}" for cell in cells)
    print(f"| {name} |", " | ".join(texts), "|", flush=True)


class Job:
    """A shipped graph in C and in Python, on the same `count` frames in the same memory."""

    def __init__(self, graph, device, frames, count):
        path = ROOT / "graphs" / f"{graph}.yaml"
        self.path, self.count = path, count
        self.frames = [frames[i % len(frames)] for i in range(count)]
        self.addresses = (ctypes.c_void_p * count)(
            *(frame.ctypes.data if device == "cpu" else frame.data_ptr() for frame in self.frames))
        self.python = streamgraph.open(path, outputs=["mask"], device=device, keep_on_device=True,
                                       lend=True)
        self.c = ctypes.c_void_p(peer.peer_open(bytes(path), device.encode()))
        assert self.c

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        peer.peer_close(self.c)
        self.python.close()

    def in_c(self, depth, stream=None):
        height, width, _ = self.frames[0].shape

        def run():
            assert not peer.peer_run(self.c, self.addresses, self.count, width, height, depth,
                                     ctypes.c_void_p(stream))
        return run

    def mapping(self):
        for result in self.python.map(self.frames):
            result["mask"]

    def calling(self):
        run = self.python
        for frame in self.frames:
            run(photo=frame)["mask"]


def on_cpu():
    """C is timed before and after Python, so that the table shows how much of a gap is noise."""
    print_heading("Python on the CPU, binarize", "C", "Python", "C again")
    with Job("binarize", "cpu", make_frames(1920, 1080), 130) as job:
        in_c = job.in_c(DEPTH)
        print_row("map, 1920x1080", *race(job.count, [in_c, job.mapping, in_c]))
    with Job("binarize", "cpu", make_frames(64, 48, most=64), 4000) as job:
        in_c = job.in_c(1)
        print_row("a call, 64x48", *race(job.count, [in_c, job.calling, in_c]))


def cv_cuda(torch, frames, batch, n_streams):
    """It keeps its buffers, and its frames are wrapped ahead of the timing."""
    import cvcuda

    def filled(value):
        values = torch.full((batch,), value, dtype=torch.float64, device="cuda")
        return cvcuda.as_tensor(values, "N")

    height, width, _ = frames[0].shape
    batches = [cvcuda.as_tensor(torch.stack(frames[i:i + batch]), "NHWC")
               for i in range(0, len(frames) - batch + 1, batch)]
    lanes = [[cvcuda.Stream(), filled(0), filled(255),
              *(cvcuda.Tensor((batch, height, width, 1), cvcuda.Type.U8, "NHWC") for _ in range(3))]
             for _ in range(n_streams)]
    otsu = int(cvcuda.ThresholdType.BINARY) | int(cvcuda.ThresholdType.OTSU)
    torch.cuda.synchronize()

    def run(count):
        for index in range(count // batch):
            stream, level, white, gray, soft, mask = lanes[index % n_streams]
            cvcuda.cvtcolor_into(gray, batches[index % len(batches)],
                                 cvcuda.ColorConversion.RGB2GRAY, stream=stream)
            cvcuda.gaussian_into(soft, gray, (5, 5), (1.1, 1.1), cvcuda.Border.REFLECT101,
                                 stream=stream)
            cvcuda.threshold_into(mask, soft, level, white, otsu, stream=stream)
        torch.cuda.synchronize()
    return run


def beside_cv_cuda(torch, frames):
    ways = {f"batches of {batch}, {streams} streams": cv_cuda(torch, frames, batch, streams)
            for batch, streams in [(1, 1), (1, 4), (1, 8), (16, 1), (16, 2)]}
    with Job("binarize-resident", "cuda", frames, 320) as job:
        ours, *theirs = race(job.count, [job.mapping, *(lambda way=way: way(job.count)
                                                        for way in ways.values())])
    best, way = min(zip(theirs, ways))
    print_heading("From Python, 3840x2160", "Ours", "CV-CUDA", "Its fastest way", "Frame by frame")
    print_row("resident", ours, f"{best:.1f} ({best / ours:.1f}x)", way, theirs[0])


def check(torch, job):
    with streamgraph.open(job.path, outputs=["mask"], device="cpu") as cpu:
        for frame, result in zip(job.frames[:3], job.python.map(job.frames[:3])):
            mask = torch.from_dlpack(result["mask"]).cpu().numpy()
            assert np.array_equal(mask, cpu(frame.cpu().numpy())["mask"])


def on_gpu():
    torch = importlib.util.find_spec("torch") and importlib.import_module("torch")
    if not torch or not torch.cuda.is_available():
        print("The Python benchmarks on the GPU need PyTorch and a GPU.", file=sys.stderr)
        return

    def upload(frames):
        return [torch.from_numpy(frame).cuda() for frame in frames]

    frames = upload(make_frames(3840, 2160))
    print_heading("Python on the GPU", "C, frames ready", "C, after a stream", "Python",
                  "Against C after a stream")
    for graph in "binarize", "binarize-resident":
        with Job(graph, "cuda", frames, 2000) as job:
            def taking():
                for result in job.python.map(job.frames):
                    torch.from_dlpack(result["mask"])

            ready, c, python, taken = race(
                job.count, [job.in_c(DEPTH), job.in_c(DEPTH, LEGACY_STREAM), job.mapping, taking])
            check(torch, job)
            print_row(f"map, 3840x2160, {graph}", ready, c, python, f"{c / python:.0%} of the rate")
            print_row("and torch.from_dlpack()", "", "", taken, "")
    with Job("binarize-resident", "cuda", upload(make_frames(640, 480, most=4)), 2000) as job:
        ready, c, python = race(job.count, [job.in_c(1), job.in_c(1, LEGACY_STREAM), job.calling])
        check(torch, job)
        print_row("a call, 640x480, binarize-resident", ready, c, python, f"{python - c:+.1f}")
    if importlib.util.find_spec("cvcuda"):
        beside_cv_cuda(torch, frames)
    else:
        print("CV-CUDA is not installed.", file=sys.stderr)


for name, benchmark in {"python-cpu": on_cpu, "python-gpu": on_gpu}.items():
    if name in sys.argv[2:] or not sys.argv[2:]:
        benchmark()
