from hashlib import sha256

import pytest

from earwitness.errors import Conflict, InvalidInput
from earwitness.services.projects import keys
from earwitness.services.transfer import backups
from tests.api.test_models import table, with_vectors
from tests.service import Api, in_process
from tests.sounds import sound

LISTS = ("/annotations", "/gold", "/clips", "/labels", "/annotators", "/review", "/models", "/predictions")


def test_a_backup_restores_everything_and_reuses_no_id(new_settings, tmp_path):
    audio, new = sound(seed=7), table({"new": ["siren"]})
    with in_process(**new_settings()) as api:
        project = with_vectors(api)
        project.upload({"site/clip-001.wav": audio})
        project.post("/gold", {"labels": [{"clip": "clip-002.wav", "tags": []}]})
        project.run("/consensus")
        project.run("/models", {"backbone": "embeddings", "setup": "crowd"})
        scores = project.predict(new)["scores"]
        deleted = project.run("/consensus")["consensus"]
        project.delete(f"/consensus/{deleted}")
        before = {path: project.all(path) for path in LISTS}
        with api.backend.write() as session:
            secret = keys.create(session, "lead", False, None)
        assert backups.back_up(api.backend, tmp_path / "backup") == 1
        with pytest.raises(Conflict, match="exists already"):
            backups.back_up(api.backend, tmp_path / "backup")
        with pytest.raises(Conflict, match="has a project"):
            backups.restore(tmp_path / "backup", api.backend)

    with in_process(**new_settings()) as api:
        stored = next((tmp_path / "backup").rglob(sha256(audio).hexdigest()))
        stored.write_bytes(b"rot")
        with pytest.raises(InvalidInput, match="damaged"):
            backups.restore(tmp_path / "backup", api.backend)
        assert api.all("/v1/projects") == []

        stored.write_bytes(audio)
        backups.restore(tmp_path / "backup", api.backend)
        api.get("/v1/projects", 401)
        api.http.headers["authorization"] = f"Bearer {secret}"
        project = Api(api.http, project.prefix)
        assert {path: project.all(path) for path in LISTS} == before
        assert project.get("/audio/clip-001.wav").content == audio
        assert project.predict(new)["scores"] == scores
        assert project.run("/consensus")["consensus"] > deleted
