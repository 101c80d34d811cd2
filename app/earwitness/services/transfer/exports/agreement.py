"""Exports of the annotators' agreement."""

from earwitness.agreement import summary
from earwitness.services.consensus import agreement as crowd
from earwitness.services.consensus import snapshots
from earwitness.services.consensus.pairs import Among
from earwitness.services.transfer.exports.scope import ExportScope, Frames


def agreement(source: ExportScope) -> Frames:
    yield summary.table(crowd.describe(source.session, source.project, source.ids.get("consensus")))


def confusions(source: ExportScope) -> Frames:
    yield summary.confusion_table(crowd.describe(source.session, source.project, source.ids.get("consensus")))


def pairs(source: ExportScope) -> Frames:
    snapshots.require_votes(source.project)
    among = Among(source.session, source.project)
    return map(among.with_names, among.everyone())
