"""What a project is given: tags, clips, votes, gold and vectors."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from earwitness import replies
from earwitness.choices import ClipFilter, ClipOrder, Mendable, Named
from earwitness.client import downloads, uploads
from earwitness.client.connection import segment
from earwitness.client.errors import FilesRejected
from earwitness.client.forms import Form
from earwitness.client.jobs import run_job, wait_for
from earwitness.client.replies import Alias, Annotation, Clip, Gold, Ruling, Stored, Tag, Uploaded
from earwitness.client.resource import Members, Renamable, Resource
from earwitness.client.sources import Frame, Recordings, Table, find_recordings, one_table
from earwitness.client.writing import Destination
from earwitness.errors import InvalidInput
from earwitness.names import tag_key

Records = Iterable[Mapping[str, Any]]


class _Answers(Resource):
    def _add(self, field: str, given: Records | Frame, **options: bool) -> Stored:
        """Either way, what is sent later replaces what is stored."""
        if isinstance(given, str | os.PathLike):
            raise InvalidInput(f"For a file, call project.import_table(path, kind={self.route!r}).")
        if isinstance(given, Frame):
            form = Form("file", [one_table(given)], {"kind": self.route, "on_conflict": "replace", **options})
            result = run_job(self._api, f"{self._parent}/imports", form)
            counts = result["gold"] if self.route == "gold" else result
            stored = Stored(
                created=counts["created"], updated=counts["updated"], unchanged=counts["unchanged"]
            )
            if result["deleted"]["answers"]:
                stored["deleted"] = result["deleted"]["answers"]
        else:
            stored = self._api.call("POST", self._path, {field: given, **options}, repeatable=True)
        if left_out := stored.get("deleted"):
            fix = "To bring them back, pass include_deleted=True."
            warnings.warn(f"{left_out:,} answers by deleted annotators were left out. {fix}", stacklevel=3)
        return stored


class Tags(Renamable[Tag]):
    route, noun = "tags", "tag"

    def add(self, *tags: str) -> list[str]:
        """Return all of the project's tags."""
        reply = self._api.call("POST", self._path, {"tags": tags}, repeatable=True)
        for old, new in reply.get("renamed", {}).items():
            fix = "To make it a tag of its own, first remove that alias."
            warnings.warn(f"{old!r} is an earlier name of the tag {new!r}. {fix}", stacklevel=2)
        return [tag["name"] for tag in reply["items"]]

    def set_parent(self, tag: str, parent: str | None) -> Tag:
        """Make a tag a kind of another. None undoes that."""
        return cast(Tag, self._api.call("PATCH", self._at(tag), {"parent": parent}, repeatable=True))

    def parents(self) -> dict[str, str]:
        """The parent of each tag that has one."""
        return {tag["name"]: tag["parent"] for tag in self._list() if tag["parent"]}

    def list(self) -> list[str]:
        return [tag["name"] for tag in self._list()]


class Aliases(Resource):
    """The earlier names of clips, annotators and tags. What is sent under one goes to the current name."""

    route = "aliases"

    def delete(self, kind: Named, name: str) -> None:
        self._api.call("DELETE", self._path, query={"kind": kind, "name": name})

    def list(self, *, kind: Named | None = None, limit: int | None = None) -> list[Alias]:
        return self._list(limit, kind=kind)


class Clips(Renamable[Clip]):
    route, noun = "clips", "clip"

    def upload(self, recordings: Recordings, *, replace: bool = False) -> list[Uploaded]:
        """Send files, folders and zips, or a mapping of names to paths or bytes.

        Audio that is stored already is not sent, so an upload that broke off can simply be repeated.
        If any file is rejected, this raises FilesRejected once the others are stored.
        """
        clips = self.list()
        with find_recordings(recordings, uploads.audio_by_name(clips)) as found:
            sent = uploads.send(self._api, self._path, found.sources, clips, replace)
        reason = "It is not named like audio."
        files = sent + [Uploaded(name=name, status="skipped", detail=reason) for name in found.skipped]
        if rejected := [file for file in sent if file["status"] == "rejected"]:
            raise FilesRejected(files, rejected)
        return files

    def update(self, clips: Records) -> int:
        """Set the `split` and `group` of the clips with each record's `name`. Returns their number."""
        return int(self._api.call("PATCH", self._path, {"clips": clips}, repeatable=True)["clips"])

    def download(
        self, clip: str, to: Destination, *, start: float | None = None, end: float | None = None
    ) -> None:
        """A segment, or a span in seconds from the clip's start, comes as a WAV file."""
        self._api.download(f"{self._parent}/audio/{segment(clip, 'clip')}", to, start=start, end=end)

    def download_many(self, to: str | os.PathLike[str], clips: Sequence[str] | None = None) -> list[str]:
        """Write these clips, or all that have audio, into a folder or a .zip. Returns the files' paths there.

        A recording that has segments is written as those.
        """
        names = [clips] if isinstance(clips, str) else clips
        return downloads.save(
            self._api, downloads.chosen(self.list(), names, self.get), Path(to), self.download
        )

    def cut(
        self, seconds: float, *, hop: float | None = None, clips: Sequence[str] | None = None
    ) -> replies.Cut:
        """Cut these recordings, or all, into segments. No audio is copied."""
        body = {"seconds": seconds, "hop": hop, "clips": [clips] if isinstance(clips, str) else clips}
        return cast(replies.Cut, self._api.call("POST", f"{self._parent}/segments", body, repeatable=True))

    def similar(
        self,
        clip: str,
        *,
        start: float | None = None,
        end: float | None = None,
        limit: int = 20,
        backbone: str | None = None,
    ) -> replies.Similar:
        """The stored segments that sound most like a clip, or like the event from `start` to `end` in it."""
        body = {"clip": clip, "start": start, "end": end, "limit": limit, "backbone": backbone}
        reply = self._api.call("POST", f"{self._parent}/similar", body, query={"wait": 1})
        return cast(replies.Similar, wait_for(self._api, reply)["result"] if "status" in reply else reply)

    def matches(self) -> replies.Matches:
        """Count the votes without audio and the audio without votes, with the likely causes."""
        return cast(replies.Matches, self._api.get(f"{self._parent}/matches"))

    def accept_matches(self, cause: Mendable | None = None, *, dry_run: bool = False) -> replies.Accepted:
        """Give votes without audio the names that `matches` suggests, for one cause or all."""
        body = {"cause": cause, "dry_run": dry_run}
        return cast(replies.Accepted, self._api.call("POST", f"{self._parent}/matches", body))

    def list(
        self,
        *,
        search: str | None = None,
        tag: str | None = None,
        only: ClipFilter | None = None,
        order: ClipOrder = "added",
        limit: int | None = None,
    ) -> list[Clip]:
        """Those with the words of `search` in their name, and with `tag` by gold or the newest consensus."""
        return self._list(limit, search=search, tag=tag, only=only, order=order)


class Annotations(_Answers):
    route = "annotations"

    def add(self, annotations: Records | Frame, *, include_deleted: bool = False) -> Stored:
        """Store `{clip, annotator, tags, asked?}` records, or a data frame in any layout; all or none.

        A record may also have `answered_at`, `seconds` and `round`. A timed one has `events`, a list of
        `{start, end, tag, low?, high?}`, in place of `tags`. Deleted annotators' answers are left out, with a
        warning, unless `include_deleted`.
        """
        return self._add("annotations", annotations, include_deleted=include_deleted)

    def delete(self, clip: str, annotator: str) -> None:
        self._api.call("DELETE", self._path, query={"clip": clip, "annotator": annotator})

    def list(
        self, *, clip: str | None = None, annotator: str | None = None, limit: int | None = None
    ) -> list[Annotation]:
        return self._list(limit, clip=clip, annotator=annotator)


class GoldLabels(_Answers, Members[Gold]):
    route, noun = "gold", "clip"

    def add(self, labels: Records | Frame) -> Stored:
        """Store `{clip, tags, asked?}` records, or a data frame or series; all or none."""
        return self._add("labels", labels)

    def list(self, *, limit: int | None = None) -> list[Gold]:
        return self._list(limit)


class Rulings(Resource):
    route = "rulings"

    def make(
        self, clip: str, *, yes: str | Sequence[str] = (), no: str | Sequence[str] = (), replace: bool = True
    ) -> Ruling:
        """Settle these tags of a disputed clip, and no others. It becomes gold, and can be undone.

        With `replace=False`, it is refused if one of these tags has been ruled on.
        """
        there, absent = ([tags] if isinstance(tags, str) else [*tags] for tags in (yes, no))
        if not (there or absent):
            raise InvalidInput("The ruling is about no tag. Name one under `yes` or `no`.")
        if both := set(map(tag_key, there)) & set(map(tag_key, absent)):
            raise InvalidInput(f"{min(both)!r} is under both `yes` and `no`. Keep one.")
        body = {"clip": clip, "tags": there, "asked": there + absent, "replace": replace}
        return cast(Ruling, self._api.call("POST", self._path, body))

    def undo(self, clip: str, *, tag: str | None = None) -> None:
        self._api.call("DELETE", self._path, query={"clip": clip, "tag": tag})

    def list(self, *, clip: str | None = None, limit: int | None = None) -> list[Ruling]:
        return self._list(limit, clip=clip)


class Embeddings(Resource):
    route = "embeddings"

    def upload(self, vectors: Table) -> replies.UploadedEmbeddings:
        """Store a vector per clip, from a table, a data frame or an .npz file."""
        form = Form("file", [one_table(vectors)])
        return cast(replies.UploadedEmbeddings, self._api.call("POST", self._path, form, repeatable=True))

    def get(self) -> replies.Embeddings:
        return cast(replies.Embeddings, self._api.get(self._path))

    def delete(self) -> None:
        self._api.call("DELETE", self._path, repeatable=True)
