"""A model as bytes: safetensors, with its description as JSON in the metadata. Reading runs no code."""

import json
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from earwitness.errors import InvalidInput

FORMAT = 1
_KEY = "earwitness"


def write(description: dict[str, Any], tensors: dict[str, Tensor]) -> bytes:
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    return save(packed, {_KEY: json.dumps({"format": FORMAT, **description})})


def read(data: bytes) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        tensors = load(data)
        # safetensors offers the metadata only of a file on disk. Its header is JSON after an 8-byte length.
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        description = json.loads(header["__metadata__"][_KEY])
        version = description.pop("format")
    except (SafetensorError, KeyError, ValueError) as error:
        raise InvalidInput("The file is not a whole Earwitness model. Download the model again.") from error
    if version != FORMAT:
        raise InvalidInput(
            f"The model file has format {version}, and this Earwitness reads {FORMAT}. Upgrade Earwitness."
        )
    return description, tensors
