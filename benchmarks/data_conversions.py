"""Turn each public source into tables of clip, annotator and tags.

A conversion's docstring goes into the credits, as the statement of changes that CC BY asks for.
"""

import re
import zlib
from pathlib import Path

import numpy as np
import polars as pl

Files = dict[str, pl.DataFrame | bytes]
SINGLE_CHOICE = {
    "bluebird": "SpectralMethodsMeetEM/bluebird",
    "cf": "active-crowd-toolkit/CF",
    "dog": "SpectralMethodsMeetEM/dog",
    "music": "active-crowd-toolkit/MS",
    "product": "crowd_truth_inference/d_jn-product",
    "rte": "SpectralMethodsMeetEM/rte",
}


def read(file: Path) -> pl.DataFrame:
    # One source ends its lines with a carriage return alone.
    text = re.sub(rb"\r\n?", b"\n", file.read_bytes())
    return pl.read_csv(text, infer_schema=False, encoding="utf8-lossy")


def renumbered(workers: pl.Series, digits: int) -> pl.Series:
    """Name the workers w0, w1, ... in the order of their first rows."""
    order = workers.unique(maintain_order=True)
    return workers.replace_strict(order, [f"w{number:0{digits}}" for number in range(len(order))])


def last_answers(votes: pl.DataFrame) -> pl.DataFrame:
    return votes.unique(["clip", "annotator"], keep="last", maintain_order=True)


def scored_half(gold: pl.DataFrame, column: str) -> pl.DataFrame:
    """The figures are scored on the clips whose id has an even CRC-32."""
    return gold.filter(pl.Series([zlib.crc32(name.encode()) % 2 == 0 for name in gold[column]]))


def esc10(source: Path) -> Files:
    """Workers are renumbered, a repeated answer keeps its last row, and the five folds become splits."""
    audio = sorted(source.glob("*/*.ogg"))
    gold = pl.DataFrame(
        [{"clip": file.name, "tag": file.parent.name.split(" - ")[1].lower()} for file in audio]
    )
    fold, recording = (pl.col("clip").str.split("-").list.get(part) for part in (0, 1))
    split = fold.replace_strict({"4": "validation", "5": "test"}, default="train")
    sheet = pl.read_excel(source / "ESC-10-HumanClassification.xlsx", sheet_name="Raw data")
    votes = sheet.select(
        clip=pl.col("Recording") + ".ogg",
        annotator=renumbered(sheet["Worker ID (anonymized)"], 3),
        tag=pl.col("Worker\nprediction").str.to_lowercase(),
    )
    return {
        **{f"audio/{file.name}": file.read_bytes() for file in audio},
        "CREDITS.txt": (source / "README.txt").read_bytes(),
        "clips.csv": gold.select("clip", group=recording, split=split),
        "gold.csv": gold,
        "votes.csv": last_answers(votes),
    }


def sonyc(source: Path) -> Files:
    """Coarse tags are rebuilt from the fine ones, as one is wrong in the source. Half the gold is kept."""
    table = read(source / "annotations.csv")
    # As in 5-3_siren_presence and 5_alert-signal_presence. 5-X is an alert signal of no listed kind.
    presence = [name.split("_")[:2] for name in table.columns if name.endswith("_presence")]
    ticks = {code: pl.col(f"{code}_{tag}_presence").cast(pl.Float32).cast(pl.Int8) for code, tag in presence}
    levels = {
        "fine": {tag: ticks[code] for code, tag in presence if re.fullmatch(r"\d-\d", code)},
        "coarse": {
            tag: pl.max_horizontal(tick for fine, tick in ticks.items() if fine.startswith(f"{code}-"))
            for code, tag in presence
            if code.isdigit()
        },
    }
    # Volunteers are numbered from 1, and 0 is what the experts agreed on.
    votes = table.filter(pl.col("annotator_id").cast(pl.Int32) > 0)
    gold = scored_half(table.filter(annotator_id="0"), "audio_filename").sort("audio_filename")
    excerpt = table.join(gold.head(8), "audio_filename", how="semi", maintain_order="left")
    files: Files = {"original-layout.csv": excerpt}
    for level, tags in levels.items():
        files[f"{level}-votes.csv"] = votes.select(clip="audio_filename", annotator="annotator_id", **tags)
        files[f"{level}-gold.csv"] = gold.select(clip="audio_filename", **tags)
    return files


def single_choice(source: Path) -> Files:
    """Columns are renamed."""
    files: Files = {}
    for name, folder in SINGLE_CHOICE.items():
        votes, gold = (read(source / "data" / folder / file) for file in ("label.csv", "truth.csv"))
        files[f"{name}/votes.csv"] = votes.select(clip="item", annotator="worker", tag="label")
        files[f"{name}/gold.csv"] = gold.select(clip="item", tag="truth")
    return files


def music_features(source: Path) -> Files:
    """Songs are shuffled and renumbered, workers are renumbered, and features keep six digits."""
    train, test, answers = (
        read(source / "data/Music" / f"{name}.csv")
        for name in ("music_genre_gold", "music_genre_test", "mturk_answers")
    )
    songs = pl.concat([train.with_columns(split=pl.lit("train")), test.with_columns(split=pl.lit("test"))])
    # A song's own name gives its genre away. RandomState draws the same in every release of NumPy.
    songs = songs[np.random.RandomState(0).permutation(len(songs))]
    songs = songs.with_columns(clip=pl.Series([f"m{row:04d}" for row in range(len(songs))]))
    features = pl.col(r"^feature\d+$").map_elements(lambda cell: f"{float(cell):.6g}", pl.String)
    return {
        "features.csv": songs.select("clip", "split", features),
        "gold.csv": songs.select("clip", tag="class"),
        "votes.csv": answers.select(
            clip=pl.col("Input.song").replace_strict(songs["id"], songs["clip"]),
            annotator=renumbered(answers["WorkerID"], 2),
            tag="Answer.pred_label",
        ),
    }


def relations(source: Path) -> Files:
    """Workers are renumbered, and a repeated answer keeps its last row. Half the gold is kept."""
    start, end = (pl.col(name).str.to_datetime() for name in ("start_time", "end_time"))
    ticked = pl.col("judgement").str.extract_all(r"\w+").list.filter(pl.element() != "none")
    votes = read(source / "medical_raw.csv").select(
        clip="s" + pl.col("Sent_id"),
        annotator="Work_id",
        tags=ticked.list.join("|").replace("", None),
        answered_at=end.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        seconds=(end - start).dt.total_seconds(),
    )
    votes = last_answers(votes)
    judged = read(source / "medical_aggregated.csv").with_columns(clip="s" + pl.col("Unit_Id"))
    gold = scored_half(judged, "clip").select(
        "clip",
        tag=pl.col("Annotation") + "s",
        value=(pl.col("Trusted_Judgment").cast(pl.Int8) > 0).cast(pl.Int8),
    )
    return {"votes.csv": votes.with_columns(renumbered(votes["annotator"], 3)), "gold.csv": gold}
