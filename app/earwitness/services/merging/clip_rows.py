"""Giving all that some clips have to others. `audio/clip_renaming.py` sees to their names and links."""

from collections.abc import Mapping
from itertools import chain

import polars as pl
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from earwitness.answers import NOT_ASKED
from earwitness.db.bulk import among, chunks, insert_rows, select_among, select_rows, update_rows
from earwitness.db.tables import (
    Alias,
    Annotation,
    Assignment,
    Clip,
    DrawnDetection,
    EventRuling,
    Gold,
    Handout,
    ModelClip,
    Prediction,
    Project,
    ReplacedRuling,
    ReplacedSplit,
    Ruling,
    ShownClip,
    Vector,
)
from earwitness.services.merging import answers
from earwitness.services.merging.outcome import Outcome
from earwitness.services.merging.references import hand_over
from earwitness.services.merging.settling import votes_of
from earwitness.services.projects.tagset import TagSet


def join(session: Session, project: Project, joined: Mapping[int, int], outcome: Outcome) -> None:
    """`joined` has the id that stays for each that goes."""
    answers.move(session, project, Annotation, "clip_id", joined, outcome)
    _join_gold(session, project, joined, outcome)
    answers.move_repeats(session, project, "clip_id", joined)
    _fill_in(session, joined, outcome)
    for table in (Alias, Prediction, EventRuling, DrawnDetection, Handout):
        hand_over(session, table.clip_id, joined)
    hand_over(session, ShownClip.clip_id, joined, (ShownClip.slot,))
    hand_over(
        session, Assignment.clip_id, joined, (Assignment.plan_id, Assignment.annotator_id, Assignment.asked)
    )
    _join_splits_of_models(session, joined)
    outcome.note(
        "Vectors that give way to the other clip's", hand_over(session, Vector.clip_id, joined, ())[1]
    )
    for chosen in among(session, Clip.id, joined):
        session.execute(delete(Clip).where(chosen), execution_options={"synchronize_session": "fetch"})
    project.clip_count -= len(joined)
    project.revision += 1  # a running job then checks which clips remain


def _join_splits_of_models(session: Session, joined: Mapping[int, int]) -> None:
    """A clip that a model learned from under one name is no test of it under the other."""
    learned = select(ModelClip.model_id, ModelClip.clip_id, ModelClip.split).where(ModelClip.split == "train")
    rows = chain.from_iterable(select_among(session, learned, ModelClip.clip_id, joined))
    trained = {(model, joined[clip], split) for model, clip, split in rows}
    hand_over(session, ModelClip.clip_id, joined, (ModelClip.model_id,))
    update_rows(session, ModelClip, ("model_id", "clip_id", "split"), trained)


def _fill_in(session: Session, joined: Mapping[int, int], outcome: Outcome) -> None:
    """The clip that stays takes the audio, split and group that it lacks."""
    fields, described = (Clip.file_id, Clip.audio, Clip.split, Clip.group), set()
    overruled = {"split": 0, "group": 0}
    for chunk in chunks(joined.items(), 2_000):
        query = select(Clip.id, Clip.for_verdict, *fields).where(Clip.id.in_(chain.from_iterable(chunk)))
        rows = {row.id: row._asdict() for row in session.execute(query)}
        for gone, kept in chunk:
            if rows[kept]["split"] or rows[kept]["group"]:
                described.add(gone)
            for_verdict = rows[kept]["for_verdict"] and rows[gone]["for_verdict"]
            rows[kept] = {key: value or rows[gone][key] for key, value in rows[kept].items()}
            rows[kept]["for_verdict"] = for_verdict
            for key in overruled:
                overruled[key] += rows[gone][key] not in (None, rows[kept][key])
        session.execute(update(Clip), [rows[kept] for kept in {kept for _, kept in chunk}])
    for key, count in overruled.items():
        outcome.note(f"Clips that had another {key}, and get that of the clip that stays", count)
    inherited = {gone: kept for gone, kept in joined.items() if gone not in described}
    hand_over(session, ReplacedSplit.clip_id, inherited, (ReplacedSplit.replaced_by,))


def _join_gold(session: Session, project: Project, joined: Mapping[int, int], outcome: Outcome) -> None:
    """A ruling stays if the gold that it made does. Undoing it then goes back to the other clip's gold."""
    ids = [*joined, *set(joined.values())]
    ruled, kept_rulings = (
        select_rows(session, table, among(session, table.clip_id, ids)) for table in (Ruling, ReplacedRuling)
    )
    if (gold := answers.move(session, project, Gold, "clip_id", joined, outcome)).is_empty():
        return
    tags, single = TagSet(project.tags), project.choice == "single"
    rulings = {
        (clip, slot): rest for clip, slot, *rest in ruled["clip_id", "slot", "earlier", "created_at"].rows()
    }
    standing: dict[tuple[int, int], tuple[int, float] | None] = {}
    unruled: dict[tuple[int, int], int] = {}
    concerned = gold.filter(pl.col("source").is_in(ruled["clip_id"].implode()).any().over("group"))
    for (clip, source), votes in zip(
        concerned["clip_id", "source"].rows(), votes_of(concerned, tags), strict=True
    ):
        for slot, vote in zip(tags.slots.tolist(), votes.tolist(), strict=True):
            if vote != NOT_ASKED or single:
                earlier, created_at = rulings.get((source, slot), (vote, None))
                if earlier != NOT_ASKED:
                    unruled[clip, slot] = earlier
                standing[clip, slot] = created_at and (unruled.get((clip, slot), NOT_ASKED), created_at)
    rows = [(*key, *ruling) for key, ruling in standing.items() if ruling]
    insert_rows(session, Ruling, ("clip_id", "slot", "earlier", "created_at"), rows)
    lost = len(ruled.filter(pl.col("clip_id").is_in(gold["source"].implode()))) - len(rows)
    outcome.note("Rulings that give way to the other clip's later gold", lost)
    kept_rulings = kept_rulings.filter(pl.col("clip_id").is_in(gold["source"].implode()))
    kept_rulings = kept_rulings.with_columns(pl.col("clip_id").replace(joined))
    kept_rulings = kept_rulings.sort("created_at").unique(["clip_id", "slot", "replaced_by"], keep="last")
    insert_rows(session, ReplacedRuling, kept_rulings.columns, kept_rulings.iter_rows())
