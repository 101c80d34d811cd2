"""From marks to events: group the marks, weigh each group, learn the crowd from them, and again."""

from collections.abc import Callable
from dataclasses import fields

import numpy as np

from earwitness_worker.consensus.arrays import DECIMALS, Floats, Progress
from earwitness_worker.consensus.events.candidates import Candidates
from earwitness_worker.consensus.events.crowd import Crowd
from earwitness_worker.consensus.events.groups import Groups
from earwitness_worker.consensus.events.hyperparameters import EventHyperparameters
from earwitness_worker.consensus.events.marking import Gold, Marking
from earwitness_worker.consensus.events.problem import Problem
from earwitness_worker.consensus.events.result import EventConsensus, Figure, Ratings
from earwitness_worker.consensus.events.spans import Spans

DEFAULTS = EventHyperparameters()
REGROUP = (3, 7, 12, 18)  # the rounds in which the marks are grouped anew
ROUNDS_WITH_AUDIO = 6

# From possible events and their probabilities by the marks alone, to the audio's log likelihood ratios.
Listen = Callable[[Spans, Floats], Floats]


def fit_events(
    marking: Marking,
    gold: Gold | None = None,
    *,
    hyperparameters: EventHyperparameters = DEFAULTS,
    listen: Listen | None = None,
    progress: Progress | None = None,
) -> EventConsensus:
    gold, settings = gold or Gold(), hyperparameters
    for spans in (gold.events, gold.rejected, gold.complete):
        marking.check(spans, endless=spans is gold.complete)
    if not len(marking.marks) + len(gold.events):
        return _nothing(marking)
    problem = Problem(marking, gold)
    crowd = Crowd(problem, settings)
    model = crowd.model()
    found, converged = Candidates(problem, Groups(problem, model), model), False
    for rounds in range(1, settings.max_rounds + 1):
        if progress:
            progress(rounds - 1, settings.max_rounds)
        crowd.learn(found)
        model, before = crowd.model(), found.chance
        found = Candidates(problem, Groups(problem, model) if rounds in REGROUP else found.groups, model)
        if converged := rounds > REGROUP[-1] and abs(found.chance - before).mean() < settings.tolerance:
            break
    if listen and (heard := listen(found.readings, found.chance)).any():
        for _ in range(ROUNDS_WITH_AUDIO):
            crowd.learn(Candidates(problem, found.groups, crowd.model(), heard))
        found = Candidates(problem, found.groups, crowd.model(), heard)
    return _consensus(found, crowd, rounds, bool(converged))


def _consensus(found: Candidates, crowd: Crowd, rounds: int, converged: bool) -> EventConsensus:
    problem, groups = found.problem, found.groups
    order = found.spans.order()
    human = problem.human[groups.mark]
    candidate, mark = np.argsort(order)[groups.group[human]], problem.row[groups.mark[human]]
    links = np.argsort(candidate, kind="stable")
    return EventConsensus(
        candidates=found.spans[order],
        probability=found.chance[found.best][order].round(DECIMALS),
        is_gold=(groups.is_gold | found.denied[found.best])[order],
        link_candidate=candidate[links],
        link_mark=mark[links],
        ratings=crowd.ratings(),
        confusions=crowd.slips.confusions,
        rounds=rounds,
        converged=converged,
        used_audio=bool(np.any(found.heard)),
    )


def _nothing(marking: Marking) -> EventConsensus:
    people, tags, none = marking.n_annotators, marking.n_tags, np.zeros(0, np.int64)
    zeros, unknown = np.zeros(people), np.full(people, np.nan)
    figures = {
        field.name: Figure(unknown, unknown, unknown) for field in fields(Ratings) if field.type is Figure
    }
    figures["tag_hit_rate"] = Figure(*np.full((3, people, tags), np.nan))
    ratings = Ratings(
        marks=zeros.astype(np.int64),
        hours=marking.sections.seconds_heard / 3600,
        events=zeros,
        f1=unknown,
        careless=zeros > 0,
        splits=zeros,
        merges=zeros,
        **figures,
    )
    return EventConsensus(
        Spans.of(), np.zeros(0), none > 0, none, none, ratings, np.zeros((tags, tags)), 0, True
    )
