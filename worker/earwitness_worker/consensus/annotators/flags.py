"""Flag the annotators who copy, changed or give no information, each with the numbers that show it."""

import numpy as np

from earwitness.rates import RATES, tag_weights
from earwitness_worker.consensus.annotators.evidence import Evidence
from earwitness_worker.consensus.annotators.screening import Screening
from earwitness_worker.consensus.annotators.uninformative import ticks_all, uninformative
from earwitness_worker.consensus.arrays import Bools, Floats, Indices, Singles
from earwitness_worker.consensus.votes import NOT_ASKED, YES, Votes

FEW_TICKS = 1 / 4  # of the crowd's: someone uninformative who ticks no more is `always-no`
SAME = 0.9  # of their answers: someone uninformative who repeats one as often is `same-answer`


def flags(screening: Screening, rates: Singles) -> list[list[Evidence]]:
    """The rates are those of `screening.by_period`."""
    votes, people = screening.by_period, screening.votes.n_annotators
    found: list[list[Evidence]] = [[] for _ in range(people)]
    for who, figures in _copying(screening.votes, screening.ring).items():
        found[who].append(Evidence("copying", figures))

    crowd = np.append(screening.ring < 0, screening.ring[screening.changed] < 0)
    faulty = uninformative(votes, rates, crowd)
    faulty[screening.changed] = faulty[people:] = False
    if not (faulty.any() or len(screening.changed)):
        return found

    figures_of = _Figures(votes, rates, crowd, faulty)
    for earlier, who in enumerate(screening.changed.tolist(), people):
        then = figures_of.rates(earlier)
        before = {f"earlier_{name}": then[name] for name in ("answers", "hit_rate", "false_alarm_rate")}
        found[who].append(Evidence("changed", before | figures_of.rates(who)))
    for who in np.flatnonzero(faulty).tolist():
        found[who].append(figures_of.fault(who))
    return found


class _Figures:
    def __init__(self, votes: Votes, rates: Singles, crowd: Bools, flagged: Bools) -> None:
        self.votes, self.crowd, self.counts = votes, crowd, rates[:, 3:]
        self.crowd_counts = self.counts.sum(2, float, where=crowd[:, None])
        self.ticks_all = ticks_all(rates) & (not votes.single)
        self.flagged = votes.rows(flagged[votes.annotator])

    def _by_tag(self, who: int) -> tuple[Floats, Floats, Floats]:
        """Their ticks and cases, and the rates of the rest of the crowd, each by (present or absent, tag)."""
        own = self.counts[:, :, who].astype(np.float64)
        others = self.crowd_counts - own * self.crowd[who]
        return own[:, 0], own[:, 1], others[:, 0] / (others[:, 1] + 1)

    def rates(self, who: int) -> dict[str, float]:
        """Pool over the tags with this person's weights, so that the crowd's rates are for the same mix."""
        ticks, cases, others = self._by_tag(who)
        weight, names = tag_weights(*cases) + 1e-12, (*RATES, *(f"crowd_{name}" for name in RATES))
        rates = dict(zip(names, [*ticks / cases.clip(1e-9), *others], strict=True))
        pooled = {name: round(float(np.average(rate, weights=weight)), 4) for name, rate in rates.items()}
        return {"answers": int(self.votes.answer_counts[who]), **pooled}

    def fault(self, who: int) -> Evidence:
        """Name an uninformative annotator's fault by what they did, whichever test found it."""
        (_, cases, others), own = self._by_tag(who), self.flagged.answer[self.flagged.annotator == who]
        yes, asked = (own == YES).sum(0), (own != NOT_ASKED).sum(0)
        expected = (cases * others).sum(0) / (cases.sum(0) + 1e-9) * asked
        habit = 2 * yes > asked  # their usual answer
        answers, ticks, usual = (
            len(own),
            int(yes.sum()),
            int(((own == habit) | (own == NOT_ASKED)).all(1).sum()),
        )
        counts = {"answers": answers, "ticks": ticks, "votes": int(asked.sum())}
        if self.ticks_all[who]:
            return Evidence("tick-everything", counts | {"crowd_ticks": round(expected.sum())})
        if ticks <= FEW_TICKS * expected.sum() and not self.votes.single:
            return Evidence("always-no", counts | {"crowd_ticks": round(expected.sum())})
        if usual >= SAME * answers and len(tags := np.flatnonzero(habit)):
            same = {"answers": answers, "same": usual}
            return Evidence("same-answer", same | {"crowd_ticks": round(expected[tags].min())}, tags.tolist())
        return Evidence("careless", self.rates(who))


def _copying(votes: Votes, ring: Indices) -> dict[int, dict[str, float]]:
    """How often each member's ticks are repeated within the ring and outside it."""
    inside = ring[votes.annotator] >= 0
    if not inside.any():
        return {}
    members, (yes, asked) = votes.rows(inside), votes.rows(~inside).by_clip
    keys = members.clip * np.int64(len(ring)) + ring[members.annotator]
    _, meeting, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    together = Votes(meeting.astype(np.int32), members.annotator, members.answer, len(sizes), len(ring))
    shared = sizes[meeting] > 1
    ticked = (members.answer == YES) & shared[:, None]

    def repeated(yeses: Indices, cases: Indices) -> Floats:
        top, bottom = (np.bincount(members.annotator, (each * ticked).sum(1)) for each in (yeses, cases))
        return np.asarray(top / bottom.clip(1)).round(4)

    by_group = repeated(*(counts[meeting] - 1 for counts in together.by_clip))
    by_others = repeated(yes[members.clip], asked[members.clip])
    # The others are measured on the member's clips. Their other clips count only if no two meet there.
    repeats, chances = (
        np.bincount(members.annotator, each[members.clip] * shared) + 1e-6 * each.sum()
        for each in ((yes * (yes - 1.0)).sum(1), (yes * (asked - 1.0)).sum(1))
    )
    by_crowd = (repeats / chances.clip(1e-9)).round(4)
    clips, accounts = np.bincount(members.annotator, shared), np.bincount(ring[ring >= 0])
    return {
        who: {
            "clips": int(clips[who]),
            "accounts": int(accounts[ring[who]]),
            "group_repeats": float(by_group[who]),
            "others_repeat": float(by_others[who]),
            "crowd_repeats": float(by_crowd[who]),
        }
        for who in np.flatnonzero(ring >= 0).tolist()
    }
