import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import torch
from hear21passt.models.passt import default_cfgs

from benchmarks.passt_peer import hear21passt_model
from earwitness.errors import InvalidInput, Unavailable
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.backbones.passt import weights
from earwitness_worker.tagging.backbones.passt.weights import PASST_VARIANTS, load_network
from earwitness_worker.tagging.runtime import Runtime
from tests.weights import random_checkpoint

OFFICIAL_URLS = [variant.url for variant in PASST_VARIANTS.values()]


def point_at(port, monkeypatch):
    url = f"http://127.0.0.1:{port}/passt.pt"
    monkeypatch.setitem(default_cfgs[PASST_VARIANTS["standard"].architecture], "url", url)
    return url


@pytest.fixture
def replies(monkeypatch):
    """What the download's server answers in turn: (status, body, declared length)."""
    queue = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, length = queue.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        point_at(server.server_port, monkeypatch)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield queue
        server.shutdown()


def kept_files():
    return [path.name for path in (Path(torch.hub.get_dir()) / "checkpoints").iterdir()]


def test_each_variant_has_its_own_official_file():
    assert len(set(OFFICIAL_URLS)) == len(PASST_VARIANTS)
    assert all(url.startswith("https://github.com/kkoutini/PaSST/releases/") for url in OFFICIAL_URLS)


def test_the_download_follows_a_redirect_and_happens_once(replies, shallow):
    data = shallow[10].read_bytes()
    replies += [(302, b"", 0), (200, data, len(data))]
    for _ in range(2):
        assert len(load_network("standard", None).net.blocks) == 2
    assert kept_files() == ["passt.pt"]


def test_a_bad_download_is_not_kept(replies, shallow):
    data = shallow[10].read_bytes()
    for reply in [(404, b"", 0), (200, data[:100_000], len(data)), (200, b"<p>Log in", 9)]:
        replies.append(reply)
        with pytest.raises(Unavailable, match="download"):
            load_network("standard", None)
        assert kept_files() == []


def test_without_weights_the_error_comes_quickly_and_names_every_way_out(monkeypatch):
    monkeypatch.setattr(weights, "TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url, began = point_at(silent.getsockname()[1], monkeypatch), time.monotonic()
        with pytest.raises(Unavailable) as raised:
            load_backbone("passt", Runtime("cpu"))
    assert time.monotonic() - began < 5
    assert all(part in str(raised.value) for part in (url, "EARWITNESS_PASST_WEIGHTS", "whisper", "mel-cnn"))


def test_a_file_that_is_absent_foreign_or_incomplete_is_refused(tmp_path, shallow):
    incomplete = torch.load(shallow[10], weights_only=True)
    del incomplete["blocks.1.attn.proj.weight"]
    torch.save(incomplete, tmp_path / "incomplete.pt")
    torch.save([1, 2], tmp_path / "foreign.pt")
    for name in ("absent.pt", "foreign.pt", "incomplete.pt"):
        with pytest.raises(Unavailable, match=name):
            load_network("standard", tmp_path / name)


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"cls_token": Toucher()}, tmp_path / "code.pt")
    with pytest.raises(Unavailable):
        load_network("standard", tmp_path / "code.pt")
    assert not (tmp_path / "ran").exists()


def test_another_variant_never_runs_on_the_configured_file(tmp_path, shallow):
    (tmp_path / "mine.pt").symlink_to(shallow[10])
    with pytest.raises(Unavailable, match=r"s16-ap\.468"):
        load_network("stride-16", tmp_path / "mine.pt")
    (tmp_path / PASST_VARIANTS["stride-16"].file_name).symlink_to(shallow[16])
    assert load_network("stride-16", tmp_path / "mine.pt").stride == 16
    with pytest.raises(InvalidInput, match="distilled"):
        load_network("huge", None)


def test_a_checkpoint_for_longer_clips_hears_that_long_as_in_hear21passt(tmp_path):
    seconds = 20
    path = random_checkpoint(tmp_path / PASST_VARIANTS[f"{seconds}s"].file_name, 1, 100 * seconds)
    backbone = load_backbone("passt", Runtime("cpu", tmp_path / "other.pt"), f"{seconds}s", "fp32")
    wave = torch.randn(1, seconds * 32_000, generator=torch.Generator().manual_seed(0)) / 10
    with torch.no_grad():
        expected = hear21passt_model(path, img_size=(128, 100 * seconds))(wave)
    assert backbone.window_seconds == seconds
    torch.testing.assert_close(torch.from_numpy(backbone.embed(wave.numpy())), expected, atol=1e-3, rtol=0)


def test_a_checkpoint_for_another_spectrogram_is_refused(tmp_path):
    with pytest.raises(Unavailable, match="finer spectrogram"):
        load_network("standard", tmp_path / "passt-s-f128-stfthop160-p16-s10-ap.473-swa.pt")
