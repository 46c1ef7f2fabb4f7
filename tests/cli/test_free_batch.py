"""tools/free-batch, on small models that each fix their batch in another way."""
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from networks import reference_session
from onnx_files import op, port, save
from support import ROOT, SANITIZED, data

onnx = pytest.importorskip("onnx", reason="no python3-onnx; run tools/setup test")
pytestmark = pytest.mark.skipif(SANITIZED, reason="runs no code of the build")
IMAGE = [1, 3, 8, 8]


def lengths(*numbers):
    return np.array(numbers, np.int64)


def weights(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def model(ops, output, shape=IMAGE, metadata=None, **constants):
    """From x to y, as model.onnx. Without ONNX Runtime, this skips the test."""
    path = save("model.onnx", ops, [port("x", "float32", shape)], [port("y", "float32", output)],
                constants, metadata)
    reference_session(path)
    return path


def flat_model(**options):
    return model([op("Reshape", "x flat", "row"), op("MatMul", "row mix", "y")], [1, 5],
                 flat=lengths(1, -1), mix=weights(192, 5), **options)


def free_batch(*args, python=(), **options):
    return subprocess.run([sys.executable, *python, ROOT / "tools/free-batch", *args],
                          capture_output=True, text=True, **options)


def assert_frees(path, *args, shape=IMAGE, brightest=1, tolerance=1e-4):
    """Tries a size of batch that the tool does not, and returns the new model."""
    original = reference_session(path)
    done = free_batch(path, "free.onnx", *args)
    assert done.returncode == 0 and not done.stderr, done.stderr
    inputs = np.random.default_rng(1).random([5, *shape[1:]], np.float32) * brightest
    wanted = np.concatenate([original(each[None]) for each in inputs])
    got = reference_session("free.onnx")(inputs)
    assert got.dtype == np.float32 and got.shape == wanted.shape
    assert np.abs(got - wanted).max() <= tolerance * np.abs(wanted).max()
    freed = onnx.load("free.onnx")
    for each in freed.graph.input[0], *freed.graph.output:
        assert each.type.tensor_type.shape.dim[0].dim_param == "batch"
    return freed


def refusal(*args, **options):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = free_batch(*args, **options)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    return done.stderr


def test_a_constant_target_stays_constant():
    kinds = [node.op_type for node in assert_frees(flat_model()).graph.node]
    assert kinds == ["Constant", "Reshape", "MatMul"]


def test_a_target_in_a_constant_node():
    changed = onnx.load(flat_model())
    target = changed.graph.initializer.pop(0)
    changed.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["flat"], value=target))
    onnx.save(changed, "model.onnx")
    assert "flat" not in [node.output[0] for node in assert_frees("model.onnx").graph.node]


def test_a_target_that_a_weight_shares():
    assert_frees(model([op("Reshape", "x flat", "row"), op("Reshape", "bias flat", "offsets"),
                        op("Add", "row offsets", "y")], [1, 192],
                       flat=lengths(1, 192), bias=weights(3, 64)))


def test_a_computed_target_with_a_free_height():
    ops = [op("Shape", "x", "shape"), op("Gather", "shape two", "height"),
           op("Concat", "one height rest", "target", axis=0), op("Reshape", "x target", "y")]
    assert_frees(model(ops, [1, "height", 24], [1, 3, "height", 8],
                       one=lengths(1), two=lengths(2), rest=lengths(-1)))


def test_attention_moves_the_batch_and_merges_it_with_heads_and_with_tokens():
    ops = [op("Transpose", "x", "tokens", perm=[1, 0, 2]), op("Reshape", "tokens split", "parts"),
           op("Transpose", "parts", "heads", perm=[1, 0, 2]),
           op("Transpose", "parts", "keys", perm=[1, 2, 0]), op("MatMul", "heads keys", "scores"),
           op("MatMul", "scores heads", "mixed"), op("Transpose", "mixed", "back", perm=[1, 0, 2]),
           op("Reshape", "back merged", "rows"), op("Gemm", "rows mix", "projected"),
           op("Reshape", "projected apart", "last"), op("Transpose", "last", "y", perm=[1, 0, 2])]
    assert_frees(model(ops, [1, 6, 8], [1, 6, 8], split=lengths(6, 2, 4), merged=lengths(-1, 8),
                       apart=lengths(6, 1, 8), mix=weights(8, 8)), shape=[1, 6, 8])


def test_resize_with_sizes():
    assert_frees(model([op("Resize", "x none none sizes", "y")], [1, 3, 12, 20],
                       none=weights(0), sizes=lengths(1, 3, 12, 20)))


@pytest.mark.parametrize("kind, counts", [("Expand", (1, 2, 8, 8)), ("Tile", (1, 2, 1, 1))])
def test_a_class_token_is_repeated(kind, counts):
    assert_frees(model([op(kind, "token counts", "first"), op("Concat", "first x", "y", axis=1)],
                       [1, 5, 8, 8], token=weights(1, 1, 8, 8), counts=lengths(*counts)))


def test_expand_of_an_axis_that_holds_the_batch():
    ops = [op("Reshape", "x planes", "narrow"), op("Expand", "narrow wider", "wide"),
           op("Reshape", "wide flat", "y")]
    assert_frees(model(ops, [1, 384], planes=lengths(-1, 64, 1), wider=lengths(3, 64, 2),
                       flat=lengths(1, -1)))


def test_stored_shapes_go_and_metadata_stays():
    changed = onnx.shape_inference.infer_shapes(onnx.load(flat_model(metadata={"preset": "yolox"})))
    assert changed.graph.value_info
    onnx.save(changed, "model.onnx")
    freed = assert_frees("model.onnx")
    assert not freed.graph.value_info and freed.metadata_props == changed.metadata_props


def test_external_weights_come_into_the_file():
    Path("export").mkdir()
    onnx.save(onnx.load(flat_model()), "export/model.onnx", save_as_external_data=True,
              location="weights")
    assert_frees("export/model.onnx")
    Path("export/weights").unlink()
    assert reference_session("free.onnx")(weights(*IMAGE)).shape == (1, 5)
    done = free_batch("export/model.onnx", "free.onnx")
    assert done.returncode == 1 and "cannot read export/model.onnx" in done.stderr


def test_in_place_and_then_again_with_nothing_left_to_change():
    assert free_batch(flat_model(), "model.onnx").returncode == 0
    assert assert_frees("model.onnx") == onnx.load("model.onnx")
    assert sorted(os.listdir()) == ["free.onnx", "model.onnx"]


def test_half_floats_inside_only():
    freed = assert_frees(flat_model(metadata={"preset": "yolox"}), "--fp16", tolerance=0.01)
    assert [each.data_type for each in freed.graph.initializer] == [onnx.TensorProto.FLOAT16]
    assert freed.metadata_props[0].value == "yolox"


def test_half_floats_that_overflow_between_nodes():
    path = model([op("Mul", "x large", "a"), op("Mul", "a large", "b"), op("Div", "b large", "y")],
                 IMAGE, large=np.float32([1000]))
    message = refusal(path, "free.onnx", "--fp16")
    assert '"y" overflows' in message and "without --fp16" in message


@pytest.mark.parametrize("ops, output, reason", [
    ([op("Softmax", "x", "y", axis=0)], IMAGE, '"y" differs from that of single runs'),
    ([op("ReduceMean", "x", "mean"), op("Mul", "mean faint", "leak"), op("Add", "x leak", "y")],
     IMAGE, "depends on the others in its batch"),
    ([op("ReduceMax", "x", "y", axes=[0])], IMAGE, '"y" is [1, 3, 8, 8], not [2, 3, 8, 8]'),
    ([op("Squeeze", "x first", "bare"), op("Unsqueeze", "bare first", "y")], IMAGE,
     'with a batch of 2, the Squeeze that gives "bare" fails'),
    ([op("Squeeze", "x first", "y")], IMAGE[1:], '"y" does not start with a batch of 1'),
])
def test_what_cannot_be_freed_is_explained_and_left_alone(ops, output, reason):
    path = model(ops, output, first=lengths(0), faint=np.float32([1e-4]))
    message = refusal(path, path)
    assert reason in message and "dynamic=True" in message


def test_a_larger_fixed_batch():
    path = model([op("Relu", "x", "y")], [4, 3], [4, 3])
    assert '"x" is 4, not a batch of 1' in refusal(path, "free.onnx")


def test_a_free_dimension_that_takes_only_some_lengths():
    path = flat_model(shape=[1, 3, "height", 8])
    assert "were 256 long; --side" in refusal(path, "free.onnx")
    assert_frees(path, "--side=8")


def test_files_that_cannot_be_read_or_written():
    path = flat_model()
    Path("empty").touch()
    Path("text").write_text("This is no model.")
    for name in "absent", "empty", "text":
        assert f"cannot read {name} as an ONNX model" in refusal(name, "free.onnx")
    assert "cannot write absent/free.onnx: No such file" in refusal(path, "absent/free.onnx")


def test_missing_packages():
    assert "pip install onnx onnxruntime" in refusal("a", "b", python=["-I", "-S"])


@pytest.mark.parametrize("args, tolerance", [([], 1e-4), (["--fp16"], 0.1)])
def test_yolox(args, tolerance):
    [path] = data("models/yolox_nano.onnx")
    assert_frees(path, *args, shape=[1, 3, 416, 416], brightest=255, tolerance=tolerance)
