"""sgrun --check tries things, and so tells what is missing from what is broken."""
import os
from pathlib import Path

import pytest

from conftest import has_gpu
from support import (GRAPHS, jetson, long_when_sanitized, require_gstreamer, require_libav, sgrun,
                     without_libav)

pytestmark = long_when_sanitized


def check(*args, device="cpu", status=0, env=os.environ):
    """Gives each line's verdict and note by its title, and the last line."""
    Path("scratch").mkdir(exist_ok=True)
    said = sgrun("--check", *args, device=device, status=status,
                 env={**env, "TMPDIR": os.path.abspath("scratch")}).stdout
    assert not os.listdir("scratch")
    *lines, _, summary = said.splitlines()
    return {line[9:35].strip(): (line[:8].strip(), line[36:]) for line in lines}, summary


# tools/gpu-check runs it on a GPU, when no other test keeps that busy.
@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_a_device_gives_the_cpus_bytes_in_every_graph(device):
    require_libav()
    lines, summary = check(device=device)
    assert lines["decode H.264"] == ("ok", "avdec_h264") and lines["read recordings"][0] == "ok"
    assert summary.startswith(f"Graphs run on the {'CPU' if device == 'cpu' else 'GPU'}.")
    if device != "cpu":
        counts = [int(note.split()[1]) for title, (verdict, note) in lines.items()
                  if title.startswith("graphs") and verdict == "ok"]
        has_all = lines["models on the CPU"][0] == lines["barcodes"][0] == "ok"
        assert (sum(counts) == len(list(GRAPHS.glob("*.yaml")))) == has_all and counts


def test_a_gpu_that_is_asked_for_and_absent_is_a_failure():
    lines, summary = check(device="cuda:15", status=1)
    assert lines["GPU cuda:15"][0] == "FAILED" and summary.startswith("Graphs run on the CPU.")
    if not has_gpu():
        assert check(device=None)[0]["GPU cuda:0"][0] == "missing"


def test_what_is_missing_comes_with_what_to_install_and_is_no_failure():
    require_gstreamer()
    lines, summary = check(env=without_libav(SG_ONNXRUNTIME="/nowhere/libonnxruntime.so"))
    for title in ("read recordings", "messages", "barcodes", "models on the CPU"):
        assert lines[title][0] == "missing"
    assert "install gstreamer1.0-streamgraph" in lines["read recordings"][1]
    assert "Models cannot run." in summary


def test_a_jetsons_elements_are_judged_by_their_pictures():
    require_libav()
    lines, summary = check(env=jetson())
    assert lines["decode H.264 on a Jetson"] == ("ok", "nvv4l2decoder")
    assert lines["encode H.264 on a Jetson"] == ("ok", "nvv4l2h264enc")
    assert summary.endswith("H.264 cameras are decoded in hardware.")
    assert "encode H.264 on a Jetson" not in check(env=jetson(SG_NO_NVENC="1"))[0]
    lines, summary = check(status=1, env=jetson(SG_BLANK="1"))
    assert lines["decode H.264 on a Jetson"] == ("FAILED", "frame 0 has the wrong picture")
    assert "in hardware" not in summary
