"""A hundred annotators answer through one open link, and the API is killed meanwhile."""

import random
import secrets
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.linking import bearer, invite, stocked
from tests.servers import wait_until
from tests.service import TAGS
from tests.system.deployment import MODES, deployed

PEOPLE, CLIPS_EACH = 100, 2


@pytest.mark.parametrize("mode", MODES)
def test_no_answer_is_lost_or_doubled(mode, tmp_path):
    given, statuses, ready = [], [], threading.Barrier(PEOPLE)

    def call(secret, path, body=None):
        """Sends again after a broken connection, as the page does."""
        for _ in range(100):
            try:
                reply = deployment.api.http.post(f"/v1/link/{path}", json=body, headers=bearer(secret))
            except httpx2.TransportError:
                statuses.append("broken")
                time.sleep(2)
            else:
                statuses.append(reply.status_code)
                return reply.raise_for_status().content and reply.json()
        raise AssertionError("the API did not come back")

    def annotate(number):
        name, secret, rng = f"simulated-{number}", f"ewp_{secrets.token_hex(32)}", random.Random(number)
        ready.wait()
        call(link.secret, "join", {"secret": secret, "participant": name})
        turn = call(secret, "turn")
        while turn["clips"]:
            answer = {"id": turn["clips"][0]["id"], "tags": [rng.choice(TAGS)]}
            turn = call(secret, "answers", answer)
            given.append((name, *answer["tags"]))
        return turn["done"]

    with deployed(mode, "votes", data_dir=tmp_path) as deployment, ThreadPoolExecutor(PEOPLE) as pool:
        project = deployment.api.project()
        stocked(project, 300, 10)
        project.patch("/briefing", {"clips_each": CLIPS_EACH})
        link, started = invite(project), time.monotonic()
        people = [pool.submit(annotate, number) for number in range(PEOPLE)]
        wait_until(lambda: len(given) > PEOPLE / 2 or any(each.done() for each in people), 200)
        deployment.server.kill()
        deployment.server.wait()
        deployment.start_api()
        done = [each.result() for each in people]
        print(f"{len(given)} answers in {time.monotonic() - started:.0f} s; replies: {Counter(statuses)}")

        assert set(statuses) == {200, 204, "broken"} and max(done) == CLIPS_EACH
        stored = [(row["annotator"], *row["tags"]) for row in project.all("/annotations")]
        assert sorted(stored) == sorted(given) and len(given) == sum(done) > PEOPLE
        assert (
            project.get()["counts"] | {"annotators": PEOPLE, "annotations": len(given)}
            == project.get()["counts"]
        )
        assert sum(row["answers"] for row in project.all("/participants")) == len(given)
