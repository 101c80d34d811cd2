"""The pre-norm transformer block that PaSST and Whisper share. Its weights have hear21passt's names."""

from torch import Tensor, nn
from torch.nn import functional

HEAD_SIZE = 64


class Block(nn.Module):
    def __init__(self, width: int, eps: float) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width, eps)
        self.attn = nn.ModuleDict({"qkv": nn.Linear(width, 3 * width), "proj": nn.Linear(width, width)})
        self.norm2 = nn.LayerNorm(width, eps)
        self.mlp = nn.ModuleDict({"fc1": nn.Linear(width, 4 * width), "fc2": nn.Linear(4 * width, width)})

    def forward(self, tokens: Tensor, keep: int | None = None) -> Tensor:
        """Transform (batch, tokens, width). With `keep`, compute only that many leading tokens."""
        heads = self.attn["qkv"](self.norm1(tokens)).unflatten(-1, (3, -1, HEAD_SIZE))
        query, key, value = heads.permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query[:, :, :keep], key, value)
        tokens = tokens[:, :keep] + self.attn["proj"](mixed.transpose(1, 2).flatten(2))
        return tokens + self.mlp["fc2"](functional.gelu(self.mlp["fc1"](self.norm2(tokens))))
