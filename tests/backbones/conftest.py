import numpy as np
import pytest
import torch
from hear21passt.models.passt import default_cfgs

from earwitness import audio
from earwitness_worker.tagging.backbones import precision
from earwitness_worker.tagging.backbones.passt.weights import PASST_VARIANTS
from tests.support import public_data
from tests.weights import passt_checkpoint


@pytest.fixture(autouse=True)
def own_caches(tmp_path, monkeypatch):
    """No test reads the user's downloads or remembered choices, or reaches for the official weights."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setattr(precision, "user_cache_path", lambda name: tmp_path / name)
    for variant in PASST_VARIANTS.values():
        absent = (tmp_path / "absent" / variant.file_name).as_uri()
        monkeypatch.setitem(default_cfgs[variant.architecture], "url", absent)


@pytest.fixture(scope="session")
def shallow(tmp_path_factory):
    """Checkpoints with the stand-in's first two blocks, by stride."""
    weights = torch.load(passt_checkpoint(), weights_only=True, mmap=True)
    kept = {
        name: tensor
        for name, tensor in weights.items()
        if "blocks" not in name or int(name.split(".")[1]) < 2
    }
    paths = {stride: tmp_path_factory.mktemp("passt") / "shallow.pt" for stride in (10, 16)}
    for stride, path in paths.items():
        positions = {
            "freq_new_pos_embed": kept["freq_new_pos_embed"][:, :, : 128 // stride].clone(),
            "time_new_pos_embed": kept["time_new_pos_embed"][..., : 998 // stride].clone(),
        }
        torch.save(kept | positions, path)
    return paths


@pytest.fixture(scope="session")
def recordings():
    """Four real sounds of 5 s at 32 kHz."""
    waves = []
    for path in sorted(public_data("esc10/audio").iterdir())[2::100]:
        with path.open("rb") as file:
            waves.append(np.resize(audio.decode(file, 32_000, 10), 160_000))
    return np.stack(waves)
