"""Finds Python's checks: pytest, ruff and mypy where configured, and those of tox, nox and poe."""

import ast
import configparser
import itertools
import posixpath
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from domain.checks.manifests import BuildFile, DeclaredTask, SourceFiles, broken_manifest
from domain.checks.tasks import ROOT, purpose_of

_TEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test)\.py$")
_HAS_TESTS = re.compile(r"(?m)^\s*(?:async )?def test(?:_|[A-Z])")
_INSTALLS = "it installs packages, which needs the network"
_MOST_READ = 50


@dataclass
class PythonProject:
    """Reads a folder's Python checks, one tool a method, so a broken manifest hides no other."""

    files: SourceFiles
    folder: str

    def pytest(self) -> BuildFile | None:
        found = self._options("pytest", ("pytest.toml", "pytest.ini", ".pytest.ini"), "tox.ini")
        pytest = ("python3", "-m", "pytest")
        if found is None:
            tests = self._tests()
            if not tests:
                return None
            found, places = (min(tests), ""), {posixpath.dirname(path) for path in tests}
            is_plain = all("TestCase" in t and "pytest" not in t for t in tests.values())
            if is_plain and len(places) == 1 and all("/test_" in f"/{path}" for path in tests):
                start = posixpath.relpath(f"/{places.pop()}", f"/{self.folder}")
                command = ("python3", "-m", "unittest", "discover", "-s", start)
                return _build_file(found, DeclaredTask("unittest", command))
        hooks = sorted(p for p in self._python_files if posixpath.basename(p) == "conftest.py")
        return _build_file(
            found, DeclaredTask("pytest", pytest, context=repr(list(map(self.files.text, hooks))))
        )

    def ruff(self) -> BuildFile | None:
        if (found := self._options("ruff", (".ruff.toml", "ruff.toml"))) is None:
            return None
        entries = [DeclaredTask("ruff", ("ruff", "check", "--no-fix", "."))]
        if re.search(r"(?m)^\[format\]|'format': \{", found[1]):
            entries.append(
                DeclaredTask("ruff-format", ("ruff", "format", "--check", "."), purpose="format")
            )
        return _build_file(found, *entries)

    def mypy(self) -> BuildFile | None:
        if (found := self._options("mypy", ("mypy.ini", ".mypy.ini"))) is None:
            return None
        says_where = re.search(r"(?m)(?:^|')(?:files|packages|modules)(?:':|\s*=)", found[1])
        return _build_file(found, DeclaredTask("mypy", ("mypy",) if says_where else ("mypy", ".")))

    def tox(self) -> BuildFile | None:
        if path := self.files.first(self.folder, "tox.ini"):
            ini = self._ini(path)
            listed = ini.get("tox", {}).get("envlist") or ini.get("tox", {}).get("env_list", "")
            names = [*_expand_env_list(listed), *(s[8:] for s in ini if s.startswith("testenv:"))]
            context = self.files.text(path)
        else:
            own = self.files.first(self.folder, "tox.toml")
            path, table = (own, self.files.toml(own)) if own else (self._path, self._table("tox"))
            if not path or not table:
                return None
            names = [*_typed(table.get("env_list"), list), *_typed(table.get("env"), dict)]
            context = repr(table)
        entries = (
            DeclaredTask(
                name,
                ("tox", "-e", name),
                purpose="test" if re.match(r"py(py)?\d*\b|\d\.\d", name) else purpose_of(name),
                why_not=_INSTALLS,
            )
            for name in dict.fromkeys(n for n in names if isinstance(n, str) and "{" not in n)
        )
        return BuildFile("tox", path, tuple(entries), context)

    def nox(self) -> BuildFile | None:
        if (path := self.files.first(self.folder, "noxfile.py")) is None:
            return None
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(text := self.files.text(path))
        except (SyntaxError, RecursionError) as error:
            raise broken_manifest(path, str(error)) from None
        return BuildFile("nox", path, tuple(_sessions(module)), text)

    def poe(self) -> BuildFile | None:
        table = self._table("poe")
        if not self._path or not table:
            return None
        if not isinstance(tasks := table.get("tasks", {}), dict):
            raise broken_manifest(self._path, "`tool.poe.tasks` is not a table")
        entries = (_poe_task(name, task) for name, task in tasks.items())
        rest = {key: value for key, value in table.items() if key != "tasks"}
        return BuildFile("poe", self._path, tuple(entries), repr(rest))

    @cached_property
    def _path(self) -> str | None:
        return self.files.first(self.folder, "pyproject.toml")

    @cached_property
    def _tools(self) -> Mapping[str, Any]:
        return _typed(self.files.toml(self._path).get("tool"), dict) if self._path else {}

    @cached_property
    def _python_files(self) -> list[str]:
        prefix = "" if self.folder == ROOT else f"{self.folder}/"
        return [
            path for path in self.files.paths if path.endswith(".py") and path.startswith(prefix)
        ]

    def _table(self, tool: str) -> Mapping[str, Any] | None:
        if (table := self._tools.get(tool)) is not None and not isinstance(table, dict):
            raise broken_manifest(str(self._path), f"`tool.{tool}` is not a table")
        return table

    def _options(self, tool: str, own: tuple[str, ...], *shared: str) -> tuple[str, str] | None:
        """The file that configures a tool, and what it says."""
        table = self._table(tool)
        if path := self.files.first(self.folder, *own):
            (self.files.toml if path.endswith(".toml") else self._ini)(path)
            return path, self.files.text(path)
        if self._path and table is not None:
            return self._path, repr(table)
        for name in (*shared, "setup.cfg"):
            if path := self.files.first(self.folder, name):
                sections = self._ini(path).items()
                if ours := [s for s in sections if re.match(rf"(tool:)?{tool}\b", s[0])]:
                    return path, repr(ours)
        return None

    def _ini(self, path: str) -> dict[str, dict[str, str]]:
        parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        try:
            parser.read_string(self.files.text(path), path)
        except (configparser.Error, AttributeError) as error:
            raise broken_manifest(path, " ".join(str(error).split())) from None
        return {name: dict(parser[name]) for name in parser.sections()}

    def _tests(self) -> dict[str, str]:
        """The files that define tests. In research, `test_model.py` often evaluates a model."""
        named = sorted(filter(_TEST_FILE.search, self._python_files))[:_MOST_READ]
        texts = {path: self.files.read(path).decode(errors="replace") for path in named}
        return {path: text for path, text in texts.items() if _HAS_TESTS.search(text)}


def _build_file(found: tuple[str, str], *entries: DeclaredTask) -> BuildFile:
    return BuildFile("python", found[0], entries, found[1])


def _typed(value: Any, kind: type) -> Any:
    return value if isinstance(value, kind) else kind()


def _expand_env_list(listed: str) -> Iterator[str]:
    """Expands tox's list of environments: `py{311,312}-unit, lint` is three names."""
    for name in re.findall(r"(?:\{[^{}]*\}|[^\s,{}])+", re.sub(r"#.*", "", listed)):
        choices = [[c.strip() for c in part.split(",")] for part in re.split(r"[{}]", name)]
        yield from map("".join, itertools.islice(itertools.product(*choices), _MOST_READ))


def _sessions(module: ast.Module) -> Iterator[DeclaredTask]:
    for function in (node for node in module.body if isinstance(node, ast.FunctionDef)):
        for decorator in map(ast.unparse, function.decorator_list):
            if re.match(r"(?:\w+\.)?session\b", decorator):
                named = re.search(r"\bname='([^']+)'", decorator)
                name = named[1] if named else function.name
                is_bare = re.search(r"python=False|venv_backend='none'", decorator)
                script = "\n".join(map(ast.unparse, function.body))
                yield DeclaredTask(
                    name, ("nox", "-s", name), script, why_not=None if is_bare else _INSTALLS
                )


def _poe_task(name: str, task: object) -> DeclaredTask:
    fields = (
        task if isinstance(task, dict) else {"sequence" if isinstance(task, list) else "cmd": task}
    )
    steps = [*_typed(fields.get("deps"), list), *_typed(fields.get("sequence"), list), fields]
    calls = [step.get("ref") if isinstance(step, dict) else step for step in steps]
    tables = (step for step in steps if isinstance(step, dict))
    script = (str(t[key]) for t in tables for key in ("cmd", "shell", "script", "expr") if key in t)
    return DeclaredTask(
        name=name,
        command=("poe", name),
        script="\n".join(script),
        calls=tuple(word for call in calls if isinstance(call, str) for word in call.split()[:1]),
        context=repr(task),
        listed=not name.startswith("_"),
    )
