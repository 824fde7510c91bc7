"""Applies a patch to files, all of it or none."""

from activities.workspaces.guards import WorkspaceGuard
from domain.core.errors import Code, ScholarError
from domain.core.values import File
from domain.workspaces.hunks import apply_hunks, new_file_content
from domain.workspaces.lines import refuse_binary
from domain.workspaces.patches import FilePatch, parse_patch
from domain.workspaces.paths import Files, find, refuse_link, workspace_path

_LINK, _EXECUTABLE = b"120000", b"100755"


def apply_patch(guard: WorkspaceGuard, before: Files, text: bytes) -> Files:
    files = dict(before)
    for patch in parse_patch(text):
        old, new = _paths(patch, files)
        source = None
        if old is not None:
            # Git's copies are of the file as it was before the patch.
            source = find(before if patch.action == "copy" and old in before else files, old)
            if patch.action != "copy":
                del files[old]
        if new is not None:
            if new in files:
                raise ScholarError(
                    Code.FILE_EXISTS,
                    f"the patch makes `{new}`, which exists. Change it with hunks, or replace it "
                    "with `file_write`.",
                )
            files[new] = _result(guard, patch, source, new)
    return files


def _paths(patch: FilePatch, files: Files) -> tuple[str | None, str | None]:
    old, new = (None if name is None else workspace_path(name) for name in (patch.old, patch.new))
    if old is None or new is None or patch.action:
        return old, new
    # `diff -u` names a backup on one side, and a model may write `a/` on both.
    known = [name for name in (new, old, new[2:] * (new[:2] in ("a/", "b/"))) if name in files]
    if known:
        return known[0], known[0]
    only_adds = patch.hunks and all(mark == b"+" for h in patch.hunks for mark, _ in h.lines)
    is_new = only_adds and not patch.hunks[0].start
    refuse_link(files, new)
    return None if is_new else new, new


def _result(guard: WorkspaceGuard, patch: FilePatch, source: File | None, path: str) -> File:
    if source is None:
        content = new_file_content(patch.hunks)
    else:
        content = guard.installation.blobs.read(source.blob)
        if patch.hunks:
            refuse_binary(source.path, content)
            content = apply_hunks(source.path, content, patch.hunks)
    if patch.mode == _LINK or (patch.mode is None and source and source.link is not None):
        return guard.link(path, content.removesuffix(b"\n"))
    executable = patch.mode == _EXECUTABLE if patch.mode else bool(source and source.executable)
    return guard.stored(path, content, executable)
