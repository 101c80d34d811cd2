"""The registry of backbones. The service and the commands read it, so it loads none of them."""

from typing import NamedTuple

FINE_TUNED = "+finetune"  # after a backbone's name, in an experiment


class Entry(NamedTuple):
    title: str  # on the pages
    module: str | None  # in the worker's tagging/backbones/; None if users upload vectors in place of audio
    can_finetune: bool = False
    has_variants: bool = False
    pretrained: bool = False  # it embeds any audio without training


BACKBONES = {
    "passt": Entry("PaSST", "passt", can_finetune=True, has_variants=True, pretrained=True),
    "whisper": Entry("Whisper", "whisper", pretrained=True),
    "mel-cnn": Entry("Mel CNN", "mel_cnn"),
    "embeddings": Entry("Your own vectors", None),
}
FINETUNABLE = [name for name, entry in BACKBONES.items() if entry.can_finetune]
PRETRAINED = [name for name, entry in BACKBONES.items() if entry.pretrained]
TITLES = {
    name + suffix: entry.title + (suffix and ", fine-tuned")
    for name, entry in BACKBONES.items()
    for suffix in (("", FINE_TUNED) if entry.can_finetune else ("",))
}


def takes_vectors(name: str | None) -> bool:
    return name in BACKBONES and BACKBONES[name].module is None


def usable(has_audio: bool, has_vectors: bool) -> list[str]:
    """Return those of `TITLES` that a project has the input for."""
    return [name for name in TITLES if (has_vectors if takes_vectors(name) else has_audio)]
