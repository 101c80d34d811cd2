import polars as pl
import pytest

from earwitness import segments


@pytest.mark.parametrize("span", ["3,6", "3.0,6.00", "03,6.", "npt:3,6", "0:00:03,00:06", "3.0000000001, 6"])
def test_a_span_has_one_name(span):
    assert segments.canonical(f"site/a.wav#t={span}") == "site/a.wav#t=3,6"
    assert segments.split(f"site/a.wav#t={span}") == ("site/a.wav", (3, 6))


@pytest.mark.parametrize("name", ["a.wav", "a#1.wav", "a#t=3", "a#t=6,3", "a#t=3,3.0", "#t=3.0,6", "a#t=x,y"])
def test_other_names_are_whole_recordings(name):
    assert segments.split(name) == (name, None)
    assert segments.canonical(name) == name


def test_times_are_plain_decimals():
    assert segments.name_of("a", 0, 0.1 + 0.2) == "a#t=0,0.3"
    assert segments.name_of("a", 0.00001, 100) == "a#t=0.00001,100"
    assert segments.canonical("a#t=,1:01:00.50") == "a#t=0,3660.5"


def test_a_column_is_named_like_its_cells():
    names = pl.Series("clip", ["a#t=3.0,6", None, "b", "a#t=3,6"])
    assert segments.canonical_names(names).to_list() == ["a#t=3,6", None, "b", "a#t=3,6"]
