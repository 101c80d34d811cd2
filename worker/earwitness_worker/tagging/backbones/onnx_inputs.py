"""The spectrograms that some models' ONNX files take in place of a wave."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from torchaudio.compliance.kaldi import get_mel_banks
from torchaudio.functional import amplitude_to_DB, melscale_fbanks

from earwitness.audio import Wave
from earwitness_worker.tagging.backbones.spectrogram import MelPower


def _ced() -> Callable[[Tensor], Tensor]:
    mel = MelPower(melscale_fbanks(257, 0, 8_000, 64, 16_000), torch.hann_window(512), 160)
    return lambda waves: amplitude_to_DB(mel(waves)[:, None], 10, 1e-10, 0, top_db=120)[:, 0]


def _efficientat() -> Callable[[Tensor], Tensor]:
    filters, _ = get_mel_banks(128, 1024, 32_000, 0.0, 15_000.0, 100.0, -500.0, 1.0)
    mel = MelPower(functional.pad(filters, (0, 1)).T, torch.hann_window(800, periodic=False), 320)
    return lambda waves: ((mel(waves[:, 1:] - 0.97 * waves[:, :-1]) + 1e-5).log() + 4.5) / 5


def front_end(name: str, rate: int) -> Callable[[Wave], Wave]:
    """Return a function of (batch, samples). A spectrogram is (batch, bands, frames)."""
    if name == "wave":
        return lambda waves: waves
    make, own_rate = {"ced": (_ced, 16_000), "efficientat": (_efficientat, 32_000)}[name]
    if rate != own_rate:
        raise ValueError(f"the {name} input needs a rate of {own_rate}.")
    spectrogram = make()
    return lambda waves: spectrogram(torch.from_numpy(waves)).numpy()
