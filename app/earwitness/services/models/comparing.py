"""Comparing models that were trained apart, by their scores against one reference."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from earwitness import replies
from earwitness.choices import Reference
from earwitness.services.models import headline
from earwitness.services.models.headline import Tested

CLEARLY_WORSE = 0.05  # of macro F1
FAR_WORSE, FEWEST_CLIPS = 0.25, 10  # such a gap shows even on too few clips to give either model a score


def shared_reference(models: Iterable[Tested]) -> Reference:
    """The one that scores most of them on enough clips. Of equals, the one that most of them lead with."""
    scored, leads = Counter[Reference](), Counter[Reference]()
    for tested in models:
        scored.update(name for name, scores in tested.items() if headline.enough(scores))
        leads[headline.leading(tested)] += 1
    # Majority vote and MACE are skewed, and serve only where some model leads with them.
    return max(leads, key=lambda name: (scored[name], leads[name]), default="consensus")


def shortfall(tested: Tested, earlier: Tested) -> replies.Shortfall | None:
    """None unless the model is clearly worse than the earlier one, on the tags that both were scored on."""
    reference = shared_reference([earlier, tested])
    pair = [each[reference] for each in (tested, earlier) if reference in each]
    if len(pair) < 2 or min(scores["clips"] for scores in pair) < FEWEST_CLIPS:
        return None
    new, old = ({tag: each["f1"] or 0 for tag, each in s["tags"].items() if each["positives"]} for s in pair)
    if not (shared := [tag for tag in new if tag in old]):
        return None
    f1, before = (fmean(scores[tag] for tag in shared) for scores in (new, old))
    if before - f1 <= (CLEARLY_WORSE if all(map(headline.enough, pair)) else FAR_WORSE):
        return None
    return {"reference": reference, "macro_f1": f1, "earlier_macro_f1": before}
