"""Multiple choice: a hit and a false-alarm rate per annotator and tag, which each clip moves for everyone."""

from collections.abc import Iterator

import numpy as np

from earwitness_worker.consensus.arrays import Floats, Reals, Singles, by_block, logit, sigmoid
from earwitness_worker.consensus.compiled import summing
from earwitness_worker.consensus.effects import USUAL_FALSE_ALARM, USUAL_HIT, Effects, Expected
from earwitness_worker.consensus.hierarchical.hyperparameters import Hyperparameters
from earwitness_worker.consensus.hierarchical.mixups import Mixups
from earwitness_worker.consensus.hierarchical.posterior import (
    ABSENT,
    NODES,
    PRESENT,
    SHARES,
    STATES,
    Model,
    Posterior,
)
from earwitness_worker.consensus.hierarchical.shared_errors import correlation, discount_tags
from earwitness_worker.consensus.problem import Estimate, Problem
from earwitness_worker.consensus.reliability import rates_against, vote_weights
from earwitness_worker.consensus.votes import NOT_ASKED

WARM_UP = 3  # steps of the rates towards the first guess
FEW_TAGS = 50  # up to which rounds are cheap, and get no momentum; nor can a trend across tags be told
IMAGINED_CLIPS = 100  # at most, over all tags, which keep the prevalences off 0 and 1
FIRST_MOVES = 3  # rounds whose moves are too large to carry on
OVERSHOOT = 1.8  # EM's steps in the spread fall short, since the states are only guessed
TEMPTATION_PRECISION = 10  # of a prior around zero, or a few rare sounds would pass for tempting clips
FEW_TICKS = 20  # false alarms at which a tag has half its say in the tags' mean rate


class MultiLabel:
    """The parameters, and a round of EM that improves them."""

    def __init__(self, problem: Problem, settings: Hyperparameters, guess: Floats) -> None:
        self.problem, self.settings, votes = problem, settings, problem.votes
        self.mixups = Mixups(votes, guess, settings)
        self.temptation, shape = settings.temptation, (votes.n_annotators, votes.blocks)
        self.hit = Effects(*shape, USUAL_HIT, settings.faintness * NODES[PRESENT], settings)
        self.alarm = Effects(*shape, USUAL_FALSE_ALARM, settings.temptation * NODES[ABSENT], settings)
        many = max(1 - FEW_TAGS / votes.n_tags, 0)
        # An imagined clip for each of hundreds of tags would outweigh the real sounds.
        self.imagined = min(IMAGINED_CLIPS / votes.n_tags, 1)
        self.rounds, self.prevalence = 0, problem.prevalence(guess, self.imagined)
        self.momentum, self.trend_spread = settings.momentum * many, (settings.alarm_trend * many) ** 0.5
        self.blocks, tallies = [], by_block(4, *shape)
        self.crowd, self.alarms, self.absent = np.empty((3, votes.n_tags))  # annotators, ticks and cases
        for (tags, part), tally in zip(votes.parts(), tallies, strict=True):
            numbers, mixed = self.mixups.ticks(tags)
            self.blocks.append((tags, numbers, Posterior(part, problem.gold[:, tags], mixed)))
            (yes, asked), (hits, cases) = part.by_annotator, part.tally(guess[:, tags])
            tally[:] = hits, cases, yes - hits, asked - cases
            self.crowd[tags] = (asked > 0).sum(0).clip(1)
            self.alarms[tags], self.absent[tags] = tally[2:].sum(1, float)
        self._warm_up(tallies)
        # A few votes a clip barely tell a common sound that is often missed from a rare one that is often
        # invented, however many clips there are. So two penalties grow with the clips that have no gold.
        clips = np.maximum(problem.known_by_tag, 1)
        self.without_gold = 1 - (problem.gold != NOT_ASKED).sum(0) / clips
        votes_per_clip = (votes.by_clip[1].sum(0) / clips).clip(1)
        # A rare tag has few ticks to mislead the fit, and as few to resist the pooling.
        ticked_clips = votes.by_clip[0].sum(0) / votes_per_clip
        self.pooling = settings.alarm_pooling * self.without_gold * ticked_clips / votes_per_clip**2

    def _warm_up(self, tallies: list[Singles]) -> None:
        self.alertness, shares = np.zeros(len(self.hit.annotator)), SHARES.astype(np.float32)[:, None, None]
        self._follow_prevalence()
        for _ in range(WARM_UP):
            self.alertness[:] = 0
            for block, (hits, present, alarms, absent) in enumerate(tallies):
                self._read_hits(block, hits, present * shares[PRESENT], self.hit.expected(block))
                self.alarm.read(block, alarms, absent * shares[ABSENT], self.alarm.expected(block))
            self.hit.update()
            self.alarm.update()

    def _follow_prevalence(self) -> None:
        """Let false alarms rise with prevalence, or hundreds of quiet tags would vouch for every tick."""
        commonness = np.log(self.prevalence)
        self.alarm.trend = self.trend_spread * (commonness - commonness.mean())

    def models(self, present: Floats, momentum: float = 0) -> Iterator[tuple[Model, Expected, Expected]]:
        """Yield each block's model, and the false-alarm and hit rates in it."""
        earlier, self.prevalence = logit(self.prevalence), self.problem.prevalence(present, self.imagined)
        prevalence = sigmoid((1 + momentum) * logit(self.prevalence) - momentum * earlier)
        self.prior = np.atleast_2d(self.problem.prior_scores(prevalence))
        self.unticked = self.settings.unticked_penalty * self.without_gold * prevalence**2
        strays, levels = self.mixups.strays(self.alertness), np.append(self.alarm.levels, self.hit.levels)
        self.alertness = np.zeros_like(self.alertness)
        for block, (tags, mixed, _) in enumerate(self.blocks):
            alarm, hit = self.alarm.expected(block), self.hit.expected(block)
            log_no = np.hstack([*alarm.log_no, *hit.log_no])
            logits = self.alarm.cells[block].mean, self.hit.cells[block].mean
            prior = np.ascontiguousarray(self.prior[:, tags])
            yield Model(prior, self.unticked[tags], log_no, *logits, levels, strays[mixed]), alarm, hit

    def step(self, before: Floats) -> Floats:
        self.rounds += 1
        momentum = self.momentum * (self.rounds > FIRST_MOVES)
        present, stray = np.empty(before.shape), np.empty(len(self.mixups.row))
        excess, information = np.zeros((2, len(NODES[ABSENT])))  # of false alarms, by state
        for block, (model, alarm, hit) in enumerate(self.models(before, momentum)):
            tags, mixed, posterior = self.blocks[block]
            counts = posterior.expect(model)
            np.multiply(counts.present, self.problem.known[:, tags], out=present[:, tags])
            stray[mixed] = counts.stray
            cases = counts.cases.reshape(len(counts.cases), STATES, -1).swapaxes(0, 1).astype(np.float32, "C")
            excess += counts.alarms - _weighted(cases[ABSENT], alarm.chance)
            information += _weighted(cases[ABSENT], alarm.slope)
            self._read_hits(block, counts.ticks[1], cases[PRESENT], hit)
            alarms = self._pooled(tags, counts.ticks[0], cases[0] + cases[1])
            self.alarm.read(block, alarms, cases[ABSENT], alarm)
        self.mixups.update(present, stray)
        self._update_temptation(excess, information)
        self._follow_prevalence()
        self.hit.update(momentum)
        self.alarm.update(momentum)
        return present

    def _read_hits(self, block: int, hits: Reals, cases: Singles, expected: Expected) -> None:
        # Hundreds of tags that nobody ticked would pass for sounds that everyone misses.
        self.hit.read(block, hits, cases * self.problem.heard[self.blocks[block][0]], expected)
        if len(self.mixups.tags):
            self.alertness += SHARES[PRESENT] @ np.einsum("kjt->kj", expected.chance) / len(self.hit.tag)

    def _update_temptation(self, excess: Floats, by_state: Floats) -> None:
        """Take a Newton step in the spread of the absent sounds' logits."""
        nodes = NODES[ABSENT]
        slope = nodes @ excess - TEMPTATION_PRECISION * self.temptation
        information = nodes**2 @ by_state + TEMPTATION_PRECISION
        # A tempting clip must stay far from a present sound, or it would take that sound's place.
        most = self.settings.temptation_reach * (self.hit.centre - self.alarm.centre) / nodes.max()
        wanted = min(self.temptation + OVERSHOOT * slope / information, most)
        self.temptation = min(max(wanted, self.temptation / 2), self.temptation * 2)
        self.alarm.levels = self.temptation * nodes

    def _pooled(self, tags: slice, alarms: Floats, cases: Singles) -> Singles:
        """Rescale each tag's false alarms, to the rate that a normal prior around the tags' mean gives it."""
        self.alarms[tags], self.absent[tags] = alarms.sum(0), cases.sum(0, float)
        rates = (self.alarms + 0.5) / (self.absent + 1)
        rise = self.settings.pooled_trend * self.alarm.slope * self.alarm.trend
        say = self.alarms / (self.alarms + FEW_TICKS) + 1e-9
        mean = np.average(logit(rates) - rise, weights=say) + rise[tags]
        own, all_cases, pooling = rates[tags], self.absent[tags] + 1, self.pooling[tags]
        # Among a few annotators, a tag's rate may well be one person's, which widens the prior.
        precision = pooling / (1 + pooling * self.alarm.interaction_variance / self.crowd[tags])
        share, most = precision / (precision + all_cases * own * (1 - own)), self.settings.largest_pull
        wanted = sigmoid(logit(own) + share * (mean - logit(own))).clip(own - most, own + most)
        return np.asarray(np.minimum(np.multiply(alarms, wanted / own, dtype=np.float32), cases))

    def conclude(self, present: Floats) -> tuple[Singles, Floats, Floats, float]:
        """Return the votes' weights, the log-odds with and without mix-ups, and the log likelihood."""
        weights = np.empty((len(self.alertness), present.shape[1], 2), np.float32)
        log_odds, unmixed, total = np.empty(present.shape), np.empty(present.shape), 0.0
        shares = SHARES.astype(np.float32)[:, None, None]
        for (tags, _, posterior), (model, alarm, hit) in zip(self.blocks, self.models(present), strict=True):
            rates = (shares[PRESENT] * hit.chance).sum(0), (shares[ABSENT] * alarm.chance).sum(0)
            weights[:, tags] = vote_weights(*rates)
            if_absent, if_present = posterior.log_scores(model)
            log_odds[:, tags] = unmixed[:, tags] = own = if_present - if_absent
            either = np.maximum(if_absent, if_present) + np.log1p(np.exp(-np.abs(own, dtype=np.float32)))
            total += float(np.vdot(either + np.log(sigmoid(-model.prior)), self.problem.known[:, tags]))
            if model.strays.any():
                if_absent, if_present = posterior.log_scores(model._replace(strays=0 * model.strays))
                unmixed[:, tags] = if_present - if_absent
        return weights, log_odds, unmixed, total


@summing
def _weighted(cases: Singles, values: Singles) -> Floats:
    """The sum of the products, for each level."""
    sums = np.empty(len(cases))
    for level in range(len(cases)):
        total, one, other = 0.0, cases[level].ravel(), values[level].ravel()
        for cell in range(len(one)):
            total += one[cell] * other[cell]
        sums[level] = total
    return sums


def multi_label(problem: Problem, settings: Hyperparameters) -> Estimate:
    votes, fitted = problem.votes, problem.first_guess()
    fit = MultiLabel(problem, settings, fitted)
    pace = 1 / (1 - fit.momentum)
    fitted, convergence = problem.settle(fit.step, fitted, settings.tolerance, settings.max_rounds, pace)
    weights, log_odds, unmixed, log_likelihood = fit.conclude(fitted)
    prior, unticked = fit.prior, fit.unticked
    del fit  # its tables are as large as all that follows
    np.copyto(fitted, problem.gold, where=problem.gold != NOT_ASKED)

    explanation = problem.explanation(prior, weights)
    explanation.add("unticked", -unticked * (votes.by_clip[0] == 0))
    explanation.reach("difficulty", unmixed)
    explanation.reach("mix-ups", log_odds)
    shared = correlation(votes, 1 - fitted, rates_against(votes, fitted)[1])
    log_odds = discount_tags(
        votes, log_odds, np.subtract(log_odds, unmixed, out=unmixed), prior, shared, settings
    )
    explanation.reach("shared errors", log_odds)
    convergence = convergence._replace(log_likelihood=log_likelihood)
    return Estimate(problem.posterior(log_odds), weights, None, fitted, explanation, convergence)
