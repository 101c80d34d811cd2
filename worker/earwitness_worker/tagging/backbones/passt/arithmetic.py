"""The number formats that a transformer block can run in. The tokens between blocks stay in fp32."""

import copy
from dataclasses import dataclass

import torch
from torch import nn

from earwitness_worker.tagging.backbones.passt.int8 import Int8Linear
from earwitness_worker.tagging.backbones.transformer import LINEAR_LAYERS, Block


@dataclass(frozen=True)
class Arithmetic:
    name: str
    half: torch.dtype | None = None  # for attention, and for the linear layers unless they are int8
    int8: bool = False

    def convert(self, block: Block) -> Block:
        """Return the block with its linear layers converted once, not on every call. The original is kept."""
        converted = copy.deepcopy(block, memo={id(weight): weight for weight in block.parameters()})
        for name in LINEAR_LAYERS:
            linear = block.get_submodule(name)
            assert isinstance(linear, nn.Linear)
            if self.int8:
                converted.set_submodule(name, Int8Linear(linear))
            elif self.half:
                converted.set_submodule(name, copy.deepcopy(linear).to(self.half))
        return converted

    def autocast(self, device: torch.device) -> torch.autocast:
        return torch.autocast(device.type, self.half, enabled=self.half is not None)


FP32 = Arithmetic("fp32")
FP16 = Arithmetic("fp16", torch.float16)
BF16 = Arithmetic("bf16", torch.bfloat16)
INT8 = Arithmetic("int8", int8=True)
INT8_BF16 = Arithmetic("int8+bf16", torch.bfloat16, int8=True)
