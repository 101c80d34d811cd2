"""Each annotator's rates, estimated against a method's probabilities, with intervals."""

import numpy as np

from earwitness.rates import FEWEST_CASES, Z_90, tag_weights
from earwitness_worker.consensus.arrays import Bools, Floats, Progress, logit, ratio, sigmoid
from earwitness_worker.consensus.effects import USUAL_FALSE_ALARM, USUAL_HIT, Effects
from earwitness_worker.consensus.result import Rate
from earwitness_worker.consensus.votes import Votes

STEPS = 12
TAILS = 8  # a few people are far from the rest, and must not drag the others' rates their way
# The labels of a tag can all lean one way. This is the spread that it would give to the tag's logits
# if they were wholly in doubt.
HIT_LEANING, ALARM_LEANING = 1.0, 1.2


def rates(votes: Votes, probabilities: Floats, checked: Bools, progress: Progress) -> tuple[Rate, Rate]:
    """Return the hit and false-alarm rates.

    A vote that nothing else can check is not counted, and a tag with only such votes has no rates.
    """
    rated = (votes.by_annotator[1] > 0) & checked.any(0)
    variance = votes.tally(probabilities * (1 - probabilities) * checked)
    usual_alarm = (
        float(logit(np.array(0.25 / max(votes.n_tags - 1, 1)))) if votes.single else USUAL_FALSE_ALARM
    )
    present, absent = votes.tally(probabilities * checked), votes.tally((1 - probabilities) * checked)
    return (
        _rate(present, variance, rated, USUAL_HIT, HIT_LEANING, progress),
        _rate(absent, variance, rated, usual_alarm, ALARM_LEANING, progress),
    )


def _rate(
    counts: tuple[Floats, Floats],
    variance: tuple[Floats, Floats],
    rated: Bools,
    usual: float,
    leaning: float,
    progress: Progress,
) -> Rate:
    (yes, cases), (variance_of_yes, variance_of_all) = counts, variance
    effects = Effects(yes.shape, usual, tails=TAILS)
    effects.start_from(yes, cases)
    for _ in range(STEPS):
        progress(1, 1)
        effects.update(yes, cases[:, None])
    value = effects.chance[:, 0]
    # Counts against uncertain labels hold less information than they seem to (Louis, 1982).
    apparent = cases * effects.slope[:, 0]
    missing = np.minimum(
        variance_of_yes * (1 - value) ** 2 + (variance_of_all - variance_of_yes) * value**2, apparent
    )
    lean = leaning * missing.sum(0) / (apparent.sum(0) + 1e-9)
    reach = Z_90 * np.sqrt(effects.logit_variance(apparent - missing) + lean**2)
    low, high = sigmoid(effects.mean - reach), sigmoid(effects.mean + reach)
    value, low, high = (np.where(rated, figure, np.nan) for figure in (value.clip(low, high), low, high))
    return Rate(value, low, high, yes, cases)


def competence(hit: Rate, alarm: Rate, heard: Bools) -> Floats:
    """Hit rate minus false-alarm rate, each pooled over the tags as `earwitness.rates.pooled` does."""
    weight = heard * tag_weights(hit.of, alarm.of)
    difference = ratio(np.nansum(weight * (hit.value - alarm.value), 1), weight.sum(1))
    cases = np.minimum((hit.of * heard).sum(1), alarm.of.sum(1))
    return np.where(cases < FEWEST_CASES, np.nan, difference)


def rates_against(votes: Votes, present: Floats) -> tuple[Floats, Floats]:
    """Count hit and false-alarm rates, each with one imagined case that is answered as the crowd would."""
    (yes, asked), (hits, cases) = votes.by_annotator, votes.tally(present)
    alarms, absent = (yes - hits).clip(0), (asked - cases).clip(0)
    crowd_hit = (hits.sum(0) + 0.75) / (cases.sum(0) + 1)
    crowd_alarm = (alarms.sum(0) + 0.25) / (absent.sum(0) + 1)
    return (hits + crowd_hit) / (cases + 1), (alarms + crowd_alarm) / (absent + 1)


def vote_weights(hit: Floats, alarm: Floats) -> Floats:
    """The log-odds that a no [..., 0] and a yes [..., 1] add to a tag."""
    return np.log(np.stack([(1 - hit) / (1 - alarm), hit / alarm], -1))
