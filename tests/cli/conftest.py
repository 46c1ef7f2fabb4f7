import collections
import functools
import os
import subprocess
import zlib

import pytest

from films import FRAMES, RATE
from support import (BUILD, GRAPHS, SANITIZED, SGRUN, ffmpeg, long_when_sanitized, packaged,
                     require_gstreamer, stop_ignoring_signals)

stop_ignoring_signals()
# The workers already fill the processors, where idle pool threads would only spin.
os.environ.update(OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
# A registry that was made with no GPU would hide the CUDA elements.
os.environ.update(GST_PLUGIN_PATH=str(BUILD / "gst-plugin"),
                  GST_REGISTRY=str(BUILD / "registry.bin"))


def pytest_configure(config):
    """Makes GStreamer's registry once, before the workers start."""
    config.addinivalue_line("markers", "sampled: its cases reach much the same code, so a "
                                       "sanitizer runs every third")
    if not hasattr(config, "workerinput") and (BUILD / "nodes/video/video.so").exists():
        subprocess.run(["gst-inspect-1.0", "--exists", "--atleast-version=0.1", "streamgraph"],
                       check=True)


@functools.lru_cache
def has_gpu():
    plan = [SGRUN, GRAPHS / "binarize.yaml", "--device=cuda", "--plan"]
    return subprocess.run(plan, capture_output=True).returncode == 0


# Under a sanitizer sim takes ten times as long, and tests/run/ covers it there.
@pytest.fixture(params=["cpu"] if SANITIZED else ["cpu", "sim", "cuda"])
def device(request):
    if request.param == "cuda" and not has_gpu():
        assert not os.environ.get("SG_TEST_NEED_GPU"), "there is no GPU"
        pytest.skip("no GPU")
    return request.param


@pytest.fixture
def pictures(request):
    """See either_source()."""
    find, patterns = request.param
    return [path for pattern in patterns for path in find(pattern)]


@pytest.fixture(scope="session")
def street(tmp_path_factory):
    require_gstreamer()
    path = tmp_path_factory.mktemp("street") / "street.y4m"
    ffmpeg(f"-r {RATE} -i {packaged('opencv/vtest.avi')[0]} -vsync passthrough "
           f"-frames:v {FRAMES} -s 160x144", path)
    return path


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tag(case):
    """A name that suits both a file and the option -k."""
    return f"{case.originalname}_{zlib.crc32(case.nodeid.encode()):08x}"


def pytest_itemcollected(item, counts=collections.Counter()):
    item.extra_keyword_matches.add(tag(item))
    if SANITIZED and item.get_closest_marker("sampled"):
        if counts[item.function] % 3:
            item.add_marker(long_when_sanitized)
        counts[item.function] += 1


@pytest.fixture(autouse=True)
def named_reports(request, monkeypatch):
    """tests/sanitized/run ends the options with the reports' path. This adds the test's name."""
    if "log_path=" in os.environ.get("ASAN_OPTIONS", ""):
        monkeypatch.setenv("ASAN_OPTIONS", f"{os.environ['ASAN_OPTIONS']}-{tag(request.node)}")


def pytest_sessionfinish(session):
    """If every case skipped, the status is 77, which meson shows as a skip."""
    if hasattr(session.config, "workerinput"):
        return
    outcomes = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if session.exitstatus == 0 and "skipped" in outcomes and "passed" not in outcomes:
        session.exitstatus = 77
