"""One rate per annotator and tag, whose logit is a tag effect, an annotator effect and an interaction.

Each part has a normal prior whose width is learned, so a rate with few votes behind it leans on the tag's
and on the annotator's other rates. The posterior is a normal approximation, moved one Newton step at a time.

Figures by (annotator, tag) are held in single precision, block by block. Sums over them are in double
precision, so that the numbering of the annotators cannot show in a result.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Reals, Singles, by_block, logit, sigmoid
from earwitness_worker.consensus.compiled import ONE, compiled, exp32, log32, summing

# Three points stand for a standard normal (Gauss-Hermite): 0, with a weight of 4/6, and this on each side.
OUTER_NODE, MIDDLE, OUTER = np.float32(math.sqrt(3)), np.float32(4 / 6), np.float32(1 / 6)
HIGHEST_ODDS = np.float32(1e5)  # whose sixth power single precision can hold
ONE_LEVEL = np.zeros(1)

USUAL_HIT, USUAL_FALSE_ALARM = 1.5, -3.0  # logits, each give or take `centre_variance`
LONGEST_STEP = np.float32(1.5)
# Firm priors steady a fit, but crowds and people differ more than they allow. Intervals use these variances.
UNPROVEN_CENTRE, UNPROVEN_ANNOTATOR = 3.0, 1.0


@dataclass(frozen=True)
class RatePriors:
    centre_variance: float = 0.4
    tag_variance: float = 0.5  # this and the next two are learned...
    annotator_variance: float = 0.5
    interaction_variance: float = 0.2
    variance_observations: float = 12  # ...and each starting value counts as this many observations


DEFAULT_PRIORS = RatePriors()


class Cells(NamedTuple):
    """A block's posterior logits, by (annotator, tag), and what their own votes last said of them.

    With its interaction integrated out, a cell is a noisy reading of tag + annotator.
    """

    mean: Singles
    variance: Singles
    weight: Singles  # the reading's precision
    pull: Singles  # the reading times that


class Expected(NamedTuple):
    """Averages over a block's posterior, by (level, annotator, tag)."""

    log_no: Singles  # log(1 - rate)
    chance: Singles  # the rate
    slope: Singles  # of the rate, against the logit


class Effects:
    """`levels` are offsets to the logit, one for each kind of case that the rate applies to.

    The annotator effects follow Student's t, with `tails` degrees of freedom. The tags' effects may rise with
    `trend`, a figure by tag, at a slope that is learned under a half-normal prior of variance 1.
    """

    def __init__(
        self,
        annotators: int,
        blocks: list[slice],
        usual: float,
        levels: Floats = ONE_LEVEL,
        priors: RatePriors = DEFAULT_PRIORS,
        tails: float = math.inf,
    ) -> None:
        self.blocks, tags = blocks, blocks[-1].stop
        self.usual, self.levels, self.priors, self.tails = usual, levels, priors, tails
        self.centre, self.tag, self.annotator = usual, np.full(tags, usual), np.zeros(annotators)
        self.trend, self.slope = np.zeros(tags), 0.0
        self.tag_variance, self.interaction_variance = (
            self.priors.tag_variance,
            self.priors.interaction_variance,
        )
        self.annotator_variance = self.priors.annotator_variance
        self.closeness = np.ones(annotators)  # small for an outlier, who has less say in what is usual
        self.cells = [Cells(*figures) for figures in by_block(len(Cells._fields), annotators, blocks)]
        for cells in self.cells:
            cells.mean[:], cells.variance[:] = usual, priors.interaction_variance

    def start_from(self, yes: Floats, cases: Floats) -> None:
        """Begin at each tag's pooled rate, so that few steps are needed. The counts are by tag."""
        self.tag = logit((yes + sigmoid(np.array(self.usual))) / (cases + 1))
        for tags, cells in zip(self.blocks, self.cells, strict=True):
            cells.mean[:] = self.tag[tags]

    def expected(self, block: int) -> Expected:
        mean, variance, _, _ = self.cells[block]
        found = _at_nodes(mean.ravel(), variance.ravel(), np.exp(self.levels).astype(np.float32))
        return Expected(*found.reshape(3, -1, *mean.shape))

    def read(self, block: int, yes: Reals, cases: Reals, expected: Expected) -> None:
        """Take in a block's yes votes by (annotator, tag), out of its cases by (level, annotator, tag)."""
        mean, _, weight, pull = self.cells[block]
        pull[:] = yes
        counts, chance, slope = (
            np.ascontiguousarray(each, np.float32).reshape(len(cases), -1) for each in (cases, *expected[1:])
        )
        spread = np.float32(self.interaction_variance)
        _readings(counts, chance, slope, mean.ravel(), spread, weight.ravel(), pull.ravel())

    def update(self, momentum: float = 0) -> None:
        """Step towards what every block has read, and carry on by this share of the effects' last move."""
        annotator, tag = self.annotator, self.tag
        of_annotator, of_tag = self._update_annotators(), self._update_tags()
        by_annotator = np.stack([self.annotator, of_annotator, momentum * (self.annotator - annotator)], 1)
        by_tag = np.stack([self.tag, of_tag, momentum * (self.tag - tag)])
        spread, people = np.float32(self.interaction_variance), by_annotator.astype(np.float32)
        sums = np.zeros(2)
        for tags, cells in zip(self.blocks, self.cells, strict=True):
            sums += _step_cells(cells, people, by_tag[:, tags].astype(np.float32), spread)
        self.interaction_variance = self._learned(self.priors.interaction_variance, sums[0], sums[1])

    def logit_variances(self, precisions: list[Singles]) -> Iterator[Singles]:
        """Yield each block's variances of the logits, had their own votes given them these precisions."""
        interaction = _at_least_unproven(
            self.interaction_variance, self.priors.interaction_variance, precisions
        )
        by_annotator, by_tag = np.zeros(len(self.annotator)), np.zeros(len(self.tag))
        for tags, precision in zip(self.blocks, precisions, strict=True):
            weight = precision / (1 + precision * interaction)
            by_annotator += weight.sum(1, float)
            by_tag[tags] = weight.sum(0, float)
        spread = _at_least_unproven(self.annotator_variance, UNPROVEN_ANNOTATOR, [by_annotator])
        of_annotator = 1 / (by_annotator + self.closeness / spread)
        of_tag = 1 / (by_tag + 1 / (self.tag_variance + 1 / (by_tag.sum() + 1 / UNPROVEN_CENTRE)))
        for tags, precision in zip(self.blocks, precisions, strict=True):
            borrowed = 1 / (1 + precision * interaction)
            unsure = np.add(of_annotator[:, None], of_tag[tags], dtype=np.float32)
            yield borrowed * (interaction + borrowed * unsure)

    def _update_annotators(self) -> Floats:
        evidence, reading = sums = np.zeros((2, len(self.annotator)))
        for tags, cells in zip(self.blocks, self.cells, strict=True):
            _by_annotator(cells.weight, cells.pull, self.tag[tags], sums)
        variance: Floats = 1 / (evidence + self.closeness / self.annotator_variance)
        effect = variance * reading
        # What all annotators share belongs to the tags; moving it at once saves many steps.
        counted = self.closeness * (evidence > 1e-9)
        common = (effect * counted).sum() / max(counted.sum(), 1)
        self.annotator, self.centre = (effect - common) * (evidence > 1e-9), self.centre + common
        distance = (self.annotator**2 + variance) / self.annotator_variance
        self.closeness = 1 / (1 + (distance - 1) / (self.tails + 1))
        self.annotator_variance = self._learned(
            self.priors.annotator_variance, (counted * self.annotator**2).sum(), (evidence * variance).sum()
        )
        return variance

    def _update_tags(self) -> Floats:
        evidence, reading = np.hstack(
            [_by_tag(each.weight, each.pull, self.annotator) for each in self.cells]
        )
        borrowed = 1 / (1 + evidence * self.tag_variance)
        weight, pull = evidence * borrowed, reading * borrowed
        centre_variance = 1 / (weight.sum() + 1 / self.priors.centre_variance)
        level = centre_variance * (pull.sum() + self.usual / self.priors.centre_variance)
        overlap = weight @ self.trend  # of the slope with the centre, which are solved together
        information = weight @ self.trend**2 + 1 - centre_variance * overlap**2
        self.slope = max((pull @ self.trend - level * overlap) / information, 0)
        self.centre = level - centre_variance * overlap * self.slope
        expected = self.centre + self.slope * self.trend
        self.tag = borrowed * (expected + self.tag_variance * reading)
        variance: Floats = borrowed * (self.tag_variance + borrowed * centre_variance)
        self.tag_variance = self._learned(
            self.priors.tag_variance, ((self.tag - expected) ** 2).sum(), (1 - borrowed).sum()
        )
        return variance

    def _learned(self, usual: float, squares: float, determined: float) -> float:
        """A variance, from its effects' squares and how many of them the votes determine (MacKay's rule)."""
        imagined = self.priors.variance_observations
        return float((squares + imagined * usual) / (determined + imagined))


def _at_least_unproven(learned: float, usual: float, precisions: Sequence[Reals]) -> float:
    """Rates with few votes each look alike whether they are or not, so some of the usual variance stays."""
    unproven = sum(float(((each > 0) / (1 + each * usual)).sum(dtype=float)) for each in precisions)
    return max(
        learned, usual * unproven / max(sum(int(np.count_nonzero(each > 0)) for each in precisions), 1)
    )


@compiled
def _readings(
    cases: Singles,
    chance: Singles,
    slope: Singles,
    mean: Singles,
    spread: np.float32,
    weight: Singles,
    pull: Singles,
) -> None:
    """Fill in `weight` and `pull`, which comes holding the yes votes."""
    weight[:] = 0
    for level in range(len(cases)):
        for cell in range(len(mean)):
            weight[cell] += cases[level, cell] * slope[level, cell]
            pull[cell] -= cases[level, cell] * chance[level, cell]
    for cell in range(len(mean)):
        borrowed = ONE / (ONE + weight[cell] * spread)
        pull[cell] = borrowed * (pull[cell] + weight[cell] * mean[cell])
        weight[cell] *= borrowed


@summing
def _by_annotator(weight: Singles, pull: Singles, effects: Floats, sums: Floats) -> None:
    """Add each annotator's weights, and their pulls less the tags' `effects`, to the two `sums`."""
    for who in range(len(weight)):
        evidence, reading = 0.0, 0.0
        for tag in range(len(effects)):
            evidence += weight[who, tag]
            reading += pull[who, tag] - weight[who, tag] * effects[tag]
        sums[0, who] += evidence
        sums[1, who] += reading


@compiled
def _by_tag(weight: Singles, pull: Singles, effects: Floats) -> Floats:
    """The same by tag, less the annotators' `effects`."""
    sums = np.zeros((2, weight.shape[1]))
    for who, effect in enumerate(effects):
        for tag in range(weight.shape[1]):
            sums[0, tag] += weight[who, tag]
            sums[1, tag] += pull[who, tag] - weight[who, tag] * effect
    return sums


@compiled
def _step_cells(cells: Cells, people: Singles, tags: Singles, spread: np.float32) -> Floats:
    """Move each cell's mean and variance. Return the interactions' squares and effective number.

    Each of the `people` and `tags` has an effect, its variance, and a push from the momentum.
    """
    mean, variance, weight, pull = cells
    sums = np.zeros((2, weight.shape[1]))
    for who in range(len(weight)):
        effect, own_variance, push = people[who, 0], people[who, 1], people[who, 2]
        for tag in range(weight.shape[1]):
            shared = effect + tags[0, tag]
            interaction = spread * (pull[who, tag] - weight[who, tag] * shared)
            step = shared + interaction + push + tags[2, tag] - mean[who, tag]
            mean[who, tag] += min(max(step, -LONGEST_STEP), LONGEST_STEP)
            sums[0, tag] += interaction * interaction
        for tag in range(weight.shape[1]):
            unsure, own = own_variance + tags[1, tag], weight[who, tag] * spread
            variance[who, tag] = (ONE - own) * (spread + (ONE - own) * unsure)
            sums[1, tag] += own * (ONE - min(weight[who, tag] * unsure, ONE))
    return np.asarray(sums.sum(1))


@compiled
def _at_nodes(mean: Singles, variance: Singles, level_odds: Singles) -> Singles:
    """Return the three figures of `Expected`, by (level, cell)."""
    found = np.empty((3, len(level_odds), len(mean)), np.float32)
    odds, reach = np.empty_like(mean), np.empty_like(mean)
    for cell in range(len(mean)):
        odds[cell], reach[cell] = exp32(mean[cell]), exp32(OUTER_NODE * np.sqrt(variance[cell]))
    for level, factor in enumerate(level_odds):
        log_no, chance, slope = found[0, level], found[1, level], found[2, level]
        for cell in range(len(mean)):
            middle = min(odds[cell] * factor, HIGHEST_ODDS)
            low, high = middle / reach[cell], middle * reach[cell]
            sides, centre = (ONE + low) * (ONE + high), ONE + middle
            no_low, no_middle, no_high = (ONE + high) / sides, ONE / centre, (ONE + low) / sides
            low, middle, high = low * no_low, middle * no_middle, high * no_high
            log_no[cell] = -OUTER * log32(sides * (centre * centre) * (centre * centre))
            chance[cell] = MIDDLE * middle + OUTER * (low + high)
            slope[cell] = MIDDLE * middle * no_middle + OUTER * (low * no_low + high * no_high)
    return found
