"""Properties over generated files."""

import json
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from earwitness.answers import NOT_ASKED
from earwitness.errors import EarwitnessError
from earwitness.formats.exports.spreadsheet import escape, unescape
from earwitness.formats.exports.votes import votes_frame
from earwitness.formats.vectors.reading import read_vectors
from earwitness.names import clean_name, tag_key
from tests.formats.files import TAGS, csv_of, reading, written
from tests.formats.test_tools import FLAT, annotation, mturk, task, zooniverse

AWKWARD = [
    "-1",
    "=x",
    "'=x",
    "'quoted",
    "''+1",
    "@a",
    "007",
    "NA",
    "a|b;c,d",
    '"',
    "clip",
    "label",
    "annotator",
]
AWKWARD += [
    "https://example.org/a.wav",
    "Total",
    "#N/A",
    "tag:a",
    "a_presence",
    "s",
    "none",
    "[]",
    "*",
    "^a$",
]
characters = st.characters(exclude_categories=["Cc", "Cs"])
names = st.sampled_from(AWKWARD) | st.text(characters, min_size=1, max_size=5).map(str.strip).filter(bool)


@given(st.lists(names | st.text("'=+-@ \t\ra"), min_size=1))
def test_the_escape_is_safe_and_reversible(texts):
    escaped = pl.DataFrame({"text": texts}).select(escape(pl.col("text")))
    assert not any(text.lstrip(" ").startswith(tuple("=+-@\t\r")) for text in escaped["text"])
    assert escaped.select(unescape(pl.col("text")))["text"].to_list() == texts


@pytest.mark.parametrize("container", ["csv", "jsonl", "parquet"])
@given(
    pairs=st.lists(st.tuples(names, names), min_size=1, max_size=5),
    tags=st.lists(names, min_size=1, max_size=4, unique_by=tag_key),
    seed=st.integers(0, 99),
    is_gold=st.booleans(),
    is_new=st.booleans(),
)
@example(pairs=list(zip(AWKWARD, AWKWARD, strict=True)), tags=AWKWARD, seed=0, is_gold=False, is_new=False)
def test_exported_votes_import_unchanged(container, pairs, tags, seed, is_gold, is_new):
    pairs = list(dict(pairs).items()) if is_gold else pairs
    votes = np.random.default_rng(seed).integers(-1, 2, (len(pairs), len(tags)), np.int8)
    votes[(votes == NOT_ASKED).all(axis=1), 0] = 1
    clips, annotators = map(list, zip(*pairs, strict=True))
    data = written(votes_frame(clips, None if is_gold else annotators, tags, votes), container)
    result = reading(data, [] if is_new else tags, kind="gold" if is_gold else "annotations")
    answers = result.gold if is_gold else result.answers
    assert (answers.clips.to_list(), answers.tags, answers.other_tags) == (clips, tags, NOT_ASKED)
    assert answers.votes.tolist() == votes.tolist()
    assert is_gold or answers.annotators.to_list() == annotators


FRAME = pl.DataFrame({"clip": ["a", "b"], "annotator": [1, 2], "tags": [["siren"], []]})
SEEDS = [
    "clip,annotator,tags,asked,split\na,1,siren|music,,train\nhttps://example.org/b.wav,2,,siren,\n",
    "task;worker;label;value\na;1;siren;yes\na;1;music;0\n",
    "audio_filename,annotator_id,sensor_id,siren_presence,music\na,0,1,1,\na,-1,1,x,-1\n",
    "files:\n- filename: a\n  annotations:\n  - {annotator_id: 1, tags: &t [siren]}\n"
    "  - {annotator_id: 2, tags: *t}\n",
    json.dumps([task(annotation(1, sounds=["siren"]), annotation({"id": 2}, flags=["ground_truth"]))]),
    csv_of(FLAT, [1, 1, "a.wav", "2026-03-02", 1, {"choices": ["siren", "music"]}, "park"]),
    zooniverse(("u1", 1, 1, "", {"T0": ["Siren"]}), ("u2", 2, 1, "true", {"T0": [{"choice": "MUSIC"}]})),
    mturk({"taskAnswers": [{"sounds": {"siren": True}}], "music.on": "false"}),
    "clip,tag,Rater 1,Rater 2\na,siren,1,0\nb,music,,1\n",
    "clip,A1,B2\na.wav,siren,siren|music\nNote\nb.wav,none,\n",
    "clip,user,tag1,tag2,start,date,status\na,1,siren,music,0,2026-03-02,\na,1,,,0,2026-03-01,rejected\n",
    "file,start,end,reviewer,species,verdict\na,0,3,1,siren,correct\na,3,6,1,siren,wrong\na,3,6,2,siren,?\n",
    "file,user,begin,label,site,version,done\na,1,0:00,siren,n,1,yes\na,1,0:03,,n,2,no\na,2,0:03,music,n,2,\n",
    'clip,user,sound,answer,tags2\na,1,siren,1,"{""a"": true}"\na,1,music,0,"c(""a"")"\n',
    "clip,f0,f1\na,1,2\nb,3,4\n",
]
SEEDS = [text.encode() for text in SEEDS] + [written(FRAME, kind) for kind in ("jsonl", "parquet", "xlsx")]
PIECES = [
    b"",
    b",",
    b";",
    b'"',
    b"\n",
    b"\r",
    b"[",
    b"]",
    b"{}",
    b"null",
    b"1",
    b"\xff",
    b" ",
    b"|",
    b"clip",
    b"-",
]
OPTIONS = [
    {"kind": "gold"},
    {"kind": "clips"},
    {"asked": "listed"},
    {"tag_columns": ["*"]},
    {"url_folders": 1},
    {"heard": "all"},
    {"start_column": "start"},
    {"segment_seconds": 3},
]
OPTIONS += [
    {"format": name}
    for name in ("list", "long", "wide", "by-annotator", "mace", "mats", "mturk", "label-studio")
]


@st.composite
def damaged_files(draw):
    data = draw(st.sampled_from(SEEDS))
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(data)))
        data = data[:start] + draw(st.sampled_from(PIECES)) + data[start + draw(st.integers(0, 6)) :]
    return data


def check_read_or_refused(data, options, tags, single):
    with suppress(EarwitnessError):
        found = read_vectors(data)
        names, vectors = found.clips, found.values
        assert len(names) == len(vectors) and np.isfinite(vectors).all()
    try:
        result = reading(data, tags, single, **options)
    except EarwitnessError as error:
        assert str(error).encode()
        return
    assert json.loads(json.dumps(result.report)) == result.report
    for answers in filter(None, [result.answers, result.gold]):
        assert answers.votes.dtype == np.int8 and set(answers.votes.flat) <= {1, 0, -1, -2}
        assert answers.votes.shape == (len(answers.rows), len(set(map(tag_key, answers.tags))))
        assert all(clean_name(name, "") == name for name in [*answers.clips, *answers.tags])


settings = st.just({}) | st.sampled_from(OPTIONS), st.sampled_from([TAGS, []]), st.booleans()


@pytest.mark.parametrize("files", [st.binary(), damaged_files(), damaged_files().map(bytes.upper)])
@given(data=st.data())
def test_any_bytes_are_read_or_refused(files, data):
    check_read_or_refused(data.draw(files), *map(data.draw, settings))
