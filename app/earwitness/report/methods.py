"""The methods, in plain text for a paper. They state what ran, and hold no name that a user gave."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import NamedTuple

from earwitness.replies import Coefficient
from earwitness.report import references, tagger_methods
from earwitness.report.facts import Facts, Run
from earwitness.wording.figures import count, figure

MACE_DEFAULTS = {"variational": True, "restarts": 10, "iterations": 50, "alpha": 0.5, "beta": 0.5}


class Methods(NamedTuple):
    paragraphs: list[str]
    references: list[str]


def write(facts: Facts, *, with_pairs: bool = False) -> Methods:
    parts = [
        [*_campaign(facts), *_agreement(facts, with_pairs)],
        [*_consensus(facts, facts.run), *_comparison(facts)] if facts.run else [],
        list(tagger_methods.sentences(facts.tagger)) if facts.tagger else [],
    ]
    paragraphs = [" ".join(sentences) for sentences in parts if sentences]
    return Methods(paragraphs, references.cited_in(" ".join(paragraphs)))


def _campaign(facts: Facts) -> Iterator[str]:
    choice = "one" if facts.single else "any"
    counts, tags = facts.counts, count(len(facts.agreement["tags"]), "tag")
    yield (
        f"The campaign has {count(counts['clips'], 'clip')} and {count(counts['annotations'], 'answer')} "
        f"from {count(counts['annotators'], 'annotator')}, who chose {choice} of {tags}."
    )
    if facts.run and facts.run.left_out:
        yield f"That is after leaving out all answers of {count(facts.run.left_out, 'further annotator')}."
    if facts.run and facts.run.left_out_rounds:
        yield f"Annotators' single rounds were left out in {count(facts.run.left_out_rounds, 'case')}."
    if facts.run and facts.run.tree:
        yield (
            "The tags form a tree. A tick counted for a tag's ancestors and a no for its descendants, and a "
            "tick on a parent alone was no vote on its children."
        )


def _agreement(facts: Facts, with_pairs: bool) -> Iterator[str]:
    found = facts.agreement["overall"]
    if not found["items"]:
        yield "No clip has two votes on one tag, so agreement could not be measured."
        return
    items = count(found["items"], "clip" if facts.single else "clip-tag pair")
    yield (
        f"On the {items} with two or more votes{' at the time of writing' * facts.agreement_is_later}, raw "
        f"agreement was {_interval(found['raw'])}, Krippendorff's alpha {_interval(found['alpha'])}, "
        f"Fleiss's kappa {_interval(found['kappa'])} and Gwet's AC1 {_interval(found['ac1'])} "
        "(Krippendorff, 2004; Fleiss, 1971; Gwet, 2008)."
    )
    yield (
        "The 95% intervals use linearised variances (Gwet, 2014) with the clip as the sampling unit, and "
        f"were computed with Earwitness {version('earwitness')}."
    )
    if with_pairs:
        yield "For pairs of annotators, kappa is Cohen's (Cohen, 1960)."


def _interval(found: Coefficient) -> str:
    if found["value"] is None:
        return "undefined"
    reach = f" [{figure(found['low'])}, {figure(found['high'])}]"
    return figure(found["value"]) + reach * (found["low"] is not None)


def _consensus(facts: Facts, run: Run) -> Iterator[str]:
    release = f"Earwitness {run.version}" if run.version else "an earlier release of Earwitness"
    yield f"Labels were inferred with {release}, by {_method(facts, run)}."
    if fit := run.convergence:
        ending = "converged in" if fit["converged"] else "had not converged after"
        yield f"The fit {ending} {count(fit['rounds'], 'round')}."
    if run.method == "hierarchical" and run.version:
        yield (
            "Any accounts found to copy one another were counted once, and anyone whose quality changed was "
            "weighed by period."
        )
    if run.backbone:
        yield (
            f"The audio was allowed to inform the labels through {tagger_methods.network(run.backbone)}, "
            "where its scores on held-out clips helped to predict the answers."
        )
    if run.timed:
        yield (
            "Timed marks were joined into events by a model of each annotator's misses, inventions, wrong "
            "tags and edges, and a candidate with a probability of 0.5 or more was accepted."
        )
        if run.method == "hierarchical":
            yield "Where the answers were timed, the labels follow from those events."
    if facts.single:
        yield "A clip's label is its likeliest tag."
    elif run.method != "any":
        yield "A tag is a label where its probability is above 0.5."
    if run.gold_clips is None:
        yield "Any gold labels were held fixed." if run.use_gold else "No gold labels were used."
    elif run.gold_clips:
        use = "were held fixed in" if run.use_gold else "played no part in"
        yield f"Gold labels on {count(run.gold_clips, 'clip')} {use} the fit."
    else:
        yield "There were no gold labels."


def _method(facts: Facts, run: Run) -> str:
    errors = "a confusion matrix" if facts.single else "a hit rate and a false-alarm rate for each tag"
    if run.method == "hierarchical":
        hard = ", and lets a clip be hard for everyone" * bool(run.version)
        return (
            "a hierarchical Bayesian extension of the Dawid-Skene model (Dawid and Skene, 1979). It gives "
            f"each annotator {errors}, drawn towards the crowd's{hard}"
        )
    if run.method == "dawid-skene":
        return f"the Dawid-Skene model (Dawid and Skene, 1979), which gives each annotator {errors}"
    if run.method == "mace":
        return _mace(facts, run)
    if run.method == "any" and not facts.single:
        return "accepting each tag that at least one annotator ticked"
    return "majority vote, with the share of votes as the probability"


def _mace(facts: Facts, run: Run) -> str:
    given = MACE_DEFAULTS | dict(run.options)
    how = f"variational Bayes with a Beta({given['alpha']:g}, {given['beta']:g}) prior"
    if not given["variational"]:
        how = "plain EM" + (f" with a smoothing of {given['smoothing']:g}" if "smoothing" in given else "")
    if priors := run.options.get("label_priors"):
        how += f" and label priors of {', '.join(f'{prior:g}' for prior in priors)}"
    items = "" if facts.single else ", with each tag of each clip as a yes-or-no item"
    return (
        f"MACE (Hovy et al., 2013){items}. It was fitted by {how}, from "
        f"{count(int(given['restarts']), 'random start')} of "
        f"{count(int(given['iterations']), 'iteration')} (seed {run.seed})"
    )


def _comparison(facts: Facts) -> Iterator[str]:
    if found := facts.comparison:
        how = "with no gold in any fit" if found.folds == 1 else f"by {found.folds}-fold cross-validation"
        yield (
            f"Five methods were compared, with their default settings and on the votes alone, "
            f"against {count(found.labels, 'gold label')} on {count(found.clips, 'clip')}, {how}."
        )
        yield (
            "They were the hierarchical model, MACE (Hovy et al., 2013), Dawid-Skene "
            "(Dawid and Skene, 1979), majority vote, and accepting any tick."
        )
