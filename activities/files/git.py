"""Asks git what it tracks in a folder, and which ignore rules reach the folder from outside."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from domain.core.errors import Code, ScholarError, without_paths
from domain.core.git_variables import git_variables

_NO_REPOSITORY = b"fatal: not a git repository"


@dataclass(frozen=True)
class GitCheckout:
    """What git knows of one folder in a repository."""

    top: Path
    """The root of the working tree."""
    tracked: frozenset[str]
    """The tracked files and the folders above them, relative to the folder asked about."""
    exclude_files: tuple[Path, ...]
    """`core.excludesFile`, then `info/exclude`, which overrides it. Either may be absent."""
    ignores_case: bool


@dataclass(frozen=True)
class Git:
    """The git program, set up as in the shell of the person who named the folder."""

    search_path: str
    timeout: float
    variables: Mapping[str, str] | None = None
    """That shell's variables which say where git's configuration is. Default: our own."""

    def checkout(self, folder: Path) -> GitCheckout | None:
        """What git knows of a folder, or None outside a repository. Raises if git fails."""
        top = next((p for p in (folder, *folder.parents) if os.path.lexists(p / ".git")), None)
        if top is None:
            return None
        found = self._run(folder, "rev-parse", "--show-toplevel")
        if found.stderr.startswith(_NO_REPOSITORY):
            # A `.git` that leads nowhere, as in a copied worktree. The rules around it still hold.
            folder, tracked, exclude = Path("/"), frozenset[str](), top / ".git/info/exclude"
        else:
            top = Path(_answer(found))
            exclude = folder / _answer(self._run(folder, "rev-parse", "--git-path", "info/exclude"))
            tracked = self.tracked(folder)
        shell = self._shell()
        usual = Path(shell.get("XDG_CONFIG_HOME") or f"{shell['HOME']}/.config", "git/ignore")
        own = self._setting(folder, "core.excludesFile", "path", str(usual))
        ignores_case = self._setting(folder, "core.ignoreCase", "bool", "false") == "true"
        return GitCheckout(top, tracked, (top / own, exclude), ignores_case)

    def tracked(self, folder: Path) -> frozenset[str]:
        """The tracked files and the folders above them, for a folder in a repository."""
        listed = _answer(self._run(folder, "ls-files", "-z", "--recurse-submodules"))
        files = set(listed.split("\0")) - {""}
        folders = {PurePosixPath(name) for name in {file.rpartition("/")[0] for file in files}}
        return frozenset(files).union(str(p) for name in folders for p in (name, *name.parents))

    def commit(self, folder: Path) -> str | None:
        """The commit that is checked out, if the folder is in a repository that has one."""
        return next(iter(self._lines(folder, "rev-parse", "--verify", "--quiet", "HEAD")), None)

    def remotes(self, folder: Path) -> tuple[str, ...]:
        """The remotes' addresses, without any login."""
        lines = self._lines(folder, "config", "--get-regexp", r"^remote\..*\.(push)?url$")
        urls = (line.partition(" ")[2] for line in lines)
        return tuple(re.sub(r"(?<=://)[^/]*@", "", url) for url in urls)

    def people(self, folder: Path) -> tuple[str, ...]:
        """The user's name and e-mail address."""
        keys = ("user.name", "user.email")
        return tuple(line for key in keys for line in self._lines(folder, "config", key) if line)

    def _lines(self, folder: Path, *words: str) -> list[str]:
        """What git prints, or nothing outside a repository or if it has no answer."""
        if not any(os.path.lexists(p / ".git") for p in (folder, *folder.parents)):
            return []
        done = self._run(folder, *words)
        return [] if done.returncode else done.stdout.decode(errors="replace").splitlines()

    def _setting(self, folder: Path, key: str, kind: str, default: str) -> str:
        return _answer(self._run(folder, "config", f"--type={kind}", f"--default={default}", key))

    def _shell(self) -> dict[str, str]:
        given = os.environ if self.variables is None else self.variables
        return {"HOME": str(Path.home()), **git_variables(given)}

    def _run(self, folder: Path, *words: str) -> "subprocess.CompletedProcess[bytes]":
        program = shutil.which("git", path=self.search_path) or shutil.which("git")
        if program is None:
            raise _cannot_ask("git is not on the PATH", "Install git")
        try:
            return subprocess.run(
                [program, "-c", "core.fsmonitor=false", *words],
                cwd=folder,
                env={**self._shell(), "PATH": self.search_path, "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self.timeout,
            )
        except subprocess.TimeoutExpired:
            raise ScholarError(
                Code.LIMIT_EXCEEDED,
                f"`git {words[0]}` took longer than `snapshot.program_timeout`.",
            ) from None


def _answer(done: "subprocess.CompletedProcess[bytes]") -> str:
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0][:300]
        raise _cannot_ask(
            f"git says: {without_paths(said) or f'status {done.returncode}'}",
            "Make `git status` work there",
        )
    return os.fsdecode(done.stdout).removesuffix("\n")


def _cannot_ask(cause: str, way_out: str) -> ScholarError:
    return ScholarError(
        Code.FILE_UNUSABLE,
        "the folder is in a git repository, and which files that keeps private cannot be found "
        f"out: {cause}. {way_out}, or move the folder out of the repository.",
    )
