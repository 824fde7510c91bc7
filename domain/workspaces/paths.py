"""Which names a workspace can hold, and where its links lead."""

import re
from collections.abc import Iterator, Mapping

from domain.core.errors import Code, ScholarError
from domain.core.validation import nearest
from domain.core.values import File, Tree

Files = Mapping[str, File]

# Every spelling that git refuses, because some file system takes it for `.git`.
_GIT = re.compile(r"(?is)(^|[/\\])(\.git|git~1)[. ]*($|[/\\:])")
_LONGEST_NAME, _LONGEST_PATH, _MOST_FOLDERS, _MOST_HOPS = 255, 1024, 100, 40


def by_path(tree: Tree) -> dict[str, File]:
    return {file.path: file for file in tree.files}


def tree_from(files: Files) -> Tree:
    return Tree(files=tuple(files[path] for path in sorted(files)))


def folders_above(path: str) -> Iterator[str]:
    """The folders that contain a path, the nearest first."""
    while path := path.rpartition("/")[0]:
        yield path


def is_git(path: str) -> bool:
    return bool(_GIT.search(path))


def workspace_path(typed: str) -> str:
    """Normalises a typed path, and refuses one that is not a valid path within the workspace."""
    parts = [part for part in typed.split("/") if part not in ("", ".")]
    shown, path = f"{typed!r:.200}", "/".join(parts)
    if typed.startswith(("/", "~/")) or ".." in parts:
        raise ScholarError(
            Code.PATH_ESCAPES,
            f"{shown} is not a path in the workspace. Write it from the top folder, as in "
            "`src/model.py`, with no `..`.",
        )
    if is_git(path):
        raise ScholarError(Code.PATH_ESCAPES, f"{shown} is git's, and no part of the workspace.")
    if not parts or re.search(r"[\0\ud800-\udfff]", path):
        raise ScholarError(Code.FILE_UNUSABLE, f"{shown} is not a file name in UTF-8.")
    if (
        len(path.encode()) > _LONGEST_PATH
        or len(parts) > _MOST_FOLDERS
        or max(len(part.encode()) for part in parts) > _LONGEST_NAME
    ):
        raise ScholarError(Code.LIMIT_EXCEEDED, f"the path {shown} is too long or too deep.")
    return path


def find(files: Files, path: str) -> File:
    if path in files:
        return files[path]
    if any(name.startswith(f"{path}/") for name in files):
        raise ScholarError(Code.NOT_FOUND, f"`{path}` is a folder. Name a file in it.")
    last = path.rpartition("/")[2]
    likely = [name for name in files if name.rpartition("/")[2] == last] or list(files)[:2000]
    hint = f" The nearest is `{nearest(path[:200], likely)}`." if likely else ""
    raise ScholarError(Code.NOT_FOUND, f"there is no file `{path}`.{hint}")


def resolve(files: Files, path: str) -> str | None:
    """Where a path ends once every link is followed. None if it leaves the tree, or loops."""
    here: list[str] = []
    pending, hops = path.split("/")[::-1], 0
    while pending:
        part = pending.pop()
        if part == "..":
            if not here:
                return None
            here.pop()
        elif part not in ("", "."):
            file = files.get("/".join([*here, part]))
            if file is None or file.link is None:
                here.append(part)
            elif file.link.startswith("/") or (hops := hops + 1) > _MOST_HOPS:
                return None
            else:
                pending += file.link.split("/")[::-1]
    return "/".join(here)


def refuse_link(files: Files, path: str) -> None:
    """Refuses to write through a link, so that a change is always where it says it is."""
    for name in (path, *folders_above(path)):
        if name in files and files[name].link is not None:
            real = resolve(files, path)
            raise ScholarError(
                Code.LINK_ESCAPES,
                f"`{name}` is a link, and nothing is written through one."
                + f" Write to `{real}`." * bool(real),
            )


def check_shape(before: Files, after: Files, added: list[str]) -> None:
    """Refuses a tree that no disk could hold, or whose links lead out of it."""
    folders = {folder for path in after for folder in folders_above(path)} if added else set()
    for path in added:
        workspace_path(path)
        if path in folders:
            raise ScholarError(Code.FILE_EXISTS, f"`{path}` is a folder. Name a file in it.")
        if blocker := next((name for name in folders_above(path) if name in after), None):
            refuse_link(after, blocker)
            raise ScholarError(Code.FILE_EXISTS, f"`{blocker}` is a file, so nothing can be in it.")
    for path, file in after.items():
        if file.link is None:
            continue
        if file != before.get(path):
            _check_link(path, file.link)
        elif resolve(before, path) is None:
            continue
        if (real := resolve(after, path)) is None or is_git(real):
            raise ScholarError(
                Code.LINK_ESCAPES,
                f"`{path}` is a link that leads out of the workspace, or in a circle. Copy what "
                "it leads to instead.",
            )


def _check_link(path: str, target: str) -> None:
    if not re.fullmatch(r"[^\0\ud800-\udfff]+", target) or len(target.encode()) > _LONGEST_PATH:
        raise ScholarError(Code.FILE_UNUSABLE, f"the target of the link `{path}` is not a path.")
    if ".gitmodules" in path.lower().split("/"):
        raise ScholarError(Code.FILE_UNUSABLE, f"git does not allow `{path}` to be a link.")
