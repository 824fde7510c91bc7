"""The slash commands. Typing one is itself an explicit request."""

from typing import Literal, NamedTuple

from domain.chat.grammar import Topic
from domain.work import Work


class Slash(NamedTuple):
    description: str
    reads: Topic = "status"
    work: Work | None = None
    """It has this tried again, if the project is parked on it."""
    special: Literal["new", "release", "confirm"] | None = None
    hint: str = ""


SLASHES: dict[str, Slash] = {
    "help": Slash("List the commands", "help"),
    "new": Slash("Start a project from a name", special="new", hint="NAME"),
    "list": Slash("List your projects", "list"),
    "status": Slash("Say where the project stands"),
    "survey": Slash("Request the literature survey", "survey", "survey"),
    "ideas": Slash("Show the proposed ideas", "ideas"),
    "gates": Slash("Show the open gate", "gates"),
    "jobs": Slash("Count the jobs", "jobs"),
    "reproduce": Slash("Request the baseline's runs", "jobs", "jobs"),
    "contract": Slash("Show the contract", "contract"),
    "run": Slash("Request the contract's jobs", "jobs", "jobs"),
    "evidence": Slash("Count the accepted runs", "evidence"),
    "claims": Slash("Show the verdicts", "claims"),
    "write": Slash("Request the manuscript", work="manuscript"),
    "review": Slash("Request its review", work="review"),
    "release-bundle": Slash("Request the bundle", work="bundle"),
    "release": Slash("Request the release gate", special="release"),
}
CONSOLE_SLASHES = SLASHES | {"confirm-brief": Slash("Confirm the brief", special="confirm")}
