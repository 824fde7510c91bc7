"""The slash commands. Typing one is itself an explicit request."""

from typing import Literal, NamedTuple

from domain.chat.grammar import ChatTopic
from domain.process.work import Work


class SlashCommand(NamedTuple):
    description: str
    reads: ChatTopic = "status"
    work: Work | None = None
    """The work that the command retries, if the project is parked on it."""
    special: Literal["new", "release", "confirm"] | None = None
    hint: str = ""


SLASH_COMMANDS: dict[str, SlashCommand] = {
    "help": SlashCommand("List the commands", "help"),
    "new": SlashCommand("Start a project from a name", special="new", hint="NAME"),
    "list": SlashCommand("List your projects", "list"),
    "status": SlashCommand("Say where the project stands"),
    "survey": SlashCommand("Request the literature survey", "survey", "survey"),
    "ideas": SlashCommand("Show the proposed ideas", "ideas"),
    "gates": SlashCommand("Show the open gate", "gates"),
    "jobs": SlashCommand("Count the jobs", "jobs"),
    "reproduce": SlashCommand("Request the baseline's runs", "jobs", "jobs"),
    "contract": SlashCommand("Show the contract", "contract"),
    "run": SlashCommand("Request the contract's jobs", "jobs", "jobs"),
    "evidence": SlashCommand("Count the accepted runs", "evidence"),
    "claims": SlashCommand("Show the verdicts", "claims"),
    "write": SlashCommand("Request the manuscript", work="manuscript"),
    "review": SlashCommand("Request its review", work="review"),
    "release-bundle": SlashCommand("Request the bundle", work="bundle"),
    "release": SlashCommand("Request the release gate", special="release"),
}
CONSOLE_SLASH_COMMANDS = SLASH_COMMANDS | {
    "confirm-brief": SlashCommand("Confirm the brief", special="confirm")
}
