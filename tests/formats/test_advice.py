"""The advice of refusals, followed to the reading that it promises."""

import re

import pytest

from earwitness.errors import InvalidInput
from tests.formats.files import reading, stored
from tests.formats.test_containers import workbook

SHEET = {"A1": ["file", "user", "tags"], "A2": ["a", "1", "siren"]}
SIREN, BOTH = {("a", "1"): "nynn"}, {("a", "1"): "nyny"}
OPINIONS = "clip,label1,label2\na,siren,siren\nb,siren,music\n"
UNCHECKED = "clip,user,tag,verdict\na,1,siren,correct\na,1,music,\n"


@pytest.mark.parametrize(
    ("data", "given", "advised", "expected"),
    [
        ("file,filename,user,tag\nb,a,1,siren\n", {}, {"clip_column": "filename"}, SIREN),
        ("name,user,tag\na,1,siren\n", {}, {"clip_column": "name"}, SIREN),
        ("clip,who,tag\na,1,siren\n", {}, {"annotator_column": "who"}, SIREN),
        ("clip,rater,worker,tag\na,2,1,siren\n", {}, {"annotator_column": "worker"}, SIREN),
        ("clip,tag\na,siren\n", {}, {"annotator": "1"}, SIREN),
        ("clip,tag\na,siren\n", {}, {"kind": "gold"}, {("a", None): "nynn"}),
        ("clip,1\na,siren\n", {}, {"format": "by-annotator", "tag_columns": ["1"]}, SIREN),
        ("clip,user,tag\na,x,siren\na,y,music\n", {"annotator": "1"}, {"ignore_columns": ["user"]}, BOTH),
        ("clip,user,sound\na,1,siren\n", {}, {"tag_column": "sound"}, SIREN),
        ("clip,user,tag,label\na,1,music,siren\n", {}, {"tag_column": "label"}, SIREN),
        (
            "clip,user,label,music\na,1,siren,0\nb,1,,1\n",
            {},
            {"tag_column": "label"},
            SIREN | {("b", "1"): "nnnn"},
        ),
        ("clip,user,label,music\na,1,siren,0\n", {}, {"format": "wide"}, {("a", "1"): "---n"}),
        ("clip,user,tags,\na,1,siren,music\n", {}, {"tag_column": "tags"}, SIREN),
        ("clip,user,siren,sirens\na,1,1,far\n", {}, {"tag_columns": ["siren"]}, {("a", "1"): "-y--"}),
        ("clip,user,tag,value\na,1,siren,7\na,1,music,9\n", {}, {"ignore_columns": ["value"]}, BOTH),
        ("clip,user,tag,vote,value\na,1,siren,1,0\n", {}, {"value_column": "vote"}, {("a", "1"): "-y--"}),
        ("clip,user,tag,value,correct\na,1,siren,1,0\n", {}, {"value_column": "value"}, {("a", "1"): "-y--"}),
        ("clip,user,tags\na,1,siren\na,1,music\n", {}, {"format": "long"}, BOTH),
        ("clip,user,tags\na,1,music\na,1,siren\n", {}, {"format": "list"}, SIREN),
        ("clip,user,tag,manual id\na,1,music,siren\n", {}, {"tag_column": "manual id"}, SIREN),
        (
            "file,path,user,tag\nx,a,1,siren\nx,b,1,\n",
            {},
            {"clip_column": "path"},
            SIREN | {("b", "1"): "nnnn"},
        ),
        ("clip,user,siren,music\na,1,x,0\nb,1,,0\n", {}, {"asked": "all"}, SIREN | {("b", "1"): "nnnn"}),
        (UNCHECKED, {}, {"asked": "listed"}, {("a", "1"): "-y--"}),
        (OPINIONS, {"kind": "gold"}, {"tag_column": "label2"}, {("a", None): "nynn", ("b", None): "nnny"}),
        (OPINIONS, {"kind": "gold"}, {"format": "list"}, {("a", None): "nynn", ("b", None): "nyny"}),
        (
            "clip,user,tag\na,1,siren\na,2,music\n",
            {"kind": "gold"},
            {"kind": "annotations"},
            SIREN | {("a", "2"): "nnny"},
        ),
        (workbook(One=SHEET, Two=SHEET), {}, {"sheet": "Two"}, SIREN),
        ("clip,user,tag\na,1,siren\n".encode("utf-16-le"), {}, {"encoding": "utf-16-le"}, SIREN),
    ],
    ids=lambda _: "",
)
def test_advice_leads_to_the_right_reading(data, given, advised, expected):
    with pytest.raises(InvalidInput) as refusal:
        reading(data, **given)
    assert set(advised) <= set(re.findall(r"`(\w+)`", str(refusal.value)))
    result = reading(data, **given | advised)
    assert stored(result.answers or result.gold) == expected
