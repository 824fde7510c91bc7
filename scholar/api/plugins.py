"""Routes for the plugin of a chat host such as DSH: its skills, model and conversation's events."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, Query
from pydantic import Field

from activities.agents.skills import Skill, all_skills
from activities.harness import orders
from activities.settings.teams import TeamSettings
from activities.teams.discovery import discover
from activities.teams.loading import load_team
from domain.chat.links import conversation_id
from domain.core.errors import ScholarError
from domain.core.values import Value
from domain.process.rules.guards import authorise
from domain.sessions.commands import ForwardActs
from domain.sessions.hosts import HostAct
from domain.study.sites import without_paths
from domain.teams.skills import skill_text
from scholar.api.chat import Chat
from scholar.api.service import AnyCaller, RequestBody
from scholar.api.tools import root_of

router = APIRouter(prefix="/host", tags=["hosts"])

Word = Annotated[str, Query(max_length=200)]


class ModelChoice(Value):
    id: str | None
    """The profile's model of that name. With none, the profile's own choice stands."""
    note: str


class ForwardedActs(RequestBody):
    acts: tuple[HostAct, ...] = Field(default=(), max_length=500)


class ForwardResult(Value):
    project: str | None
    """The linked project. With none, nothing was kept."""


@router.get("/skills")
def skills(
    call: AnyCaller, scholar_root: Annotated[str | None, Header(max_length=12_000)] = None
) -> list[Skill]:
    """The packaged skills and, for a token with a root, each team there as `experts-NAME`."""
    binding, settings = call.token.binding, call.installation.settings.teams
    if binding is None or binding.root is None:
        return list(all_skills())
    root = root_of(binding, scholar_root) or binding.root
    teams = discover(Path(root.folder), settings, root.dsh_home)
    named = (name for name in teams if all(part.isalnum() for part in name.split("-")))
    usable = (name for name in named if name.isascii() and name == name.lower())
    return [*all_skills(), *(_team(name, teams[name][0].folder, settings) for name in usable)]


@router.get("/model")
def model(call: AnyCaller, name: Word = "", effort: Word = "") -> ModelChoice:
    """Which model a harness run gets, when it is asked for in a session that uses `name`."""
    services = call.service.services()
    id = next((id for id, known in services.models.items() if known.name == name), None)
    if id:
        note = f"The run uses this session's model, {name}."
    else:
        instead = set(
            orders.plan(call.installation, services, orders.TreeOptions()).models.values()
        )
        note = f"Durable Scholar's profile lacks this session's model, {name}. "
        note += f"The run uses {', '.join(sorted(instead))}." if instead else "It has no other."
    if effort:
        note += f" The session's effort, {effort}, is not carried over."
    return ModelChoice(id=id, note=note)


@router.post("/events")
def events(call: AnyCaller, chat: Chat, forwarded: ForwardedActs) -> ForwardResult:
    """Adds a linked conversation's acts to its project's session trajectory, each of them once."""
    if not chat.key or (p := chat.project()) is None:
        return ForwardResult(project=None)
    authorise(p, call.actor, "run")
    node = f"conversation-{conversation_id(call.actor.name, chat.key)[:12]}"
    command = ForwardActs(conversation=node, acts=forwarded.acts)
    call.installation.tell_session(p.id, command, call.actor)
    return ForwardResult(project=p.id)


def _team(name: str, folder: Path, settings: TeamSettings) -> Skill:
    try:
        team = load_team(folder, settings)
    except ScholarError as error:
        said = f"The expert team {name} is unavailable."
        text = f"{said} Say so, and do not act it out.\n\n{without_paths(str(error))}"
        return Skill(name=f"experts-{name}", description=said, text=text)
    text = skill_text(team, start=f'the tool `team_review` (`"team": "{name}"`)')
    return Skill(name=f"experts-{name}", description=team.manifest.description, text=text)
