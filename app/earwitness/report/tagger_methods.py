"""The methods' sentences about a tagger."""

from collections.abc import Iterator

from earwitness.report.facts import Record, Tagger
from earwitness.wording.figures import count

NETWORKS = {
    "passt": "PaSST (Koutini et al., 2022)",
    "whisper": "the early layers of Whisper's encoder (Radford et al., 2023)",
    "birdnet": "BirdNET 2.4 (Kahl et al., 2021)",
    "mel-cnn": "a small convolutional network trained from scratch (Martín-Morató et al., 2023)",
    "embeddings": "supplied feature vectors",
}
SETUPS = {
    "joint": "all answers, with a hit rate and a false-alarm rate for each annotator and tag",
    "crowd": "each answer, through a crowd layer (Rodrigues and Pereira, 2018; Martín-Morató et al., 2023)",
    "baseline": "MACE's labels (Hovy et al., 2013)",
    "raw": "each answer as a separate example (Martín-Morató et al., 2023)",
    "weighted": "each answer, weighted by MACE's competence (Hovy et al., 2013; Martín-Morató et al., 2023)",
}
REFERENCES = {
    "gold": "gold labels",
    "consensus": "the hierarchical consensus",
    "majority": "majority vote",
    "mace": "MACE's labels",
}


def network(settings: Record) -> str:
    name: str = NETWORKS.get(settings["backbone"], f"the ONNX model {settings['backbone']}")
    if variant := settings.get("variant"):
        name += f", variant {variant}"
    slowdown: int = settings.get("slowdown", 1)
    if slowdown > 1 and settings["backbone"] != "embeddings":
        name += f", with the audio slowed {slowdown} times"
    return name


def sentences(tagger: Tagger) -> Iterator[str]:
    settings, clips = tagger.settings, tagger.clips
    verb = "fine-tuning" if settings["finetune"] else "using"
    yield (
        f"A tagger was trained with Earwitness {tagger.version} (seed {settings['seed']}), "
        f"{verb} {network(settings)}."
    )
    yield f"It learned from {SETUPS[settings['setup']]}."
    if tagger.timed_tags:
        yield f"For {count(tagger.timed_tags, 'tag')} it learned instead from a consensus of the timed marks."
    if tagger.left_out:
        yield f"The answers of {count(tagger.left_out, 'annotator')} were left out."
    if settings.get("use_gold", True):
        yield "Any gold on its training clips overruled their votes."
    sizes = (
        f"{clips.get(split, 0):,} {name}"
        for split, name in (("train", "training"), ("validation", "validation"))
    )
    yield f"There were {', '.join(sizes)} and {count(clips.get('test', 0), 'test clip')}."
    if tagger.scores:
        reference = REFERENCES[tagger.headline["reference"]]
        yield f"It was scored on {tagger.scores['clips']:,} of the test clips, against {reference}."
