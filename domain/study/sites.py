"""Keeps this machine's paths out of the record, so that a project's events can be published.

A plan writes each absolute path as a token such as `{@home}`. The `Site`, a private blob that no
bundle holds, says where each token is.
"""

import re
from typing import Literal

from domain.core.errors import without_paths as without_paths
from domain.core.values import Value
from domain.snapshots.absences import AbsentPath

STUDY = "{@study}"
HOME = "{@home}"
TOKEN = re.compile(r"\{@[^{}]+\}")
_SYSTEM_FOLDERS = ("bin", "dev", "etc", "proc", "sys", "usr")
SYSTEM_PLACES = {f"{{@{name}}}": f"/{name}" for name in _SYSTEM_FOLDERS}


def without_tokens(text: str) -> str:
    """Text for a paper: each token becomes a short path, such as `~`, `.` or a folder's name."""
    known = {**SYSTEM_PLACES, HOME: "~", STUDY: "."}

    def short(token: re.Match[str]) -> str:
        name = re.sub(r"-[0-9a-f]{8}(?=/|$)", "", token[0][2:-1])
        return known.get(token[0]) or name.partition("/")[2] or name

    return TOKEN.sub(short, text)


class OwnCode(Value):
    """What editable installs import from the study folder, by path relative to it."""

    folders: tuple[str, ...] = ()
    """The folders that they add to `sys.path`."""
    modules: dict[str, str] = {}
    """Where each package or module is, without a suffix."""


class Toolchain(Value):
    """Where one experiment's program and environment are on this machine."""

    launch: str | None = None
    """What replaces the command's first word. None for a program in the study folder."""
    interpret: bool = False
    """Whether `python` runs that program, whatever its first line names."""
    binary: str | None = None
    """The file that is pinned by its hash, when the program is not Python."""
    python: str | None = None
    roots: tuple[str, ...] = ()
    """The folders that a job must be able to read."""
    watched: tuple[str, ...] = ()
    """The folders in which installing a package leaves a trace."""
    editable: tuple[str, ...] = ()
    """Where editable installs lead, outside the study folder."""
    variables: dict[str, str] = {}
    """What activating the environment would set."""
    own: OwnCode = OwnCode()
    local: dict[str, str] = {}
    """The environment used in place of each one in the study folder, by its relative path."""
    images: tuple[str, ...] | None = None
    """The digests by which an engine may know the pinned image, which holds all the rest."""


class Cluster(Value):
    runner: str
    """The id of the cluster's runner in the profile."""
    root: str
    """The folder on the cluster that holds Durable Scholar's files."""
    user: str


class FolderFacts(Value):
    """What the study folder had, when it was pinned, that a snapshot does not hold."""

    modified: dict[str, tuple[str, int]] = {}
    """By path, the start of a file's hash, and when that content was written, in microseconds."""
    absences: tuple[AbsentPath, ...] = ()
    unpinned_order: tuple[tuple[str, ...], ...] | None = None
    """What `Tree.older` would be, in a project whose snapshot was taken before trees had it."""


class Origin(Value):
    """Where a study came from. A bundle publishes its study.toml and its commit, and no more."""

    study_file: str | None = None
    """study.toml without its comments and this machine's paths."""
    commit: str | None = None
    remotes: tuple[str, ...] = ()
    """The git remotes. This and the names below are what an anonymous bundle leaves out."""
    people: tuple[str, ...] = ()
    """The name and e-mail address that git knows the user by."""
    accounts: tuple[str, ...] = ()
    """The user's and the machine's names."""


class Site(Value):
    format: Literal[1] = 1
    folder: str
    """The absolute path of the study folder."""
    search_path: str
    """The PATH of the person who ran the study."""
    places: dict[str, str] = {}
    """Absolute paths by token, braces included."""
    sources: dict[str, str] = {}
    """Where each data path and mount is. A job is given these, never a path that a plan names."""
    links: dict[str, tuple[str, ...]] = {}
    """By data path, the symbolic links in it that lead elsewhere."""
    toolchains: dict[str, Toolchain] = {}
    """Each experiment's toolchain, by the experiment's name."""
    on_clusters: "dict[str, Site] | None" = None
    """The site of each experiment that runs through Slurm, with that cluster's paths."""
    cluster: Cluster | None = None
    """The cluster, if this is one of the sites in `on_clusters`."""
    credentials: dict[str, str] | None = None
    """The study folder's files that hold credentials, which no bundle gets, each with why."""
    facts: FolderFacts | None = None
    origin: Origin | None = None

    def of(self, experiment: str) -> "Site":
        there = (self.on_clusters or {}).get(experiment)
        return there.but(facts=self.facts) if there else self

    def moved(self, old: str, new: str) -> "Site":
        """The site after the folder `old` has become `new`. A cluster's paths stay as they are."""

        def follow(value: object) -> object:
            if isinstance(value, dict):
                return {key: follow(inner) for key, inner in value.items()}
            if isinstance(value, tuple):
                return tuple(map(follow, value))
            is_inside = isinstance(value, str) and f"{value}/".startswith(f"{old}/")
            return new + str(value).removeprefix(old) if is_inside else value

        paths = self.model_dump(include={"folder", "places", "sources", "links", "toolchains"})
        search_path = ":".join(str(follow(entry)) for entry in self.search_path.split(":"))
        followed = {name: follow(value) for name, value in paths.items()}
        return Site.model_validate({**dict(self), **followed, "search_path": search_path})

    def conceal(self, text: str) -> str:
        """Writes each known path as its token. The longest path wins."""
        tokens = {path: token for token, path in self.places.items() if path != "/"}
        if not tokens:
            return text
        paths = "|".join(re.escape(path) for path in sorted(tokens, key=len, reverse=True))
        return re.sub(rf"(?<![\w.}}])(?:{paths})(?![\w-]|\.\w)", lambda m: tokens[m[0]], text)

    def reveal(self, text: str) -> str:
        return TOKEN.sub(lambda match: self.places.get(match[0], match[0]), text)
