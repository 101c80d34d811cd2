"""Projects to collect answers for, and those who hold their links."""

import io
import secrets

import numpy as np
import soundfile

from tests.service import TAGS, Api
from tests.sounds import PITCHES, sound


def bearer(secret):
    return {"authorization": f"Bearer {secret}"}


def stocked(project, clips=6, gold=4):
    """Upload ordinary and gold clips, and return their true tags. Every name has "secret" in it."""
    names = [f"secret-{n}.wav" for n in range(clips)] + [f"secret-gold-{n}.wav" for n in range(gold)]
    truth = {name: [TAGS[number % 3]] for number, name in enumerate(names)}
    project.upload({name: sound(tags, seed=seed) for seed, (name, tags) in enumerate(truth.items())})
    project.post("/gold", {"labels": [{"clip": name, "tags": truth[name]} for name in names[clips:]]})
    return truth


def heard_in(wav):
    samples, rate = soundfile.read(io.BytesIO(wav))
    levels = np.abs(np.fft.rfft(samples)) / len(samples)
    return [tag for tag, pitch in PITCHES.items() if levels[round(pitch * len(samples) / rate)] > 0.03]


class Holder:
    def __init__(self, http, secret):
        self.http, self.secret = http, secret

    def call(self, method, path, body=None, expect=200):
        return Api(self.http, "/v1/link").request(
            method, path, expect, json=body, headers=bearer(self.secret)
        )

    def turn(self, expect=200):
        return self.call("POST", "/turn", expect=expect)

    def sound(self, clip, expect=200):
        return self.call("GET", f"/clips/{clip['id']}/sound", expect=expect)

    def answer(self, clip, expect=200, **fields):
        """By default, what is truly in it."""
        fields = fields or {"tags": heard_in(self.sound(clip).content)}
        return self.call("POST", "/answers", {"id": clip["id"], **fields}, expect)

    def finish(self, **fields):
        turn = self.turn()
        while turn["clips"]:
            turn = self.answer(turn["clips"][0], **fields)
        return turn


def invite(project, annotator=None, headers=None, **fields):
    invited = project.post("/invitations", {"annotator": annotator, **fields}, 201, headers=headers)
    holder = Holder(project.http, invited["url"].partition("#")[2])
    holder.invited = invited
    return holder


def join(link, participant=None, expect=204):
    place = Holder(link.http, f"ewp_{secrets.token_hex(32)}")
    place.refusal = link.call("POST", "/join", {"secret": place.secret, "participant": participant}, expect)
    return place
