import threading
from types import SimpleNamespace

import pytest
import torch

from earwitness.errors import DiskFull
from earwitness_worker.tagging.fitting import checkpoints
from earwitness_worker.tagging.fitting.checkpoints import Checkpoints


@pytest.mark.parametrize("large", [False, True])
def test_training_goes_on_while_a_checkpoint_is_stored(monkeypatch, large):
    monkeypatch.setattr(checkpoints, "LARGE_BYTES", 0 if large else 1 << 20)
    stored, store_answers = [], threading.Event()
    library = SimpleNamespace(
        save_checkpoint=lambda data: store_answers.wait(10) and stored.append(data),
        load_checkpoint=lambda: stored[0],
    )
    saved, weights = Checkpoints.of(library), torch.zeros(1)
    saved.save({"weights": weights})
    weights += 1
    assert not stored
    store_answers.set()
    saved.save({"weights": weights})
    saved.close()
    assert len(stored) == (1 if large else 2) and saved.load()["weights"] == 0


def test_a_checkpoint_that_cannot_be_stored_stops_the_run():
    def refuse(data):
        raise DiskFull

    saved = Checkpoints.of(SimpleNamespace(save_checkpoint=refuse))
    saved.save({})
    with pytest.raises(DiskFull):
        saved.save({})
