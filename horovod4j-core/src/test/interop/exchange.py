"""The Python half of scripts/check-safetensors: writes tensors of every kind, or checks that files hold them."""

import sys
import zlib
from pathlib import Path

import ml_dtypes
import numpy
import safetensors.numpy

TYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "float16", ml_dtypes.bfloat16, "float32", "float64"]
TENSORS = {numpy.dtype(kind).name: numpy.array([[0, 1, 2], [3, 4, 100]]).astype(kind) for kind in TYPES} | {
    "scalar": numpy.array(-0.5),
    "empty": numpy.zeros((0, 4), "float32"),
    'a "name"\\\n\u00e9\U0001f600': numpy.array([-(2**63)]),
}
CHECKSUM = slice(67, 75)


def check(path):
    loaded = safetensors.numpy.load_file(path)
    assert loaded.keys() == TENSORS.keys(), loaded.keys()
    for name, expected in TENSORS.items():
        numpy.testing.assert_array_equal(loaded[name], expected, err_msg=name, strict=True)
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata()
    if metadata:
        content = bytearray(Path(path).read_bytes())
        content[CHECKSUM] = b"00000000"
        assert f"{zlib.crc32(content):08x}" == metadata["horovod4j.crc32"], metadata
    print(f"safetensors {safetensors.__version__} read {len(loaded)} right tensors from {Path(path).name}")


if __name__ == "__main__":
    action, *paths = sys.argv[1:]
    for each in paths:
        if action == "write":
            safetensors.numpy.save_file(TENSORS, each, {"format": "np"})
        else:
            check(each)
