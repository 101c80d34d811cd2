"""How pages and commands tell models apart, and say why one is or is not in use."""

from collections.abc import Mapping
from typing import Any

from earwitness import backbones, replies
from earwitness.services.models.headline import NAMES

_USUAL = {"precision": "auto", "slowdown": 1, "use_gold": True, "seed": 0}
_CHOICES = {
    "variant": "{}",
    "epochs": "epochs {}",
    "learning_rate": "learning rate {:g}",
    "batch_size": "batches of {}",
    "threshold": "threshold {:g}",
    "slowdown": "slowed {}\N{MULTIPLICATION SIGN}",
    "precision": "{}",
    "use_gold": "without gold",
    "seed": "seed {}",
}


def title(model: Mapping[str, Any]) -> str:
    return str(model["name"] or f"Model {model['id']}")


def choices(settings: Mapping[str, Any]) -> list[str]:
    """Every setting, beside the backbone and the setup, that is not the default."""
    found = [
        words.format(settings[name])
        for name, words in _CHOICES.items()
        if settings.get(name) not in (None, _USUAL.get(name))
    ]
    if left_out := len(settings.get("exclude", ())):
        found.append(f"without {left_out:,} annotator{'s' * (left_out > 1)}")
    return found


def kind(settings: Mapping[str, Any]) -> str:
    network = backbones.title(settings["backbone"] + backbones.FINE_TUNED * settings["finetune"])
    return ", ".join([network, settings["setup"], *choices(settings)])


def setback(model: replies.Model) -> str | None:
    """Say so if the model scored clearly worse than the one that was in use before it."""
    if (found := model["training"].get("shortfall")) is None:
        return None
    outcome = "is in use, although it scores" if model["active"] else "is not in use. It scores"
    return (
        f"{title(model)} {outcome} clearly worse than the model that was in use when it was trained: a macro "
        f"F1 of {found['macro_f1']:.2f} after {found['earlier_macro_f1']:.2f}, against "
        f"{NAMES[found['reference']]}."
    )
