"""The Python half of scripts/check-safetensors: writes tensors of every kind, or checks that files hold them."""

import sys
import zlib
from pathlib import Path

import safetensors.torch
import torch

TYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
TENSORS = {name: torch.tensor([[0, 1, 2], [3, 4, 100]]).to(getattr(torch, name)) for name in TYPES} | {
    "scalar": torch.tensor(-0.5, dtype=torch.float64),
    "empty": torch.zeros(0, 4),
    'a "name"\\\n\u00e9\U0001f600': torch.tensor([-(2**63)]),
}
CHECKSUM = slice(67, 75)


def check(path):
    loaded = safetensors.torch.load_file(path)
    torch.testing.assert_close(loaded, TENSORS, rtol=0, atol=0)
    with safetensors.safe_open(path, "pt") as file:
        metadata = file.metadata()
    if Path(path).name.startswith("generation-"):
        content = bytearray(Path(path).read_bytes())
        content[CHECKSUM] = b"00000000"
        assert f"{zlib.crc32(content):08x}" == metadata["horovod4j.crc32"], metadata
    print(f"safetensors {safetensors.__version__} read {len(loaded)} right tensors from {Path(path).name}")


if __name__ == "__main__":
    action, *paths = sys.argv[1:]
    for each in paths:
        if action == "write":
            safetensors.torch.save_file(TENSORS, each)
        else:
            check(each)
