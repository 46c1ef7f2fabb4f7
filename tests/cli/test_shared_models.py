"""Several cameras on one model, whose frames run as batches."""
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from networks import boxes_in, require_runtime, yolox
from onnx_files import op, port, save
from support import (GRAPHS, ROOT, SANITIZED, graph, lines_of, node, not_on_sim, packaged,
                     records, running, save_frames, sgrun, wait_until)

CAMERAS, PICTURES = 5, 6
GAINS = np.float32([1, -2, 3]).reshape(1, 3, 1, 1)
MEANS = [op("Mul", "images gains", "scaled"),
         op("ReduceMean", "scaled", "means", axes=[2, 3], keepdims=0)]


def model(*last_ops, batch="n", output=None):
    """It gives a picture's mean colour times GAINS, and then does `last_ops` with that."""
    require_runtime()
    return save("model.onnx", [*MEANS, *(last_ops or [op("Identity", "means", "out")])],
                [port("images", "float32", [batch, 3, 8, 8])],
                [port("out", "float32", output or [batch, 3])],
                {"gains": GAINS, "row": np.int64([1, 3])})


def site(path, frames, cameras=CAMERAS, **net):
    """Returns the graph, and each camera's colours, which differ from frame to frame."""
    colours = np.random.default_rng(5).integers(0, 256, (cameras, PICTURES, 3), np.uint8)
    Path("camera.yaml").write_text(json.dumps({"nodes": dict(
        video=node("source", loop=True, frames=frames), input=node("tensor", "video", scale=1),
        net=node("infer", "input", model=path, **net), out=node("sink", "net"))}))
    for i, each in enumerate(colours):
        save_frames([np.broadcast_to(colour, (8, 8, 3)) for colour in each], f"in{i}")
        Path(f"out{i}").mkdir(exist_ok=True)
    return graph(**{f"c{i}": {"type": "graph", "path": "camera.yaml", "video.path": f"in{i}",
                              "out.path": f"out{i}/%d.npy"} for i in range(cameras)}), colours


def run_site(path, device, expected=lambda means: means, **net):
    """Returns what it said, and the sizes of the batches."""
    frames = 600 if device == "cuda" else 60
    file, colours = site(path, frames, **net)
    done = sgrun(file, f"--frames={frames}", "--threads=4", "--stats=stats.json", device=device)
    for i in range(CAMERAS):
        given = np.concatenate([np.load(f"out{i}/{frame}.npy") for frame in range(frames)])
        means = np.tile(colours[i] * GAINS.ravel(), (frames // PICTURES, 1))
        np.testing.assert_allclose(given, expected(means), atol=1e-3)
    batches = json.loads(Path("stats.json").read_text())["batches"]
    assert not batches or sum(each["size"] * each["count"] for each in batches) == CAMERAS * frames
    return done.stderr, [each["size"] for each in batches]


def largest_planned(path, device="cpu", threads=2, **options):
    plan = sgrun(site(path, 1, **options)[0], "--plan=json", f"--threads={threads}", device=device)
    return max(step.get("max_batch", 1) for step in json.loads(plan.stdout)["steps"])


@pytest.mark.parametrize("batch, net, most", [
    ("n", {}, 5), ("n", {"max_batch": 2}, 2), ("n", {"replay": False}, 5), (3, {}, 3), (8, {}, 5)])
def test_each_camera_gets_its_own_results(device, batch, net, most):
    said, sizes = run_site(model(batch=batch), device, **net)
    assert 2 <= max(sizes) <= most and "slower" not in said


@not_on_sim
@pytest.mark.parametrize("batch", ["n", 4])
def test_a_model_that_mixes_frames_gets_them_one_at_a_time(device, batch):
    """Alone, or among blank frames, each is its own largest."""
    mixing = [op("Abs", "means", "sizes"), op("ReduceMax", "sizes", "most", axes=[0]),
              op("Add", "means most", "out")]
    said, _ = run_site(model(*mixing, batch=batch), device, lambda means: means + abs(means))
    assert 'output "out" for one frame of a batch depends on the others' in said


@pytest.mark.parametrize("extreme", ["ReduceMax", "ReduceMin"])
def test_a_range_that_is_taken_over_the_batch_is_noticed(extreme):
    """Dynamic quantisation does that."""
    path = model(op(extreme, "images", "end", keepdims=0), op("Add", "means end", "out"))
    assert "depends on the others" in sgrun(site(path, 1)[0], "--frames=1", "--threads=2").stderr


@not_on_sim
def test_a_batch_dimension_that_is_only_declared_free_does_no_harm(device):
    said, _ = run_site(model(op("Reshape", "means row", "out"), output=["n", "m"]), device)
    assert "went wrong" in said or "batches" not in sgrun("graph.yaml", "--plan").stdout


def test_only_what_gains_from_batches_has_them():
    assert largest_planned(model()) == 4
    assert largest_planned(model(), threads=8) == 3
    assert largest_planned(model(), threads=16, cameras=4) == 1
    assert largest_planned(model(), threads=16, max_batch=5) == 5
    assert largest_planned(model(), max_batch=1) == 1
    assert largest_planned(model(), cameras=1) == 1
    assert largest_planned(model(batch=1)) == 1


def test_cameras_with_different_models_share_nothing(device):
    first = Path(model()).rename("first.onnx")
    file, colours = site(str(first.resolve()), 6, cameras=2)
    sgrun(file, "--frames=6", f"c1.net.model={model(op('Neg', 'means', 'out'))}", device=device)
    for i, sign in enumerate([1, -1]):
        assert np.allclose(np.load(f"out{i}/5.npy")[0], sign * GAINS.ravel() * colours[i, 5])


def detectors(path, sources, **params):
    return graph(**{f"c{i}": {"type": "graph", "path": str(GRAPHS / "detect.yaml"),
                              "net.model": str(path), "table.path": "-", **source, **params}
                    for i, source in enumerate(sources)})


@not_on_sim
@pytest.mark.skipif(SANITIZED, reason="the sanitizers slow down everything but the model")
def test_a_model_fixed_at_one_that_cannot_keep_up_says_how_to_export_it(device):
    file = detectors(yolox(), [{}] * 3,
                     **{"video.fps": 2000, "video.overrun": "drop", "video.frames": 10**7,
                        "video.width": 64, "video.height": 64})
    with running(file, f"--device={device}", "--threads=2", stdout=subprocess.DEVNULL):
        wait_until(lambda: any("free-batch" in line for line in lines_of("said")), 90)
    assert sum("cannot keep up" in line for line in lines_of("said")) == 1


@not_on_sim
@pytest.mark.parametrize("options, pixels, min_score", [
    pytest.param([], 0.01, 0.4, id="fp32"),
    # Two boxes score so near to 0.4 that half floats may put them on either side.
    pytest.param(["--fp16"], 2, 0.5, id="fp16")])
@pytest.mark.sampled
def test_yolox_gives_each_camera_the_boxes_that_it_has_alone(device, options, pixels, min_score):
    original = yolox()
    subprocess.run([sys.executable, ROOT / "tools/free-batch", original, "free.onnx", *options],
                   check=True)
    photos = [packaged(name)[0] for name in ("opencv/messi5.jpg", "opencv/basketball1.png",
                                             "skimage/astronaut.png", "skimage/chelsea.png")]
    sources = [{"video.path": str(photo), "video.loop": True, "found.min-score": min_score}
               for photo in photos]
    unbatched = sgrun(detectors(original, sources), "--frames=1", device=device)
    alone = {record["sink"]: boxes_in(record) for record in records(unbatched)}
    # On a GPU the larger batches are ready only after some seconds.
    frames = 3000 if device == "cuda" else 5
    done = sgrun(detectors("free.onnx", sources), f"--frames={frames}", "--threads=4",
                 device=device)
    assert len(records(done)) == 4 * frames and "slower" not in done.stderr
    for record in records(done):
        boxes, expected = boxes_in(record), alone[record["sink"]]
        assert len(expected)
        np.testing.assert_allclose(boxes[:, :4], expected[:, :4], atol=pixels)
        np.testing.assert_allclose(boxes[:, 4:], expected[:, 4:], atol=0.01)
