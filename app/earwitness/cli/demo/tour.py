"""What the demo does and says. It uses only the public client."""

import itertools
import shutil
import sys
from collections import Counter
from collections.abc import Sequence

import numpy as np

from earwitness.cli.demo import sounds
from earwitness.cli.demo.campaign import ANNOTATORS, ANSWERS_PER_CLIP, TAGS, DemoData, generate
from earwitness.cli.session import connect, opened
from earwitness.cli.terminal import count, say, some
from earwitness.cli.views import annotators, tagging
from earwitness.client import JobFailed
from earwitness.client.replies import Label, Model
from earwitness.errors import Unavailable

NEW_CLIP = ("birdsong", "owl")
INSTRUCTIONS = "Choose every sound that you hear. The note beside a tag plays an example of it."


def give(url: str, clips: int, stay: bool, temporary: bool) -> None:
    _step(f"1. A generated campaign, sent to {url}")
    campaign = generate(clips)
    name = _send(url, campaign)
    say(f"{clips:,} synthetic clips of {sounds.SECONDS} s, with the tags {some(TAGS)}.")
    say(f"{count(len(campaign.annotations), 'answer')} by {len(ANNOTATORS)} simulated annotators.")
    say(f"Gold for {count(len(campaign.gold), 'clip')}.")

    _step("2. Whom to trust")
    with opened(name, url) as project:
        people, labels = project.annotators.list(), project.labels.list()
    annotators.annotators(annotators.ranked(people), None)

    _step("3. The best labels")
    _check_labels(campaign, labels)

    _step("4. A tagger, trained on the votes")
    tagging.model(_train(url, name))

    _step(f"5. A new clip, made of {' and '.join(NEW_CLIP)}")
    with opened(name, url) as project:
        found = project.predictions.on_file(sounds.record(NEW_CLIP, np.random.default_rng(1)), name="new.wav")
    tagging.prediction(found)

    _step("6. A link, to answer some clips yourself")
    with opened(name, url) as project:
        project.briefing.change(instructions=INSTRUCTIONS, practice=2, examples=_examples(campaign))
        say(project.invitations.create()["url"], "bold green")

    say()
    if stay:
        program = "earwitness" if shutil.which("earwitness") else sys.argv[0]
        say(f"Try the commands in another terminal, such as: {program} review {name} --url {url}")
        say(f"Ctrl-C stops the service{', and deletes the project' if temporary else ''}.")
    say(f"The project's page: {project.page}", "bold green")


def _step(title: str) -> None:
    say()
    say(title, "bold cyan")


def _send(url: str, campaign: DemoData) -> str:
    with connect(url) as client:
        taken = {project["name"] for project in client.projects()}
        names = itertools.chain(["demo"], (f"demo-{number}" for number in itertools.count(2)))
        project = client.create_project(next(name for name in names if name not in taken), TAGS)
        project.clips.upload(campaign.audio)
        project.annotations.add(campaign.annotations)
        project.gold.add(campaign.gold)
    return project.name


def _examples(campaign: DemoData) -> dict[str, list[str]]:
    gold = {label["clip"] for label in campaign.gold}
    alone = ((clip, tags) for clip, tags in campaign.truth.items() if len(tags) == 1 and clip not in gold)
    return {tag: [clip] for clip, tags in alone for tag in tags}


def _check_labels(campaign: DemoData, labels: Sequence[Label]) -> None:
    """Only a generated campaign knows its truth. The gold clips are left out, as they cannot be wrong."""
    gold = {label["clip"] for label in campaign.gold}
    ticks = Counter((answer["clip"], tag) for answer in campaign.annotations for tag in answer["tags"])
    cells = [(label, tag) for label in labels if label["clip"] not in gold for tag in TAGS]
    ours = majority = 0
    for label, tag in cells:
        present = tag in campaign.truth[label["clip"]]
        ours += present != (tag in label["tags"])
        majority += present != (2 * ticks[label["clip"], tag] > ANSWERS_PER_CLIP)
    say(f"Of {len(cells):,} labels without gold, the consensus gets {ours:,} wrong.")
    say(f"Majority vote gets {majority:,} wrong.")


def _train(url: str, name: str) -> Model:
    try:
        with opened(name, url) as project:
            return project.models.train(backbone="passt")
    except JobFailed as error:
        if error.status != Unavailable.status:
            raise
        say(error.detail, "yellow")
        say("So the demo uses mel-cnn, a small network that is trained from scratch.", "yellow")
    with opened(name, url) as project:
        return project.models.train(backbone="mel-cnn")
