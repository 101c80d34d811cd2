"""Restore an archive as a new project. All checking and copying is done before a row is written."""

import io
import pickle
from concurrent.futures import ThreadPoolExecutor
from tempfile import NamedTemporaryFile
from typing import BinaryIO, cast

import orjson
from safetensors import safe_open
from sqlalchemy import JSON, select
from sqlalchemy.orm import Session

from earwitness import replies
from earwitness.backend import Backend
from earwitness.db.bulk import insert_rows
from earwitness.db.tables import Base, Consensus, Experiment, Job, Model, Project
from earwitness.formats.containers.archive import check_unpacked
from earwitness.services import files
from earwitness.services.audio import audio_links
from earwitness.services.consensus import consensus
from earwitness.services.models import experiments, study
from earwitness.services.projects import (
    aliases,
    hidden_projects,
    name_lookup,
    parents,
    projects,
    pseudonyms,
    tags,
)
from earwitness.services.projects.tagset import TagSet
from earwitness.services.transfer.project_archive import layout
from earwitness.services.transfer.project_archive.contents import Contents
from earwitness.services.transfer.project_archive.reading import (
    Archive,
    Batch,
    Damaged,
    Shapes,
    blaming,
    require,
)
from earwitness.services.transfer.project_archive.renumbering import Renumbering
from earwitness.storage import scratch_file

SLOTS_PER_TAG = 10  # deleted tags keep their slots
COPYING_THREADS = 8


def restore(backend: Backend, file: BinaryIO, name: str | None, documents: Shapes) -> replies.Project:
    """`documents` has the type of each JSON column."""
    archive, ids = Archive(file, backend.settings, documents), Renumbering(backend)
    stated = archive.manifest.project
    with blaming(layout.MANIFEST):
        _check_tags(stated.tags, backend.settings.max_tags)
        tree = _checked_tree(stated)
    name = stated.name if name is None else name
    with backend.write() as session, session.begin_nested() as trial:  # a taken name is refused at once
        projects.create(session, name, [], stated.choice, 0)
        trial.rollback()

    contents, batches = Contents(stated, ids), 0
    for batch in archive.batches(Job):  # predictions name their jobs, and jobs their predictions
        with blaming(layout.table_path(Job)):
            ids.add("jobs", batch["id"])
    with files.staging(backend) as staged, scratch_file() as spool:
        for table in layout.TABLES:
            for batch in archive.batches(table):
                _renumber(table, batch, ids, contents)
                _copy_files(backend, archive, staged, table, batch, contents)
                pickle.dump((table, _serialised(table, batch)), spool)
                batches += 1
        with blaming(layout.MANIFEST):
            (pinned,) = ids.rows("models", [stated.pinned_model_id])
        spool.seek(0)
        with hidden_projects.building(backend, stated.choice) as project_id:
            for _ in range(batches):
                with hidden_projects.writing(backend, project_id) as (session, project):
                    _insert(session, project, *pickle.load(spool))
            with hidden_projects.writing(backend, project_id) as (session, project):
                hidden_projects.show(session, project, name)
                project.tags, project.created_at, project.pinned_model_id = (
                    stated.tags,
                    stated.created_at,
                    pinned,
                )
                project.budget, project.target_wrong_labels = stated.budget, stated.target_wrong_labels
                project.features, project.salt = stated.features, stated.salt
                project.clip_count, project.annotator_count = ids.count("clips"), ids.count("annotators")
                name_lookup.count_answers(session, project, contents.answer_counts)
                audio_links.relink(session, project, contents.recordings)
                aliases.adopt_segments(session, project)
                parents.store(project, tree)
                pseudonyms.give_missing(session, project)
                project.slowdown = stated.slowdown
                project.revision, project.audio_revision = stated.revision, stated.audio_revision
                _read_reports(session, project)
                return projects.describe(session, project)


def _check_tags(slots: list[str | None], max_tags: int) -> None:
    names = TagSet(slots).names
    tags.check_count(len(names), max_tags)
    require(tags.distinct(names) == names, "the tags repeat")
    require(len(slots) <= SLOTS_PER_TAG * max_tags, "the tags are too many")


def _checked_tree(stated: layout.ProjectRow) -> dict[str, str]:
    live, links = set(TagSet(stated.tags).slots.tolist()), stated.parents or []
    require(all(live.issuperset(link) for link in links), "its tree has tags that it lacks")
    tree = parents.named(stated.tags, links)
    parents.store(Project(choice=stated.choice, tags=stated.tags, revision=0), tree)
    return tree


def _renumber(table: type[Base], batch: Batch, ids: Renumbering, contents: Contents) -> None:
    name = table.__tablename__
    with blaming(layout.table_path(table)):
        for column in layout.columns_of(table):
            if column.name == "id":
                batch["id"] = ids.rows(name, batch["id"]) if table is Job else ids.add(name, batch["id"])
            elif (target := layout.target_of(column)) not in (None, "files"):
                batch[column.name] = ids.rows(str(target), batch[column.name])
        if check := getattr(contents, name, None):
            check(batch)


def _copy_files(
    backend: Backend,
    archive: Archive,
    staged: files.Staging,
    table: type[Base],
    batch: Batch,
    contents: Contents,
) -> None:
    """A file must be in the archive even where the store has it, or its hash alone would give access."""

    def copy(key: str) -> None:
        with scratch_file() as file:
            archive.extract(key, file)
            backend.storage.put(key, file)

    if table is Model:
        for row, (key, answers) in enumerate(zip(batch["file_id"], batch["answers_id"], strict=True)):
            with NamedTemporaryFile() as file, blaming("a model's file"):
                archive.extract(key, cast(BinaryIO, file))
                with safe_open(file.name, "numpy") as model:
                    described = orjson.loads(model.metadata()["earwitness"])
                require(described["tags"] == list(batch["thresholds"][row]), "its tags are not the model's")
            with scratch_file() as packed, blaming("a model's answers"):
                archive.extract(answers, packed)
                check_unpacked(packed.seek(0, io.SEEK_END))
                packed.seek(0)
                renumbered = contents.answers(packed.read(), len(batch["thresholds"][row]))
            batch["answers_id"][row] = staged.put(renumbered.to_file())
    keys = sorted(set(filter(None, batch.get("file_id", []))))
    staged.hold(keys)
    with ThreadPoolExecutor(COPYING_THREADS) as pool:
        list(pool.map(copy, keys))


def _serialised(table: type[Base], batch: Batch) -> Batch:
    for column in layout.columns_of(table):
        if isinstance(column.type, JSON):
            batch[column.name] = [None if d is None else orjson.dumps(d).decode() for d in batch[column.name]]
    return batch


def _insert(session: Session, project: Project, table: type[Base], batch: Batch) -> None:
    if hasattr(table, "project_id"):
        batch["project_id"] = [project.id] * len(next(iter(batch.values())))
    try:
        insert_rows(session, table, list(batch), zip(*batch.values(), strict=True))
    except session.get_bind().dialect.loaded_dbapi.IntegrityError:
        raise Damaged(layout.table_path(table), "a row repeats another, or lacks its gold") from None


def _read_reports(session: Session, project: Project) -> None:
    """These compute from several stored values, which must agree."""
    for run in session.scalars(select(Consensus.id).where(Consensus.project_id == project.id)).all():
        with blaming("a consensus"):
            consensus.health(session, project, run)
    for number in session.scalars(select(Experiment.id).where(Experiment.project_id == project.id)).all():
        for reference in study.REFERENCES:
            with blaming("an experiment"):
                experiments.describe(session, project, number, reference)
