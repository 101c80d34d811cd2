"""What a link's holder cannot learn or do. `test_keys.py` tries a link on every other route."""

import io
import logging
import time
from contextlib import suppress

import pytest
import soundfile
from fastapi.testclient import TestClient
from sqlalchemy import select

from earwitness.db.tables import Base
from earwitness.errors import TooMany
from earwitness.services.collecting.pace import Pace
from earwitness.services.projects import keys
from tests.linking import Holder, bearer, invite, join, stocked
from tests.service import in_process
from tests.sounds import encode, sound, wave


@pytest.fixture(scope="module")
def api(new_settings):
    """With no workers, which would only renew estimates that nothing here reads."""
    with in_process([], **new_settings()) as service:
        yield service


def test_hidden_gold_looks_like_any_clip_and_no_reply_names_one(project):
    stocked(project, 14, 0)
    tagged = io.BytesIO()
    with soundfile.SoundFile(tagged, "w", 22_050, 1, format="FLAC") as file:
        file.title = "secret gold"
        file.write(wave(["siren"], rate=22_050))
    golden = {f"secret-gold-{n}.flac": tagged.getvalue() for n in range(14)}
    golden["secret-gold-long.wav"] = encode(wave(["siren"], seconds=2))
    project.upload(golden)
    project.post("/gold", {"labels": [{"clip": c, "tags": ["siren"]} for c in golden]})
    assert project.get("/briefing")["warning"]  # its higher frequencies would show
    assert not project.patch("/briefing", {"gold_share": 0.5, "sample_rate": 16_000})["warning"]
    ann, looks = invite(project, "ann"), set()
    turn = ann.turn()
    while turn["clips"]:
        clip = turn["clips"][0]
        heard, drawn = ann.sound(clip), ann.call("GET", f"/clips/{clip['id']}/spectrogram")
        refusal = ann.answer(clip, 422, events=[{"start": 0, "end": 9, "tag": "siren"}])
        turn = ann.answer(clip)
        assert b"secret" not in heard.content + drawn.content + str([refusal, turn]).encode()
        headers = {name: value for name, value in heard.headers.items() if name != "x-request-id"}
        shape = headers, list(drawn.headers), heard.content[:44], len(clip["id"]), clip["duration"]
        looks.add(str([*shape, refusal, list(turn), ann.sound(clip, 404)]))
    assert len(looks) == 1
    (listed,) = project.all("/participants")
    assert 0 < listed["gold"] == listed["gold_right"] == listed["answers"] - 14
    assert project.all("/annotations", clip="secret-gold-long.wav") == []


def test_a_ticket_is_good_only_for_its_holder(api):
    project = api.project(choice="single")
    stocked(project, 2, 0)
    ann, bob = invite(project, "ann"), invite(project, "bob")
    clip = ann.turn()["clips"][0]
    bob.sound(clip, 404)
    bob.answer(clip, 404, tags=["siren"])
    ann.answer(clip, 422, tags=["siren"], annotator="bob")
    ann.answer(clip, 413, tags=["x" * 400] * 2_000)
    assert "secret" not in ann.answer(clip, 422, tags=[])["detail"]
    assert project.all("/annotations") == []


def test_an_open_link_gives_nobody_a_place_or_a_name_that_is_taken(project):
    project.annotate(*[("a", name, []) for name in ("ann", "old", "gone")])
    project.patch("/annotators/old", {"name": "new"})
    project.delete("/annotators/gone")
    link = invite(project, places=5)
    link.turn(409)
    first = join(link, "p1")
    link.call("POST", "/join", {"secret": first.secret, "participant": "p1"}, 204)  # after a lost reply
    link.call("POST", "/join", {"secret": link.secret}, 422)
    first.call("POST", "/join", {"secret": f"ewp_{'0' * 64}"}, 403)
    join(link, "p1", 409).turn(401)
    join(link, "{{%PROLIFIC_PID%}}", 422)
    for claimed in ("ann", "old", "gone", None):
        join(link, claimed).turn()
    assert "places" in join(link, "late", 409).refusal["detail"]
    names = {row["claimed_id"]: row["annotator"] for row in project.all("/participants")}
    assert names["p1"] == "p1" and not {"ann", "old", "new", "gone"} & set(names.values())
    assert project.get()["counts"]["annotators"] == 7
    invite(project, "p1").turn()  # the lead gives the place to its rightful owner
    first.turn(401)


def test_a_link_is_paused_expires_and_ends_with_its_annotator_or_project(api, project):
    project.upload({"a.wav": sound()})
    link, ann = invite(project), invite(project, "ann", days=1)
    one, other, at = join(link, "one"), join(link, "other"), f"/invitations/{link.invited['id']}"
    clip = one.turn()["clips"][0]
    project.patch("/participants", {"annotator": "one", "paused": True})
    one.sound(clip, 403), other.turn()
    project.patch("/participants", {"annotator": "one", "paused": False})
    project.patch(at, {"paused": True})
    one.answer(clip, 403, tags=[]), other.turn(403), join(link, expect=403)
    project.patch(at, {"paused": False})
    one.answer(clip)
    api.project().delete(at, 404)
    project.delete(at)
    one.turn(401), join(link, expect=401), project.patch(at, {"paused": False}, 409)
    project.patch(f"/invitations/{ann.invited['id']}", {"days": 1e-9})
    assert "expired" in ann.turn(401)["detail"]
    assert [row["status"] for row in project.all("/invitations")] == ["expired", "revoked"]
    assert project.get()["counts"]["annotations"] == 1
    bob, cat = invite(project, "bob"), invite(project, "cat")
    project.delete("/annotators/bob")
    bob.turn(401), cat.turn()
    project.delete()
    cat.turn(401)


def test_answers_past_the_stated_rate_are_refused_and_can_be_sent_again(project):
    stocked(project, 4, 0)
    project.patch("/briefing", {"answers_per_minute": 2})
    ann = invite(project, "ann")
    first, second = ann.turn()["clips"]
    ann.answer(first)
    third = ann.answer(second)["clips"][0]
    assert "2 answers a minute" in ann.answer(third, 429, tags=[])["detail"]
    assert ann.answer(second, tags=[])["clips"][0] == third


def test_a_pace_holds_each_caller_to_its_rate(monkeypatch):
    pace, now, allowed = Pace(30, "requests"), 1e9, 0
    monkeypatch.setattr(time, "time", lambda: now)
    for _ in range(600):
        now += 1
        with suppress(TooMany):
            pace.charge("greedy")
            allowed += 1
    assert allowed == pytest.approx(30 * 11, abs=1)
    pace.charge("another")


def test_secrets_are_neither_stored_nor_logged_and_a_keyless_service_stays_local(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "earwitness")
    with in_process([], data_dir=tmp_path) as api:
        project = api.project()
        stocked(project, 1, 0)
        link = invite(project)
        place = join(link, "p1")
        assert "keys create" in link.invited["warning"]
        afar = TestClient(api.http.app, "http://lab.example", client=("192.0.2.1", 50000))
        for path in ("/v1/link/task", "/v1/projects"):
            assert afar.get(path, headers=bearer(place.secret)).status_code == 403
        assert afar.get("/v1/projects").status_code == 403
        with api.backend.write() as session:
            admin = bearer(keys.create(session, "lead", False, None))
        assert Holder(afar, place.secret).finish()["done"] == 1
        assert afar.get("/v1/projects").status_code == 401
        assert invite(project, headers=admin).invited["warning"] is None
        with api.backend.read() as session:
            kept = [session.execute(select(table)).all() for table in Base.metadata.sorted_tables]
        seen = str(
            [kept, [vars(record) for record in caplog.records], afar.get("/metrics", headers=admin).text]
        )
        assert "/v1/link/answers" in seen and link.secret not in seen and place.secret not in seen
