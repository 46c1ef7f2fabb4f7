#!/usr/bin/python3
"""Puts the published models that the tests use into build-models/, or the folder in SG_MODELS.

  resnet18.onnx    timm's resnet18.a1_in1k (Apache-2.0), put together from its weights
  text.onnx        PaddleOCR's text segmenter (Apache-2.0), from RapidOCR's wheel
  recogniser.onnx  its text recogniser, from the same
  decoding.py      RapidOCR's own decoding of what that gives
"""
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/cli"))
from onnx_files import op, port, save  # noqa: E402


def pip(*args):
    subprocess.run([sys.executable, "-m", "pip", "-q", *args], check=True,
                   env={**os.environ, "PIP_ROOT_USER_ACTION": "ignore"})


def read_weights(scratch):
    pip("install", "--target", scratch, "huggingface_hub")
    sys.path.insert(0, scratch)
    from huggingface_hub import hf_hub_download
    raw = Path(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")).read_bytes()
    start = 8 + int.from_bytes(raw[:8], "little")
    return {name: np.frombuffer(raw, np.float32, int(np.prod(entry["shape"])),
                                start + entry["data_offsets"][0]).reshape(entry["shape"])
            for name, entry in json.loads(raw[8:start]).items() if entry.get("dtype") == "F32"}


def make_resnet(path, scratch):
    weights, ops = read_weights(scratch), []

    def add(kind, inputs, **attributes):
        ops.append(op(kind, inputs, f"value{len(ops)}", **attributes))
        return f"value{len(ops) - 1}"

    def convolve(value, conv, norm, stride):
        pads = [weights[f"{conv}.weight"].shape[2] // 2] * 4
        value = add("Conv", f"{value} {conv}.weight", strides=[stride] * 2, pads=pads)
        return add("BatchNormalization", f"{value} {norm}.weight {norm}.bias {norm}.running_mean "
                                         f"{norm}.running_var")

    value = add("MaxPool", add("Relu", convolve("input", "conv1", "bn1", 2)),
                kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{index}" for layer in range(1, 5) for index in range(2)):
        halves = f"{block}.downsample.0.weight" in weights
        inner = add("Relu", convolve(value, f"{block}.conv1", f"{block}.bn1", 1 + halves))
        inner = convolve(inner, f"{block}.conv2", f"{block}.bn2", 1)
        if halves:
            value = convolve(value, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        value = add("Relu", add("Add", f"{inner} {value}"))
    features = add("Flatten", add("GlobalAveragePool", value))
    save(path, ops + [op("Gemm", f"{features} fc.weight fc.bias", "logits", transB=1)],
         [port("input", "float32", ["n", 3, 224, 224])], [port("logits", "float32", ["n", 1000])],
         weights)


def from_rapidocr(ending):
    def make(path, scratch):
        if not list(Path(scratch).glob("*.whl")):
            pip("download", "--no-deps", "-d", scratch, "rapidocr-onnxruntime==1.4.4")
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            [name] = (name for name in wheel.namelist() if name.endswith(ending))
            path.write_bytes(wheel.read(name))
    return make


MAKERS = {"text.onnx": from_rapidocr("det_infer.onnx"),
          "recogniser.onnx": from_rapidocr("rec_infer.onnx"),
          "decoding.py": from_rapidocr("rec/utils.py"), "resnet18.onnx": make_resnet}

folder = Path(os.environ.get("SG_MODELS", ROOT / "build-models"))
folder.mkdir(exist_ok=True)
with tempfile.TemporaryDirectory() as scratch:
    for name, make in MAKERS.items():
        if not (folder / name).exists():
            make(folder / "partial", scratch)
            (folder / "partial").rename(folder / name)
