"""What the tests of neural networks share: finding ONNX Runtime, and NumPy's answers."""
import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import onnx_files
from support import GRAPHS, ROOT, SGRUN, data

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
OWN = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share",
           "streamgraph/onnxruntime")
ADDED = OWN if OWN.exists() else Path("/usr/local/share/streamgraph/onnxruntime")


@functools.lru_cache
def has_runtime():
    with tempfile.NamedTemporaryFile() as empty:
        plan = [SGRUN, GRAPHS / "detect.yaml", f"net.model={empty.name}", "--device=cpu", "--plan"]
        return b"add-onnxruntime" not in subprocess.run(plan, capture_output=True).stderr


def require_runtime():
    if not has_runtime():
        pytest.skip("no ONNX Runtime; run tools/add-onnxruntime")


def fetched(name):
    require_runtime()
    path = Path(os.environ.get("SG_MODELS", ROOT / "build-models"), name)
    return path if path.exists() else pytest.skip(f"no {name}; run tests/models/fetch.py")


def yolox():
    require_runtime()
    return data("models/yolox_nano.onnx")[0]


def always(*args, **options):
    require_runtime()
    return onnx_files.always(*args, **options)


def reference_session(model):
    """ONNX Runtime's own Python binding, which comes in the wheel with the library."""
    if not (ADDED / "onnxruntime").is_dir():
        pytest.skip("no Python binding of ONNX Runtime; run tools/add-onnxruntime")
    sys.path.append(str(ADDED))
    import onnxruntime
    session = onnxruntime.InferenceSession(str(model), providers=["CPUExecutionProvider"])

    def run(tensor):
        return session.run(None, {session.get_inputs()[0].name: tensor})[0]

    run.metadata = session.get_modelmeta().custom_metadata_map
    return run


def softmax(logits, axis=-1):
    powers = np.exp(logits - logits.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def corners_of(centred):
    return np.hstack([centred[:, :2] - centred[:, 2:4] / 2, centred[:, :2] + centred[:, 2:4] / 2])


def yolox_grid(width, height):
    """The column, row and size of each cell."""
    return np.array([(x, y, cell) for cell in (8, 16, 32)
                     for y in range(height // cell) for x in range(width // cell)])


def yolox_corners(raw, width, height):
    grid = yolox_grid(width, height)
    return corners_of(np.hstack([raw[:, :2] + grid[:, :2], np.exp(raw[:, 2:4])]) * grid[:, 2:])


def best_boxes(corners, scores, min_score, overlap=None, across_classes=False):
    """Rows of left, top, right, bottom, score and class, after greedy suppression."""
    def hides(a, b):
        common = np.prod(np.clip(np.minimum(a[2:4], b[2:4]) - np.maximum(a[:2], b[:2]), 0, None))
        union = np.prod(a[2:4] - a[:2]) + np.prod(b[2:4] - b[:2]) - common
        return (across_classes or a[5] == b[5]) and common > overlap * union

    rows = np.column_stack([corners, scores.max(1), scores.argmax(1)])
    kept = []
    for row in sorted(rows[rows[:, 4] >= min_score], key=lambda row: -row[4]):
        if overlap is None or not any(hides(other, row) for other in kept):
            kept.append(row)
    return np.array(kept).reshape(-1, 6)


def boxes_in(record):
    return np.array([[row["x"], row["y"], row["x"] + row["width"], row["y"] + row["height"],
                      row["score"], row["class"]] for row in record["rows"]]).reshape(-1, 6)
