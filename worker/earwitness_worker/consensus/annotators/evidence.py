"""The numbers behind a flag, and the sentence that they make."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

Flag = Literal["copying", "changed", "always-no", "tick-everything", "same-answer", "careless"]

SENTENCES: dict[Flag, str] = {
    "copying": (
        "On {clips:,.0f} clips shared within a group of {accounts:,.0f} accounts, the rest of the group "
        "repeated {group_repeats:.0%} of their ticks and other people {others_repeat:.0%}, while other "
        "people repeated {crowd_repeats:.0%} of one another's."
    ),
    "changed": (
        "In their first {earlier_answers:,.0f} answers they ticked {earlier_hit_rate:.0%} of the tags that "
        "were present and {earlier_false_alarm_rate:.0%} of those that were absent, and in the "
        "{answers:,.0f} since{when}, {hit_rate:.0%} and {false_alarm_rate:.0%}, against the crowd's "
        "{crowd_hit_rate:.0%} and {crowd_false_alarm_rate:.0%}."
    ),
    "always-no": (
        "In {answers:,.0f} answers they ticked {ticks:,.0f} of {votes:,.0f} tags, "
        "where the crowd would have ticked about {crowd_ticks:,.0f}."
    ),
    "same-answer": (
        "They answered {tags} on {same:,.0f} of {answers:,.0f} clips, "
        "where the crowd would have ticked that on about {crowd_ticks:,.0f}."
    ),
    "careless": (
        "In {answers:,.0f} answers they ticked {hit_rate:.0%} of the tags that were present and "
        "{false_alarm_rate:.0%} of those that were absent, against the crowd's {crowd_hit_rate:.0%} and "
        "{crowd_false_alarm_rate:.0%}."
    ),
}
SENTENCES["tick-everything"] = SENTENCES["always-no"]


@dataclass(frozen=True)
class Evidence:
    """Why one annotator has one flag. It holds only plain values, so `asdict` of it is ready for JSON."""

    flag: Flag
    figures: dict[str, float]  # those that the flag's sentence names
    tags: list[int] = field(default_factory=list)  # the answer, for `same-answer`

    def sentence(self, tag_names: Sequence[object], when: str = "") -> str:
        """`when` is the annotator's `changed_at` in words, such as "3 May 2026"."""
        tags = " and ".join(str(tag_names[tag]) for tag in self.tags)
        return SENTENCES[self.flag].format(**self.figures, tags=tags, when=f" {when}".rstrip())
