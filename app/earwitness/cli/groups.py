"""Options that several commands share. A command takes each group as one parameter."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Parameter
from typing import Annotated, Any

from typer import Option

from earwitness.choices import Precision
from earwitness.cli.arguments import Exclude, Seed, UseGold
from earwitness.formats.options import ReadOptions, declared


@dataclass
class Group:
    def given(self) -> dict[str, Any]:
        """What is left out takes the service's default."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass
class Fitting(Group):
    exclude: Exclude = None
    use_gold: UseGold = True
    variant: Annotated[str | None, Option(help="Which of PaSST's official checkpoints to use.")] = None
    precision: Annotated[Precision, Option(help="auto is the fastest here; fp32 is exact.")] = "auto"
    seed: Seed = 0


@dataclass
class Training(Fitting):
    epochs: Annotated[int | None, Option(help="At most this many. Validation clips pick the best.")] = None
    learning_rate: Annotated[float | None, Option(show_default="by the backbone")] = None
    batch_size: Annotated[int | None, Option(show_default="by the backbone")] = None
    threshold: Annotated[float | None, Option(help="One for all tags.", show_default="chosen per tag")] = None


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer reads options from a signature, so give it one with each group's fields in the group's place."""
    own = inspect.signature(command).parameters
    groups = {
        name: _parameters(each.annotation) for name, each in own.items() if is_dataclass(each.annotation)
    }
    options = [
        option.replace(kind=option.KEYWORD_ONLY) for name in own for option in groups.get(name, [own[name]])
    ]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, members in groups.items():
            given = {each.name: value for each in members if (value := values.pop(each.name)) is not None}
            values[name] = own[name].annotation(**given)
        command(**values)

    run.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    run.__annotations__ = {option.name: option.annotation for option in options}
    return run


def _parameters(group: Any) -> list[Parameter]:
    if not issubclass(group, ReadOptions):
        return list(inspect.signature(group).parameters.values())
    flags = []
    for name, declared_type, option in declared(group):
        is_list = declared_type == Sequence[str]
        kind, default = (list[str] | None, None) if is_list else (declared_type, option.default)
        names = [flag_of(name)] if kind is bool else []  # with no --no- form
        flag: Any = Annotated[kind, Option(*names, help=option.description)]
        if name != "kind" or group is not ReadOptions:  # a command that stores nothing reads only votes
            flags.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=flag))
    return flags


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")
