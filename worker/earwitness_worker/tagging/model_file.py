"""A model as bytes: safetensors, with its description as JSON in the metadata. Reading runs no code."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from earwitness.errors import InvalidInput

FORMAT = 2
_KEY = "earwitness"
Parts = dict[str, dict[str, Tensor]]  # each part's tensors by name


@contextmanager
def whole() -> Iterator[None]:
    """Explain whatever goes wrong while the file's pieces are put together."""
    try:
        yield
    except (SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise InvalidInput("The file is not a whole Earwitness model. Download the model again.") from error


def write(description: dict[str, Any], parts: Parts) -> bytes:
    packed = {
        f"{part}.{name}": tensor.detach().cpu().contiguous()
        for part, tensors in parts.items()
        for name, tensor in tensors.items()
    }
    return save(packed, {_KEY: json.dumps({"format": FORMAT, **description})})


def read(data: bytes) -> tuple[dict[str, Any], Parts]:
    parts: Parts = {}
    with whole():
        for key, tensor in load(data).items():
            part, name = key.split(".", 1)
            parts.setdefault(part, {})[name] = tensor
        # safetensors offers the metadata only of a file on disk. Its header is JSON after an 8-byte length.
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        description = json.loads(header["__metadata__"][_KEY])
        version = description.pop("format")
    if version not in (1, FORMAT):
        raise InvalidInput(
            f"The model file has format {version}, and this Earwitness reads 1 to {FORMAT}. Upgrade it."
        )
    if version == 1 and description.get("backbone") == "whisper":
        description["precision"] = "fp32"  # which is what `auto` meant for it, and keeps its scores
    return description, parts
