"""Running sgrun, and finding the build and the sample data."""
import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
GRAPHS = ROOT / "graphs"
BUILD = Path(os.environ.get("SG_BUILD", ROOT / "build")).resolve()
SGRUN = BUILD / "tools/sgrun"
DATA = Path(os.environ.get("SG_DATA", ROOT.parent / "shared/data")).resolve()
PICTURE_FOLDERS = {"opencv": Path("/usr/share/doc/opencv-doc/examples/data"),
                   "signs": Path("/usr/share/doc/opencv-doc/examples/text"),
                   "skimage": Path("/usr/lib/python3/dist-packages/skimage/data")}
SANITIZED = bool(os.environ.get("SG_SANITIZED"))
# For tests on very many pixels. Smaller cases put the same code under the sanitizers.
long_when_sanitized = pytest.mark.skipif(SANITIZED, reason="slow under a sanitizer")
# For the same. sim's scalar kernels are slow, and the C tests hold them to the CPU's bytes.
not_on_sim = pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)
HAS_READER = (BUILD / "nodes/measure/zxing/barcode.so").exists()
WITHOUT_READER = "built without zxing-cpp"
DRAWN = "sgrun: no input is given, so this runs on a drawn test pattern\n"
BINARIZE = GRAPHS / "binarize.yaml"
RESIDENT = GRAPHS / "binarize-resident.yaml"


def stop_ignoring_signals():
    """nohup and a shell's & have a signal ignored, which the programs under test would inherit."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def data(pattern):
    """Files of the optional SG_DATA folder. If the folder is there, it has to be complete."""
    if not DATA.is_dir():
        pytest.skip("no SG_DATA folder")
    found = sorted(DATA.glob(pattern))
    assert found, f"{DATA} is incomplete: it has no {pattern}"
    return found


def packaged(pattern):
    """Real pictures from Debian's packages, such as "opencv/*.jpg" or "skimage/coins.png"."""
    package, name = pattern.split("/")
    copy = os.environ.get("SG_PICTURES")
    folder = ROOT / copy / package if copy else PICTURE_FOLDERS[package]
    if not copy and not folder.is_dir() and os.environ.get("SG_PICTURES_OPTIONAL"):
        pytest.skip("no packaged pictures; set SG_PICTURES")
    found = sorted(folder.glob(name))
    assert found, f"{folder} has no {name}; run tools/setup test, or set SG_PICTURES"
    return found


def either_source(**patterns):
    """Runs a test twice. Its `pictures` are the files that match the `packaged` patterns, and then
    those that match the `data` ones."""
    finders = {"packaged": packaged, "data": data}
    return pytest.mark.parametrize(
        "pictures", [(find, patterns[source]) for source, find in finders.items()],
        ids=list(finders), indirect=True)


def sgrun(*args, status=0, device="cpu", **options):
    command = [SGRUN, *([f"--device={device}"] if device else []), *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=300,
                          **options)
    assert done.returncode == status, done.stderr
    return done


@contextlib.contextmanager
def running(*args, **options):
    """sgrun in the background, until the block ends. What it says goes to the file "said"."""
    with open("said", "w") as said, subprocess.Popen([SGRUN, "--device=cpu", *map(str, args)],
                                                     stderr=said, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"nothing in {seconds} s"
        time.sleep(0.005)


def lines_of(path):
    return Path(path).read_text().splitlines() if Path(path).exists() else []


def require_gstreamer():
    if not (BUILD / "nodes/video/video.so").exists():
        pytest.skip("built without GStreamer")


def require_ffmpeg():
    """A machine that only runs the GPU's tests may lack it."""
    if os.environ.get("SG_TEST_NEED_GPU") and not shutil.which("ffmpeg"):
        pytest.skip("no ffmpeg")


def ffmpeg(options, output):
    require_ffmpeg()
    command = ["ffmpeg", "-v", "error", "-y", *options.split(), output]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=300).stdout


def with_plugin(name, **more):
    """An environment in which GStreamer has one of the tests' plugins."""
    folder = Path(tempfile.mkdtemp(dir=".")).resolve()
    (folder / f"libgst{name}.so").symlink_to(BUILD / f"tests/libgst{name}.so")
    if Path(os.environ["GST_REGISTRY"]).exists():
        shutil.copy(os.environ["GST_REGISTRY"], folder / "registry")
    return {**os.environ, "GST_PLUGIN_PATH": str(folder), "GST_REGISTRY": str(folder / "registry"),
            **more}


def jetson(**more):
    """An environment in which GStreamer has stand-ins for a Jetson's elements."""
    return with_plugin("jetsonstandins", **{"GST_DEBUG": "GST_ELEMENT_FACTORY:4", **more})


def without_libav(**more):
    """An environment with a copy of the library that has only the video module beside it."""
    folder = Path(tempfile.mkdtemp(dir=".")).resolve()
    (folder / "streamgraph").mkdir()
    (folder / "libstreamgraph.so.1").symlink_to(BUILD / "libstreamgraph.so.1")
    (folder / "streamgraph/video.so").symlink_to(BUILD / "nodes/video/video.so")
    return {**os.environ, **more,
            "LD_LIBRARY_PATH": f"{folder}:{os.environ.get('LD_LIBRARY_PATH', folder)}"}


def require_libav():
    if not (BUILD / "nodes/video/libav.so").exists():
        pytest.skip("built without libav")


def graph(**nodes):
    Path("graph.yaml").write_text(json.dumps({"nodes": nodes}))
    return "graph.yaml"


def node(kind, source=None, **params):
    params = {key.replace("_", "-"): value for key, value in params.items()}
    return {"type": kind, **({"in": source} if source else {}), **params}


def copy_graph(source, target):
    """With no source, it draws."""
    return graph(photo=node("source", **({"path": str(source)} if source else {})),
                 out=node("sink", "photo", path=target))


def records(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def save_frames(images, folder="in"):
    """One run takes them all, which saves starting CUDA for each."""
    shutil.rmtree(folder, ignore_errors=True)
    os.mkdir(folder)
    for index, image in enumerate(images):
        np.save(f"{folder}/{index}.npy", image)
    return folder


def chain(*nodes):
    """Each node reads the one before it."""
    return graph(**{f"n{i}": {**each, **({"in": f"n{i - 1}"} if i else {})}
                    for i, each in enumerate(nodes)})


def outputs(count):
    return [np.load(f"{frame}.npy") for frame in range(count)]


def apply(images, *steps, device, options=()):
    source = node("source", path=save_frames(images))
    sgrun(chain(source, *steps, node("sink", path="%d.npy")), *options, device=device)
    return outputs(len(images))


def link_into(folder, files):
    os.mkdir(folder)
    for path in files:
        os.symlink(path, Path(folder, path.name))
    return folder


def write_images(*names):
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(b"P5 1 1 255 x")


def decode(path):
    sgrun(copy_graph(path, "decoded.npy"))
    return np.load("decoded.npy")


def largest(rows, room, area):
    """The rows that a full table of blobs keeps, in their order."""
    kept = sorted(range(len(rows)), key=lambda index: -area(rows[index]))[:room]
    return [rows[index] for index in sorted(kept)]


def noise(*shape, dtype=np.uint8, seed=0):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max + 1, shape, dtype)
