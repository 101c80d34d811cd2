"""PaSST (Koutini et al., Interspeech 2022): hear21passt's network and weights, on our execution path.

The embedding is hear21passt's `embed_only` one, the mean of the class and distillation tokens.
"""

from contextlib import nullcontext

import torch
from hear21passt.models.passt import PaSST
from torch import Tensor, nn
from torch.nn import functional
from torchaudio.compliance.kaldi import get_mel_banks

from earwitness_worker.tagging.backbones.spectrogram import MelPower, mask_stripes, pad_short
from earwitness_worker.tagging.backbones.transformer import Block, count_blocks

RATE = 32_000
WIDTH = 768
FFT, WINDOW, HOP, BANDS = 1024, 800, 320, 128
PATCH = 16
# The shares that the paper hides when it trains on 10 s clips.
PATCHOUT_ROWS, PATCHOUT_COLUMNS = 4 / 12, 40 / 99
MASKED_BANDS, MASKED_FRAMES = 48 / 128, 192 / 1000


class Passt(nn.Module):
    frame_samples = RATE // 10

    def __init__(self, weights: dict[str, Tensor]) -> None:
        """Take over a checkpoint's tensors, whose shapes give the stride and the depth."""
        super().__init__()
        self.stride = BANDS // weights["freq_new_pos_embed"].shape[2]
        self.window_seconds = float(round(weights["time_new_pos_embed"].shape[3] * self.stride * HOP / RATE))
        self.training_dtype: torch.dtype | None = None  # of mixed precision
        with torch.random.fork_rng(devices=[]):  # its starting values must not disturb a seeded run
            self.net = PaSST(stride=self.stride, distilled=True, depth=0)
        del self.net.head, self.net.head_dist
        with torch.device("meta"):
            self.net.blocks = nn.ModuleList(Block(WIDTH, eps=1e-6) for _ in range(count_blocks(weights)))
        self.net.time_new_pos_embed = nn.Parameter(weights["time_new_pos_embed"])  # some hear 20 or 30 s
        self.net.load_state_dict(weights, assign=True)
        filters, _ = get_mel_banks(BANDS, FFT, RATE, 0.0, 15_000.0, 100.0, -500.0, 1.0)
        self.mel = MelPower(functional.pad(filters, (0, 1)).T, torch.hann_window(WINDOW, periodic=False), HOP)

    def trainable(self, training_dtype: torch.dtype | None) -> "Passt":
        fresh = Passt({name: tensor.to("cpu", copy=True) for name, tensor in self.net.state_dict().items()})
        fresh.training_dtype = training_dtype
        return fresh

    def forward(self, waves: Tensor) -> Tensor:
        return self.encode(self.tokens(waves))

    def encode(self, tokens: Tensor, real: Tensor | None = None) -> Tensor:
        return self.encode_with_tokens(tokens, real)[0]

    def encode_with_tokens(self, tokens: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The tokens are those that enter the last block, which computes only the class tokens."""
        *body, last = self.net.blocks
        half = self.training_dtype if self.training else None
        with torch.autocast(tokens.device.type, half) if half else nullcontext():
            for block in body:
                tokens = block(tokens, real=real)
            leading = last(tokens, keep=2, real=real)
        return self.net.norm(leading).mean(1), tokens

    def in_time(self, tokens: Tensor) -> Tensor:
        """Average each column of patches. They are normalised first, as a few are far the largest."""
        patches, rows = functional.layer_norm(tokens[:, 2:], [WIDTH]), (BANDS - PATCH) // self.stride + 1
        return patches.view(len(tokens), rows, -1, WIDTH).mean(1)

    def tokens(self, waves: Tensor) -> Tensor:
        """Return the two class tokens and the patches, each with its position."""
        net = self.net
        waves = pad_short(waves, RATE)
        levels = (self.mel(waves[:, 1:] - 0.97 * waves[:, :-1]) + 1e-5).log()
        if self.training:
            levels = mask_stripes(levels, MASKED_BANDS, MASKED_FRAMES, fill=0)
        patches = ((levels + 4.5) / 5).unfold(1, PATCH, self.stride).unfold(2, PATCH, self.stride)
        rows = self._kept(patches.shape[1], PATCHOUT_ROWS).to(waves.device)
        columns = self._kept(patches.shape[2], PATCHOUT_COLUMNS).to(waves.device)
        projection = net.patch_embed.proj
        grid = functional.linear(
            patches[:, rows[:, None], columns].flatten(3), projection.weight.flatten(1), projection.bias
        )
        grid = (
            grid
            + net.time_new_pos_embed[0, :, 0].T[columns]
            + net.freq_new_pos_embed[0, :, :, 0].T[rows, None]
        )
        leading = torch.cat([net.cls_token, net.dist_token], 1) + net.new_pos_embed
        return torch.cat([leading.expand(len(waves), -1, -1), grid.flatten(1, 2)], 1)

    def _kept(self, count: int, dropped_share: float) -> Tensor:
        """Structured patchout: in training, whole rows or columns are dropped at random."""
        if not self.training:
            return torch.arange(count)
        return torch.randperm(count)[round(count * dropped_share) :]
