"""Calls a workspace tool for an agent in an MCP host, and records its edits."""

import uuid
from dataclasses import replace

from activities.agents.tools.tool import AnyTool, ToolContext
from activities.execution.folders import remove_tree
from domain.core.values import Blob, Value, digest
from domain.process.rules.engineering import open_repository
from domain.workspaces.hosted import HOSTED, HostedEdit


def call_in_workspace(tool: AnyTool, context: ToolContext, arguments: object, key: str) -> Value:
    """Calls `tool` on the project's workspace. `key` is the same for a repeated request."""
    context.require("draft" if tool.writes else "read_all")
    installation, own = context.installation, open_repository(context.project)
    call, kept = digest([context.actor, key, tool.name, repr(arguments)]), list[Blob]()
    hosted = installation.record.load(HOSTED, context.scope).state
    files = hosted.files(own.substance, call) or own.code
    folder = installation.home.steps / context.scope / "host" / call
    context = replace(
        context,
        files=files,
        workspace=installation.blobs.put_value(own.workspace),
        keep=kept.append,
        step=folder,
        is_wanted=lambda: not installation.project(context.scope).ending,
    )
    try:
        result: Value = tool.call(context, arguments)
        if kept and kept[-1] != files:
            step = HostedEdit(workspace=own.substance, call=call, before=files, after=kept[-1])
            installation.record.commit(
                HOSTED, context.scope, step, actor=context.actor, command_id=uuid.uuid4().hex
            )
    finally:
        remove_tree(folder)
    return result
