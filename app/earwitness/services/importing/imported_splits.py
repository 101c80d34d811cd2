"""The splits and groups that a file gives its clips."""

import polars as pl
from sqlalchemy.orm import Session

from earwitness.db.bulk import insert_rows, select_among
from earwitness.db.tables import Clip, Document, Project, ReplacedSplit
from earwitness.services.audio import audio_links, clips
from earwitness.services.projects import name_lookup

FIELDS = ("split", "group")


def store(
    session: Session, project: Project, table: pl.DataFrame | None, replace: bool, import_id: int
) -> Document:
    if table is None:
        return {"described": 0, "updated": 0, "kept": 0}
    query = audio_links.resolved_clips(project)
    parts = select_among(session, query, Clip.name, table["name"])
    stored = {name: {"split": split, "group": group} for rows in parts for _, name, _, split, group in rows}
    changes, kept = [], 0
    for row in table.iter_rows(named=True):
        old = stored.get(row["name"])
        new = {key: row[key] for key in FIELDS if row[key] not in (None, old and old[key])}
        allowed = {key: value for key, value in new.items() if replace or not (old and old[key])}
        kept += allowed != new
        if allowed or old is None:
            changes.append({"name": row["name"], **allowed})
    updated = clips.set_fields(session, project, changes, import_id)
    given = {change["name"]: change for change in changes if len(change) > 1}
    rows = (
        (number, *map(stored.get(name, {}).get, FIELDS), *map(given[name].get, FIELDS))
        for name, number in name_lookup.find(session, project, Clip, given).items()
    )
    columns = ("clip_id", *FIELDS, *(f"new_{key}" for key in FIELDS))
    insert_rows(session, ReplacedSplit, columns, rows, {"replaced_by": import_id})
    return {"described": len(table), "updated": updated, "kept": kept}
