import io
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from earwitness import audio
from earwitness.web import media, spectrogram
from earwitness.web.playback import Rendition
from tests.servers import wait_until
from tests.test_audio import tone, written
from tests.web.reading import home


def brightness(png):
    with av.open(io.BytesIO(png)) as container:
        return next(container.decode(video=0)).to_ndarray(format="rgb24").sum(axis=2)


def rendition_of(wave, rate):
    return Rendition(written(wave, rate, "FLOAT"), rate, len(wave) / rate)


def rendered(wave, rate, start=0, stop=None):
    rendition = rendition_of(wave, rate)
    return b"".join(rendition.read(start, stop or rendition.size))


@given(st.sampled_from([1000, 8000, 44_100, 250_000]), st.floats(0.001, 2.5), st.data())
def test_any_range_is_that_part_of_the_whole(rate, seconds, data):
    wave = tone(seconds, rate)
    whole = rendered(wave, rate)
    assert len(whole) == rendition_of(wave, rate).size
    assert soundfile.info(io.BytesIO(whole)).duration == pytest.approx(len(wave) / rate, abs=1e-4)
    start = data.draw(st.integers(0, len(whole) - 1))
    stop = data.draw(st.integers(start + 1, len(whole)))
    assert rendered(wave, rate, start, stop) == whole[start:stop]


@pytest.mark.parametrize(("scale", "heard"), [(1, 1), (32_768, 2)])
def test_the_level_is_kept_unless_it_would_clip(scale, heard):
    samples, _ = soundfile.read(io.BytesIO(rendered(scale * tone(1, 8000), 8000)))
    np.testing.assert_allclose(samples, heard * tone(1, 8000), atol=1e-3)


def test_readers_share_a_rendition_and_outlive_a_failure():
    wave = np.random.default_rng(0).uniform(-1, 1, 20 * 8000).astype(np.float32)
    whole, shared = rendered(wave, 8000), rendition_of(wave, 8000)
    with mock.patch.object(audio, "stream", side_effect=OSError), pytest.raises(OSError):
        list(shared.read(0, 100))
    starts = range(len(whole) - 1, 0, -30_001)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda start: b"".join(shared.read(start, len(whole))), starts))
    assert parts == [whole[start:] for start in starts]


def test_a_failed_rendition_gives_its_disk_space_back():
    rendition = rendition_of(tone(1, 8000), 8000)
    begun = rendition._wav
    with mock.patch.object(audio, "stream", side_effect=OSError), pytest.raises(OSError):
        list(rendition.read(0, 100))
    assert begun.closed


def test_a_long_recording_is_decoded_once_and_not_served_after_its_deletion(site):
    project = site.project()
    project.upload({"night.wav": written(tone(61, 8000), 8000).getvalue()})
    addresses = [f"{home(project)}/{what}?clip=night.wav" for what in ("sound", "spectrogram")]
    first = [site.http.get(address).content for address in addresses]
    with mock.patch.object(audio, "stream", side_effect=AssertionError):
        assert [site.http.get(address).content for address in addresses] == first
    project.delete("/clips/night.wav")
    assert [site.http.get(address).status_code for address in addresses] == [404, 404]


def test_a_kept_recording_is_let_go_in_time(site, monkeypatch):
    monkeypatch.setattr(media, "KEPT_SECONDS", 0.01)
    project = site.project()
    project.upload({"night.wav": written(tone(62, 8000), 8000).getvalue()})
    with mock.patch.object(site.backend.storage, "open", wraps=site.backend.storage.open) as opened:
        site.http.get(f"{home(project)}/sound?clip=night.wav")
        with media.forgetting():
            wait_until(
                lambda: site.http.get(f"{home(project)}/sound?clip=night.wav") and opened.call_count > 1
            )
    assert opened.call_count == 2


def test_a_day_of_audio_fits_in_a_wav():
    assert Rendition(io.BytesIO(), 384_000, 86_400).size < 2**31


def test_ranges_are_served_as_browsers_ask_for_them(site):
    project = site.project()
    project.upload({"a.flac": written(tone(1, 8000), 8000, format="FLAC").getvalue()})
    address = f"{home(project)}/sound?clip=a.flac"
    whole = site.http.get(address).content
    for asked, part in [
        ("0-1", slice(2)),
        ("100-", slice(100, None)),
        ("-7", slice(-7, None)),
        ("9-99999", slice(9, None)),
    ]:
        reply, span = site.http.get(address, headers={"range": f"bytes={asked}"}), range(len(whole))[part]
        assert (reply.status_code, reply.content) == (206, whole[part])
        assert reply.headers["content-range"] == f"bytes {span[0]}-{span[-1]}/{len(whole)}"
    assert site.http.get(address, headers={"range": "bytes=99999-"}).status_code == 416
    assert site.http.get(address, headers={"range": "bytes=0-1,5-6"}).content == whole


@pytest.mark.parametrize(("rate", "hertz", "label"), [(8000, 500, "500 Hz"), (384_000, 50_000, "50 kHz")])
def test_a_tone_is_drawn_beside_its_label(rate, hertz, label):
    row = brightness(spectrogram.draw([tone(0.5, rate, hertz)], rate, 0.5)).mean(axis=1).argmax()
    depth = {text: depth for depth, text in spectrogram.ticks(rate)}[label]
    assert row / spectrogram.HEIGHT == pytest.approx(depth, abs=0.02)


def test_a_click_in_a_long_recording_shows_in_bounded_memory():
    quiet = np.random.default_rng(0).normal(0, 1e-3, 8000).astype(np.float32)
    click = np.concatenate([tone(0.01, 8000, 2000), quiet[80:]])
    tracemalloc.start()
    png = spectrogram.draw((click if second == 900 else quiet for second in range(1200)), 8000, 1200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert brightness(png).sum(axis=0).argmax() == pytest.approx(0.75 * spectrogram.WIDTH, abs=1)
    assert peak < 10 * 2**20  # the samples alone are 37 MiB


@pytest.mark.parametrize("samples", [1, 100, 8000])
def test_silence_of_any_length_is_drawn_blank(samples):
    assert np.ptp(brightness(spectrogram.draw([np.zeros(samples, np.float32)], 8000, samples / 8000))) == 0
