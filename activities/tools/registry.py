"""Which role has which tools. The API, and through it every host, goes by this table."""

from activities.engineering.hosts import call_in_workspace
from activities.tools import (
    claims,
    direction,
    engineering,
    experiments,
    ideas,
    intake,
    literature,
    manuscript,
)
from activities.tools.checks import CHECK_TOOLS
from activities.tools.entry import DSH_SCHOLAR, TEAM_REVIEW
from activities.tools.harness_runs import HARNESS_TOOLS
from activities.tools.tool import AnyTool, Scene
from activities.tools.workspace import WORKSPACE_TOOLS
from domain.errors import Code, ScholarError
from domain.values import Value

_LITERATURE = (
    literature.LITERATURE_SEARCH,
    literature.PAPER_RESOLVE,
    literature.CORPUS_SNAPSHOT,
    literature.PASSAGE_LOOKUP,
)
_ENGINEERING = (
    *WORKSPACE_TOOLS,
    engineering.BASELINE_PREPARE,
    engineering.TEST_RUN,
    engineering.BASELINE_VERIFY,
)
_EVERYDAY = (*CHECK_TOOLS, TEAM_REVIEW, *HARNESS_TOOLS)

ROLES: dict[str, tuple[AnyTool, ...]] = {
    "director": (*direction.TOOLS, *intake.TOOLS, *_EVERYDAY),
    "assistant": _EVERYDAY,
    "scholar": _LITERATURE,
    "curator": _LITERATURE,
    "panel": ideas.TOOLS,
    "engineer": _ENGINEERING,
    "architect": (engineering.EXPERIMENT_REGISTER, *experiments.TOOLS),
    "operator": (engineering.EXPERIMENT_REGISTER, *experiments.TOOLS),
    "statistician": claims.TOOLS,
    "writer": manuscript.TOOLS,
    "reviewer": manuscript.TOOLS,
}


def tools_of(role: str) -> tuple[AnyTool, ...]:
    return (DSH_SCHOLAR, *ROLES[role]) if role in ROLES else ()


def tool_of(role: str, name: str) -> AnyTool:
    tools = {tool.name: tool for tool in tools_of(role)}
    if name not in tools:
        theirs = ", ".join(tools) or "none"
        raise ScholarError(
            Code.FORBIDDEN, f"the role {role} has no tool {name!r:.80}. Its tools: {theirs}."
        )
    return tools[name]


def call_for_host(tool: AnyTool, scene: Scene, arguments: object, key: str) -> Value:
    if tool in (*_ENGINEERING, engineering.EXPERIMENT_REGISTER):
        return call_in_workspace(tool, scene, arguments, key)
    result: Value = tool.call(scene, arguments)
    return result
