"""The tools that each role has in an MCP host or DSH, and how such a call reaches one."""

from importlib import import_module

from activities.agents.tools import engineering
from activities.agents.tools.entry import DSH_SCHOLAR
from activities.agents.tools.mcp_workspace import call_in_workspace
from activities.agents.tools.tool import AnyTool, ToolContext
from activities.roles import ROLES
from domain.core.errors import Code, ScholarError
from domain.core.values import Value

TOOLSETS: dict[str, tuple[AnyTool, ...]] = {
    role.name: tuple(
        tool
        for name in role.tools
        for tool in import_module(name if "." in name else f"activities.agents.tools.{name}").TOOLS
    )
    for role in ROLES
    if role.tools
}


def tools_of(role: str) -> tuple[AnyTool, ...]:
    return (DSH_SCHOLAR, *TOOLSETS[role]) if role in TOOLSETS else ()


def tool_of(role: str, name: str) -> AnyTool:
    tools = {tool.name: tool for tool in tools_of(role)}
    if name not in tools:
        theirs = ", ".join(tools) or "none"
        raise ScholarError(
            Code.FORBIDDEN, f"the role {role} has no tool {name!r:.80}. Its tools: {theirs}."
        )
    return tools[name]


def call_for_host(tool: AnyTool, context: ToolContext, arguments: object, key: str) -> Value:
    if tool in (*engineering.TOOLS, engineering.EXPERIMENT_REGISTER):
        return call_in_workspace(tool, context, arguments, key)
    result: Value = tool.call(context, arguments)
    return result
