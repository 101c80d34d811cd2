"""Decode the audio that users have, in bounded memory. Lengths are counted, never read from headers."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, groupby
from typing import Any, BinaryIO

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from earwitness.errors import InvalidInput, TooLarge
from earwitness.packed import refuse_as_audio

Wave = NDArray[np.float32]

# A title in another encoding stops PyAV 18, the last for Python 3.11. Later releases lack the option.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
# FFmpeg's demuxers that may run. Its playlist and concat formats would open the paths and URLs in a file.
MEDIA_TYPES = {
    "wav": "audio/wav",
    "flac": "audio/flac",
    "ogg": "audio/ogg",
    "mp3": "audio/mpeg",
    "mov": "audio/mp4",
    "matroska": "audio/webm",
}
_OPTIONS = {
    "format_whitelist": ",".join(MEDIA_TYPES),
    "protocol_whitelist": "none",
    "max_probe_packets": "1",  # or FFmpeg searches a 16-bit WAV's samples for every other codec
}
MAX_RATE = 2_000_000  # twice the fastest bat recorders; the resampler's filter grows with the rate
MAX_AMPLITUDE = 2.0**32  # some float files keep an integer scale; far more overflows a spectrogram
MAX_DAMAGED_PACKETS = 10  # a cut-off end or a tag between MP3 frames costs one each
MAX_DAMAGED_SHARE = 0.05  # of the packets so far, on top of those
_BLOCK_SAMPLES = 1 << 17  # over all channels
_FIX = "Send a WAV, FLAC, Ogg, Opus, MP3, M4A or WebM file."


@dataclass(frozen=True)
class AudioInfo:
    duration: float
    rate: int
    channels: int
    media_type: str
    seekable: bool  # a seek finds exactly the samples that a decode from the start does


def probe(file: BinaryIO, max_seconds: float) -> AudioInfo:
    """Describe a recording. All of it is decoded, so a file that passes can be used later."""
    _, info = deque(_blocks(file, max_seconds), maxlen=1).pop()
    return info


def stream(file: BinaryIO, rate: int, max_seconds: float) -> Iterator[Wave]:
    """Yield the recording from its start as mono blocks at `rate`."""
    for own_rate, blocks in groupby(_blocks(file, max_seconds), key=lambda block: block[1].rate):
        waves = (mono for mono, _ in blocks)
        yield from waves if own_rate == rate else _resample(waves, own_rate, rate)


def decode(file: BinaryIO, rate: int, max_seconds: float) -> Wave:
    """Return the whole recording as one mono wave at `rate`."""
    return np.concatenate(list(stream(file, rate, max_seconds)))


@contextmanager
def opened(file: BinaryIO) -> Iterator[InputContainer]:
    file.seek(0)
    try:
        with av.open(file, mode="r", container_options=_OPTIONS, **_ANY_METADATA) as container:
            if not container.streams.audio:
                raise InvalidInput(f"The file has no audio track. {_FIX}")
            yield container
    except av.FFmpegError as error:
        refuse_as_audio(file)
        raise InvalidInput(f"The file cannot be decoded as audio. {_FIX}") from error


def _blocks(file: BinaryIO, max_seconds: float) -> Iterator[tuple[Wave, AudioInfo]]:
    """Yield each block in mono, and the recording's description up to its end."""
    seconds, counted, seekable = 0.0, 0, False

    def counting(group: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame]:
        nonlocal counted, seekable
        for frame in group:
            seekable = seekable and frame.pts == counted
            counted += frame.samples
            yield frame

    with opened(file) as container:
        kind, codec = container.format.name.partition(",")[0], container.streams.audio[0].codec_context
        # The samples of these codecs do not depend on earlier ones.
        seekable = kind in ("wav", "flac") and bool(codec) and codec.name.startswith(("pcm_", "flac"))
        # Joined files can change their rate or channels part way.
        for (rate, channels, *_), group in groupby(frames(container), key=shape_of):
            before, samples, seekable = seconds, 0, seekable and not seconds
            for frame in gather(counting(group), rate, channels):
                samples += frame.samples
                seconds = before + samples / rate
                if seconds > max_seconds:
                    raise TooLarge(
                        f"The audio is longer than the limit of {max_seconds:g} seconds. "
                        "Split it into shorter recordings."
                    )
                yield _mono(frame), AudioInfo(seconds, rate, channels, MEDIA_TYPES[kind], seekable)
    if not seconds:
        raise InvalidInput("The audio has no samples. Export the recording again.")


def frames_from(container: InputContainer, seconds: float) -> Iterator[av.AudioFrame]:
    """Start at or before that time, in a recording that is `seekable`. Each `pts` then counts samples."""
    track = container.streams.audio[0]
    wanted = round(seconds * (rate := track.codec_context.sample_rate))
    # FFmpeg's search of a FLAC file may fail or overshoot among the last frames.
    for target in (max(0, wanted - back * rate) for back in (0, 2, 30, wanted)):
        with suppress(av.FFmpegError):
            container.seek(target, stream=track)
            first = next(found := frames(container), None)
            if first is not None and first.pts is not None and first.pts <= wanted:
                return chain([first], found)
    raise InvalidInput("The audio is damaged and cannot be decoded. Export it again.")


def frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    damaged = 0
    with suppress(av.EOFError):  # how the Ogg demuxer reports a page that is cut off
        for count, packet in enumerate(container.demux(container.streams.audio[0])):
            try:
                yield from packet.decode()
            except av.DecoderNotFoundError:
                raise
            except av.FFmpegError as error:  # AAC and ALAC report damage under several other codes
                damaged += 1
                if damaged > MAX_DAMAGED_PACKETS + MAX_DAMAGED_SHARE * count:
                    raise InvalidInput(
                        "The audio is damaged and cannot be decoded. Export it again."
                    ) from error


def shape_of(frame: av.AudioFrame) -> tuple[int, int, str, str]:
    return frame.sample_rate, frame.layout.nb_channels, frame.layout.name, frame.format.name


def gather(frames: Iterator[av.AudioFrame], rate: int, channels: int) -> Iterator[av.AudioFrame]:
    """Join a codec's small frames into blocks of at most a second, which stay small at any other rate."""
    if not 0 < rate <= MAX_RATE:
        raise InvalidInput(f"The sample rate of {rate} Hz is not between 1 and {MAX_RATE}. Resample it.")
    size = min(rate, _BLOCK_SAMPLES // channels)
    fifo = av.AudioFifo()
    for frame in frames:
        frame.pts = None  # the queue refuses the gaps that recorders leave in their timestamps
        fifo.write(frame)
        while fifo.samples >= size and (block := fifo.read(size)):
            yield block
    if rest := fifo.read():
        yield rest


def samples_of(frame: av.AudioFrame) -> NDArray[Any]:
    """Return (channels, samples) in the frame's own type."""
    kind = {"u": "u", "s": "i"}.get(frame.format.name[0], "f")
    count = frame.samples * frame.layout.nb_channels // len(frame.planes)
    planes: Any = frame.planes  # buffers, though not typed as such
    samples = np.stack([np.frombuffer(plane, f"{kind}{frame.format.bytes}", count) for plane in planes])
    return samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T


def _mono(frame: av.AudioFrame) -> Wave:
    """Average the channels. FFmpeg's own downmix of identical stereo is 1.41 times too loud."""
    by_channel = samples_of(frame)
    kind = by_channel.dtype.kind
    if kind == "f" and not np.abs(by_channel).max() <= MAX_AMPLITUDE:
        raise InvalidInput("The audio holds NaN, infinite or absurdly large samples. Export it again.")
    mono: Wave = np.ascontiguousarray(by_channel, np.float32).mean(axis=0)
    if kind != "f":
        mono /= 2.0 ** (frame.format.bits - 1)
    if kind == "u":
        mono -= 1
    return mono


def _resample(waves: Iterator[Wave], source: int, target: int) -> Iterator[Wave]:
    resampler = av.AudioResampler(format="flt", layout="mono", rate=target)

    def push(wave: Wave | None) -> list[Wave]:
        frame = None
        if wave is not None:
            frame = av.AudioFrame.from_ndarray(wave[None], format="flt", layout="mono")
            frame.sample_rate = source
        return [np.asarray(out.to_ndarray()[0], np.float32) for out in resampler.resample(frame)]

    taken = given = 0
    for wave in waves:
        taken += len(wave)
        for block in push(wave):
            given += len(block)
            yield block
    # The resampler keeps the tail, and all of a wave that is shorter than its filter. Silence pushes it out.
    owed = max(1, round(taken * target / source)) - given
    silence = np.zeros(64 * max(1, source // target), np.float32)
    if owed > 0:
        yield np.concatenate(push(silence) + push(None))[:owed]
