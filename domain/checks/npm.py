"""Reads `package.json`: its scripts, its workspaces and what each depends on."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from domain.checks.manifests import (
    BuildFile,
    DeclaredTask,
    SourceFiles,
    broken_manifest,
    glob_pattern,
)
from domain.checks.tasks import ROOT, executed_text
from domain.core.errors import Code, ScholarError

_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_CALL = re.compile(
    r"\b(?:npm|pnpm|yarn|bun)(?: +-\S+)*( +run(?:-script)?)?(?: +-\S+)* +([^\s;&|)]+)"
)
_CALL_EACH = re.compile(r"\b(?:npm-run-all2?|run-[sp]) +([^;&|]+)")
_ELSEWHERE = re.compile(
    r"(?:^|[\s(])(?:cd|docker|-w|-ws|-r|-C|-F|--(?:workspaces?|prefix|filter|recursive|cwd|dir))\b"
)
_PNPM_PACKAGES = re.compile(r"(?m)^packages:(.*(?:\n(?:[ \t#-].*)?)*)")
_OPTIONS = ("config", "jest", "mocha", "ava", "eslintConfig", "prettier")


@dataclass(frozen=True)
class NpmPackage:
    path: str
    fields: Mapping[str, Any]

    @property
    def name(self) -> str:
        return str(self.fields.get("name", ""))

    def table(self, key: str) -> Mapping[str, str]:
        table = self.fields.get(key) or {}
        if not isinstance(table, dict) or not all(isinstance(v, str) for v in table.values()):
            raise broken_manifest(self.path, f"`{key}` is not an object of strings")
        return table

    def depends_on(self, *, to_develop: bool) -> set[str]:
        keys = ("dependencies", "optionalDependencies")
        more = ("devDependencies", "peerDependencies")
        return {name for key in (more if to_develop else keys) for name in self.table(key)}


def read_package(files: SourceFiles, folder: str) -> NpmPackage | None:
    if (path := files.first(folder, "package.json")) is None:
        return None
    try:
        fields = json.loads(files.text(path))
        json.dumps(fields, ensure_ascii=False).encode()  # Half a surrogate pair has no digest.
    except (ValueError, RecursionError) as error:
        raise broken_manifest(path, str(error)) from None
    if not isinstance(fields, dict):
        raise broken_manifest(path, "it is not a JSON object")
    if isinstance(scripts := fields.get("scripts"), dict):  # People write comments so.
        fields["scripts"] = {name: s for name, s in scripts.items() if not name.startswith("//")}
    return NpmPackage(path, fields)


def workspaces_of(files: SourceFiles, root: NpmPackage) -> list[str]:
    declared = root.fields.get("workspaces") or []
    globs = declared.get("packages", []) if isinstance(declared, dict) else declared
    if not isinstance(globs, list) or not all(isinstance(glob, str) for glob in globs):
        raise broken_manifest(root.path, "`workspaces` is not a list of paths")
    if (pnpm := files.first(ROOT, "pnpm-workspace.yaml")) and (
        listed := _PNPM_PACKAGES.search(re.sub(r"(?m)(^|\s)#.*", "", files.text(pnpm)))
    ):
        globs = [word for word in re.findall(r"[^\s\[\],'\"]+", listed[1]) if word != "-"]
    for glob in globs:
        if posixpath.normpath(glob).split("/")[0] in ("", ".."):
            raise ScholarError(
                Code.INVALID_MANIFEST,
                f"the workspace {glob} of {root.path} is outside the folder. Check the folder "
                "that holds them both.",
            )
    wanted = glob_pattern(glob for glob in globs if not glob.startswith("!"))
    unwanted = glob_pattern(glob[1:] for glob in globs if glob.startswith("!"))
    folders = (path.rpartition("/")[0] for path in files.paths if path.endswith("/package.json"))
    return sorted(f for f in folders if wanted.fullmatch(f) and not unwanted.fullmatch(f))


def read_scripts(files: SourceFiles, package: NpmPackage, root: NpmPackage | None) -> BuildFile:
    folder, scripts = posixpath.dirname(package.path), package.table("scripts")
    manager = _manager(files, package) or (root and _manager(files, root)) or "npm"
    entries = (
        DeclaredTask(
            name=name,
            command=(manager, "run", name),
            script=script,
            calls=tuple(_calls(name, scripts)),
            why_not="it is npm's placeholder" if "no test specified" in script else None,
            listed=not any(
                name.startswith(h) and name[len(h) :] in scripts for h in ("pre", "post")
            ),
        )
        for name, script in scripts.items()
    )
    settings = [path for place in (ROOT, folder) if (path := files.first(place, ".npmrc"))]
    options = json.dumps([package.fields.get(key) for key in _OPTIONS], sort_keys=True)
    context = "\n".join([options, *map(files.text, settings)])
    return BuildFile("npm", package.path, tuple(entries), context)


def _manager(files: SourceFiles, package: NpmPackage) -> str | None:
    named = str(package.fields.get("packageManager", "")).partition("@")[0]
    if named in ("npm", *_LOCKS.values()):
        return named
    folder = posixpath.dirname(package.path)
    return next((manager for lock, manager in _LOCKS.items() if files.first(folder, lock)), None)


def _calls(name: str, scripts: Mapping[str, str]) -> Iterator[str]:
    yield from (hook for hook in (f"pre{name}", f"post{name}") if hook in scripts)
    script = executed_text(scripts[name])
    if _ELSEWHERE.search(script):
        return
    for match in _CALL.finditer(script):
        called = match[2].strip("'\"")
        is_built_in = not match[1] and match[0].startswith(("npm", "bun"))
        if called in scripts and (not is_built_in or match[0].split()[::-1] == ["test", "npm"]):
            yield called
    for word in (word.strip("'\"") for many in _CALL_EACH.findall(script) for word in many.split()):
        yield from (other for other in scripts if other != name and fnmatchcase(other, word))
