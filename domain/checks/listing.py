"""Finds a repository's tasks and workspaces. Nothing is run."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches

from domain.checks import npm
from domain.checks.just import read_justfile
from domain.checks.make import read_makefile
from domain.checks.manifests import (
    BuildFile,
    SourceFiles,
    glob_pattern,
    reachable_from,
    topological_order,
)
from domain.checks.options import OPTIONS_FILE, ChecksFile, TaskOptions, read_options
from domain.checks.python import PythonProject
from domain.checks.tasks import (
    ROOT,
    CheckTask,
    executed_text,
    purpose_of,
    side_effect_in_name,
    side_effect_in_script,
    task_id,
)
from domain.core.errors import Code, ScholarError
from domain.core.values import Problem, Value, digest

_TOOLS = {
    "pytest": re.compile(r"\bpytest\b"),
    "unittest": re.compile(r"-m (?:unittest|pytest)\b"),
    "ruff": re.compile(r"\bruff check\b"),
    "ruff-format": re.compile(r"\bruff format\b"),
    "mypy": re.compile(r"\bmypy\b"),
}


class TaskListing(Value):
    tasks: tuple[CheckTask, ...] = ()
    workspaces: dict[str, tuple[str, ...]] = {}
    """Each workspace with its dependencies, which come before it. The root is last."""
    problems: tuple[Problem, ...] = ()

    def find(self, id: str) -> CheckTask:
        tasks = {task.id: task for task in self.tasks}
        if id not in tasks:
            near = [t.id for t in self.tasks if t.name == id] or get_close_matches(
                id[:200], tasks, 1
            )
            advice = f"Did you mean {near[0]}?" if near else "`scholar check list` shows them all."
            raise ScholarError(Code.NOT_FOUND, f"there is no task {id!r:.200}. {advice}")
        return tasks[id]


def list_tasks(files: SourceFiles) -> TaskListing:
    """Lists a repository's tasks. A broken manifest becomes a problem, and the rest are read."""
    finder = _Finder(files)
    with finder.collecting_problems():
        finder.options = read_options(files)
    finder.read_manifests()
    workspaces = finder.workspaces()
    tasks = tuple(_with_build_dependencies(finder.tasks, workspaces))
    listing = TaskListing(tasks=tasks, workspaces=workspaces)
    with finder.collecting_problems():
        topological_order({task.id: task.needs for task in tasks}, "what the tasks need")
    for id, given in finder.options.tasks.items() if not finder.problems else ():
        with finder.collecting_problems(f"{OPTIONS_FILE}: ", Code.INVALID_MANIFEST):
            for named in (id, *given.needs):
                listing.find(named)
    return listing.but(problems=tuple(dict.fromkeys(finder.problems)))


@dataclass
class _Finder:
    files: SourceFiles
    options: ChecksFile = field(default_factory=ChecksFile)
    tasks: list[CheckTask] = field(default_factory=list)
    packages: dict[str, npm.NpmPackage] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @contextmanager
    def collecting_problems(self, where: str = "", code: Code | None = None) -> Iterator[None]:
        try:
            yield
        except ScholarError as error:
            self.problems.append(Problem(code=code or error.code, message=where + error.message))

    def read_manifests(self) -> None:
        named = glob_pattern(self.options.workspaces)
        folders = {path.rpartition("/")[0] for path in self.files.paths} - {""}
        self.folders = [ROOT, *sorted(filter(named.fullmatch, folders))]
        for folder in self.folders:
            self._read_folder(folder)
        with self.collecting_problems():
            members = (
                npm.workspaces_of(self.files, root) if (root := self.packages.get(ROOT)) else []
            )
            for folder in (member for member in members if member not in self.folders):
                self.folders.append(folder)
                self._read_package(folder, {})

    def workspaces(self) -> dict[str, tuple[str, ...]]:
        """Orders the workspaces. Packages that need each other only for tests are no cycle."""
        members = {p.name: folder for folder, p in self.packages.items() if folder != ROOT}
        before: dict[str, list[str]] = {folder: [] for folder in self.folders[1:]}
        for to_develop in (False, True):
            for folder in sorted(self.packages.keys() - {ROOT}):
                with self.collecting_problems():
                    names = self.packages[folder].depends_on(to_develop=to_develop)
                    for other in sorted(members[name] for name in names & members.keys()):
                        if not (to_develop and folder in reachable_from([other], before)):
                            before[folder].append(other)
        with self.collecting_problems():
            ordered = topological_order(before, "the workspaces' dependencies")
            shared = sorted({other for others in before.values() for other in others})
            return {**{f: tuple(before[f]) for f in ordered}, ROOT: tuple(shared)}
        return dict.fromkeys(self.folders, ())

    def _read_folder(self, folder: str) -> None:
        python, ran = PythonProject(self.files, folder), dict[str, str]()
        self._read_package(folder, ran)
        readers: tuple[Callable[[], BuildFile | None], ...] = (
            lambda: read_makefile(self.files, folder),
            lambda: read_justfile(self.files, folder),
            *(python.poe, python.tox, python.nox, python.mypy, python.ruff, python.pytest),
        )
        for read in readers:
            with self.collecting_problems():
                if manifest := read():
                    self.tasks += _tasks_of(manifest, folder, self.options, ran)

    def _read_package(self, folder: str, ran: dict[str, str]) -> None:
        with self.collecting_problems():
            if package := npm.read_package(self.files, folder):
                self.packages[folder] = package
                manifest = npm.read_scripts(self.files, package, self.packages.get(ROOT))
                self.tasks += _tasks_of(manifest, folder, self.options, ran)


def _tasks_of(
    manifest: BuildFile, folder: str, options: ChecksFile, ran: dict[str, str]
) -> list[CheckTask]:
    """A manifest's tasks. `ran` gathers which runs each Python tool, so no plan runs one twice."""
    entries = {entry.name: entry for entry in manifest.entries}
    calls = {name: [c for c in entry.calls if c in entries] for name, entry in entries.items()}
    shared = digest([manifest.context, options.but(tasks={})])
    digests, acts, tools = dict[str, str](), dict[str, str | None](), dict[str, set[str]]()
    for name in topological_order(calls, manifest.path):
        entry, called = entries[name], calls[name]
        own = [shared, entry.command, entry.script, entry.context]
        digests[name] = digest([*own, [digests[other] for other in called]])
        acts[name] = side_effect_in_script(entry.script) or next(
            filter(None, map(acts.get, called)), None
        )
        run = executed_text(entry.script)
        tools[name] = {tool for tool, sign in _TOOLS.items() if sign.search(run)}
        tools[name].update(*(tools[other] for other in called))

    tasks: dict[str, CheckTask] = {}
    for name, entry in entries.items():
        # A name that begins with a dash would be an option to its tool.
        if not entry.listed or not re.fullmatch(r"[^-\x00-\x1f][^\x00-\x1f]*", name):
            continue
        id = task_id(manifest.kind, name, folder)
        given = options.tasks.get(id, TaskOptions())
        purpose = given.purpose or entry.purpose or purpose_of(name)
        script = entry.script or " ".join(entry.calls or entry.command)
        why_not = entry.why_not or side_effect_in_name(name, purpose, script) or acts[name]
        if manifest.kind == "python" and name in ran:
            why_not = f"{ran[name]} runs it"
        tasks[name] = CheckTask(
            id=id,
            name=name,
            workspace=folder,
            manifest=manifest.path,
            purpose=purpose,
            command=entry.command,
            script=script,
            automatic=why_not is None,
            why_not=why_not,
            needs=given.needs,
            timeout=given.timeout,
            entry=digest([digests[name], given]),
        )
    _skip_redundant_tasks(tasks, calls, {name for name in tasks if not entries[name].script})
    for name, task in tasks.items():
        if (chosen := options.tasks.get(task.id, TaskOptions()).automatic) is not None:
            why_not = None if chosen else f"{OPTIONS_FILE} says so"
            task = tasks[name] = task.but(automatic=chosen, why_not=why_not)
        if task.automatic and task.purpose not in ("build", "other"):
            ran |= {tool: task.id for tool in tools[name] if tool not in ran}
    return list(tasks.values())


def _skip_redundant_tasks(
    tasks: dict[str, CheckTask], calls: Mapping[str, list[str]], empty: set[str]
) -> None:
    """Keeps out of plans a task that only runs other checks, or that another check runs."""
    checks = {name for name, t in tasks.items() if t.automatic and t.purpose != "build"}
    for name, task in tasks.items():
        is_sum = name in empty and calls[name] and checks.issuperset(calls[name])
        if is_sum and name in checks and name != task.purpose:
            tasks[name] = task.but(automatic=False, why_not="it only runs other checks")
    for caller in [task for task in tasks.values() if task.automatic]:
        for name in calls[caller.name]:
            part = tasks.get(name)
            if part and part.automatic and part.purpose == caller.purpose != name:
                tasks[name] = part.but(automatic=False, why_not=f"{caller.id} runs it")


def _with_build_dependencies(
    tasks: list[CheckTask], workspaces: Mapping[str, tuple[str, ...]]
) -> Iterator[CheckTask]:
    """Makes each task need its dependencies' builds, since a package is imported as built."""
    builds: dict[str, list[CheckTask]] = {}
    for task in tasks:
        if task.automatic and task.purpose == "build":
            builds.setdefault(task.workspace, []).append(task)
    main = {w: [t for t in found if t.name == "build"] or found for w, found in builds.items()}
    below = {w: sorted(reachable_from(others, workspaces)) for w, others in workspaces.items()}
    for task in tasks:
        needed = [build.id for w in below[task.workspace] for build in main.get(w, ())]
        needs = task.needs if task.purpose == "format" else (*needed, *task.needs)
        yield task.but(needs=tuple(dict.fromkeys(needs)))
