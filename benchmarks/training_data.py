"""Read a folder of clips.csv, votes.csv and gold.csv as a campaign, and train on it."""

import argparse
import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from earwitness_worker.consensus.votes import Votes
from earwitness_worker.tagging.backbones import load_backbone
from earwitness_worker.tagging.campaign import UNKNOWN, Campaign, quiet
from earwitness_worker.tagging.clips.embeddings import embed_keys
from earwitness_worker.tagging.folder import FolderLibrary
from earwitness_worker.tagging.runtime import Runtime
from earwitness_worker.tagging.settings import TrainSettings
from earwitness_worker.tagging.training import Trained, train

NO_AUDIO = FolderLibrary(Path(), Path())


def read_campaign(folder: Path, single: bool = False) -> Campaign:
    """A folder with features.csv in place of clips.csv gives a campaign of vectors."""
    has_vectors = (folder / "features.csv").exists()
    clips = _rows(folder / ("features.csv" if has_vectors else "clips.csv"))
    answers, truth = _rows(folder / "votes.csv"), _rows(folder / "gold.csv")
    tags = sorted({tag for row in answers + truth for tag in _ticked(row)})
    position = {row["clip"]: index for index, row in enumerate(clips)}

    def ticks(rows: list[dict[str, str]]) -> np.ndarray:
        return np.array([[tag in ticked for tag in tags] for ticked in map(_ticked, rows)], np.int8)

    annotators, annotator = np.unique([row["annotator"] for row in answers], return_inverse=True)
    clip = np.array([position[row["clip"]] for row in answers], np.int32)
    gold = np.full((len(clips), len(tags)), UNKNOWN, np.int8)
    gold[[position[row["clip"]] for row in truth]] = ticks(truth)
    features = [name for name in clips[0] if name.startswith("feature")]
    vectors = np.array([[row[name] for name in features] for row in clips], np.float32)
    return Campaign(
        tags=tags,
        votes=Votes(clip, annotator.astype(np.int32), ticks(answers), len(clips), len(annotators), single),
        gold=gold,
        audio=[None if has_vectors else row["clip"] for row in clips],
        splits=[row.get("split") or None for row in clips],
        groups=[row.get("group") or None for row in clips],
        vectors=vectors if has_vectors else None,
    )


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def _ticked(row: dict[str, str]) -> set[str]:
    return set(row.get("tags", row.get("tag", "")).split("|")) - {""}


def options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--work", type=Path, default=Path(".embedding_cache"), help="keeps the embeddings")
    return parser


def embedded(folder: Path, work: Path) -> Campaign:
    """Return the campaign with its clips' whisper embeddings as vectors. Each clip is one window."""
    campaign = read_campaign(folder)
    keys = [str(key) for key in campaign.audio]
    found = embed_keys(
        load_backbone("whisper", Runtime()).for_new_models(),
        keys,
        FolderLibrary(folder / "audio", work),
        quiet,
    )
    return replace(campaign, vectors=np.concatenate([found[key] for key in keys]))


def train_on_vectors(campaign: Campaign, **settings: Any) -> Trained:
    """No method sees gold, unless the settings say so."""
    chosen = TrainSettings("embeddings", **{"use_gold": False} | settings)
    return train(campaign, chosen, NO_AUDIO, Runtime())


def map_and_f1(trained: Trained) -> tuple[float, float]:
    scores = trained.metrics["test"]["gold"]
    return scores["map"]["value"], scores["macro"]["f1"]
