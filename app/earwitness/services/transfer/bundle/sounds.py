"""A bundle's audio. Each clip is written anew from its samples, because a file's own tags name people."""

import re
from collections.abc import Sequence
from typing import BinaryIO, NamedTuple

import polars as pl
import soundfile

from earwitness.errors import Conflict, TooLarge
from earwitness.segments import Span
from earwitness.services.audio.resolved import Resolved
from earwitness.spans import Cutter
from earwitness.storage import scratch_file

MOST_SAMPLES_IN_A_TABLE = 2**28  # of one clip. Parquet holds 2 GiB in a cell, and a sample up to 8 bytes
_FLAC_CHANNELS, _FLAC_RATE = 8, 655_350
_SAMPLES_AT_ONCE = 2**18


class Sound(NamedTuple):
    file_id: str
    key: str
    path: str


def planned(clips: Sequence[Resolved], table: pl.DataFrame, in_tables: bool) -> dict[int, Sound]:
    """Return those of the clips that have audio, by id, in the order of the table."""
    audible, found = {clip.id: clip for clip in clips if clip.file_id}, {}
    if not audible:
        raise Conflict("No labelled clip has audio. Upload it, or ask for a bundle without audio.")
    for number, (clip_id, name) in enumerate(table.select("clip_id", "clip").iter_rows(), 1):
        if not (clip := audible.get(clip_id)):
            continue
        assert clip.file_id and clip.facts and clip.duration
        rate, channels = clip.facts["rate"], clip.facts["channels"]
        if in_tables and clip.duration * rate * channels > MOST_SAMPLES_IN_A_TABLE:
            raise TooLarge(f"{clip.name!r} is too long for a table. Ask for the audio as files instead.")
        fits_flac = channels <= _FLAC_CHANNELS and (rate < 2**16 or (rate <= _FLAC_RATE and rate % 10 == 0))
        suffix = "flac" if fits_flac and clip.facts["media_type"] != "audio/wav" else "wav"
        # The number keeps files apart on any system, whatever the clips are called.
        stem = re.sub(r"[^A-Za-z0-9]+", "_", name)[-60:].strip("_")
        key = clip.key_of(clip.span or Span(0, clip.duration + 1))
        found[clip_id] = Sound(clip.file_id, key, f"audio/{number:06}{stem and '-'}{stem}.{suffix}")
    return found


def opened(cutter: Cutter, sound: Sound) -> BinaryIO:
    wave = cutter.open(sound.key)
    if sound.path.endswith(".wav"):
        return wave
    packed = scratch_file()
    with wave, soundfile.SoundFile(wave) as source:
        is_whole = source.subtype.startswith("PCM")  # a lossy codec gives fractions
        subtype = "PCM_24" if source.subtype in ("PCM_24", "PCM_32") else "PCM_16"
        with soundfile.SoundFile(
            packed, "w", source.samplerate, source.channels, subtype, format="FLAC"
        ) as to:
            for block in source.blocks(_SAMPLES_AT_ONCE, dtype="int32" if is_whole else "float32"):
                to.write(block)
    packed.seek(0)
    return packed
