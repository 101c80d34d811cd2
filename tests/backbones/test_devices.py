"""What can be shown without a GPU. The errors are worded as torch words them."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from earwitness.errors import GpuFull, Unavailable
from earwitness_worker.tagging.backbones import batching, devices, load_backbone, mel_cnn, wrap_trained
from earwitness_worker.tagging.runtime import Runtime

OLD_DRIVER = (
    "The NVIDIA driver on your system is too old (found version 12040). Please update your GPU driver"
)
OLD_GPU = "CUDA error: no kernel image is available for execution on the device\nSearch for"
choose = devices.choose.__wrapped__  # past the cache


def one_gpu(monkeypatch, error):
    def ones(size, device):
        if error:
            raise error
        return torch.zeros(size)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)


@pytest.mark.parametrize(("error", "cause"), [(OLD_DRIVER, "too old"), (OLD_GPU, "no kernel image")])
def test_a_gpu_that_runs_no_kernel_is_refused_or_passed_over_aloud(monkeypatch, caplog, error, cause):
    one_gpu(monkeypatch, RuntimeError(error))
    with pytest.raises(Unavailable, match=cause):
        choose("cuda")
    device, warning = choose("auto")
    assert device.type == "cpu" and cause in warning and warning in caplog.text


@pytest.mark.parametrize("error", [None, RuntimeError("CUDA error: out of memory")])
def test_a_working_gpu_is_used_even_if_full_for_now_and_without_tf32(monkeypatch, error):
    one_gpu(monkeypatch, error)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    assert choose("auto") == (torch.device("cuda"), None)
    assert "tf32" not in (torch.backends.cudnn.conv.fp32_precision, torch.backends.cuda.matmul.fp32_precision)


def test_loading_is_tried_again_and_then_names_the_lack_of_memory(monkeypatch):
    load, failures = mel_cnn.load, [torch.OutOfMemoryError("CUDA out of memory.")] * 3

    def cramped(*arguments):
        if failures:
            raise failures.pop()
        return load(*arguments)

    monkeypatch.setattr(mel_cnn, "load", cramped)
    with pytest.raises(GpuFull, match="the model's weights"):
        load_backbone("mel-cnn", Runtime("cpu"))
    assert load_backbone("mel-cnn", Runtime("cpu")).name == "mel-cnn"


def test_embedding_loading_and_copying_never_overlap_on_mps(monkeypatch):
    inside, crowds, mps = [], [], torch.device("mps")

    def use(*_):
        inside.append(None)
        time.sleep(0.005)
        crowds.append(len(inside))
        inside.pop()
        return torch.zeros(1, 1)

    def copy(original, _):
        use()
        return original

    monkeypatch.setattr(batching, "embed_together", use)
    backbone = mel_cnn.load(mps)
    backbone.new_network = use
    monkeypatch.setattr("earwitness_worker.tagging.backbones.loading._snapshot", copy)
    calls = [
        lambda: batching.LengthBatcher(None, mps, 1)([np.ones(1)]),
        lambda: devices.load_onto(mps, use),
        lambda: wrap_trained(backbone, None),
        backbone.trainable,
    ]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda call: call(), 2 * calls))
    assert crowds == [1] * 8
