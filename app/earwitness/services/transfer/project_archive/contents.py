"""What the tables' metadata cannot say: the sizes of blobs, and the ids and slots inside them."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from earwitness import conduct, pseudonyms
from earwitness.formats.containers.archive import open_archive
from earwitness.names import alphabetical, file_key
from earwitness.queues import THREADS
from earwitness.rates import RATE_FIELDS
from earwitness.segments import whole_key
from earwitness.services.consensus import annotator_table, consensus, label_terms
from earwitness.services.models.model_answers import Record
from earwitness.services.projects.tagset import FLOAT, TagSet
from earwitness.services.transfer.project_archive import ended_jobs
from earwitness.services.transfer.project_archive.layout import ProjectRow
from earwitness.services.transfer.project_archive.reading import Batch, require
from earwitness.services.transfer.project_archive.renumbering import DELETED, Renumbering
from earwitness.services.votes import replaced, stored_marks


class Contents:
    """A method named after a table checks and completes a batch whose foreign keys are already new."""

    def __init__(self, project: ProjectRow, ids: Renumbering) -> None:
        self._ids, self._single, self._slots = ids, project.choice == "single", len(project.tags)
        self._tag_slots = TagSet(project.tags).slots.tolist()
        self._every_slot = TagSet([""] * self._slots)
        self._vector_sizes = {len(set(project.features)) * FLOAT.itemsize} if project.features else set()
        self._layer_sizes: dict[int, int] = {}
        self._term_counts: dict[int, int] = {}
        self._populations: dict[int, Any] = {}
        self.answer_counts: Counter[int] = Counter()
        self.recordings: list[str] = []

    def clips(self, batch: Batch) -> None:
        for name, key, audio in zip(batch["name"], batch["file_id"], batch["audio"], strict=True):
            require((key is None) == (audio is None), f"{name!r} has half of its audio's description")
            self.recordings += [name] if key or whole_key(name) else []
        batch["file_name"] = list(map(file_key, batch["name"]))
        batch["sort_key"] = list(map(alphabetical, batch["name"]))
        batch["whole_key"] = list(map(whole_key, batch["name"]))

    def vectors(self, batch: Batch) -> None:
        self._vector_sizes.update(map(len, batch["values"]))
        size, *others = self._vector_sizes
        require(size and not others and size % FLOAT.itemsize == 0, "the vectors differ in length")
        require(np.isfinite(np.frombuffer(b"".join(batch["values"]), FLOAT)).all(), "a vector is not finite")

    def pseudonyms(self, batch: Batch) -> None:
        require(all(re.fullmatch(pseudonyms.PATTERN, name) for name in batch["name"]), "one was not drawn")

    def annotations(self, batch: Batch) -> None:
        self.gold(batch)
        self.answer_counts.update(batch["annotator_id"])

    def gold(self, batch: Batch) -> None:
        yes, asked = map(self._masks, zip(*set(zip(batch["yes"], batch["asked"], strict=True)), strict=True))
        require(not (yes & ~asked).any(), "a tag is ticked but was not asked")
        require(not self._single or (yes.sum(axis=1) == 1).all(), "a single choice is not one tag")
        self._marks(batch["marks"], stored_marks.MARK)

    def event_rulings(self, batch: Batch) -> None:
        for pair in zip(batch["event"], batch["rejected"], strict=True):
            require(
                any(pair) and max(map(len, pair)) == stored_marks.MARK.itemsize,
                "a ruling is not on one event",
            )
            self._marks(pair, stored_marks.MARK)

    def rulings(self, batch: Batch) -> None:
        require(max(batch["slot"]) < self._slots, "a ruling is about an unknown tag")

    def shown_clips(self, batch: Batch) -> None:
        require(set(batch["slot"]) <= {None, *range(self._slots)}, "an example is of an unknown tag")

    def imports(self, batch: Batch) -> None:
        require(all(slot < self._slots for slots in batch["slots"] for slot in slots), "a tag is unknown")

    def repeats(self, batch: Batch) -> None:
        def renumbered(blob: bytes) -> bytes:
            clips, people = replaced.unpack_keys(blob)
            keys = pl.DataFrame(
                [self._ids.rows_or_deleted("clips", clips), self._ids.rows_or_deleted("annotators", people)],
                replaced.KEYS,
                orient="col",
            )
            # A deleted annotator's answer must not pass for gold.
            return replaced.pack_keys(keys.filter((keys["annotator_id"] != DELETED) | (people == 0)))

        batch["keys"] = list(map(renumbered, batch["keys"]))

    def replaced_annotations(self, batch: Batch) -> None:
        self.gold(batch)

    def replaced_gold(self, batch: Batch) -> None:
        self.gold(batch)

    def replaced_rulings(self, batch: Batch) -> None:
        self.rulings(batch)

    def aliases(self, batch: Batch) -> None:
        targets = {"clip": batch["clip_id"], "annotator": batch["annotator_id"], "tag": batch["slot"]}
        for row, kind in enumerate(batch["kind"]):
            given = [name for name, column in targets.items() if column[row] is not None]
            require(given == [kind], "an alias does not stand for one thing of its kind")
        require(set(batch["slot"]) <= {None, *self._tag_slots}, "an alias stands for an unknown tag")

    def consensus(self, batch: Batch) -> None:
        self._require_floats(batch["health"], 2 * len(consensus.HEALTH_FIELDS))
        batch["review"] = [
            self._records(blob, consensus.REVIEW_ITEM, "clip_id", "clips") for blob in batch["review"]
        ]
        batch["doubts"] = [
            blob and self._records(blob, consensus.DOUBT, "clip_id", "clips") for blob in batch["doubts"]
        ]
        batch["prospects"] = [
            blob and self._records(blob, consensus.PROSPECT, "clip_id", "clips")
            for blob in batch["prospects"]
        ]
        batch["roster"] = [
            self._records(blob, annotator_table.LINE, "id", "annotators") for blob in batch["roster"]
        ]
        self._excluded(batch)
        for number, report in zip(batch["id"], batch["report"], strict=True):
            self._term_counts[number] = len((report or {}).get("terms", []))
        for left_out in filter(None, batch["left_out"]):
            left_out["annotators"] = self._ids.rows_or_deleted("annotators", left_out["annotators"])
            for each in left_out.get("rounds", []):
                each[:1] = self._ids.rows_or_deleted("annotators", each[:1])
        for slots in (slots for slots in batch["slots"] if slots is not None):
            in_order = slots and slots == sorted(set(slots)) and slots[-1] < self._slots
            require(in_order, "a run's tags are not the project's")
            require({s for s in self._tag_slots if s < slots[-1]} <= set(slots), "a run lacks a tag")

    def labels(self, batch: Batch) -> None:
        self._masks(tuple({*batch["yes"], *filter(None, batch["gold"])}))
        self._require_floats(batch["probabilities"], 1)
        self._marks(batch["events"], stored_marks.EVENT)
        chances = np.frombuffer(b"".join(batch["probabilities"]), FLOAT)
        require(not ((chances < 0) | (chances > 1)).any(), "a probability is not between 0 and 1")
        for run, terms in zip(batch["consensus_id"], batch["terms"], strict=True):
            label_terms.unpack(terms, self._term_counts[run])  # fails if they do not fit the run's

    def reliabilities(self, batch: Batch) -> None:
        self._require_floats(batch["rates"], 2 * len(RATE_FIELDS))
        self._require_floats(batch["weights"], 2)
        mistakes = batch["mistakes"]
        batch["mistakes"] = [self._records(blob, consensus.MISTAKE, "clip_id", "clips") for blob in mistakes]
        for report in filter(None, batch["report"]):
            conduct.describe(report, [], {})  # fails on a wrong count or time
            self._require_floats([np.array(report.get("earlier_weights", []), FLOAT).tobytes()], 2)
            if "copies" in report:
                report["copies"] = self._ids.rows_or_deleted("annotators", report["copies"])

    def assignments(self, batch: Batch) -> None:
        self._masks(tuple({mask or b"" for mask in batch["asked"]}))

    def experiments(self, batch: Batch) -> None:
        self._excluded(batch)
        batch["job_id"] = self._ids.rows_or_unused("jobs", batch["job_id"])

    def models(self, batch: Batch) -> None:
        self._excluded(batch)
        for number, tags, layer in zip(batch["id"], batch["thresholds"], batch["layer"], strict=True):
            self._layer_sizes[number] = FLOAT.itemsize * len(tags) * len(layer)
        for trained, changed in zip(batch["thresholds"], batch["changed_thresholds"], strict=True):
            require(set(changed or ()) <= set(trained), "a threshold is not for one of the model's tags")

    def model_annotators(self, batch: Batch) -> None:
        sizes = [self._layer_sizes[number] for number in batch["model_id"]]
        require(sizes == list(map(len, batch["vectors"])), "a vector does not fit its model")

    def predictions(self, batch: Batch) -> None:
        batch["job_id"] = self._ids.rows_or_unused("jobs", batch["job_id"])
        batch["model_id"] = self._ids.rows_or_unused("models", batch["model_id"])

    def checks(self, batch: Batch) -> None:
        batch["model_id"] = self._ids.rows_or_unused("models", batch["model_id"])
        self._populations.update(zip(batch["id"], batch["population"], strict=True))

    def drawn_detections(self, batch: Batch) -> None:
        names = ("check_id", "tag", "band", "rank", "start", "end", "score")
        for check, tag, band, rank, start, end, score in zip(*map(batch.__getitem__, names), strict=True):
            sizes = self._populations[check]["tags"][tag]["sizes"]
            require(sum(sizes[:band]) < rank <= sum(sizes[: band + 1]), "a detection is not in its band")
            require(0 <= start < end < 1e9 and 0 <= score <= 1, "a detection's figures are impossible")

    def jobs(self, batch: Batch) -> None:
        require(None not in batch["ended_at"], "a job has not ended")
        require(set(batch["queue"]) <= set(THREADS), "a job's queue is unknown")
        ended_jobs.renumber(batch, self._ids)

    def answers(self, data: bytes, tag_count: int) -> Record:
        open_archive(io.BytesIO(data))  # limits what it unpacks to
        old = Record.from_bytes(data)
        require({column.shape for column in old} == {(old.yes.size,)}, "its columns differ in length")
        for masks in (old.yes, old.asked):
            require(masks.dtype.kind == "S" and masks.itemsize <= tag_count // 8 + 1, "a tag is unknown")
        clips = np.array(self._ids.rows_or_deleted("clips", old.clip_ids), np.int64)
        annotators = np.array(self._ids.rows_or_deleted("annotators", old.annotator_ids), np.int64)
        return Record(clips, annotators, old.yes, old.asked).rows(
            (clips != DELETED) & (annotators != DELETED)
        )

    def _excluded(self, batch: Batch) -> None:
        for settings in batch["settings"]:
            settings["exclude"] = self._ids.rows_or_deleted("annotators", settings["exclude"])

    def _masks(self, masks: tuple[bytes, ...]) -> NDArray[np.bool_]:
        bits = self._every_slot.unpack(masks)
        require(tuple(self._every_slot.pack(bits)) == masks, "a vote is about an unknown tag")
        return bits

    def _marks(self, blobs: Sequence[bytes | None], dtype: np.dtype[Any]) -> None:
        require(not any(len(blob) % dtype.itemsize for blob in blobs if blob), "a mark is cut short")
        marks = np.frombuffer(b"".join(filter(None, blobs)), dtype)
        start, end, slot = marks["start"], marks["end"], marks["slot"]
        require(((start >= 0) & (start <= end) & np.isfinite(end)).all(), "a mark's times are impossible")
        require(((slot >= 0) & (slot < self._slots)).all(), "a mark is of an unknown tag")

    def _require_floats(self, blobs: list[bytes], per_slot: int) -> None:
        """Tags that were added later have no values."""
        for size in set(map(len, blobs)):
            slots, rest = divmod(size, per_slot * FLOAT.itemsize)
            require(slots <= self._slots and rest == 0, "the figures do not fit the tags")

    def _records(self, blob: bytes, dtype: np.dtype[Any], field: str, table: str) -> bytes:
        records = np.frombuffer(blob, dtype).copy()
        records[field] = self._ids.rows_or_deleted(table, records[field])
        if "slot" in (dtype.names or ()):
            require(((records["slot"] >= 0) & (records["slot"] < self._slots)).all(), "a tag is unknown")
        return records.tobytes()
