"""The small network that Martín-Morató, Ahokas and Mesaros (DCASE 2023) train from scratch."""

import torch
from torch import Tensor, nn
from torchaudio.functional import melscale_fbanks

from earwitness_worker.tagging.backbones.backbone import Backbone
from earwitness_worker.tagging.backbones.spectrogram import MelPower, mask_stripes, pad_short

RATE = 32_000
FFT, HOP, BANDS = 2048, 640, 64
DIMENSION = 128 * 4  # channels times the bands that pooling leaves: where a sound lies says much about it


def _stage(inputs: int, outputs: int, kernel: int, stride: int, pool: tuple[int, int]) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(pool, ceil_mode=True),
    )


class MelCnn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        filters = melscale_fbanks(FFT // 2 + 1, 50, 14_000, BANDS, RATE, norm="slaney", mel_scale="slaney")
        self.mel = MelPower(filters, torch.hann_window(FFT), HOP)
        self.stages = nn.Sequential(
            _stage(1, 32, 5, 2, (2, 2)), _stage(32, 64, 3, 1, (2, 2)), _stage(64, 128, 3, 1, (2, 1))
        )

    def forward(self, waves: Tensor) -> Tensor:
        levels = ((self.mel(pad_short(waves, RATE)) + 1e-6).log() + 5) / 5
        if self.training:
            levels = mask_stripes(levels, band_share=0.125, frame_share=0.125, fill=0)
        # Pooling is several times faster with the channels last.
        maps: Tensor = self.stages(levels[..., None].contiguous().permute(0, 3, 1, 2))
        return (maps.mean(3) + maps.amax(3)).flatten(1) / 2


def load(device: torch.device, *_: object) -> Backbone:
    return Backbone("mel-cnn", RATE, 10.0, DIMENSION, device, network=None, new_network=MelCnn)
