import io

import numpy as np
import polars as pl
import pytest

from earwitness.errors import InvalidInput, TooLarge
from earwitness.formats.containers import archive
from earwitness.formats.vectors.reading import read_vectors
from tests.formats.files import by_message, written
from tests.support import public_data

NAMES, VECTORS = ["007", "site/b.wav"], [[0.5, -1.0], [2.0, 3.25]]


def npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


COLUMNS = pl.DataFrame({"clip": NAMES, "split": ["train", "test"], "f0": [0.5, 2.0], "f1": [-1.0, 3.25]})
LISTS = pl.DataFrame({"file": NAMES, "embedding": VECTORS})
FILES = {
    **{container: written(COLUMNS, container) for container in ("csv", "jsonl", "parquet", "xlsx")},
    **{f"lists in {container}": written(LISTS, container) for container in ("jsonl", "parquet")},
    "npz": npz(names=NAMES, vectors=VECTORS, split=["train", "test"]),
    "decimal commas": b"My features\r\nClip;a;b\r\n007;0,5; -1\r\n;;\r\nsite/b.wav;2;3,25",
    "shuffled, with totals": b"f10,clip,f9\n-1,007,0.5\n3.25,site/b.wav,2\n2.25,Total,2.5\n",
    "pandas index": b",0,1\n007,0.5,-1\nsite/b.wav,2,3.25\n",
    "a class is no feature": b",clip,label,0,1\n0,007,1,0.5,-1\n1,site/b.wav,0,2,3.25\n",
}


@pytest.mark.parametrize("form", FILES)
def test_every_form_gives_the_same_vectors(form):
    found = read_vectors(FILES[form])
    assert (found.clips, found.values.tolist(), found.values.dtype) == (NAMES, VECTORS, np.float32)


def test_real_features():
    found = read_vectors(public_data("music-features/features.csv").read_bytes())
    assert (found.clips[0], found.values.shape) == ("m0000", (1000, 124))
    assert found.values[0, 0] == np.float32(0.030257)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"clip,f\na,1\nb,NaN\n", "Row 3 has a value"),
        (b"clip,f,g\na,1,2\nb,1\n", "Row 3 has a value"),
        (b"clip,f\na,1\nb,loud\n", "Row 3: 'loud'"),
        (b"clip,f\na,1\n,2\n", "Row 3: The clip name is empty"),
        (b"clip,f\na,1\nb,2\na,3\n", "Rows 2 and 4"),
        (b"a,1,2\nb,3,4\n", "Call the column of clip names"),
        (b"clip,split\na,train\n", "no vectors"),
        (b'{"clip":"a","v":[1,2]}\n{"clip":"b","v":[1]}\n', "Row 2 has a vector of another length"),
        (npz(names=np.array(NAMES, object), vectors=VECTORS), "pickled"),
        (npz(names=NAMES, vectors=[[1.0], [1e300]]), "Row 2 has a value"),
        (npz(names=NAMES[:1], vectors=VECTORS), "a row for each"),
        (npz(names=NAMES, vectors=VECTORS)[:-30], "damaged"),
    ],
    ids=by_message,
)
def test_bad_vectors_are_refused(data, message):
    with pytest.raises(InvalidInput, match=message):
        read_vectors(data)


def test_unpacked_size_is_limited(monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 10_000)
    with pytest.raises(TooLarge, match="unpacked"):
        read_vectors(npz(names=NAMES, vectors=np.zeros((2, 5000))))


def test_columns_that_are_no_features_are_named():
    assert read_vectors(b"clip,duration,f,label\na,5,1,2\n").ignored == ["duration", "label"]


@pytest.mark.parametrize(
    ("data", "features"),
    [
        (FILES["decimal commas"], ["a", "b"]),
        (FILES["shuffled, with totals"], ["f9", "f10"]),
        (b'{"clip": "a", "mfcc": [1, 2], "pitch": 3}', ["mfcc[0]", "mfcc[1]", "pitch"]),
        *((FILES[form], None) for form in ("npz", "pandas index", "lists in parquet")),
    ],
    ids=by_message,
)
def test_features_are_named_where_the_file_names_them(data, features):
    assert read_vectors(data).features == features
