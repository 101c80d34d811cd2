"""A project that has something on every page, and a walk through them."""

import io
from urllib.parse import parse_qsl, quote, urlsplit

import numpy as np

from tests import sounds
from tests.service import TAGS, Api
from tests.web.reading import Page, home


def crawl(http, *start):
    """Follow a link of every kind, and yield the pages. Downloads and media must answer too."""
    waiting, seen = list(start), set()
    while waiting:
        address = urlsplit(waiting.pop())
        assert address.netloc in ("", "localhost")
        query = {(k, v if k in ("view", "format") else None) for k, v in parse_qsl(address.query)}
        if (kind := (address.path, frozenset(query))) in seen or address.path in ("/", "/docs", "/glossary"):
            continue
        seen.add(kind)
        reply = http.get(address.geturl())
        assert reply.status_code == 200, (address.geturl(), reply.text)
        if reply.headers["content-type"].startswith("text/html") and not address.path.startswith("/v1/"):
            yield (page := Page(reply))
            waiting += page.links()


def furnished(api, words, steps=""):
    """Every name in it holds `words`. Returns it with the addresses from which all its pages are reached."""
    name, tag = f"p{words}", {tag: f"{tag} {words}" for tag in TAGS}
    api.post("/v1/projects", {"name": name, "tags": list(tag.values())}, 201)
    project = Api(api.http, f"/v1/projects/{quote(name, safe='')}")
    truth, answers = sounds.simulate(24)
    clip = {old: f"{steps}{words}/{old}" for old in truth}
    project.annotate(
        *[(clip[c], f"{who}/{steps}{words}", [tag[t] for t in tags]) for c, who, tags in answers]
    )
    project.upload({old: sounds.sound(tags) for old, tags in truth.items()})
    splits = [{"name": new, "split": ("train", "test")[n % 3 == 0]} for n, new in enumerate(clip.values())]
    project.patch("/clips", {"clips": splits})
    vectors = io.BytesIO()
    np.savez(
        vectors, names=list(clip.values()), vectors=[[t in tags for t in TAGS] for tags in truth.values()]
    )
    project.post("/embeddings", files={"file": ("vectors.npz", vectors.getvalue())})
    first = next(iter(clip.values()))
    project.post("/rulings", {"clip": first, "tags": [tag["siren"]]})
    project.run("/consensus")
    project.run("/comparisons", {"include_rulings": True})
    project.run("/experiments", {"backbones": ["embeddings"], "setups": ["raw", "crowd"], "epochs": 2})
    project.run("/predictions/clips", {"clips": [first], "model": project.all("/models")[0]["id"]})
    export = "clip,annotator,tags,<x-evil>\n<x-evil>,<x-evil>,<x-evil>,\n"
    options = {"dry_run": True, "create_tags": True}
    job = project.wait(project.post("/imports", expect=202, files={"file": ("a.csv", export)}, data=options))
    return project, [home(project), f"{home(project)}/import?job={job['id']}"]
