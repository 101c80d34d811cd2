"""What each setup teaches a classifier, and what it learns about the annotators."""

import numpy as np

from earwitness_worker.consensus import Consensus
from earwitness_worker.tagging.campaign import Doubles
from earwitness_worker.tagging.informed import audio_prior
from earwitness_worker.tagging.lesson import Lesson, evidence
from earwitness_worker.tagging.objectives import Answers, CrowdLayer, Evidence, Labels, Objective
from earwitness_worker.tagging.shared_mistakes import allow_for_shared_mistakes
from earwitness_worker.tagging.sources import Fitted, Frozen, Source


def prepare(setup: str, lesson: Lesson, source: Source) -> tuple[Objective, Consensus]:
    """Return the setup's objective, and the best estimate of the truth that it has."""
    single, progress = lesson.votes.single, source.progress
    truth = lesson.consensus("hierarchical", progress)
    match setup:
        case "baseline":
            mace = lesson.consensus("mace", progress)
            return Labels(np.where(np.isnan(mace.probabilities), np.nan, mace.labels), single), truth
        case "raw":
            return Answers(lesson.votes, lesson.gold), truth
        case "weighted":
            return Answers(lesson.votes, lesson.gold, _competence(lesson, source)), truth
        case "crowd":
            return CrowdLayer(lesson.votes, lesson.gold), truth
    return _joint(lesson, source, truth)


def annotator_vectors(setup: str, lesson: Lesson, truth: Consensus, fitted: Fitted) -> dict[str, Doubles]:
    """Return (the lesson's annotators, tags) arrays, NaN where no answer stands behind a figure."""
    if isinstance(fitted.objective, CrowdLayer):
        _, asked = lesson.votes.rows(fitted.roles.learners[lesson.votes.clip, 0]).by_annotator
        return {"weight": np.where(asked > 0, fitted.objective.weights(fitted.outcome.candidate), np.nan)}
    if setup == "joint":
        return {"hit_rate": truth.hit_rate.value, "false_alarm_rate": truth.false_alarm_rate.value}
    return {}


def _joint(lesson: Lesson, source: Source, alone: Consensus) -> tuple[Objective, Consensus]:
    """EM on the two-rate layer, with out-of-fold scores in the E step so that no clip confirms itself."""
    single = lesson.votes.single
    heard = evidence(alone, single)
    if not isinstance(source, Frozen) or not lesson.fold.any():  # a network per fold would cost too much
        return Evidence(heard, single), alone
    logits = source.out_of_fold(lesson, Evidence(heard, single))
    truth = lesson.consensus("hierarchical", source.progress, audio_prior(logits, heard, single))
    if single:
        return Evidence(allow_for_shared_mistakes(logits, heard, alone.is_gold), single), truth
    return Labels(truth.probabilities, single), truth


def _competence(lesson: Lesson, source: Source) -> Doubles:
    """MACE's, from the training clips. Someone who answered none of them counts as average."""
    competence = lesson.without_own_validation().consensus("mace", source.progress).competence
    return np.where(np.isnan(competence), np.nanmean(competence), competence)
