"""Read the public vote tables, and the soundscapes' training clips, with their gold."""

from pathlib import Path

import numpy as np
import polars as pl

from earwitness_worker.consensus import NOT_ASKED, Campaign, Votes, from_columns
from earwitness_worker.consensus.arrays import Floats, Marks

SINGLE_CHOICE = ("bluebird", "cf", "dog", "music", "product", "rte")


def read(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, infer_schema=False)


def sonyc(data: Path, level: str) -> tuple[Votes, Marks]:
    votes, gold = (read(data / "sonyc" / f"{level}-{kind}.csv") for kind in ("votes", "gold"))
    campaign = from_columns(votes["clip"], votes["annotator"], votes.drop("clip", "annotator").cast(pl.Int8))
    truth = {row["clip"]: [tag for tag in campaign.tags if row[tag] == "1"] for row in gold.to_dicts()}
    return campaign.votes, campaign.gold(truth)


def relations(data: Path) -> tuple[Votes, Marks]:
    votes, judgments = (read(data / "relations" / f"{kind}.csv") for kind in ("votes", "gold"))
    campaign = from_columns(
        votes["clip"], votes["annotator"], votes["tags"].str.split("|").fill_null([]).to_list()
    )
    gold = campaign.gold({})
    for clip, tag, value in judgments.rows():
        gold[campaign.clips.index(clip), campaign.tags.index(tag)] = int(value)
    return campaign.votes, gold


def multi_label(data: Path) -> dict[str, tuple[Votes, Marks]]:
    return {
        "SONYC coarse": sonyc(data, "coarse"),
        "SONYC fine": sonyc(data, "fine"),
        "Relations": relations(data),
    }


def single_choice(folder: Path) -> tuple[Campaign, Marks]:
    votes, gold = read(folder / "votes.csv"), read(folder / "gold.csv")
    campaign = from_columns(votes["clip"], votes["annotator"], votes["tag"], single=True)
    answered = gold.filter(pl.col("clip").is_in(campaign.clips))
    return campaign, campaign.gold(dict(answered.select("clip", "tag").rows()))


def soundscapes(folder: Path) -> tuple[Votes, Marks]:
    training = read(folder / "clips.csv").filter(split="train")
    tags = pl.col("tags").str.split("|").fill_null([])
    votes, gold = (
        read(folder / name).join(training, "clip", how="semi").with_columns(tags)
        for name in ("votes.csv", "gold.csv")
    )
    campaign = from_columns(votes["clip"], votes["annotator"], votes["tags"].to_list())
    return campaign.votes, campaign.gold(dict(gold.rows()))


def wrong_and_brier(probabilities: Floats, gold: Marks) -> tuple[int, float]:
    known = gold != NOT_ASKED
    return int(((probabilities > 0.5) != gold)[known].sum()), float(
        np.mean((probabilities - gold)[known] ** 2)
    )


def accuracy(scores: Floats, gold: Marks) -> float:
    known = gold[:, 0] != NOT_ASKED
    return float(np.mean(scores[known].argmax(1) == gold[known].argmax(1)))


def match_with_reference(
    folder: Path, campaign: Campaign, labels: Floats, competence: Floats
) -> tuple[float, float]:
    """Return the share of labels equal to the reference MACE program's, and the competences' correlation."""
    theirs = campaign.gold(dict(read(folder / "mace-labels.csv").rows()))
    by_name = dict(read(folder / "mace-competence.csv").rows())
    competences = [float(by_name[name]) for name in campaign.annotators]
    return accuracy(labels, theirs), float(np.corrcoef(competence, competences)[0, 1])
