"""What the user may choose about a training run."""

from dataclasses import dataclass
from typing import get_args

from earwitness.backbones import MOST_SLOWDOWN, takes_vectors
from earwitness.choices import Setup
from earwitness.errors import InvalidInput

SETUPS = get_args(Setup)


@dataclass(frozen=True)
class TrainSettings:
    """None leaves a value to be chosen for the backbone and the data."""

    backbone: str = "passt"
    variant: str | None = None
    precision: str = "auto"
    setup: str = "joint"
    finetune: bool = False
    epochs: int | None = None  # at most this many; the validation clips pick the one that is kept
    learning_rate: float | None = None
    batch_size: int | None = None
    threshold: float | None = None  # one for all tags; None chooses each tag's own
    use_gold: bool = True  # with False, gold is only scored against
    seed: int = 0
    slowdown: int = 1  # the backbone hears the audio this many times slower

    def __post_init__(self) -> None:
        if self.setup not in SETUPS:
            raise InvalidInput(f"Unknown setup {self.setup!r}. Choose one of: {', '.join(SETUPS)}.")
        if self.finetune and takes_vectors(self.backbone):
            raise InvalidInput("Uploaded embeddings have no network to fine-tune. Leave finetune out.")
        for name in ("epochs", "learning_rate", "batch_size"):
            value = getattr(self, name)
            if value is not None and not value > 0:
                raise InvalidInput(f"{name} is {value}. Make it greater than 0, or leave it out.")
        if self.slowdown not in range(1, MOST_SLOWDOWN + 1):
            raise InvalidInput(f"slowdown is {self.slowdown}. Use a whole number from 1 to {MOST_SLOWDOWN}.")
        if not 0 <= self.seed < 2**63:
            raise InvalidInput(f"seed is {self.seed}. Use a whole number from 0 to 2^63 - 1.")
        if self.threshold is not None and not 0 < self.threshold < 1:
            raise InvalidInput(f"threshold is {self.threshold}. Put it between 0 and 1, or leave it out.")
