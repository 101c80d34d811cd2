"""Small exports of the labelling tools, and a user who does as a refusal says."""

import json
import re

import pytest

from earwitness.errors import InvalidInput
from tests.formats.files import csv_of, reading, stored
from tests.support import shared

POND = ["owl", "toad"]


def misread(name):
    return shared(f"misread/{name}").read_bytes()


def heard(data, tags=POND, **options):
    """Return each clip's answers, as a letter per tag. With no `tags`, the file's are used."""
    answers = reading(data, tags, **options).answers
    found = {}
    for (clip, _), letters in stored(answers, tags or answers.tags).items():
        found.setdefault(clip, []).append(letters)
    return {clip: " ".join(letters) for clip, letters in found.items()}


def refusal(data, tags=POND, **options):
    with pytest.raises(InvalidInput) as error:
        reading(data, tags, **options)
    return str(error.value)


def advised(message, option):
    """Return the value to which a message says to set an option."""
    return re.search(rf"`{option}` to '?([^\s',]+?)'?[.,]?(\s|$)", message)[1]


def classifications(*rows):
    """A row is (version, subject's number or number and fields, steps). Each is by another volunteer."""
    header = ["user_name", "workflow_id", "workflow_version", "annotations", "subject_data", "subject_ids"]
    lines = []
    for at, (version, subject, *steps) in enumerate(rows):
        workflow, _, version = version.rpartition("/")
        number, fields = subject if isinstance(subject, tuple) else (subject, {"file": f"{subject}.wav"})
        lines.append([f"u{at}", workflow or 7, version, steps, {number: {"retired": None, **fields}}, number])
    return csv_of(header, *lines)


def step(task, value, wording=None):
    return {"task": task, "task_label": wording or f"Question {task}", "value": value}


def studio(*tasks):
    """A task is its data, and then each annotator's results."""
    return [
        {
            "id": 100 + at,
            "data": data,
            "annotations": [{"completed_by": who, "result": result} for who, result in enumerate(results, 1)],
        }
        for at, (data, *results) in enumerate(tasks)
    ]


def control(name, **value):
    return {"from_name": name, "value": value}


def batch(inputs, answers):
    header = [
        "HITId",
        "WorkerId",
        *(f"Input.{key}" for key in inputs[0]),
        *(f"Answer.{key}" for key in answers[0]),
    ]
    rows = enumerate(zip(inputs, answers, strict=True))
    return csv_of(header, *([f"H{at}", "W", *shown.values(), *given.values()] for at, (shown, given) in rows))


def prodigy(*records):
    stamps = {"audio": "a.wav", "_annotator_id": "ann", "answer": "accept"}
    return "".join(json.dumps(stamps | record) + "\n" for record in records)
