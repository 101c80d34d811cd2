from earwitness.client import Client
from tests.sounds import sound


def test_the_commands_invite_brief_pause_and_revoke(run, server):
    with Client(server.url) as client:
        client.create_project("invited", ["owl"]).clips.upload({"a=1.wav": sound()})
    assert f"{server.url}/answer#ewl_" in run("invite invited ann --days 2")
    number = run("invite invited --places 7 --json")["id"]
    assert "0 of 7 places" in run(f"invitations invited {number} --pause")
    listed = run(f"invitations invited {number} --revoke --json")
    assert [each["status"] for each in listed] == ["revoked", "active"]
    assert "number" in run("invitations invited --revoke", 2)
    assert "paused" in run("participants invited --pause ann")
    assert "Examples of owl: a=1.wav" in run("briefing invited --example owl=a=1.wav --clips-each 20")
    briefing = run("briefing invited --example owl= --instructions Listen. --json")
    assert (briefing["examples"], briefing["clips_each"], briefing["instructions"]) == ({}, 20, "Listen.")
