"""Small campaigns with known truth and simulated annotators."""

from dataclasses import replace

import numpy as np
import soundfile

from earwitness_worker.consensus import Votes
from earwitness_worker.tagging.campaign import Campaign, quiet
from earwitness_worker.tagging.folder import FolderLibrary
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.training import train

RATE = 16_000
PITCHES = {"low": 400, "high": 3000}
CPU = Runtime(device="cpu")


def campaign_of(truth, rng, *, hit=0.8, alarm=0.05, pool=12, per_clip=3, single=False, **fields):
    """The last quarter of the clips is for testing. `hit` may have a value per annotator."""
    clips, tags = truth.shape
    clip = np.repeat(np.arange(clips), per_clip)
    annotator = rng.random((clips, pool)).argsort(1)[:, :per_clip].ravel()
    hits = np.broadcast_to(hit, pool)[annotator, None]
    if single:
        guess = np.eye(tags, dtype=bool)[rng.integers(tags, size=len(clip))]
        answer = np.where(rng.random(hits.shape) < hits, truth[clip], guess)
    else:
        answer = rng.random((len(clip), tags)) < np.where(truth[clip], hits, alarm)
    campaign = Campaign(
        tags=[f"tag {index}" for index in range(tags)],
        votes=Votes(clip, annotator, answer, clips, pool, single),
        gold=truth.astype(np.int8),
        audio=[None] * clips,
        splits=["train"] * (clips - clips // 4) + ["test"] * (clips // 4),
        groups=[None] * clips,
    )
    return replace(campaign, **fields)


def vector_campaign(clips=240, shares=(0.4, 0.25, 0.15), signal=3.0, seed=0, single=False, **options):
    """Each tag moves one of eight coordinates by `signal` deviations."""
    rng = np.random.default_rng(seed)
    truth = rng.random((clips, len(shares))) < shares
    if single:
        truth = np.eye(len(shares), dtype=bool)[rng.integers(len(shares), size=clips)]
    vectors = rng.normal(size=(clips, 8)) + signal * truth @ np.eye(len(shares), 8)
    return campaign_of(truth, rng, single=single, vectors=vectors.astype(np.float32), **options)


def write_tones(path, present, seconds, rng, start=0.0, lasting=np.inf):
    time = np.arange(round(seconds * RATE)) / RATE
    tones = np.sin(2 * np.pi * time[:, None] * list(PITCHES.values())) @ present
    wave = rng.normal(0, 0.01, len(time)) + 0.2 * tones * ((time >= start) & (time < start + lasting))
    soundfile.write(path, wave, RATE)


def tone_campaign(folder, clips=32, seconds=0.2, **options):
    rng = np.random.default_rng(0)
    truth = np.array([[index % 2, index // 2 % 2] for index in range(clips)], bool)
    names = [f"{index}.wav" for index in range(clips)]
    for name, present in zip(names, truth, strict=True):
        write_tones(folder / name, present, seconds, rng)
    campaign = campaign_of(truth, rng, tags=list(PITCHES), audio=names, **({"hit": 0.95} | options))
    return campaign, FolderLibrary(folder, folder / "work")


def trained(campaign, library=None, progress=quiet, runtime=CPU, **settings):
    """Train without gold: on the vectors, or with mel-cnn where there is a library."""
    defaults = {"backbone": "mel-cnn" if library else "embeddings", "use_gold": False}
    return train(campaign, TrainSettings(**defaults | settings), library, runtime, progress)


def gold_map(result):
    return result.metrics["test"]["gold"]["map"]["value"]
