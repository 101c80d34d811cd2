"""Labels and annotator reliability from votes: arrays in, arrays out."""

from earwitness_worker.consensus.agreement import Health, health
from earwitness_worker.consensus.annotators.evidence import Evidence, Flag
from earwitness_worker.consensus.annotators.screening import count_copies_once
from earwitness_worker.consensus.columns import Campaign, from_columns
from earwitness_worker.consensus.comparison import compare_methods
from earwitness_worker.consensus.fitting import METHODS, fit, fit_labels
from earwitness_worker.consensus.hierarchical import Hyperparameters
from earwitness_worker.consensus.planning import Plan, plan_answers
from earwitness_worker.consensus.result import Consensus, Convergence, Copied, Labelling, Rate
from earwitness_worker.consensus.review import Mistakes, mistakes, review_list
from earwitness_worker.consensus.votes import NO, NOT_ASKED, YES, Votes

__all__ = [
    "METHODS",
    "NO",
    "NOT_ASKED",
    "YES",
    "Campaign",
    "Consensus",
    "Convergence",
    "Copied",
    "Evidence",
    "Flag",
    "Health",
    "Hyperparameters",
    "Labelling",
    "Mistakes",
    "Plan",
    "Rate",
    "Votes",
    "compare_methods",
    "count_copies_once",
    "fit",
    "fit_labels",
    "from_columns",
    "health",
    "mistakes",
    "plan_answers",
    "review_list",
]
