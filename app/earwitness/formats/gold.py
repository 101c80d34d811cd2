"""Sort a layout's answers into votes, gold, and those that say nothing."""

from dataclasses import replace

import numpy as np

from earwitness.answers import NOT_ASKED, YES
from earwitness.errors import InvalidInput
from earwitness.formats.cells.table import Mask
from earwitness.formats.context import Context, Draft


def divide(draft: Draft, context: Context) -> tuple[Draft | None, Draft | None]:
    """Leave out the answers that say nothing, and set gold apart."""
    rows = draft.who.rows
    kept = np.ones(len(rows), bool)

    def skip(unwanted: Mask, reason: str) -> None:
        context.skip(rows[unwanted & kept], reason)
        kept[unwanted] = False

    if draft.unasked is not None:
        skip(draft.unasked, "answers other questions only")
    if draft.unlisted == NOT_ASKED:
        skip(~(draft.votes != NOT_ASKED).any(axis=1), "has no vote on any tag")
    if context.single:
        ticks = (draft.votes == YES).sum(axis=1)
        if (several := kept & (ticks > 1)).any():
            raise InvalidInput(
                f"Row {rows[several.argmax()]}: the answer has {ticks[several.argmax()]} tags, "
                "but the project is single-choice. Keep one, or use a multiple-choice project."
            )
        skip(ticks == 0, "makes no choice")
    is_gold = np.zeros(len(rows), bool) if draft.is_gold is None else draft.is_gold
    if context.options.kind == "gold":
        if is_gold.any():
            skip(~is_gold, "is not marked as gold")
        is_gold = kept
    if not kept.any() or not (draft.tags or context.project_tags):
        raise no_votes(context)
    if not draft.tags or draft.votes.max() < YES:
        context.remarks.append("No answer ticks any tag. Check that the right columns were read.")
    gold = _part(draft, kept & is_gold)
    if gold and not (draft.is_gold is not None and draft.is_gold.any()):
        _check_one_voice(gold)
    return _part(draft, kept & ~is_gold), gold and replace(
        gold, who=replace(gold.who, annotators=None, timing=None)
    )


def no_votes(context: Context) -> InvalidInput:
    reasons = "".join(f" Skipped {entry['count']:,}: {entry['reason']}." for entry in context.skipped)
    return InvalidInput(f"The file holds no votes.{reasons} Check the file and the options.")


def _part(draft: Draft, index: Mask) -> Draft | None:
    if index.all():
        return draft
    return draft.take(index) if index.any() else None


def _check_one_voice(gold: Draft) -> None:
    """A crowd's file sent as gold would make each clip's last annotator the truth."""
    clips, annotators = gold.who.clips, gold.who.annotators
    first = clips.first_rows[clips.codes]
    voices = annotators.codes if annotators else np.arange(len(first))
    later = np.flatnonzero(voices != voices[first])
    if gold.events is not None and annotators and len(later):
        raise InvalidInput(
            f"Rows {gold.who.rows[first[later[0]]]} and {gold.who.rows[later[0]]} are two people's marks on "
            "one clip, so they cannot both be gold. Keep one person's, or set `kind` to annotations."
        )
    one, other = gold.votes[first[later]], gold.votes[later]
    differs = (((one == YES) != (other == YES)) & (one != NOT_ASKED) & (other != NOT_ASKED)).any(axis=1)
    if differs.any():
        index = later[differs.argmax()]
        raise InvalidInput(
            f"Rows {gold.who.rows[first[index]]} and {gold.who.rows[index]} disagree on a clip, "
            "so they cannot both be gold. Keep one, or set `kind` to annotations."
        )
