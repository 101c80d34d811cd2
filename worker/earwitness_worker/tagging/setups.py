"""What each setup teaches a classifier, and what it learns about the annotators."""

import numpy as np

from earwitness_worker.consensus import Consensus, Labelling
from earwitness_worker.tagging.audio_consensus import audio_prior
from earwitness_worker.tagging.campaign import Doubles
from earwitness_worker.tagging.clips.training_set import TrainingSet, evidence
from earwitness_worker.tagging.fitting.objectives import Answers, CrowdLayer, Evidence, Labels, Objective
from earwitness_worker.tagging.fitting.trainers import Fitted, FrozenTrainer, Trainer


def fit(setup: str, data: TrainingSet, trainer: Trainer) -> tuple[Fitted, Labelling]:
    """Return the setup's classifier, and the best estimate of the truth that it has."""
    objective: Objective
    match setup:
        case "baseline":
            mace = data.labels("mace", trainer.progress)
            objective = Labels(np.where(np.isnan(mace.probabilities), np.nan, mace.labels), data.votes.single)
        case "raw":
            objective = Answers(data.votes, data.gold)
        case "weighted":
            objective = Answers(data.votes, data.gold, _competence(data, trainer))
        case "crowd":
            objective = CrowdLayer(data.votes, data.gold)
        case _:
            return _joint(data, trainer)
    truth = data.labels("hierarchical", trainer.progress)
    return trainer.fit(data, objective), truth


def annotator_vectors(data: TrainingSet, truth: Labelling, fitted: Fitted) -> dict[str, Doubles]:
    """Return (the training set's annotators, tags) arrays, NaN where no answer stands behind a figure."""
    if isinstance(fitted.objective, CrowdLayer):
        _, asked = data.votes.rows(fitted.roles.learners[data.votes.clip, 0]).by_annotator
        return {"weight": np.where(asked > 0, fitted.objective.weights(fitted.outcome.candidate), np.nan)}
    if isinstance(truth, Consensus):
        return {"hit_rate": truth.hit_rate.value, "false_alarm_rate": truth.false_alarm_rate.value}
    return {}


def _joint(data: TrainingSet, trainer: Trainer) -> tuple[Fitted, Consensus]:
    """EM on the two-rate layer, with out-of-fold scores in the E step so that no clip confirms itself."""
    single = data.votes.single
    if not (isinstance(trainer, FrozenTrainer) and data.fold.any()):  # a network per fold costs too much
        alone = data.consensus("hierarchical", trainer.progress)
        return trainer.fit(data, Evidence(evidence(alone, single), single)), alone
    heard = evidence(data.labels("hierarchical", trainer.progress), single)
    first = trainer.cross_validate(data, Evidence(heard, single))
    logits = first.outcome.held_out
    truth = data.consensus("hierarchical", trainer.progress, audio_prior(logits, heard, single))
    objective = Evidence(heard, single) if single else Labels(truth.probabilities, single)
    # Targets made from the first fit's scores would flatter weak regularisation, so its choices stay.
    return trainer.fit(data, objective, choices_of=first), truth


def _competence(data: TrainingSet, trainer: Trainer) -> Doubles:
    """MACE's, from the training clips. Someone who answered none of them counts as average."""
    competence = data.without_own_validation().consensus("mace", trainer.progress).competence
    return np.where(np.isnan(competence), np.nanmean(competence), competence)
