"""Recognises the small files that git, Git LFS, git-annex and DVC keep in place of large ones."""

import re

LARGEST_POINTER = 1024
FETCH_COMMANDS = {
    "Git LFS": "git lfs pull",
    "git-annex": "git annex get",
    "DVC": "dvc pull",
    "submodule": "git submodule update --init --recursive",
}
"""By tool, the command that fetches what its pointers stand for."""

_LFS = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*version https?://(?:(?:git-lfs|hawser)\.github\.com/spec/v1"
    rb"|git-media\.io/v/2)\s+(?:ext-\S+ \S+\s+)*oid sha256:[0-9a-f]{64}\s+size \d+\s*"
)
_ANNEX = re.compile(rb"(?:(?:\.\./)*\.git(?:/modules/.+)?)?/annex/objects/\S*\w+-\S*-\S+\s*")
_DVC_OUTPUTS = re.compile(r"^outs:.*\n((?:[ -].*\n?)*)", re.MULTILINE)


def pointer_tool(content: bytes) -> str | None:
    """The tool whose pointer this is. `content` is a whole file, or the target of a link."""
    if len(content) > LARGEST_POINTER:
        return None
    if _LFS.fullmatch(content):
        return "Git LFS"
    return "git-annex" if _ANNEX.fullmatch(content) else None


def dvc_outputs(content: bytes) -> list[str]:
    """The paths that a `.dvc` file stands for, relative to its folder."""
    outputs = "".join(_DVC_OUTPUTS.findall(content.decode(errors="replace")))
    paths = re.findall(r"^ {0,4}(?:- )?path: *(.+)", outputs, re.MULTILINE)
    return [path for path in (p.strip().strip("'\"") for p in paths) if "://" not in path]


def submodule_paths(content: bytes) -> list[str]:
    """The folders that a `.gitmodules` file names, relative to its own."""
    paths = re.findall(r"^[ \t]*path *= *(.+)", content.decode(errors="replace"), re.MULTILINE)
    return [path.strip().strip('"') for path in paths]
