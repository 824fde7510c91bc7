"""Calls a workspace's tool for an agent in a host."""

import uuid
from dataclasses import replace

from activities.runners.folders import remove_tree
from activities.tools.tool import AnyTool, Scene
from domain.rules.engineering import open_repository
from domain.values import Blob, Value, digest
from domain.workspaces.hosted import HOSTED, Step


def call_in_workspace(tool: AnyTool, scene: Scene, arguments: object, key: str) -> Value:
    """`key` is the same when a request is sent again."""
    scene.require("draft" if tool.writes else "read_all")
    installation, own = scene.installation, open_repository(scene.project)
    call, kept = digest([scene.actor, key, tool.name, repr(arguments)]), list[Blob]()
    hosted = installation.record.load(HOSTED, scene.scope).state
    files = hosted.files(own.substance, call) or own.code
    folder = installation.home.steps / scene.scope / "host" / call
    scene = replace(
        scene,
        files=files,
        workspace=installation.blobs.put_value(own.workspace),
        keep=kept.append,
        step=folder,
        is_wanted=lambda: not installation.project(scene.scope).ending,
    )
    try:
        result: Value = tool.call(scene, arguments)
        if kept and kept[-1] != files:
            step = Step(workspace=own.substance, call=call, before=files, after=kept[-1])
            installation.record.commit(
                HOSTED, scene.scope, step, actor=scene.actor, command_id=uuid.uuid4().hex
            )
    finally:
        remove_tree(folder)
    return result
