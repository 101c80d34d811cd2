"""The calls, pages and commands that `shapes` times."""

from typing import get_args

from earwitness.choices import Export

# In these, `*` marks a call whose job grows with the campaign. Lists are read 20 items at a time.
READS = """
/healthz /readyz /metrics /v1/projects /v1/jobs /v1/jobs?project={name} /v1/jobs?status=failed /v1/jobs/{job}
P P/tags P/tags/{tag} P/clips P/clips/{clip} P/audio/{clip} *P/embeddings *P/matches P/health
P/annotations P/annotations?clip={clip} P/annotations?annotator={annotator} P/gold P/gold/{clip} P/rulings
P/consensus P/consensus/{consensus} P/consensus/{consensus}/differences?other={other} P/review
*P/consensus/{consensus}/differences?other={consensus} P/labels P/labels/{clip} P/annotators
P/annotators/{annotator} P/plans P/plans/{plan} P/plans/{plan}/assignments P/plans/{plan}/export
P/models P/models/{model} P/models/{model}/annotators P/models/{model}/clips P/models/{model}/annotations
*P/models/{model}/file P/experiments P/experiments/{experiment} P/experiments/{experiment}?format=svg
P/predictions P/predictions?job={job} P/predictions?model={model} P/predictions/{prediction}
P/predictions/{prediction}/events *P/exports/annotations?format=parquet *P/exports/labels?format=jsonl
/ W W/annotators W/annotators?search=12 W/annotators?view=hit_rate W/annotator?name={annotator} W/review
W/models W/models/{model} W/experiments/{experiment} W/tag W/import W/sound?clip={clip}
W/spectrogram?clip={clip}
P/aliases P/imports P/rounds?annotator={annotator} P/agreement P/agreement/pairs P/progress P/briefing
P/agreement/pairs?annotator={annotator} P/agreement/pairs?tag={tag} P/invitations P/participants
P/clips?search=clip-1&order=name P/clips?search=nothing P/clips?tag={tag} P/clips?only=doubtful
P/clips?only=no-audio P/clips?only=no-votes P/events P/events?clip={recording} P/event-review
P/event-rulings P/checks *P/report *P/bundle
W/clips W/clip?name={clip} W/clip?name={recording} W/agreement W/agreement?pairs=true W/collect W/publish
W/jobs W/jobs?view=failed W/checks W/similar?clip={clip} W/tag?search=nothing W/tag?job={scan}
W/tag?heard={tag}
W/tag?prediction={prediction} W/settings W/settings?kind=clip W/settings?kind=annotator *W/matches
W/edit?kind=tag&name={tag} W/edit?kind=clip&name={clip} W/edit?kind=annotator&name={annotator}
""".split()  # noqa: SIM905
READS += [f"*P/exports/{what}" for what in get_args(Export)]
TIMED_READS = ("P/lanes?clip={recording}", "W/review/events")
LONG_LISTS = ("clips", "annotations", "labels", "annotators", "review", "predictions", "models")
READS += [f"*P/{path}?limit=10000" for path in (*LONG_LISTS, "models/{model}/annotators")]
COMMANDS = (
    *("projects", "jobs", "*status {name}", "*annotators {name}", "labels {name}", "review {name}"),
    *("explain {name} {clip}", "models {name}", "models {name} {model}"),
    *("clips {name}", "tags {name}", "imports {name}", "agreement {name}", "progress {name}"),
    *("participants {name}", "checks {name}", "events {name}", "next {name} asked"),
)
CHANGES = (
    ("POST /v1/projects", {"name": "new", "tags": []}),
    ("POST P/annotations", {"annotations": [{"clip": "{second}", "annotator": "new", "tags": []}]}),
    ("POST P/gold", {"labels": [{"clip": "{second}", "tags": []}]}),
    ("POST P/rulings", {"clip": "{third}", "tags": []}),
    ("DELETE P/rulings?clip={third}", None),
    ("DELETE P/gold/{second}", None),
    ("DELETE P/annotations?clip={second}&annotator=new", None),
    ("POST P/tags", {"tags": ["new"]}),
    ("PATCH P/tags/new", {"name": "newer"}),
    ("DELETE P/tags/newer", None),
    ("PATCH P", {"pinned_model": None}),
    ("PATCH P/annotators/{annotator}", {"name": "renamed"}),
    *((f"PATCH P/{path}", {"name": "a"}) for path in ("consensus/{consensus}", "models/{model}")),
    ("*PATCH P/tags/tag%209 for a parent", {"parent": "tag 8"}),
    *(
        (f"{grows}POST P/merges of {kind}s{', dry' * dry}", {"kind": kind, **names, "dry_run": dry})
        for grows, kind, names in (
            ("", "clip", {"name": "{fifth}", "into": "{third}", "discard_audio": True}),
            ("*", "annotator", {"name": "person 0", "into": "person 2"}),
            ("*", "tag", {"name": "tag 1", "into": "tag 2"}),
        )
        for dry in (True, False)
    ),
    ("*POST P/matches", {"dry_run": True}),
    ("PATCH P/briefing", {"instructions": "Listen."}),
    ("PATCH P/progress", {"budget": 10**7}),
    ("PATCH P/experiments/{experiment}", {"name": "a"}),
    ("POST /v1/jobs/{job}/cancel", None),
    *(
        (f"DELETE {path}", None)
        for path in ("/v1/jobs/{job}", "P/predictions/{prediction}", "P/clips/{clip}")
    ),
    *((f"DELETE P/{path}", None) for path in ("annotators/new", "plans/{plan}")),
    *((f"*DELETE P/{path}", None) for path in ("annotators/renamed", "consensus/{other}", "models/{model}")),
    *((f"*DELETE P{path}", None) for path in ("/experiments/{experiment}", "/embeddings", "")),
)
MARK = {"start": 1, "end": 2, "tag": "tag 0"}
UNTIMED_CHANGES = (("PATCH P/clips/{fourth}", {"name": "renamed.wav"}),)
TIMED_CHANGES = (
    ("POST P/event-rulings", {"clip": "night-0.wav", "event": MARK}),
    (
        "POST P/annotations of a mark",
        {"annotations": [{"clip": "night-0.wav", "annotator": "x", "events": [MARK]}]},
    ),
    ("PATCH P/clips/night-1.wav of a recording", {"name": "dusk.wav"}),
    (
        "POST P/merges of recordings",
        {"kind": "clip", "name": "dusk.wav", "into": "night-2.wav", "discard_audio": True},
    ),
    ("DELETE P/clips/night-2.wav of a recording", None),
)
