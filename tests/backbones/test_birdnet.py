import sys
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from birdnet.acoustic.models.v2_4 import tf as makers
from birdnet.core.backends import load_lib_litert_model
from birdnet.utils import local_data

from earwitness.errors import Unavailable
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.runtime import Runtime
from tests.birdnet_weights import birdnet_weights


def test_the_embedding_is_the_makers_own():
    wave = np.random.default_rng(0).normal(0, 0.1, 100_000).astype(np.float32)
    theirs = load_lib_litert_model(birdnet_weights(), allocate_tensors=True, preserve_all_tensors=True)
    theirs.set_tensor(0, np.pad(wave, (0, 44_000))[None])
    theirs.invoke()
    ours = load_backbone("birdnet", Runtime(birdnet_weights=birdnet_weights())).embed([wave, wave[:9]])
    expected = theirs.get_tensor(makers.AcousticTFBackendFP32V2_4.encoding_out_idx())
    np.testing.assert_allclose(ours[:1], expected, atol=1e-3)
    assert ours.shape == (2, 1024) and np.isfinite(ours).all()


def test_the_makers_library_downloads_the_weights(tmp_path, monkeypatch):
    official = makers.models["fp32"]
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
            archive.write(birdnet_weights(), official.dl_file_name)
            for language in makers.AcousticTFDownloaderV2_4.AVAILABLE_LANGUAGES:
                archive.writestr(f"labels/{language}.txt", "".join(f"a_{n}\n" for n in range(6522)))
        url, size = f"http://127.0.0.1:{server.server_port}/", (tmp_path / "model.zip").stat().st_size
        monkeypatch.setattr(local_data, "APP_DIR", tmp_path / "kept")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            monkeypatch.setitem(makers.models, "fp32", replace(official, dl_url=url + "absent.zip"))
            with pytest.raises(Unavailable, match=r"cannot be downloaded.*EARWITNESS_BIRDNET_WEIGHTS"):
                load_backbone("birdnet", Runtime())
            monkeypatch.setitem(
                makers.models, "fp32", replace(official, dl_url=url + "model.zip", dl_size=size)
            )
            downloaded = load_backbone("birdnet", Runtime())
        finally:
            server.shutdown()
    from_a_file = load_backbone("birdnet", Runtime(birdnet_weights=birdnet_weights()))
    assert downloaded.fingerprint == from_a_file.fingerprint


def test_another_file_is_refused(tmp_path):
    (tmp_path / "text").write_text("not a model")
    (tmp_path / "cut").write_bytes(birdnet_weights().read_bytes()[:100_000])
    ranges = next(birdnet_weights().parent.glob("*MData*"))
    for path in (tmp_path / "absent", tmp_path / "text", tmp_path / "cut", ranges):
        with pytest.raises(Unavailable, match="EARWITNESS_BIRDNET_WEIGHTS"):
            load_backbone("birdnet", Runtime(birdnet_weights=path))


def test_without_the_extra_no_job_is_queued(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert", None)
    assert "pip install '.[birdnet]'" in project.post("/models", {"backbone": "birdnet"}, 503)["detail"]
