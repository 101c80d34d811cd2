"""A realistic stand-in for PaSST's checkpoint, whose download cannot be relied on.

PaSST starts from an image transformer of the same shape, so these weights have a trained network's
outliers. They know nothing about sound, and no accuracy that they give is PaSST's.
"""

from filelock import FileLock
from platformdirs import user_cache_path

from tests.support import missing

_VIT_NAMES = {
    "norm1": "layernorm_before",
    "attn.proj": "attention.output.dense",
    "norm2": "layernorm_after",
    "mlp.fc1": "intermediate.dense",
    "mlp.fc2": "output.dense",
}


def passt_checkpoint():
    """Return the path of google/vit-base-patch16-224 in hear21passt's network, in the official format."""
    path = user_cache_path("earwitness-tests", ensure_exists=True) / "passt-stand-in-v1.pt"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            _write_stand_in(path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
    return path


def _write_stand_in(path):
    import torch
    from hear21passt.models.passt import PaSST, adapt_image_pos_embed_to_passt
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    try:
        vit_path = hf_hub_download("google/vit-base-patch16-224", "model.safetensors")
    except Exception as error:
        missing(f"google/vit-base-patch16-224 cannot be downloaded: {error}")
    vit = {name.removeprefix("vit."): tensor for name, tensor in load_file(vit_path).items()}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = PaSST(stride=10, distilled=True, depth=0)  # gives the heads; the rest is replaced
    token, frequency, time = adapt_image_pos_embed_to_passt(
        vit["embeddings.position_embeddings"], 1, network.patch_embed.grid_size
    )
    weights = network.state_dict() | {
        "cls_token": vit["embeddings.cls_token"],
        "dist_token": vit["embeddings.cls_token"] + network.dist_token.detach(),
        "new_pos_embed": token.repeat(1, 2, 1),
        "freq_new_pos_embed": frequency,
        "time_new_pos_embed": time,
        "patch_embed.proj.weight": vit["embeddings.patch_embeddings.projection.weight"].sum(1, keepdim=True),
        "patch_embed.proj.bias": vit["embeddings.patch_embeddings.projection.bias"],
    }
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = vit[f"layernorm.{kind}"]
        for index in range(12):
            layer = f"encoder.layer.{index}"
            weights[f"blocks.{index}.attn.qkv.{kind}"] = torch.cat(
                [vit[f"{layer}.attention.attention.{part}.{kind}"] for part in ("query", "key", "value")]
            )
            for name, vit_name in _VIT_NAMES.items():
                weights[f"blocks.{index}.{name}.{kind}"] = vit[f"{layer}.{vit_name}.{kind}"]
    torch.save({name: tensor.clone() for name, tensor in weights.items()}, path)


def random_checkpoint(path, depth=12, frames=998):
    """Write untrained weights in the official format, which needs no download."""
    import torch
    from hear21passt.models.passt import PaSST

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        torch.save(PaSST(img_size=(128, frames), stride=10, distilled=True, depth=depth).state_dict(), path)
    return path
