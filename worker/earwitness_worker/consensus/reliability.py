"""Each annotator's rates, estimated against a method's probabilities, with intervals."""

import numpy as np

from earwitness.rates import FEWEST_CASES, RATE_FIELDS, RATES, Z_90, tag_weights
from earwitness_worker.consensus.arrays import Bools, Floats, Progress, Reals, Singles, logit, ratio, sigmoid
from earwitness_worker.consensus.effects import USUAL_FALSE_ALARM, USUAL_HIT, Effects
from earwitness_worker.consensus.result import rates_by_block
from earwitness_worker.consensus.votes import Votes

STEPS = 12
RAREST = 1e-7  # single precision cannot tell a smaller chance of a no from none
TAILS = 8  # a few people are far from the rest, and must not drag the others' rates their way
# The labels of a tag can all lean one way. This is the spread that it would give to the tag's logits
# if they were wholly in doubt.
HIT_LEANING, ALARM_LEANING = 1.0, 1.2


def rates(votes: Votes, probabilities: Floats, checked: Bools, progress: Progress) -> Singles:
    """Return the hit and false-alarm rates, by (RATES, RATE_FIELDS, annotator, tag).

    A vote that nothing else can check is not counted, and a tag with only such votes has no rates.
    """
    found = np.empty((len(RATES), len(RATE_FIELDS), votes.n_annotators, votes.n_tags), np.float32)
    rated = np.empty(found.shape[2:], bool)
    for tags, part in votes.parts():
        present, counted = probabilities[:, tags] * checked[:, tags], checked[:, tags]
        rated[:, tags] = (part.by_annotator[1] > 0) & counted.any(0)
        # Until there are intervals, their places hold the variances of the counts.
        found[:, 1:3, :, tags] = np.array(part.tally(present * (1 - present)), np.float32)
        for rate, cases in zip(found, (present, counted - present), strict=True):
            rate[3, :, tags], rate[4, :, tags] = part.tally(cases)
    usual_alarm = (
        float(logit(np.array(0.25 / max(votes.n_tags - 1, 1)))) if votes.single else USUAL_FALSE_ALARM
    )
    for rate, usual, leaning in (found[0], USUAL_HIT, HIT_LEANING), (found[1], usual_alarm, ALARM_LEANING):
        _fill_in(rate, Effects(votes.n_annotators, votes.blocks, usual, tails=TAILS), leaning, progress)
        np.copyto(rate[:3], np.nan, where=~rated)
    return found


def _fill_in(rate: Singles, effects: Effects, leaning: float, progress: Progress) -> None:
    """Work out one rate's values and intervals, from its counts and their variances."""
    blocks = [rate[..., tags] for tags in effects.blocks]
    effects.start_from(*rate[3:].sum(1, float))
    for _ in range(STEPS):
        progress(1, 1)
        for block, (*_, yes, cases) in enumerate(blocks):
            effects.read(block, yes, cases[None], effects.expected(block))
        effects.update()
    precisions, leans = [], []
    for block, (value, variance_of_yes, variance_of_all, _, cases) in enumerate(blocks):
        _, (chance,), (slope,) = effects.expected(block)
        # Counts against uncertain labels hold less information than they seem to (Louis, 1982).
        value[:], apparent = chance, cases * slope
        missing = variance_of_yes * (1 - chance) ** 2 + (variance_of_all - variance_of_yes) * chance**2
        np.minimum(missing, apparent, out=missing)
        precisions.append(np.subtract(apparent, missing, out=effects.cells[block].weight))
        leans.append(leaning * missing.sum(0, float) / (apparent.sum(0, float) + 1e-9))
    for (value, low, high, _, _), cells, variance, lean in zip(
        blocks, effects.cells, effects.logit_variances(precisions), leans, strict=True
    ):
        reach = Z_90 * np.sqrt(np.add(variance, lean**2, dtype=np.float32))
        low[:], high[:] = sigmoid(cells.mean - reach), sigmoid(cells.mean + reach)
        value.clip(low, high, out=value)


def competence(rates: Singles, heard: Bools, blocks: list[slice]) -> Floats:
    """Hit rate minus false-alarm rate, each pooled over the tags as `earwitness.rates.pooled` does."""
    difference, total, present, absent = sums = np.zeros((4, rates.shape[2]))
    for tags, hit, alarm in rates_by_block(rates, blocks):
        weight = heard[tags] * tag_weights(hit.of, alarm.of)
        sums[0] += np.nansum(weight * (hit.value - alarm.value), 1)
        sums[1:] += weight.sum(1), hit.of @ heard[tags], alarm.of.sum(1)
    return np.where(np.minimum(present, absent) < FEWEST_CASES, np.nan, ratio(difference, total))


def rates_against(votes: Votes, present: Floats) -> tuple[Singles, Singles]:
    """Count hit and false-alarm rates, each with one imagined case that is answered as the crowd would."""
    hit, alarm = (np.empty((votes.n_annotators, votes.n_tags), np.float32) for _ in RATES)
    for tags, part in votes.parts():
        (yes, asked), (hits, cases) = part.by_annotator, part.tally(present[:, tags])
        alarms, absent = (yes - hits).clip(0), (asked - cases).clip(0)
        hit[:, tags] = (hits + (hits.sum(0) + 0.75) / (cases.sum(0) + 1)) / (cases + 1)
        alarm[:, tags] = (alarms + (alarms.sum(0) + 0.25) / (absent.sum(0) + 1)) / (absent + 1)
    return hit, alarm


def vote_weights(hit: Reals, alarm: Reals) -> Singles:
    """The log-odds that a no [..., 0] and a yes [..., 1] add to a tag."""
    weights = np.empty((*hit.shape, 2), np.float32)
    np.divide(np.maximum(1 - hit, RAREST), np.maximum(1 - alarm, RAREST), out=weights[..., 0])
    np.divide(hit, alarm, out=weights[..., 1])
    return np.log(weights, out=weights)
