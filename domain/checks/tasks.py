"""A task, and what its name and script say about its purpose."""

import re
from typing import Literal

from domain.core.values import Sha256, Value

Purpose = Literal["typecheck", "lint", "test", "build", "format", "other"]
ROOT = "."

_PURPOSES: tuple[tuple[Purpose, set[str]], ...] = (
    ("typecheck", {"typecheck", "typechecks", "types", "type", "typing", "tsc", "mypy", "pyright"}),
    ("format", {"format", "formatting", "fmt", "prettier", "black", "isort"}),
    ("lint", {"lint", "lints", "eslint", "stylelint", "ruff", "flake8", "pylint", "clippy", "vet"}),
    ("test", {"test", "tests", "pytest", "unittest", "doctest", "jest", "vitest", "spec", "e2e"}),
    ("build", {"build", "compile", "bundle"}),
)
_WHOLE_NAMES: dict[str, Purpose] = {
    **dict.fromkeys(["check", "checks", "verify", "validate", "ci"], "test"),
    "all": "build",
}
_EFFECTS = {
    "fixes or writes files": {"fix", "autofix", "write", "update", "generate", "gen", "clean"},
    "watches, and never ends": {"watch"},
    "serves, or needs a person": {"serve", "server", "dev", "start", "preview", "debug", "open"},
    "installs or publishes": {"install", "setup", "deps", "deploy", "publish", "release", "upload"},
    "needs Docker": {"docker"},
}
_ON = r"(?![\w-]|[= ]false)"
_FORMATTER = (
    r"\b(?:black|isort|ruff format|cargo fmt|go fmt)(?![\w.-])(?![^\n;&|]*--(?:check|diff))"
)
_EFFECT_SIGNS = {
    "fixes or writes files": re.compile(
        rf"--(?:fix|write|update-?[Ss]napshots?|snapshot-update){_ON}|\bgofmt\b.* -w\b|{_FORMATTER}"
    ),
    "watches, and never ends": re.compile(rf"--watch(?:All)?{_ON}|\bnodemon\b|\btsc\b.* -w\b"),
}
_NOT_RUN = re.compile(r"(?m)^\s*@?#.*|\b(?:echo|printf)\b[^\n;&|]*|\binstall\b[^\n;&|]*")
_CHECK_ONLY = re.compile(r"check|--diff|--list-different|--dry-run|\bgofmt\b.* -[ld]\b")


class CheckTask(Value):
    id: str
    """The task's id, such as `make:test`, or `npm:test@packages/core` in a workspace."""
    name: str
    workspace: str
    """The folder that it runs in."""
    manifest: str
    purpose: Purpose
    command: tuple[str, ...]
    script: str
    """The task's script or recipe, as its manifest gives it."""
    automatic: bool
    """Whether a plan may pick the task without being asked for it by name."""
    why_not: str | None = None
    needs: tuple[str, ...] = ()
    """Tasks that run first, and whose output it is given."""
    timeout: float | None = None
    entry: Sha256
    """The digest of its manifest entry, with all that the entry calls and reads."""


def task_id(kind: str, name: str, workspace: str) -> str:
    return f"{kind}:{name}" + ("" if workspace == ROOT else f"@{workspace}")


def purpose_of(name: str) -> Purpose:
    """Guesses a task's purpose from its name: `test:types` checks types, `build:test` builds."""
    words = _words(name)
    if words[:1] == ["build"]:
        return "build"
    named = (purpose for purpose, signs in _PURPOSES if signs.intersection(words))
    return next(named, _WHOLE_NAMES.get(name.lower(), "other"))


def executed_text(script: str) -> str:
    """A script without its comments, messages and names of packages to install."""
    return _NOT_RUN.sub("", script)


def side_effect_in_script(script: str) -> str | None:
    run = executed_text(script)
    return next((f"it {act}" for act, sign in _EFFECT_SIGNS.items() if sign.search(run)), None)


def side_effect_in_name(name: str, purpose: Purpose, script: str) -> str | None:
    """Why a plan must not pick a task of this name."""
    words = _words(name)
    if purpose == "test" and words[0] in ("test", "tests"):  # `test:server` tests the server.
        words = [word for word in words if word != "server"]
    if act := next((act for act, signs in _EFFECTS.items() if signs.intersection(words)), None):
        return f"it {act}"
    if purpose == "format" and not _CHECK_ONLY.search(f"{name} {executed_text(script)}"):
        return "it fixes or writes files"
    return "its name is not that of a check or a build" if purpose == "other" else None


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
