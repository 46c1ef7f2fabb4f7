"""Writes ONNX models. The format is a few nested protobuf messages, so it needs no package."""
from pathlib import Path

import numpy as np

TYPES = {"float32": 1, "uint8": 2, "int32": 6, "int64": 7, "bool": 9, "float16": 10}


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, each) for each in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def op(kind, inputs, output, **attributes):
    """An attribute is an int or a list of them."""
    described = [field(1, name) + (field(8, value) + field(20, 7) if isinstance(value, list)
                                   else field(3, value) + field(20, 2))
                 for name, value in attributes.items()]
    return field(1, inputs.split()) + field(2, output) + field(4, kind) + field(5, described)


def port(name, dtype, shape):
    """A dimension that is a string is free."""
    dims = [field(2 if isinstance(dim, str) else 1, dim) for dim in shape]
    tensor = field(1, TYPES[np.dtype(dtype).name]) + field(2, field(1, dims))
    return field(1, name) + field(2, field(1, tensor))


def save(path, ops, inputs, outputs, constants=None, metadata=None):
    arrays = [field(1, list(array.shape)) + field(2, TYPES[array.dtype.name]) + field(8, name)
              + field(9, array.tobytes()) for name, array in (constants or {}).items()]
    graph = field(1, ops) + field(2, "test") + field(5, arrays) + field(11, inputs)
    entries = [field(1, key) + field(2, value) for key, value in (metadata or {}).items()]
    Path(path).write_bytes(field(1, 8) + field(7, graph + field(12, outputs))
                           + field(8, field(2, 13)) + field(14, entries))
    return str(Path(path).resolve())


def always(outputs, shape=(1, 3, 64, 96), metadata=None, path="model.onnx", dtype="float32"):
    """A model that gives these arrays, by their names, whatever it is shown."""
    ops = [op("Cast", "images", "floats", to=1), op("ReduceMax", "floats", "most", keepdims=0),
           op("Mul", "most zero", "nothing")]
    for name, array in outputs.items():
        ops += [op("Add", f"{name}-value nothing", f"{name}-sum"),
                op("Cast", f"{name}-sum", name, to=TYPES[array.dtype.name])]
    constants = {f"{name}-value": np.float32(array) for name, array in outputs.items()}
    return save(path, ops, [port("images", dtype, shape)],
                [port(name, array.dtype, array.shape) for name, array in outputs.items()],
                {**constants, "zero": np.zeros((), np.float32)}, metadata)
