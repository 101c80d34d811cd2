"""The pre-norm transformer block that PaSST and Whisper share. Its weights have hear21passt's names."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import wrap_torch_function
from torch.utils.checkpoint import checkpoint

HEAD_SIZE = 64


class Block(nn.Module):
    def __init__(self, width: int, eps: float) -> None:
        super().__init__()
        self.width = width
        self.norm1 = nn.LayerNorm(width, eps)
        self.attn = nn.ModuleDict({"qkv": nn.Linear(width, 3 * width), "proj": nn.Linear(width, width)})
        self.norm2 = nn.LayerNorm(width, eps)
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, 4 * width), "fc2": nn.Linear(4 * width, width)})

    def forward(self, tokens: Tensor, keep: int | None = None, real: Tensor | None = None) -> Tensor:
        """Transform (batch, tokens, width). With `keep`, compute only that many leading tokens.

        `real` is (batch, tokens), and false for padding.
        """
        attended = attend(_after(self.norm1, self.attn["qkv"], tokens), self.width, keep, real)
        tokens = (torch.narrow(tokens, 1, 0, keep) if keep else tokens) + self.attn["proj"](attended)
        hidden = _after(self.norm2, self.mlp["fc1"], tokens)
        result: Tensor = tokens + _after(functional.gelu, self.mlp["fc2"], hidden)
        return result


@wrap_torch_function(lambda joined, *_: [joined])  # so that the CPU engine sees one operation
def attend(joined: Tensor, width: int, keep: int | None, real: Tensor | None) -> Tensor:
    """Attend with queries, keys and values that are joined as (batch, tokens, 3 * width)."""
    heads = joined.unflatten(-1, (3, width // HEAD_SIZE, HEAD_SIZE))
    query, key, value = (part.transpose(1, 2) for part in heads.unbind(2))
    mask = None if real is None else real[:, None, None]
    attended = functional.scaled_dot_product_attention(query[:, :, :keep], key, value, mask)
    return attended.transpose(1, 2).flatten(2)


def _after(cheap: Callable[[Tensor], Tensor], linear: nn.Module, tokens: Tensor) -> Tensor:
    """Return `linear(cheap(tokens))`, and keep nothing but `tokens` for the backward pass.

    That pass repeats only the cheap step: a checkpoint stops as soon as it has the product's inputs.
    """

    def both(tokens: Tensor) -> Tensor:
        result: Tensor = linear(cheap(tokens))
        return result

    if not torch.is_grad_enabled():
        return both(tokens)
    result: Tensor = checkpoint(both, tokens, use_reentrant=False, preserve_rng_state=False)
    return result


def count_blocks(weights: dict[str, Tensor]) -> int:
    return sum(name.endswith("fc1.weight") for name in weights)
