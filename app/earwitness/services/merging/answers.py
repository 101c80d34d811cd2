"""Moving answers and gold to another clip or annotator, with what imports have replaced in them."""

from collections.abc import Collection, Mapping
from typing import Literal

import polars as pl
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from earwitness.db.bulk import among, delete_rows, insert_rows, select_rows
from earwitness.db.tables import Annotation, Base, Import, Project, Repeats
from earwitness.services.consensus import exclusions
from earwitness.services.merging.outcome import Outcome
from earwitness.services.merging.settling import settle
from earwitness.services.projects import name_lookup
from earwitness.services.projects.tagset import TagSet
from earwitness.services.votes import answer_times, replaced
from earwitness.services.votes.replaced import KEPT_IN, Votes

Owner = Literal["clip_id", "annotator_id"]
# An answer has one round, so votes that were left out cannot join one that counts.
_STANDS = pl.col("counts") | ~pl.col("counts").any().over("group")


def move(
    session: Session,
    project: Project,
    table: Votes,
    owner: Owner,
    joined: Mapping[int, int],
    outcome: Outcome,
) -> pl.DataFrame:
    """`joined` has the id that stays for each that goes. Returns the rows as they were, ranked."""
    key = [column.name for column in table.__table__.primary_key]
    moving = _read(session, table, owner, joined)
    if moving.is_empty():
        return moving
    new_owner = pl.col(owner).replace(joined)
    targets = moving.select(key).with_columns(new_owner).unique().sort(key).with_row_index("group")
    stayers = targets[owner].unique()
    rows = pl.concat([moving, _read(session, table, owner, stayers).join(targets, key, "semi")])
    earlier = _read(session, KEPT_IN[table], owner, [*joined, *stayers])
    rows, earlier = (
        each.with_columns(new_owner, source=owner).join(targets, key).cast({"group": pl.Int64})
        for each in (rows, earlier)
    )
    rows = _ranked(session, project, rows, owner)
    tags, single = TagSet(project.tags), project.choice == "single"
    current, disputes = settle(rows.filter(_STANDS), tags, single)
    outcome.note(
        "Answers from a round that was left out, which give way to the other answer and are deleted",
        len(rows.filter(~_STANDS)),
    )
    history = _history(session, project, rows, current, earlier, owner)

    for chosen in among(session, getattr(table, owner), joined):
        session.connection().execute(delete(table).where(chosen))
    delete_rows(session, table, key, rows.filter(pl.col("source") == pl.col(owner)).select(key).iter_rows())
    if table is Annotation:  # new to any consensus. The revision of gold only tells which is later
        current = current.with_columns(revision=project.revision + 1)
    for target, new in ((table, current), (KEPT_IN[table], history)):
        columns = [column.name for column in target.__table__.columns]
        insert_rows(session, target, columns, new.sort(key).select(columns).iter_rows())

    repeats = rows.filter(~pl.struct("group", "import_id").is_first_distinct()).drop_nulls("import_id")
    for number, count in repeats["import_id"].value_counts().rows():
        session.get_one(Import, number).written -= count
    if table is Annotation:
        before = rows["source" if owner == "annotator_id" else "annotator_id"]
        changes = {who: -count for who, count in before.value_counts().rows()}
        for who, count in current["annotator_id"].value_counts().rows():
            changes[who] = changes.get(who, 0) + count
        name_lookup.count_answers(session, project, changes)
        outcome.moves.setdefault(owner, {}).update(joined)
    combined = len(rows) - len(current)
    outcome.add(table, len(moving) - combined, combined, len(disputes), disputes)
    return rows


def move_repeats(session: Session, project: Project, owner: Owner, joined: Mapping[int, int]) -> None:
    """A file that gave an answer as it was stored goes on vouching for it."""
    own = select(Repeats).join(Import).where(Import.project_id == project.id)
    for part in session.scalars(own).all():
        keys = replaced.unpack_keys(part.keys)
        if keys[owner].is_in(list(joined)).any():
            part.keys = replaced.pack_keys(keys.with_columns(pl.col(owner).replace(joined)))


def _ranked(session: Session, project: Project, rows: pl.DataFrame, owner: Owner) -> pl.DataFrame:
    """The later one ranks higher, and at the same time the one under the name that stays."""
    stays, order = pl.col("source") == pl.col(owner), [pl.col("revision")]
    if "sent_at" in rows:
        rows = rows.with_columns(answer_times.pinned(project))
        left_out = pl.DataFrame(
            exclusions.rounds(session, project), {"annotator_id": pl.Int64, "round": pl.String}, orient="row"
        )
        rows = rows.join(left_out.with_columns(counts=False), ["annotator_id", "round"], "left")
        order = [pl.coalesce("answered_at", "sent_at"), pl.col("sent_at")]
    rows = rows.with_columns(counts=pl.col("counts").fill_null(True) if "counts" in rows else True)
    return rows.sort("counts", *order, stays, "source").with_row_index("rank")


def _history(
    session: Session,
    project: Project,
    rows: pl.DataFrame,
    current: pl.DataFrame,
    earlier: pl.DataFrame,
    owner: Owner,
) -> pl.DataFrame:
    """Return what each settled row is to become as its imports are taken back, one after another."""
    tags, single = TagSet(project.tags), project.choice == "single"
    history, undone = [earlier.clear().drop("source")], current.clear().select("group", "import_id")
    while len(step := current.drop_nulls("import_id").select("group", "import_id")):
        undone, rows = pl.concat([undone, step]), rows.drop("rank", "counts").join(step, "group", "semi")
        while len(going := rows.join(undone, ["group", "import_id"], "semi")):
            before = going.select("group", "source", replaced_by="import_id")
            found = earlier.join(before, before.columns, "semi")
            earlier = earlier.join(before, before.columns, "anti")
            rows = pl.concat([rows.join(undone, ["group", "import_id"], "anti"), found.select(rows.columns)])
        rows = _ranked(session, project, rows, owner)
        current = settle(rows.filter(_STANDS), tags, single).rows
        named = current.join(step.rename({"import_id": "replaced_by"}), "group")
        history.append(named.select(history[0].columns))
    return pl.concat(history)


def _read(session: Session, table: type[Base], owner: Owner, ids: Collection[int]) -> pl.DataFrame:
    return select_rows(session, table, among(session, getattr(table, owner), ids))
