"""One rate per annotator and tag, whose logit is a tag effect, an annotator effect and an interaction.

Each part has a normal prior whose width is learned, so a rate with few votes behind it leans on the tag's
and on the annotator's other rates. The posterior is a normal approximation, moved one Newton step at a time.
"""

import math
from dataclasses import dataclass

import numpy as np

from earwitness_worker.consensus.arrays import Floats, logit, sigmoid
from earwitness_worker.consensus.compiled import compiled

# Three points stand for a standard normal (Gauss-Hermite): 0, with a weight of 4/6, and this on each side.
OUTER_NODE = math.sqrt(3)
ONE_LEVEL = np.zeros(1)

USUAL_HIT, USUAL_FALSE_ALARM = 1.5, -3.0  # logits, each give or take `centre_variance`
LONGEST_STEP = 1.5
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


class Effects:
    """`levels` are offsets to the logit, one for each kind of case that the rate applies to.

    The annotator effects follow Student's t, with `tails` degrees of freedom.
    """

    def __init__(
        self,
        shape: tuple[int, ...],
        usual: float,
        levels: Floats = ONE_LEVEL,
        priors: RatePriors = DEFAULT_PRIORS,
        tails: float = math.inf,
    ) -> None:
        annotators, tags = shape
        self.usual, self.levels, self.priors, self.tails = usual, levels, priors, tails
        self.centre, self.tag, self.annotator = usual, np.full(tags, usual), np.zeros(annotators)
        self.tag_variance, self.interaction_variance = (
            self.priors.tag_variance,
            self.priors.interaction_variance,
        )
        self.annotator_variance = self.priors.annotator_variance
        self.closeness = np.ones(annotators)  # small for an outlier, who has less say in what is usual
        self.mean = np.full((annotators, tags), usual)
        self.variance = np.full((annotators, tags), self.priors.interaction_variance)
        self._expect()

    def start_from(self, yes: Floats, cases: Floats) -> None:
        """Begin at each tag's pooled rate, so that few steps are needed."""
        self.tag = logit((yes.sum(0) + sigmoid(np.array(self.usual))) / (cases.sum(0) + 1))
        self.mean[:] = self.tag
        self._expect()

    def logit_variance(self, precision: Floats) -> Floats:
        """Return each logit's variance, had its own votes given it this precision."""
        interaction = _at_least_unproven(
            self.interaction_variance, self.priors.interaction_variance, precision
        )
        borrowed = 1 / (1 + precision * interaction)
        weight = precision * borrowed
        spread = _at_least_unproven(self.annotator_variance, UNPROVEN_ANNOTATOR, weight.sum(1))
        of_annotator = 1 / (weight.sum(1) + self.closeness / spread)
        of_tag = 1 / (weight.sum(0) + 1 / (self.tag_variance + 1 / (weight.sum() + 1 / UNPROVEN_CENTRE)))
        return np.asarray(borrowed * (interaction + borrowed * (of_annotator[:, None] + of_tag)))

    def update(self, yes: Floats, cases: Floats) -> None:
        """Step towards (annotators, tags) yes votes out of (annotators, levels, tags) cases."""
        spread = self.interaction_variance
        weight, pull = _readings(
            np.ascontiguousarray(yes), np.ascontiguousarray(cases), self.chance, self.slope, self.mean, spread
        )
        variances = self._update_annotators(weight, pull), self._update_tags(weight, pull)
        squares, determined = _step_cells(
            weight, pull, self.annotator, self.tag, *variances, spread, self.mean, self.variance
        )
        self.interaction_variance = self._learned(self.priors.interaction_variance, squares, determined)
        self._expect()

    def _update_annotators(self, weight: Floats, pull: Floats) -> Floats:
        evidence = np.einsum("jt->j", weight)
        variance: Floats = 1 / (evidence + self.closeness / self.annotator_variance)
        effect = variance * (np.einsum("jt->j", pull) - np.einsum("jt,t->j", weight, self.tag))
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

    def _update_tags(self, weight: Floats, pull: Floats) -> Floats:
        evidence = np.einsum("jt->t", weight)
        reading = np.einsum("jt->t", pull) - np.einsum("jt,j->t", weight, self.annotator)
        borrowed = 1 / (1 + evidence * self.tag_variance)
        centre_variance = 1 / ((evidence * borrowed).sum() + 1 / self.priors.centre_variance)
        self.centre = centre_variance * (
            (reading * borrowed).sum() + self.usual / self.priors.centre_variance
        )
        self.tag = borrowed * (self.centre + self.tag_variance * reading)
        variance: Floats = borrowed * (self.tag_variance + borrowed * centre_variance)
        self.tag_variance = self._learned(
            self.priors.tag_variance, ((self.tag - self.centre) ** 2).sum(), (1 - borrowed).sum()
        )
        return variance

    def _learned(self, usual: float, squares: float, determined: float) -> float:
        """A variance, from its effects' squares and how many of them the votes determine (MacKay's rule)."""
        imagined = self.priors.variance_observations
        return float((squares + imagined * usual) / (determined + imagined))

    def _expect(self) -> None:
        """Average log(1 - rate), the rate, and its slope over each cell's posterior, at every level."""
        odds, reach = np.exp(self.mean), np.exp(OUTER_NODE * np.sqrt(self.variance))
        noes, self.chance, self.slope = _at_nodes(odds, reach, np.exp(self.levels))
        self.log_no = np.log(noes, out=noes)
        self.log_no /= 6


def _at_least_unproven(learned: float, usual: float, precision: Floats) -> float:
    """Rates with few votes each look alike whether they are or not, so some of the usual variance stays."""
    seen = precision[precision > 0]
    return max(learned, usual * float((1 / (1 + seen * usual)).sum()) / max(len(seen), 1))


@compiled
def _readings(
    yes: Floats, cases: Floats, chance: Floats, slope: Floats, mean: Floats, spread: float
) -> tuple[Floats, Floats]:
    """With its interaction integrated out, a cell is a noisy reading of tag + annotator.

    Return each reading's precision, and the reading times that.
    """
    weight, pull = np.zeros(yes.shape), yes.copy()
    for who in range(len(yes)):
        for level in range(cases.shape[1]):
            for tag in range(yes.shape[1]):
                weight[who, tag] += cases[who, level, tag] * slope[who, level, tag]
                pull[who, tag] -= cases[who, level, tag] * chance[who, level, tag]
        for tag in range(yes.shape[1]):
            borrowed = 1 / (1 + weight[who, tag] * spread)
            pull[who, tag] = borrowed * (pull[who, tag] + weight[who, tag] * mean[who, tag])
            weight[who, tag] *= borrowed
    return weight, pull


@compiled
def _step_cells(
    weight: Floats,
    pull: Floats,
    annotator: Floats,
    tags: Floats,
    of_annotator: Floats,
    of_tag: Floats,
    spread: float,
    mean: Floats,
    variance: Floats,
) -> tuple[float, float]:
    """Move each cell's `mean` and `variance`. Return the interactions' squares and effective number."""
    squares, determined = 0.0, 0.0
    for who in range(len(weight)):
        for tag in range(len(tags)):
            shared, unsure = annotator[who] + tags[tag], of_annotator[who] + of_tag[tag]
            interaction = spread * (pull[who, tag] - weight[who, tag] * shared)
            borrowed = 1 - weight[who, tag] * spread
            mean[who, tag] += min(max(shared + interaction - mean[who, tag], -LONGEST_STEP), LONGEST_STEP)
            variance[who, tag] = borrowed * (spread + borrowed * unsure)
            squares += interaction**2
            determined += spread * weight[who, tag] * max(1 - weight[who, tag] * unsure, 0)
    return squares, determined


@compiled
def _at_nodes(odds: Floats, reach: Floats, level_odds: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the weighted product of 1 - rate at the three nodes, and the mean rate and slope."""
    shape = (odds.shape[0], len(level_odds), odds.shape[1])
    noes, chance, slope = np.empty(shape), np.empty(shape), np.empty(shape)
    for who in range(shape[0]):
        for level, factor in enumerate(level_odds):
            for tag in range(shape[2]):
                centre, far = odds[who, tag] * factor, reach[who, tag]
                low, middle, high = far / (far + centre), 1 / (1 + centre), 1 / (1 + centre * far)
                noes[who, level, tag] = low * high * middle**4
                chance[who, level, tag] = 1 - (low + 4 * middle + high) / 6
                slope[who, level, tag] = (low * (1 - low) + 4 * middle * (1 - middle) + high * (1 - high)) / 6
    return noes, chance, slope
