"""The tools of an agent that changes files. Each maps its tree to a result and a new tree."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pydantic import Field

from activities.agents.tools import files as reading
from activities.agents.tools.files import ReadArguments, SearchArguments, TextPage, files_given
from activities.agents.tools.tool import AnyTool, Arguments, Tool, ToolContext
from activities.files.credentials.logs import LogMask
from activities.workspaces.changes import WorkspaceChanges
from activities.workspaces.commands import readable_log, run_command
from activities.workspaces.environments import environment_of
from activities.workspaces.guards import WorkspaceGuard
from activities.workspaces.patching import apply_patch
from domain.core.errors import Code, ScholarError
from domain.core.values import Blob, File, Tree, Value
from domain.study.workspace import Workspace
from domain.workspaces.diffs import diffstat, patch_between
from domain.workspaces.edits import replace_passage, with_original_endings
from domain.workspaces.lines import BOM, is_binary, numbered_lines, refuse_binary, split, to_utf8
from domain.workspaces.paths import (
    Files,
    by_path,
    find,
    refuse_link,
    resolve,
    tree_from,
    workspace_path,
)

_AROUND_AN_EDIT = 3
_CUT_SHORT = {
    "timeout": "It was ended at its timeout of {timeout:g} s. What it had written is kept.",
    "memory": "It was ended for using more memory than the study allows. What it wrote is kept.",
    "cancel": "It was cancelled, and nothing that it wrote is kept.",
    "disk": "The disk is full, and nothing that it wrote is kept.",
    "lost": "It was lost with the machine each time it ran, and nothing that it wrote is kept.",
}


class OverviewArguments(Arguments):
    path: str = ""
    """A folder or a file, to see only that. Leave it out for everything."""
    skip: int = Field(default=0, ge=0, lt=2**31)
    """How many entries of the list of files to pass over."""
    diff_line: int = Field(default=1, ge=1, lt=2**31)
    """The first line of the diff to show, if it is too long for one call."""


class WriteArguments(Arguments):
    path: str
    """From the top folder, as in `src/model.py`. Folders are made as needed."""
    content: str
    """All of the file."""
    executable: bool | None = None
    """Leave it out to keep the file's mode."""


class EditArguments(Arguments):
    path: str
    old: str = Field(min_length=1)
    """The text to replace, exactly as it is in the file, with its indentation."""
    new: str
    """What takes its place. Empty to delete it."""
    every: bool = False
    """Replace every occurrence, as when renaming."""


class PatchArguments(Arguments):
    patch: str = Field(min_length=1)


class ShellArguments(Arguments):
    command: str = Field(min_length=1, max_length=30_000)
    """One or more lines of bash. Put a longer program in a file."""
    timeout: float | None = Field(default=None, gt=0)
    """Seconds. Leave it out unless you expect the command to take minutes."""


class WorkspaceOverview(Value):
    files: TextPage
    protected: tuple[str, ...] | None
    """Patterns, as in .gitignore, of what cannot be changed."""
    given: tuple[str, ...] | None
    """The study's data, mounts and environment, which only `shell` sees."""
    changed: tuple[str, ...]
    diff: TextPage


class Changed(Value):
    changed: tuple[str, ...]
    not_kept: tuple[str, ...] | None = None
    """What is ignored, and so is gone after this step."""
    now: str | None = None
    """The lines around an edit."""


class ShellResult(Value):
    status: int | None
    note: str | None
    output: str
    seconds: float
    changed: tuple[str, ...]
    not_kept: tuple[str, ...] | None


def workspace_snapshot(context: ToolContext, arguments: OverviewArguments) -> WorkspaceOverview:
    """Shows the workspace: its files, what is protected, and the diff of all that you have changed
    since the start. Call it first to find your way, and last to review your work for stray files
    and debugging code. It stands in for `git status` and `git diff`: there is no `.git` here."""
    guard, tree, blobs = _guard(context), files_given(context), context.installation.blobs
    room = context.installation.settings.workspace.max_output
    place = "" if arguments.path.strip("./") == "" else workspace_path(arguments.path)
    base, now = (
        Tree(files=tuple(f for f in files if not place or f"{f.path}/".startswith(f"{place}/")))
        for files in (guard.base.values(), tree.files)
    )
    if place and not (base.files or now.files):
        find(by_path(tree), place)
    diff = reading.split_lines(patch_between(blobs, base, now, to_read=True))
    top = "" if place in by_path(now) else place
    return WorkspaceOverview(
        files=reading.list_folder(now, top, arguments.skip, room // 2)
        if now.files
        else TextPage(text=""),
        protected=guard.workspace.protected or None,
        given=_listed(context, _outermost(guard.granted)) or None,
        changed=_listed(context, diffstat(blobs, base, now)),
        diff=_page_of_diff(diff, arguments.diff_line, room),
    )


def file_read(context: ToolContext, arguments: ReadArguments) -> TextPage:
    """Reads a text file of the workspace. Each line comes after its number and `: `, which are not
    part of the file. Read a file before you edit it. In a long one, find the place with
    `file_search` and give `line` and `lines`. Read the study's data with `shell`."""
    files, path = by_path(files_given(context)), workspace_path(arguments.path)
    file = find(files, resolve(files, path) or path)
    content = context.installation.blobs.read(file.blob)
    refuse_binary(path, content)
    return reading.read_lines(_lines(content), arguments, context)


def file_search(context: ToolContext, arguments: SearchArguments) -> TextPage:
    """Finds the lines of the workspace's text files that match a pattern, each as `path:line:
    text`. Use it to find a definition, and every caller before you change one."""

    def text_of(context: ToolContext, file: File) -> list[str]:
        content = context.installation.blobs.read(file.blob)
        return [] if file.link or is_binary(content) else _lines(content)

    if arguments.path.strip("./"):
        workspace_path(arguments.path)
    return reading.search_files(context, arguments, text_of)


def file_write(context: ToolContext, arguments: WriteArguments) -> Changed:
    """Makes a file, or replaces all of one. To change part of a file use `file_edit`, which
    cannot lose the rest. A file that exists keeps its line endings."""
    guard, files, path = (
        _guard(context),
        by_path(files_given(context)),
        workspace_path(arguments.path),
    )
    refuse_link(files, path)
    content, executable = to_utf8(arguments.content), arguments.executable
    if old := files.get(path):
        content = with_original_endings(context.installation.blobs.read(old.blob), content)
        executable = old.executable if executable is None else executable
    written = guard.stored(path, content, bool(executable))
    return _keep(context, guard, files, {**files, path: written})


def file_edit(context: ToolContext, arguments: EditArguments) -> Changed:
    """Replaces one passage of a file, and shows the result. `old` must occur exactly once: copy
    it from the file without line numbers, with just enough lines to make it unique. Write plain
    line feeds, whatever the file uses. This is the surest way to make a small change."""
    guard, files, path = (
        _guard(context),
        by_path(files_given(context)),
        workspace_path(arguments.path),
    )
    refuse_link(files, path)
    file, old, new = find(files, path), to_utf8(arguments.old), to_utf8(arguments.new)
    content = context.installation.blobs.read(file.blob)
    refuse_binary(path, content)
    check_size = partial(guard.check_size, path)
    content, line = replace_passage(path, content, old, new, arguments.every, check_size)
    edited = guard.stored(path, content, file.executable)
    start = max(0, line - _AROUND_AN_EDIT)
    count = line - start + new.count(b"\n") + 1 + _AROUND_AN_EDIT
    now = numbered_lines(split(content.removeprefix(BOM)), start, count)
    return _keep(context, guard, files, {**files, path: edited}).but(now=now)


def patch_apply(context: ToolContext, arguments: PatchArguments) -> Changed:
    """Applies a unified diff, all of it or nothing. Use it for a change that spans several places
    or files, and to delete or rename files. Begin each file with `--- a/PATH` and `+++ b/PATH`
    (`/dev/null` on one side makes or deletes it), and each hunk with a line `@@`. Then mark every
    line with a space (context), `-` or `+`. A hunk is placed by its context, so copy about three
    lines of it exactly; line numbers and counts need not be right. Git's headers for renames and
    modes work too."""
    guard, files = _guard(context), by_path(files_given(context))
    return _keep(context, guard, files, apply_patch(guard, files, to_utf8(arguments.patch)))


def shell(context: ToolContext, arguments: ShellArguments) -> ShellResult:
    """Runs bash in a sandbox, in a fresh copy of the workspace, starting in its top folder. What
    the command changes there is kept, even if it fails, unless it is ignored. Nothing else lasts
    to the next call: no `cd`, variable, background process, or file in /tmp, so use /tmp for
    scratch. There is no input, and no network unless the study allows it. The environment and data
    are read-only, so nothing can be installed. Long output loses its middle: filter it with `tail`
    or `grep`. `<study>` in the output stands for the top folder. If the command changes a
    protected path, none of its changes are kept."""
    return run_in_copy(context, arguments, context.files)


def run_in_copy(context: ToolContext, arguments: ShellArguments, tree: Blob | None) -> ShellResult:
    """Runs a command in a copy of `tree`, and keeps the copy's changes to the workspace."""
    guard, files, installation = (
        _guard(context),
        by_path(files_given(context)),
        context.installation,
    )
    assert tree and context.step, "a call in a workspace has files, and a folder of its own"
    settings = installation.settings.workspace
    timeout = min(arguments.timeout or settings.timeout, settings.max_timeout)
    around = environment_of(installation, guard.workspace)
    to_utf8(arguments.command)
    ending = run_command(
        installation, around, tree, arguments.command, timeout, context.step, context.is_wanted
    )
    log = installation.blobs.read(ending.log)
    if guard.workspace.design:  # The study's data and mounts are in reach, and may hold keys.
        log = LogMask.of(around.site).apply(log)
    output = readable_log(log, settings.max_output)
    kept = Changed(changed=())
    if ending.copy and ending.reason in ("exit", "timeout", "memory"):
        found = WorkspaceChanges(guard, ending.copy, Path(around.site.folder), files)
        try:
            kept = _keep(context, guard, files, found.files(), found.dropped)
        except ScholarError as error:
            if not error.code.refuses_input:
                raise
            raise ScholarError(
                error.code,
                f"{error.message} None of the command's changes were kept. It ended with status "
                f"{ending.status}, and printed:\n{output}",
            ) from None
    return ShellResult(
        status=ending.status if ending.reason == "exit" else None,
        note=_CUT_SHORT.get(ending.reason, "").format(timeout=timeout) or None,
        output=output,
        seconds=round(ending.seconds, 2),
        changed=kept.changed,
        not_kept=kept.not_kept,
    )


WORKSPACE_TOOLS: tuple[AnyTool, ...] = (
    Tool(workspace_snapshot),
    Tool(file_read),
    Tool(file_search),
    Tool(file_write, writes=True),
    Tool(file_edit, writes=True),
    Tool(patch_apply, writes=True),
    Tool(shell, writes=True),
)


def _guard(context: ToolContext) -> WorkspaceGuard:
    if context.workspace is None:
        raise ScholarError(Code.FORBIDDEN, "you have no workspace.")
    installation = context.installation
    return WorkspaceGuard(installation, installation.blobs.read_value(context.workspace, Workspace))


def _keep(
    context: ToolContext,
    guard: WorkspaceGuard,
    before: Files,
    after: Files,
    not_kept: Sequence[str] = (),
) -> Changed:
    assert context.keep, "a call in a workspace can keep its tree"
    kept, dropped = guard.admit(before, after)
    blobs, tree = context.installation.blobs, tree_from(kept)
    changes = diffstat(blobs, tree_from(before), tree)
    context.keep(blobs.put_value(tree) if changes or not context.files else context.files)
    return Changed(
        changed=_listed(context, changes),
        not_kept=_listed(context, sorted([*not_kept, *dropped])) or None,
    )


def _listed(context: ToolContext, items: Sequence[object]) -> tuple[str, ...]:
    most = context.installation.settings.workspace.max_listed
    return (*map(str, items[:most]), *[f"and {len(items) - most:,} more"] * (len(items) > most))


def _outermost(places: set[str]) -> list[str]:
    return sorted(p for p in places if not any(p.startswith(f"{other}/") for other in places))


def _lines(content: bytes) -> list[str]:
    return [line.removesuffix("\r") for line in reading.split_lines(content.removeprefix(BOM))]


def _page_of_diff(lines: list[str], first: int, room: int) -> TextPage:
    widest = room // 8
    cut = (line[:widest] + "…" * (len(line) > widest) for line in lines)
    page = reading.page_of(cut, first - 1, room)
    following = first + page.text.count("\n") + 1
    return page.but(more=page.more and f"Go on with `diff_line` {following}, or give a `path`.")
