"""A linear layer that multiplies in 8 bits on x86 CPUs, and needs no calibration data.

Plain dynamic quantisation loses too much in a transformer. These steps win it back:

- The mean of a clip's tokens and its class tokens go through the fp32 weights. Rounding errors in what
  is left mostly cancel over the tokens.
- Channels are balanced and then mixed by a Hadamard rotation, which the weights undo (Ashkboos et al.,
  QuaRot, 2024). No outlier is left to set the scale.
- Each token and each output channel has a scale of its own.
"""

import torch
from torch import Tensor, nn

GROUP = 32  # channels that are rotated together
CLASS_TOKENS = 2
FEWEST_TOKENS = 200  # with fewer, errors cancel less and there is little time to gain
_SLICE_VALUES = 1 << 20
_TINY = 1e-20


def _rotation() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < GROUP:
        matrix = torch.kron(matrix, torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5)
    # Random signs keep what the channels have in common from piling up in one of them.
    return matrix * torch.randn(GROUP, 1, generator=torch.Generator().manual_seed(0)).sign()


class Int8Linear(nn.Module):
    def __init__(self, exact: nn.Linear) -> None:
        super().__init__()
        self.exact = exact
        self.rotation = _rotation()
        weight = exact.weight.detach()
        strength = weight.square().mean(0).sqrt()
        self.balance = (strength + 0.01 * strength.mean() + _TINY).sqrt()
        weight = self._rotate(weight / self.balance)
        # Without VNNI, two neighbouring products are added in 16 bits. Bounding their sum avoids saturation.
        reach = torch.maximum(weight.abs().amax(1), (weight[:, ::2] + weight[:, 1::2]).abs().amax(1))
        self.scales = reach / 127 + _TINY
        self.zero_points = torch.zeros(len(weight), dtype=torch.long)
        levels = weight.div_(self.scales[:, None]).round_().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(levels, None)

    def forward(self, tokens: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            tokens = tokens.float()
            return self._multiply(tokens) if tokens.shape[1] >= FEWEST_TOKENS else self.exact.forward(tokens)

    def _multiply(self, tokens: Tensor) -> Tensor:
        mean = tokens.mean(1, keepdim=True)
        exact = self.exact(torch.cat([tokens[:, :CLASS_TOKENS], mean], 1))
        levels, steps = self._quantise(tokens, mean)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels,
            1.0,
            128,
            self.packed,
            self.scales,
            self.zero_points,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        torch.addcmul(exact[:, CLASS_TOKENS:], product, steps, out=product)
        product[:, :CLASS_TOKENS] = exact[:, :CLASS_TOKENS]
        return product

    def _quantise(self, tokens: Tensor, mean: Tensor) -> tuple[Tensor, Tensor]:
        """Work in slices, whose temporaries stay in the cache and with the allocator."""
        levels, steps = torch.empty(tokens.shape, dtype=torch.int8), torch.empty(*tokens.shape[:2], 1)
        shift, size = -mean * self.balance, _SLICE_VALUES // tokens.shape[2]
        for part, level, step in zip(
            *(whole.split(size, 1) for whole in (tokens, levels, steps)), strict=True
        ):
            rest = self._rotate(torch.addcmul(shift, part, self.balance))
            step.copy_(torch.maximum(rest.amax(2, keepdim=True), -rest.amin(2, keepdim=True)) / 127 + _TINY)
            level.copy_(rest.div_(step).round_())
        # Flipping the top bit adds 128, and is several times faster than converting to uint8.
        return levels.view(torch.uint8).bitwise_xor_(128), steps

    def _rotate(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, GROUP) @ self.rotation).view(rows.shape)
