"""The steps that the backbones' log-mel front ends share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

SHORTEST_SECONDS = 0.2  # PaSST needs 0.16 s for one column of patches


def pad_short(waves: Tensor, rate: int) -> Tensor:
    lacking = round(SHORTEST_SECONDS * rate) - waves.shape[1]
    return functional.pad(waves, (0, lacking)) if lacking > 0 else waves


class MelPower(nn.Module):
    """Waves to (batch, bands, frames), always in fp32: power spans more than 16 bits can hold."""

    window: Tensor
    filters: Tensor

    def __init__(self, filters: Tensor, window: Tensor, hop: int) -> None:
        """`filters` is (frequency bins, bands)."""
        super().__init__()
        self.hop = hop
        self.register_buffer("window", window, persistent=False)
        self.register_buffer("filters", filters.contiguous(), persistent=False)

    def forward(self, waves: Tensor) -> Tensor:
        with torch.autocast(waves.device.type, enabled=False):
            size = 2 * (len(self.filters) - 1)
            spectrum = torch.stft(
                waves, size, self.hop, len(self.window), self.window, return_complex=True
            ).mT
            power: Tensor = (spectrum.real.square() + spectrum.imag.square()) @ self.filters
            return power.transpose(1, 2)


def mask_stripes(spectrograms: Tensor, band_share: float, frame_share: float, fill: float) -> Tensor:
    """SpecAugment: hide in each spectrogram a run of bands and a run of frames, up to these shares."""

    def stripe(size: int, share: float) -> Tensor:
        # Drawn on the CPU: a step that is computed again for its gradient does not get MPS's draws back.
        width, place = torch.rand(2, len(spectrograms), 1).to(spectrograms.device)
        width = width * share * size
        start = place * (size - width)
        index = torch.arange(size, device=spectrograms.device)
        return torch.logical_and(index >= start, index < start + width)

    _, bands, frames = spectrograms.shape
    hidden = stripe(bands, band_share)[:, :, None] | stripe(frames, frame_share)[:, None, :]
    return spectrograms.masked_fill(hidden, fill)
