"""Settings, read from `EARWITNESS_*` variables."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, HttpUrl, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from earwitness import backbones


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EARWITNESS_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("earwitness", appauthor=False))
    database_url: str | None = None
    broker_url: str | None = None
    storage_url: str | None = None
    public_url: HttpUrl | None = None  # where annotators reach the service
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    device: str = "auto"
    passt_weights: Path | None = None
    whisper_model: str = "openai/whisper-tiny"
    birdnet_weights: Path | None = None
    onnx_backbones: Path | None = None
    lease_seconds: PositiveFloat = 30

    max_upload_bytes: PositiveInt = 4 * 2**30
    max_json_bytes: PositiveInt = 64 * 2**20
    max_unpacked_bytes: PositiveInt = 16 * 2**30
    max_backlog_bytes: PositiveInt = 4 * 2**30
    max_files: PositiveInt = 50_000
    max_audio_seconds: PositiveFloat = 24 * 3600
    max_tags: PositiveInt = 2_000
    max_batch_votes: PositiveInt = 500_000_000
    max_queued_jobs: PositiveInt = 1_000

    @field_validator("onnx_backbones")
    @classmethod
    def _can_be_read(cls, file: Path | None) -> Path | None:
        backbones.registered(file)
        return file

    def folder(self) -> Path:
        """Return the data folder, which is made on first use and private to its owner."""
        folder = self.data_dir.expanduser().resolve()
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        return folder
