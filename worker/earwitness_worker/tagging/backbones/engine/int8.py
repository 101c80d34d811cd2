"""A linear layer that multiplies in 8 bits, and needs no calibration data.

Plain dynamic quantisation loses too much in a transformer. These steps win it back:

- The mean of a clip's tokens goes through the fp32 weights. Rounding errors in what is left mostly cancel
  over the tokens.
- Channels are mixed by a Hadamard rotation, which the weights undo (Ashkboos et al., QuaRot, 2024). No
  outlier is left to set the scale.
- Each token and each output channel has a scale of its own.
"""

import torch
from torch import Tensor

from earwitness_worker.tagging.backbones.engine.graph import FUSED, Symbol

GROUP = 32  # channels that are rotated together
_TINY = 1e-20
_MIDDLE = torch.tensor(128, dtype=torch.uint8)
_ZERO = torch.tensor(0, dtype=torch.int8)


def _rotation() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < GROUP:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5)
    # Random signs keep what the channels have in common from piling up in one of them.
    return matrix * torch.randn(GROUP, 1, generator=torch.Generator().manual_seed(0)).sign()


_ROTATION = _rotation()


def quantise(weight: Tensor, has_vnni: bool = False) -> tuple[Tensor, Tensor]:
    """Return the rotated weights as (inputs, outputs) levels, and each output's scale."""
    weight = (weight.reshape(-1, GROUP) @ _ROTATION).view(weight.shape)
    reach = weight.abs().amax(1)
    if not has_vnni:
        # Two neighbouring products are then added in 16 bits, and bounding their sum avoids saturation.
        # Rounding adds at most 1, and 128 * 255 still fits.
        reach = torch.maximum(reach, (weight[:, ::2] + weight[:, 1::2]).abs_().amax(1))
    scales = reach / 127 + _TINY
    return weight.div_(scales[:, None]).round_().to(torch.int8).T, scales


def int8_linear(tokens: Symbol, weight: Tensor, bias: Tensor) -> Symbol:
    """As ONNX Runtime wants it. `tokens` is (1, count, width)."""
    levels, scales = quantise(weight)
    exact, rest, steps = _split(tokens, weight, bias)
    flat = steps.then("Reshape", [-1])
    middle = tokens.graph.add("Expand", _MIDDLE, flat.size(0))
    rounded = rest.then("QuantizeLinear", flat, middle, axis=1)
    return rounded.then("MatMulIntegerToFloat", levels, 1.0, scales, _MIDDLE, domain=FUSED) * steps + exact


def marked_int8_linear(tokens: Symbol, weight: Tensor, bias: Tensor) -> Symbol:
    """As OpenVINO wants it: a product of floats, with marks that both sides are whole numbers of 8 bits."""
    levels, scales = quantise(weight, has_vnni=True)  # as every CPU with bf16 has
    exact, rest, steps = _split(tokens, weight, bias)
    rounded = (rest * steps.then("Pow", -1.0)).then("QuantizeLinear", 1.0, _ZERO)
    weights = tokens.graph.add("DequantizeLinear", levels, scales, axis=1)
    return rounded.then("DequantizeLinear", 1.0, _ZERO).then("MatMul", weights) * steps + exact


def _split(tokens: Symbol, weight: Tensor, bias: Tensor) -> tuple[Symbol, Symbol, Symbol]:
    """Return the layer's output for the mean token, the rotated rest, and each token's scale."""
    mean = tokens.mean(1)
    exact = mean.then("Gemm", tokens.graph.borrow(weight), bias, transB=1).squeeze(0)
    rest = (tokens - mean).then("Reshape", [-1, GROUP]).then("MatMul", _ROTATION)
    rest = rest.then("Reshape", [1, -1, weight.shape[1]])
    reach = rest.then("ReduceMax", [2]).then("Max", rest.then("ReduceMin", [2]).then("Neg"), _TINY)
    return exact, rest, reach * (1 / 127)
