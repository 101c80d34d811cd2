"""The field recordings' audio for the consensus of events, as it is and made useless."""

import io

import numpy as np
import soundfile

from earwitness import segments
from earwitness_worker.tagging.audio_events import Listener
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.runtime import Runtime


class Excerpts:
    """A library of spans of a folder's files, with its cache in memory."""

    max_seconds = 3600.0

    def __init__(self, folder):
        self.folder, self.embeddings = folder, {}

    def open(self, key):
        name, span = segments.split(key)
        rate, file = soundfile.info(self.folder / name).samplerate, io.BytesIO()
        wave, _ = soundfile.read(
            self.folder / name, start=round(span.start * rate), stop=round(span.end * rate)
        )
        soundfile.write(file, wave, rate, format="WAV")
        file.seek(0)
        return file

    def cached(self, fingerprint, keys):
        return {key: self.embeddings[key] for key in keys if key in self.embeddings}

    def cache(self, fingerprint, embeddings):
        self.embeddings |= embeddings


class Shuffled(Excerpts):
    """Gives each span the embedding of another that the real library has seen."""

    def __init__(self, real):
        self.real = real

    def cached(self, fingerprint, keys):
        known = list(self.real.embeddings.values())
        return dict(
            zip(keys, (known[i] for i in np.random.default_rng(0).permutation(len(known))), strict=False)
        )


def listeners(marking, folder, names, backbone):
    def key_of(clip, start, end):
        return segments.name_of(names[clip], start, end)

    real, network = Excerpts(folder / "audio"), load_backbone(backbone, Runtime())
    libraries = {backbone: real, "shuffled audio": Shuffled(real)}
    return {name: Listener(marking, key_of, network, library) for name, library in libraries.items()}
