"""Which role has which tools. The API, and through it every host, goes by this table."""

from activities.tools import claims, direction, experiments, ideas, intake, literature, manuscript
from activities.tools.checks import CHECK_TOOLS
from activities.tools.tool import AnyTool
from domain.errors import Code, ScholarError

_LITERATURE = (
    literature.LITERATURE_SEARCH,
    literature.PAPER_RESOLVE,
    literature.CORPUS_SNAPSHOT,
    literature.PASSAGE_LOOKUP,
)

ROLES: dict[str, tuple[AnyTool, ...]] = {
    "director": (*direction.TOOLS, *intake.TOOLS, *CHECK_TOOLS),
    "scholar": _LITERATURE,
    "curator": _LITERATURE,
    "panel": ideas.TOOLS,
    "architect": experiments.TOOLS,
    "operator": experiments.TOOLS,
    "statistician": claims.TOOLS,
    "writer": manuscript.TOOLS,
    "reviewer": manuscript.TOOLS,
}


def tools_of(role: str) -> tuple[AnyTool, ...]:
    return ROLES.get(role, ())


def tool_of(role: str, name: str) -> AnyTool:
    tools = {tool.name: tool for tool in tools_of(role)}
    if name not in tools:
        theirs = ", ".join(tools) or "none"
        raise ScholarError(
            Code.FORBIDDEN, f"the role {role} has no tool {name!r:.80}. Its tools: {theirs}."
        )
    return tools[name]
