"""Notes where a study came from: its study.toml as a bundle may publish it, and its git commit."""

import getpass
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from activities.files.git import Git
from domain.credentials.findings import MARK
from domain.study.plans import SLURM
from domain.study.sites import Origin, Site, without_tokens
from domain.study.study_file import STUDY_FILE, Study

_STRING_OR_COMMENT = re.compile(
    r'(?P<string>"""(?:\\.|[^\\])*?"{3,5}'
    r"|'''.*?'{3,5}"
    r'|"(?:\\.|[^\\"\n])*"'
    r"|'[^'\n]*')"
    r"|(?P<line>^[ \t]*#[^\n]*\n?)|[ \t]*#[^\r\n]*",
    re.DOTALL | re.MULTILINE,
)
_PROJECT_KEY = re.compile(r"\A((?:(?![ \t]*\[).*\n)*?)[ \t]*project[ \t]*=.*\n")


def origin_of(folder: Path, study: Study, site: Site, git: Git) -> Origin:
    file = folder / STUDY_FILE
    written = file.read_bytes().decode("utf-8-sig", "replace") if file.is_file() else None
    return Origin(
        study_file=written and publishable(written, study, site),
        commit=git.commit(folder),
        remotes=git.remotes(folder),
        people=git.people(folder),
        accounts=local_accounts(),
    )


def local_accounts() -> tuple[str, ...]:
    """This user's and this machine's names."""
    names = [Path.home().name, socket.gethostname()]
    with suppress(KeyError, OSError):  # A container's user may have no name.
        names.append(getpass.getuser())
    return tuple(dict.fromkeys(filter(None, names)))


def publishable(written: str, study: Study, site: Site) -> str:
    """A study.toml without its comments, its `project` and the paths of this machine."""
    typed = {path for path in _typed_paths(study) if path.startswith("/")}

    def public(part: re.Match[str]) -> str:
        if (text := part["string"]) is None:
            is_mark = MARK in part[0] and not part["line"]
            return f"  # {MARK}" if is_mark else ""
        for machine in (site, *(site.on_clusters or {}).values()):
            text = machine.conceal(text)
        if (inner := text.strip("\"'")) in typed:
            text = text.replace(inner, PurePosixPath(inner).name)
        return without_tokens(text)

    # A cluster's id is the profile's, which a colleague does not have and a plan does not publish.
    for cluster in filter(None, (there.cluster for there in (site.on_clusters or {}).values())):
        named = rf"""(\brunner["']?\s*=\s*)(["']){re.escape(cluster.runner)}\2"""
        written = re.sub(named, rf'\1"{SLURM}"', written)
    return _PROJECT_KEY.sub(r"\1", _STRING_OR_COMMENT.sub(public, written))


def _typed_paths(study: Study) -> Iterator[str]:
    for resources in (*study.all_experiments.values(), *filter(None, [study.engineer])):
        yield from (*resources.data, *resources.mounts)
    prose = study.manuscript
    yield from filter(None, [study.literature.bibliography, prose.latex, *prose.sections.values()])
