"""Find, download and read PaSST's official checkpoints."""

import shutil
import tempfile
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import torch
from hear21passt.models.passt import default_cfgs

from earwitness.errors import InvalidInput, Unavailable
from earwitness_worker.tagging.backbones.passt.network import Passt

TIMEOUT_SECONDS = 5  # to connect, and between two reads


@dataclass(frozen=True)
class Variant:
    architecture: str  # hear21passt's name

    @property
    def url(self) -> str:
        return str(default_cfgs[self.architecture]["url"])

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


PASST_VARIANTS = {
    "standard": Variant("passt_s_swa_p16_128_ap476"),
    "distilled": Variant("passt_s_kd_p16_128_ap486"),
    "light": Variant("passt_l_kd_p16_128_ap47"),
    "stride-16": Variant("passt_s_p16_s16_128_ap468"),
    "20s": Variant("passt-s-f128-20sec-p16-s10-ap474-swa"),
    "30s": Variant("passt-s-f128-30sec-p16-s10-ap473-swa"),
}
DEFAULT_VARIANT = "standard"


def load_network(variant: str, configured: Path | None) -> Passt:
    """A configured file stands for the default variant. Others may lie beside it, under official names."""
    if variant not in PASST_VARIANTS:
        raise InvalidInput(f"Unknown PaSST variant {variant!r}. Use one of: {', '.join(PASST_VARIANTS)}.")
    official = PASST_VARIANTS[variant]
    if configured and variant == DEFAULT_VARIANT:
        return _read(configured, official)
    if configured and (beside := configured.with_name(official.file_name)).exists():
        return _read(beside, official)
    cached = Path(torch.hub.get_dir()) / "checkpoints" / official.file_name  # where hear21passt keeps it
    return _read(cached, official) if cached.exists() else _download(official, cached)


def _no_weights(cause: str, official: Variant) -> Unavailable:
    return Unavailable(
        f"PaSST's weights cannot be had: {cause}. Fetch {official.url} and set EARWITNESS_PASST_WEIGHTS "
        "to that file, or use the whisper or mel-cnn backbone."
    )


def _read(path: Path, official: Variant) -> Passt:
    if "stfthop" in path.name:  # nothing in the file tells one of these from the 20 s checkpoint
        raise _no_weights(f"{path} needs a finer spectrogram than Earwitness makes", official)
    try:
        weights = torch.load(path, map_location="cpu", weights_only=True)
        return Passt(
            {name: tensor.float() for name, tensor in weights.items() if not name.startswith("head")}
        )
    except OSError as error:
        raise _no_weights(f"{path} cannot be read ({error.strerror})", official) from error
    except Exception as error:  # unpickling a foreign file can raise anything
        if isinstance(error, MemoryError) or "can't allocate memory" in str(error):
            raise
        raise _no_weights(f"{path} is not a PaSST checkpoint in the official format", official) from error


def _download(official: Variant, target: Path) -> Passt:
    """The file takes its name only once it is whole, so neither a crash nor a proxy's page is kept."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            partial = Path(folder) / target.name
            with urlopen(official.url, timeout=TIMEOUT_SECONDS) as response, partial.open("wb") as file:
                shutil.copyfileobj(response, file)
            try:
                network = _read(partial, official)
            except Unavailable as error:
                raise _no_weights("the download is cut short or is not a checkpoint", official) from error
            partial.replace(target)
            return network
    except (OSError, HTTPException) as error:
        raise _no_weights(f"the download failed ({error})", official) from error
