"""Which of a model's test scores come first, and what a reader must know about them."""

from collections.abc import Mapping

from earwitness import replies
from earwitness.choices import Reference

NAMES = {"gold": "gold", "consensus": "the consensus", "majority": "majority vote", "mace": "MACE labels"}
FEWEST_CLIPS = 30
FEWEST_CASES, FEWEST_PER_TAG = 10, 5  # of a tag being there, and as many of its absence
_NAMED_TAGS = 8
_SKEWS = {
    "majority": "Majority vote misses sounds that few annotators notice, so precision can read too low.",
    "mace": "MACE gives a rare tag to many clips that lack it, so recall can read far too low.",
}

Tested = Mapping[Reference, replies.Metrics]  # the scores on the test clips, by reference


def of(tested: Tested) -> replies.Headline:
    """The figures are None where there are too few clips to tell."""
    found = lead(tested)
    scores = tested[found["reference"]] if found["enough_clips"] else None
    f1, mean = (scores["macro"]["f1"], scores["map"]["value"]) if scores else (None, None)
    return {**found, "macro_f1": f1, "map": mean}


def lead(tested: Tested) -> replies.Lead:
    reference = leading(tested)
    scores = tested.get(reference)
    return {
        "reference": reference,
        "clips": scores["clips"] if scores else 0,
        "enough_clips": bool(scores and enough(scores)),
        "warnings": warnings(tested, reference),
    }


def leading(tested: Tested) -> Reference:
    """Gold where there is enough, and else the default consensus, or majority vote if a model lacks that."""
    crowd: Reference = "majority" if "majority" in tested and "consensus" not in tested else "consensus"
    gold, votes = tested.get("gold"), tested.get(crowd)
    if not gold or not votes:
        return "gold" if gold else crowd
    if enough(gold):
        scored, known = (sum(map(bool, _cases(scores).values())) for scores in (gold, votes))
        return "gold" if 2 * scored >= known else crowd
    return crowd if enough(votes) or votes["clips"] > gold["clips"] else "gold"


def enough(scores: replies.Metrics) -> bool:
    return scores["clips"] >= FEWEST_CLIPS and sum(_cases(scores).values()) >= FEWEST_CASES


def warnings(tested: Tested, reference: Reference) -> list[str]:
    if not tested:
        return ["There were no test clips to score on."]
    if reference not in tested:
        return [f"No test clip was scored against {NAMES[reference]}."]
    found, scores = [], tested[reference]
    if scores["clips"] < FEWEST_CLIPS:
        found.append(
            f"Too few test clips to tell: {scores['clips']} scored against {NAMES[reference]}, and it takes "
            f"{FEWEST_CLIPS}. Add clips, or mark more as test."
        )
    elif not enough(scores):
        found.append("Too few test clips to tell: hardly any have a tag that others are known to lack.")
    elif rare := [tag for tag, cases in _cases(scores).items() if cases < FEWEST_PER_TAG]:
        more = f" and {len(rare) - _NAMED_TAGS:,} more" if len(rare) > _NAMED_TAGS else ""
        found.append(
            f"Some tags are in, or missing from, fewer than {FEWEST_PER_TAG} test clips, so their scores say "
            f"little: {', '.join(rare[:_NAMED_TAGS])}{more}."
        )
    if reference in _SKEWS:
        advice = "" if "consensus" in tested else " Train again for scores against the default consensus."
        found.append(_SKEWS[reference] + advice)
    return found


def _cases(scores: replies.Metrics) -> dict[str, int]:
    """Per tag, the clips with it or those without it, whichever are fewer. Not every model counts those."""
    return {
        tag: min(each["positives"], scores["clips"] - each["positives"] if lacking is None else lacking)
        for tag, each in scores["tags"].items()
        for lacking in [each.get("negatives")]
    }
