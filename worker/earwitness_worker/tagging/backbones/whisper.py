"""The mean and deviation over time of the early layers of Whisper's encoder (Radford et al., 2022).

Only the encoder's tensors are read, and the audio is not padded to 30 s.
"""

from pathlib import Path

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn import functional
from torchaudio.functional import melscale_fbanks

from earwitness.errors import Unavailable
from earwitness_worker.tagging.backbones.backbone import Backbone, hash_weights, once
from earwitness_worker.tagging.backbones.precision import tune
from earwitness_worker.tagging.backbones.spectrogram import MelPower, pad_short
from earwitness_worker.tagging.backbones.transformer import Block, count_blocks
from earwitness_worker.tagging.runtime import Runtime

RATE = 16_000
FFT, HOP = 400, 160
POOLED_LAYERS = 3  # evenly spaced, besides the convolutions' output
WEIGHTS_FILE = "model.safetensors"
_LAYER_NAMES = {
    "norm1": "self_attn_layer_norm",
    "attn.proj": "self_attn.out_proj",
    "norm2": "final_layer_norm",
    "mlp.fc1": "fc1",
    "mlp.fc2": "fc2",
}


class WhisperFeatures(nn.Module):
    positions: Tensor
    frame_samples = RATE // 10

    def __init__(self, weights: dict[str, Tensor]) -> None:
        super().__init__()
        width, bands, _ = weights["conv1.weight"].shape
        self.dimension = 2 * (1 + POOLED_LAYERS) * width
        with torch.device("meta"):
            self.conv1 = nn.Conv1d(bands, width, 3, padding=1)
            self.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
            self.blocks = nn.ModuleList(Block(width, eps=1e-5) for _ in range(count_blocks(weights)))
        self.register_buffer("positions", weights["positions"])
        self.load_state_dict(weights, assign=True)
        self.pooled = {len(self.blocks) * step // POOLED_LAYERS for step in range(1, POOLED_LAYERS + 1)}
        filters = melscale_fbanks(FFT // 2 + 1, 0, RATE / 2, bands, RATE, norm="slaney", mel_scale="slaney")
        self.mel = MelPower(filters, torch.hann_window(FFT), HOP)

    def forward(self, waves: Tensor) -> Tensor:
        return self.encode(self.tokens(waves))

    def tokens(self, waves: Tensor) -> Tensor:
        levels = self.mel(pad_short(waves, RATE))[..., :-1].clamp_min(1e-10).log10()
        levels = (torch.maximum(levels, levels.amax((1, 2), keepdim=True) - 8) + 4) / 4
        return functional.gelu(self.conv2(functional.gelu(self.conv1(levels)))).mT.contiguous()

    def encode(self, tokens: Tensor, real: Tensor | None = None) -> Tensor:
        return self.encode_with_tokens(tokens, real)[0]

    def in_time(self, tokens: Tensor) -> Tensor:
        return tokens

    def encode_with_tokens(self, tokens: Tensor, real: Tensor | None = None) -> tuple[Tensor, Tensor]:
        statistics = _pool(tokens, real)
        tokens = tokens + torch.narrow(self.positions, 0, 0, tokens.size(1))
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens, real=real)
            if number in self.pooled:
                statistics += _pool(tokens, real)
        return torch.cat(statistics, 2).squeeze(1), tokens


def _pool(tokens: Tensor, real: Tensor | None) -> list[Tensor]:
    def average(values: Tensor) -> Tensor:
        if real is None:
            return values.mean(1, keepdim=True)
        return (values * real[..., None]).sum(1, keepdim=True) / real.sum(1)[:, None, None]

    mean = average(tokens)
    return [mean, average((tokens - mean).square()).sqrt()]  # torch.std is far slower


def load(device: torch.device, runtime: Runtime, _: None, precision: str) -> Backbone:
    return once(_load, runtime.whisper_model, precision, device)


def _load(model: str, precision: str, device: torch.device) -> Backbone:
    """`model` is a name on the Hugging Face Hub, or a folder that holds its weights."""
    try:
        weights = read_encoder(_weights_file(model))
        network = WhisperFeatures(weights)
    except (OSError, KeyError, RuntimeError, SafetensorError) as error:
        raise Unavailable(_no_weights(model, error)) from error
    network.to(device).eval()
    digest = hash_weights(weights)
    backbone = Backbone("whisper", RATE, 10.0, network.dimension, device, network, None, digest)
    return tune(backbone, exact=precision == "fp32")


def _weights_file(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model) / WEIGHTS_FILE
    try:
        cached = try_to_load_from_cache(model, WEIGHTS_FILE)  # no request, and no change of weights
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, WEIGHTS_FILE))
    except Exception as error:  # the Hub's client passes on whatever its HTTP library raises
        raise Unavailable(_no_weights(model, error)) from error


def _no_weights(model: str, error: Exception) -> str:
    return (
        f"Whisper's weights cannot be had from {model!r} ({type(error).__name__}). Set "
        f"EARWITNESS_WHISPER_MODEL to a Whisper model on the Hugging Face Hub or a folder with its "
        f"{WEIGHTS_FILE}, or use the mel-cnn backbone, which needs no download."
    )


def read_encoder(path: Path) -> dict[str, Tensor]:
    """Return the tensors that we use, under our names."""
    with safe_open(path, "pt") as file:
        names = [name for name in file.keys() if name.removeprefix("model.").startswith("encoder.")]  # noqa: SIM118
        theirs = {name.partition("encoder.")[2]: file.get_tensor(name).float() for name in names}
    ours = {name: tensor for name, tensor in theirs.items() if name.startswith("conv")}
    ours["positions"] = theirs["embed_positions.weight"]
    for index in range(count_blocks(theirs) * 3 // 4):  # the last layers specialise in speech
        layer = f"layers.{index}"
        theirs[f"{layer}.self_attn.k_proj.bias"] = torch.zeros_like(theirs["conv1.bias"])
        for kind in ("weight", "bias"):
            ours[f"blocks.{index}.attn.qkv.{kind}"] = torch.cat(
                [theirs[f"{layer}.self_attn.{part}_proj.{kind}"] for part in "qkv"]
            )
            for name, their_name in _LAYER_NAMES.items():
                ours[f"blocks.{index}.{name}.{kind}"] = theirs[f"{layer}.{their_name}.{kind}"]
    return ours
