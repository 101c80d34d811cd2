import json

import pytest

from tests.docs.examples import blocks, swapped
from tests.service import TAGS


@pytest.fixture
def walk_through(server):
    (script,) = blocks("docs/reference/api.md", "sh")
    script = swapped(script, r"http://127\.0\.0\.1:8000", server.url)
    cheap = """-H 'Content-Type: application/json' -d '{"backbone": "mel-cnn", "epochs": 2}'"""
    return swapped(script, r"\$P/models", f"$P/models {cheap}")


def replies(printed):
    while printed := printed.lstrip():
        reply, end = json.JSONDecoder().raw_decode(printed)
        printed = printed[end:]
        yield reply


def test_the_walk_through(shell, truth, walk_through):
    _, imported, consensus, annotators, labels, clips, trained, prediction = replies(shell(walk_through))
    assert [job["status"] for job in (imported, consensus, trained)] == ["succeeded"] * 3
    assert min(annotators["items"], key=lambda person: person["competence"])["name"] == "random"
    assert sum(set(label["tags"]) == set(truth[label["clip"]]) for label in labels["items"]) >= len(truth) - 2
    assert [clip["status"] for clip in clips["items"]] == ["created"] * len(truth)
    assert set(prediction["scores"]) == set(TAGS)


def test_the_walk_through_shows_why_a_job_did_not_start(shell, truth, walk_through):
    without_votes = swapped(walk_through, r".*/imports.*", "")
    assert "no votes" in list(replies(shell(without_votes)))[1]["detail"]
