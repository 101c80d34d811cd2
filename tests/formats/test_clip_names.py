import pytest

from earwitness.errors import InvalidInput
from tests.formats.files import csv_of, reading


def clips(*sources, **options):
    rows = ([source, number, "siren"] for number, source in enumerate(sources))
    return reading(csv_of(["clip", "annotator", "tags"], *rows), **options).answers.clips.to_list()


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("https://example.org/a/caf%C3%A9%201.wav?v=2#t=3", "café 1.wav"),
        ("s3://bucket/day/take #1 50%25.wav", "take #1 50%25.wav"),
        ("/data/upload/3/d06c405d-park.wav", "park.wav"),
        ("http://example.org/data/upload/3/d06c405d-0badcafe-park.wav", "0badcafe-park.wav"),
        ("/data/local-files/?d=site/park.wav", "park.wav"),
        ("/tasks/7/resolve/?fileuri=czM6Ly9iL3Bhcmsud2F2", "park.wav"),
        ("https://example.org/20240101-park.wav", "20240101-park.wav"),
        ("site1/a.wav", "site1/a.wav"),
        ("d06c405d-park.wav", "d06c405d-park.wav"),
    ],
)
def test_only_a_url_is_cut(source, name):
    assert clips(source) == [name]


def test_two_signed_links_are_one_recording():
    links = (f"https://example.org/a.wav?X-Amz-Signature={number}&Expires={number}" for number in "12")
    assert clips(*links) == ["a.wav", "a.wav"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("https://example.org/1/a.wav", "https://example.org/2/a.wav"),
        ("/data/upload/3/d06c405d-a.wav", "/data/upload/3/00000000-a.wav"),
        ("https://example.org/get?id=1", "https://example.org/get?id=2"),
        ("https://example.org/a.wav", "a.wav"),
    ],
)
def test_two_recordings_are_never_merged(one, other):
    with pytest.raises(InvalidInput, match="url_folders") as refusal:
        clips(one, other)
    assert f"{one!r} (row 2) and {other!r} (row 3)" in str(refusal.value)


def test_folders_tell_recordings_apart():
    sources = "gs://b/x/1/a.wav", "gs://b/x/2/a.wav", "/data/upload/3/d06c405d-a.wav"
    assert clips(*sources, url_folders=1) == ["1/a.wav", "2/a.wav", "3/d06c405d-a.wav"]


@pytest.mark.parametrize("extension", [".wav", "wav"])
def test_an_extension_is_added_where_it_is_missing(extension):
    result = reading("clip,annotator,tags\na,1,\na.wav,2,\nb.WAV,1,\nc.1,1,\n", clip_extension=extension)
    assert result.answers.clips.to_list() == ["a.wav", "a.wav", "b.WAV", "c.1.wav"]


def test_the_advice_keeps_as_many_folders_as_it_takes():
    sources = "s3://b/north/may/a.wav", "s3://b/south/may/a.wav"
    with pytest.raises(InvalidInput, match=r"`join_namesakes`.* `url_folders` to 2"):
        clips(*sources)
    assert clips(*sources, url_folders=2) == ["north/may/a.wav", "south/may/a.wav"]
    assert clips(*sources, join_namesakes=True) == ["a.wav", "a.wav"]


@pytest.mark.parametrize(
    "url", ["https://example.org/a.wav?v=2", "s3://b/a.wav", "/data/local-files/?d=a.wav"]
)
def test_a_url_keeps_its_span(url):
    assert clips(f"{url}#t=0,3.0", f"{url}#t=3,6") == ["a.wav#t=0,3", "a.wav#t=3,6"]


def test_spans_do_not_hide_two_recordings_or_two_starts():
    with pytest.raises(InvalidInput, match="`url_folders` to 1"):
        clips("https://example.org/1/a.wav#t=0,3", "https://example.org/2/a.wav#t=3,6")
    with pytest.raises(InvalidInput, match="its end too"):
        clips("https://example.org/a.wav#t=0", "https://example.org/a.wav#t=3")
