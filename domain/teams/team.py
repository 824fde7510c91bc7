"""A team is data: its `team.json`, and the text of the files that it names."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from domain.core.fields import first_duplicate
from domain.core.values import Value

# These two belong to the format, which other programs read too.
MOST_EXPERTS = 8
LONGEST_DESCRIPTION = 500

Priority = Literal["P0", "P1", "P2"]
Language = Literal["zh", "en"]


def is_kebab(text: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", text))


def _kebab(text: str) -> str:
    if not is_kebab(text):
        raise ValueError(
            f"{text!r:.60} is not kebab-case. Use lower-case letters, digits and single hyphens."
        )
    return text


def _inline(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank.")
    if "|" in text or text.splitlines() != [text]:
        raise ValueError("it is shown in a table, so write one line with no `|`.")
    return text.strip()


def _check_description_length(text: str) -> str:
    if len(text) > LONGEST_DESCRIPTION:
        raise ValueError(f"it has {len(text):,} characters, and may have {LONGEST_DESCRIPTION}.")
    return text


def _relative(path: str) -> str:
    if not path.strip():
        raise ValueError("it is blank.")
    if "\0" in path:
        raise ValueError("a path cannot hold a NUL character.")
    if re.match(r"[/\\]|[A-Za-z]:", path):
        raise ValueError('give a path inside the team\'s folder, such as "experts/lead.md".')
    return path


def _check_expert_count(experts: object) -> object:
    if isinstance(experts, list) and not 1 <= len(experts) <= MOST_EXPERTS:
        raise ValueError(f"a team has 1 to {MOST_EXPERTS} experts, not {len(experts)}.")
    return experts


def _null_is(default: object) -> BeforeValidator:
    return BeforeValidator(lambda value: default if value is None else value)


# The constraint makes pydantic refuse half of a surrogate pair, which JSON can spell.
_Unicode = Annotated[str, StringConstraints(min_length=1)]
Kebab = Annotated[_Unicode, AfterValidator(_kebab)]
Inline = Annotated[_Unicode, AfterValidator(_inline)]


class _ManifestPart(Value):
    model_config = ConfigDict(serialize_by_alias=True)


class Expert(_ManifestPart):
    id: Kebab
    role: Literal["coordinator", "specialist"] = "specialist"
    card: Annotated[_Unicode, AfterValidator(_relative)]
    model_hint: Inline | None = Field(default=None, alias="modelHint")


class ExpertRoute(_ManifestPart):
    """An escalation that the team allows."""

    source: Kebab = Field(alias="from")
    target: Kebab = Field(alias="to")
    when: Inline
    priority: Priority


class TeamManifest(_ManifestPart):
    name: Kebab
    description: Annotated[Inline, AfterValidator(_check_description_length)]
    when_to_use: Inline | None = Field(default=None, alias="whenToUse")
    workflow: Literal["review"]
    language: Annotated[Language, _null_is("zh")] = Field(default="zh", alias="reportLanguage")
    experts: Annotated[tuple[Expert, ...], BeforeValidator(_check_expert_count)]
    escalations: Annotated[tuple[ExpertRoute, ...], _null_is(())] = ()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        ids = [expert.id for expert in self.experts]
        if twice := first_duplicate(ids):
            last = len(ids) - ids[::-1].index(str(twice))
            raise ValueError(f"`experts[{last}].id`: `{twice}` is given twice.")
        if (leads := sum(expert.role == "coordinator" for expert in self.experts)) != 1:
            raise ValueError(f'`experts`: exactly one has the `role` "coordinator", not {leads}.')
        for number, route in enumerate(self.escalations, 1):
            for key, id in (("from", route.source), ("to", route.target)):
                if id not in ids:
                    raise ValueError(
                        f"`escalations[{number}].{key}`: `{id}` is not one of the experts, "
                        f"who are {', '.join(ids)}."
                    )
            if route.source == route.target:
                raise ValueError(f"`escalations[{number}].to`: it must differ from `from`.")
        return self


class Team(Value):
    """An expert team with the text of its files. It does not say where it was found."""

    manifest: TeamManifest
    cards: dict[str, str]
    """The text of each expert's card, by the expert's id."""
    conventions: str = ""
    """The text of `TEAM.md`."""

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def lead(self) -> Expert:
        return next(expert for expert in self.manifest.experts if expert.role == "coordinator")

    @property
    def specialists(self) -> tuple[Expert, ...]:
        return tuple(expert for expert in self.manifest.experts if expert.role == "specialist")

    def routes_from(self, id: str) -> dict[int, ExpertRoute]:
        """An expert's escalation routes, by their place in `escalations`, counted from 1."""
        numbered = enumerate(self.manifest.escalations, 1)
        return {number: route for number, route in numbered if route.source == id}
