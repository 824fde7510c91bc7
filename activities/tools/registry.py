"""Which role has which tools. Our own agents, the API and every host go by this table."""

from activities.tools import claims, direction, experiments, intake, manuscript
from activities.tools.tool import AnyTool
from domain.errors import Code, ScholarError

ROLES: dict[str, tuple[AnyTool, ...]] = {
    "director": (*direction.TOOLS, *intake.TOOLS),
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
