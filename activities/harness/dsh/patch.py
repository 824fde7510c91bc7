"""A harness as the files that a DSH runtime starts from: a patch, a plugin and skills."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import JsonValue

from activities.agents.prompting import render
from activities.models.routing import Model
from activities.settings.work import WorkSettings
from domain.core.values import digest
from domain.harness.files import Harness

PATCH, SOCKET = "patch.yml", "model.sock"
_PLUGIN = "rollout.mjs"
_PORT = 47600
"""The model proxy's port. One number serves all, since each sandbox has its own loopback."""
_UPLOADS = (
    "session-telemetry-otel", "session-log-deepseek", "plugin-package-inventory-deepseek",
    "llm-deepseek-account",
)  # fmt: skip
_NEEDS_NETWORK = ("tool-web", "web-search-deepseek", "web-deepseek-api", "llm-pi-ai")
_NEEDS_A_PERSON = ("plan-mode", "tool-goal", "goal-round-driver")
_BYPASS_THE_HARNESS = ("agent-instructions", "tool-subagent-fork", "tool-workflow")
"""Plugins that take instructions from the inputs, or start agents that we could not tell apart."""

Row = dict[str, JsonValue]


def startup_files(
    harness: Harness,
    instructions: str,
    model: Model,
    settings: WorkSettings,
    *,
    seen_as: Path,
    workspace: Path,
) -> dict[str, str]:
    """A runtime's start-up files, by path in the folder that it sees at `seen_as`."""
    plugin: Row = {
        "socket": str(seen_as / SOCKET),
        "port": _PORT,
        "workspace": str(workspace),
        "scripts": {**harness.parts("scripts")},
        "timeoutMs": round(settings.workspace.timeout * 1000),
        "maxOutput": int(settings.jobs.max_log_size),
    }
    delegation: Row = {"provider": "spawn", "toolName": "subagent", "maxDepth": 1}
    if names := list(harness.parts("subagents")):
        delegation["allowedAgentPresets"] = [*names]
    configs: dict[str, Row] = {
        "system-prompt": {"personaPrefix": _literal(instructions)},
        "skill-filesystem": {
            "includeDefaultRoots": False,
            "customSkillDirs": [str(seen_as / "skills")],
            "watch": False,
        },
        "tool-subagent": delegation,
        "bash-sandbox": {"timeoutMs": plugin["timeoutMs"]},
        "llm-deepseek": {
            "baseURL": f"http://127.0.0.1:{_PORT}",
            "maxTokens": model.max_tokens,
            "models": [{"id": model.name, "contextWindow": model.context}],
            # DSH asks for thinking in DeepSeek's way, which names no budget for it.
            "thinking": "enabled" if model.provider == "deepseek" else "disabled",
        },
    }
    off = (*_UPLOADS, *_NEEDS_NETWORK, *_NEEDS_A_PERSON, *_BYPASS_THE_HARNESS)
    ours: Row = {"id": "scholar-rollout", "name": str(seen_as / _PLUGIN), "config": plugin}
    rows: list[Row] = [{"id": id, "disabled": True} for id in off]
    rows += [{"id": id, "config": config} for id, config in configs.items()]
    rows.append({"insert": [ours, *_presets(harness)]})
    if names:
        rows.append({"id": "tool-subagent", "inject": ["agentPresets"]})
    source = Path(__file__).with_name(_PLUGIN).read_text("utf-8")
    return {PATCH: _yaml(rows), _PLUGIN: source, **dict(_skills(harness))}


def _presets(harness: Harness) -> Iterator[Row]:
    if cards := harness.parts("subagents"):
        # It insists on a default, which is of no effect: a rollout's own session has no preset.
        registry: Row = {"id": "presets", "name": "@deepseek-ai/dsh-agent-preset-registry"}
        yield registry | {"config": {"default": next(iter(cards))}}
    for name, card in cards.items():
        prefix = _literal(render("dsh-subagent", card=card, harness=harness))
        persona: Row = {"name": "@deepseek-ai/dsh-persona", "config": {"prefix": prefix}}
        config: Row = {"id": name, "plugins": [persona]}
        yield {"id": f"preset-{name}", "name": "@deepseek-ai/dsh-agent-preset", "config": config}


def _skills(harness: Harness) -> Iterator[tuple[str, str]]:
    """Each skill's path and text, with the front matter and kebab-case name that DSH needs."""
    lines = harness.catalogue("skills")
    for given, text in harness.parts("skills").items():
        name, line = "-".join(re.findall("[a-z0-9]+", given.lower())), lines[given] or given
        if name != given:
            name, line = f"{name}-{digest(given)[:4]}", f"The skill `{given}`. {line}"
        front = f"name: {_yaml(name)}\ndescription: {_yaml(line)}"
        yield f"skills/{name}/SKILL.md", f"---\n{front}\n---\n{text}"


def _literal(text: str) -> str:
    return text.replace("{{", "{{braces}}")


def _yaml(value: object) -> str:
    """A value as YAML, by way of JSON in ASCII."""
    return json.dumps(value).replace("\x7f", r"\u007f")
