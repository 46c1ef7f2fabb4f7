"""32 boxes of each 1080p frame through ResNet-18: crops.py BUILD [crops]

We are a whole sgrun, which also decodes the video. The peer gets its frames decoded and in host
memory. It cuts the boxes out with OpenCV and calls ONNX Runtime's Python binding, on the same
processor as we do. The model is the one that tests/models/fetch.py makes."""
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from watching import ROOT, SGRUN, clip, graph, table, watch

sys.path.append(str(ROOT / "tests/cli"))
from networks import ADDED  # noqa: E402

sys.path.append(str(ADDED))
import onnxruntime  # noqa: E402

MODEL = Path(os.environ.get("SG_MODELS", ROOT / "build-models"), "resnet18.onnx").resolve()
BOXES, SIDE, SECONDS = 32, 224, 3
# Our larger batches are made in the first seconds.
SETTLING = 10
MEAN, STD = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None] * 255
SCENE = np.random.default_rng(0).integers((0, 0, 40, 80), (1600, 700, 300, 380), (8, BOXES, 4))


def our_command():
    lines = [{"rows": [dict(zip(("x", "y", "width", "height"), box)) for box in boxes]}
             for boxes in SCENE.tolist()]
    Path("boxes.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    return graph(video={"type": "source", "path": clip(), "loop": True},
                 boxes={"type": "source", "path": "boxes.jsonl", "loop": True},
                 crops={"type": "tensor", "in": {"image": "video", "table": "boxes"}},
                 net={"type": "infer", "in": "crops", "model": str(MODEL), "preset": "imagenet"},
                 kinds={"type": "classify", "in": {"scores": "net", "table": "boxes"}},
                 out={"type": "sink", "in": "kinds", "path": "-"})


def classify(session, frame, boxes, batch):
    """The middle square of each box, as the preset has it."""
    squares = [frame[y + (height - side) // 2:, x + (width - side) // 2:][:side, :side]
               for x, y, width, height in boxes for side in [min(width, height)]]
    tensor = cv2.dnn.blobFromImages(squares, size=(SIDE, SIDE), swapRB=True)
    tensor -= MEAN
    tensor /= STD
    return np.hstack([session.run(None, {"input": tensor[first:first + batch]})[0].argmax(1)
                      for first in range(0, BOXES, batch)])


def model_alone(session, device):
    """Its input and output stay in the processor's memory."""
    blank = np.zeros((BOXES, 3, SIDE, SIDE), np.float32)
    binding = session.io_binding()
    binding.bind_ortvalue_input("input", onnxruntime.OrtValue.ortvalue_from_numpy(blank, device))
    binding.bind_output("logits", device)
    return lambda _: session.run_with_iobinding(binding)


def peer_rate(step, threads):
    """Gives frames a second, and the cores that were busy."""
    def work(until):
        count = 0
        while not count or time.time() < until:
            step(count % len(SCENE))
            count += 1
        return count

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, [0] * threads))
        began, used = time.time(), time.process_time()
        frames = sum(pool.map(work, [began + SECONDS] * threads))
        seconds = time.time() - began
        return frames / seconds, (time.process_time() - used) / seconds


def main():
    has_gpu = not subprocess.run([*SGRUN, "binarize", "--device=cuda", "--plan"],
                                 capture_output=True).returncode
    provider = "CUDAExecutionProvider" if has_gpu else "CPUExecutionProvider"
    # Like ours, it computes in whole floats.
    session = onnxruntime.InferenceSession(
        str(MODEL), providers=[(provider, {"use_tf32": "0"} if has_gpu else {})])
    assert session.get_providers()[0] == provider, "the peer needs onnxruntime-gpu"
    command, began = our_command(), time.time()
    ours = watch(command, SECONDS, lambda now, _: now > began + SETTLING)
    video = cv2.VideoCapture(clip())
    frames = [video.read()[1] for _ in SCENE]
    first = json.loads(subprocess.check_output([*command, "--frames=1"]))["rows"]
    alike = np.mean(classify(session, frames[0], SCENE[0], BOXES) == [int(row["kind"])
                                                                      for row in first])

    def loop(batch):
        return lambda index: classify(session, frames[index], SCENE[index], batch)

    def peer(name, step, threads):
        rate, cores = max(peer_rate(step, each) for each in threads)
        return [name, f"{1000 / rate:.2f} ({ours.rate / rate:.1f}x)", f"{cores:.2f}"]

    many = sorted({min(each, os.cpu_count()) for each in (2, 4, 8, 16)})
    table([f"{BOXES} boxes through ResNet-18, {provider}", "ms a frame", "Cores"],
          [f"ours, with the peer's class for {alike:.0%} of the boxes", f"{1000 / ours.rate:.2f}",
           f"{ours.cores:.2f}"],
          lambda: peer("a loop with a call for each box", loop(1), [1]),
          lambda: peer("a loop with a call for each frame", loop(BOXES), [1]),
          lambda: peer(f"the same on the best of {many} threads", loop(BOXES), many),
          lambda: peer("the model alone", model_alone(session, "cuda" if has_gpu else "cpu"), [1]))


if __name__ == "__main__" and ("crops" in sys.argv[2:] or not sys.argv[2:]):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
