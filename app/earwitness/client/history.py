"""Past imports, and the rounds of annotators."""

from typing import cast

from earwitness import replies
from earwitness.client.resource import Resource


class Imports(Resource):
    route, noun = "imports", "import"

    def undo(self, import_id: int, /, *, dry_run: bool = False) -> replies.Undone:
        """Restore what the import replaced, and remove what only it made. Later changes stay."""
        return cast(
            replies.Undone, self._api.call("POST", f"{self._at(import_id)}/undo", {"dry_run": dry_run})
        )

    def list(self, *, limit: int | None = None) -> list[replies.Import]:
        """Newest first."""
        return self._list(limit)


class Rounds(Resource):
    route = "rounds"

    def leave_out(self, annotator: str, round: str) -> replies.Round:
        """Keep one annotator's answers in this round out of all labels, plans and models."""
        return self._change(annotator, round, True)

    def count_again(self, annotator: str, round: str) -> replies.Round:
        return self._change(annotator, round, False)

    def delete(self, annotator: str, round: str) -> None:
        self._api.call("DELETE", self._path, query={"annotator": annotator, "round": round})

    def list(self, annotator: str) -> list[replies.Round]:
        return self._list(annotator=annotator)

    def _change(self, annotator: str, round: str, excluded: bool) -> replies.Round:
        body = {"annotator": annotator, "round": round, "excluded": excluded}
        return cast(replies.Round, self._api.call("PATCH", self._path, body, repeatable=True))
