"""What the machine that runs a backbone provides."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Runtime:
    device: str = "auto"  # CUDA where there is one, then MPS, then the CPU
    passt_weights: Path | None = None  # a checkpoint in the official format, in place of the download
    whisper_model: str = "openai/whisper-tiny"
    birdnet_weights: Path | None = None  # version 2.4's .tflite file, in place of the download
    onnx_backbones: Path | None = None  # the TOML file that registers ONNX models
