import io
from functools import cache
from unittest import mock

import numpy as np
import pytest
import soundfile

from earwitness import audio, spans, storage
from earwitness.errors import InvalidInput, Outage
from earwitness.segments import Span
from earwitness.settings import Settings
from tests.test_audio import LIMIT, encoded, pitch_and_level, tone, written

RATE, SECONDS = 16_000, 8
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (SECONDS * RATE, 3)).astype(np.float32)


def damaged_flac():
    data = written(NOISE, RATE, format="FLAC").getvalue()
    return io.BytesIO(data[:200_000] + data[260_000:])


def joined():
    parts = [
        encoded(tone(2, rate, hertz), rate, "mp3", "libmp3lame", piped=True)
        for rate, hertz in [(RATE, 440), (2 * RATE, 880)]
    ]
    return io.BytesIO(b"".join(part.getvalue() for part in parts))


MAKERS = {
    "wav": lambda: written(NOISE, RATE),
    "wav-8": lambda: written(NOISE[:, 0], RATE, "PCM_U8"),
    "wav-24": lambda: written(NOISE, RATE, "PCM_24"),
    "wav-32": lambda: written(NOISE, RATE, "PCM_32"),
    "wav-double": lambda: written(NOISE, RATE, "DOUBLE"),
    "wav-ulaw": lambda: written(NOISE, RATE, "ULAW"),
    "rf64": lambda: written(NOISE, RATE, format="RF64"),
    "flac": lambda: written(NOISE, RATE, format="FLAC"),
    "flac-24": lambda: written(NOISE, RATE, "PCM_24", "FLAC"),
    "flac-silent": lambda: written(
        NOISE * (np.arange(len(NOISE)) // RATE == 6)[:, None], RATE, format="FLAC"
    ),
    "flac-piped": lambda: encoded(NOISE[:, 0], RATE, "flac", "flac", piped=True),
    "flac-damaged": damaged_flac,
    "adpcm": lambda: written(NOISE[:, 0], RATE, "IMA_ADPCM"),
    "mp3": lambda: encoded(NOISE[:, 0], RATE, "mp3", "libmp3lame", layout="stereo"),
    "vorbis": lambda: written(NOISE[:, 0], RATE, "VORBIS", "OGG"),
    "opus": lambda: encoded(NOISE[:, 0], RATE, "webm", "libopus"),
    "m4a": lambda: encoded(NOISE[:, 0], RATE, "ipod", "aac"),
}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    store = storage.Storage(Settings.model_construct(data_dir=tmp_path_factory.mktemp("spans")))

    @cache
    def put(kind):
        file = (MAKERS | {"joined": joined})[kind]()
        store.put(key := storage.content_key(file), file)
        info = audio.probe(file, LIMIT)
        return (
            store,
            info,
            audio.decode(file, info.rate, LIMIT),
            lambda *span: spans.key_of(key, Span(*span), info.seekable),
        )

    return put


@pytest.mark.parametrize("kind", MAKERS)
def test_a_span_has_the_samples_of_a_whole_decode(stored, kind):
    store, info, whole, key = stored(kind)
    assert info.seekable == (kind.startswith(("wav", "rf64", "flac")) and kind != "flac-damaged")
    cutter, rng = spans.Cutter(store), np.random.default_rng(1)
    for start in [*rng.uniform(0, info.duration, 8).round(6), 0, round(info.duration - 0.001, 6)]:
        end = round(start + rng.uniform(0.001, 2), 6)
        with cutter.open(key(start, end)) as file:
            part = audio.decode(file, info.rate, LIMIT)
        np.testing.assert_array_equal(part, whole[round(start * info.rate) : round(end * info.rate)])


@pytest.mark.parametrize(
    ("kind", "subtype"), [("wav", "PCM_16"), ("wav-24", "PCM_24"), ("flac-24", "PCM_24")]
)
def test_a_span_keeps_its_channels_and_depth(stored, kind, subtype):
    store, _, _, key = stored(kind)
    with soundfile.SoundFile(spans.Cutter(store).open(key(1, 2))) as file:
        assert (file.subtype, file.samplerate) == (subtype, RATE)
        np.testing.assert_array_equal(
            file.read(), soundfile.read(io.BytesIO(MAKERS[kind]().getvalue()))[0][RATE : 2 * RATE]
        )


def test_a_late_span_fetches_little_of_the_file(stored):
    store, _, _, key = stored("wav-double")
    with mock.patch.object(store, "_store", wraps=store._store) as watched:
        spans.Cutter(store).open(key(7.5, 7.6))
    seconds = [call.kwargs["start"] / (24 * RATE) for call in watched.get_range.call_args_list]
    assert max(seconds) > 7
    assert not [at for at in seconds if 3 < at < 6]


@pytest.mark.parametrize("kind", ["wav", "flac", "flac-damaged"])
def test_an_outage_is_not_taken_for_the_end_and_passes(stored, kind):
    store, _, whole, key = stored(kind)
    cutter, real = spans.Cutter(store), store._store

    def failing(path, start, end):
        if start == storage.RANGE_BYTES:
            raise OSError("gone")
        return real.get_range(path, start=start, end=end)

    with mock.patch.object(store, "_store", head=real.head, get_range=failing), pytest.raises(Outage):
        cutter.open(key(1, 6))
    np.testing.assert_array_equal(audio.decode(cutter.open(key(1, 6)), RATE, LIMIT), whole[RATE : 6 * RATE])


def test_a_span_goes_on_where_a_joined_file_changes_its_rate(stored):
    store, info, _, key = stored("joined")
    part = audio.decode(spans.Cutter(store).open(key(1, 3.5)), RATE, LIMIT)
    assert (len(part), info.rate) == (2.5 * RATE, 2 * RATE)
    assert pitch_and_level(part[-RATE:], RATE)[0] == 880


def test_a_span_past_the_end_is_refused(stored):
    store, _, _, key = stored("mp3")
    with pytest.raises(InvalidInput, match="past the end"):
        spans.Cutter(store).open(key(20, 21))
